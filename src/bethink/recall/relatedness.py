"""Clues to whether a question has to do with anything stored. Ranking alone always finds a best."""

import numpy as np

from bethink.recall.columns import Array
from bethink.recall.question import Intent, Kind
from bethink.recall.signals import Candidates, Signals


def clues(c: Candidates, signals: Signals, belief: Array) -> dict[str, float]:
    found = c.found
    leaders = np.argsort(-belief)[:5]
    weights = c.question.weights[found.terms]
    kinds = c.question.kinds[found.terms]
    units = weights * ((kinds != Kind.PHRASE) & (kinds != Kind.PAIR))
    held = c.counts[leaders] > 0
    rarity = found.rarity / np.log1p(len(c.index.rows) + 0.5)
    evidence = float((held * weights * rarity).sum(axis=1).max())
    small = 1 / np.log(len(c.index.rows) + 2)
    unseen = float((units * (found.matches.frequency == 0)).sum() / max(units.sum(), 1e-9))
    joined = weights * ((kinds == Kind.PHRASE) | (kinds == Kind.PAIR))
    values = {
        "base": 1.0,
        "small store": small,
        "keyword share": signals["keywords share of all"][leaders].max(),
        "keyword evidence": np.log1p(evidence),
        "phrase evidence": np.log1p(4 * (held * joined * rarity).sum(axis=1).max()),
        "unseen terms": unseen,
        "unseen terms, small store": unseen * small,
        "length": np.log1p(units.sum()),
        "names a speaker": bool(c.question.speakers),
        "names a date": bool(c.question.periods) and found.said_then.max() + found.about_then.max() > 0.5,
        "about the user": c.wants(Intent.SELF),
        "about the assistant": c.wants(Intent.ASSISTANT),
        "about the past": c.wants(Intent.PAST),
        "asks when": c.wants(Intent.WHEN),
    }
    if c.vectors is not None:
        values["best cosine"] = signals["meaning cosine"].max()
        values["leading cosine"] = signals["meaning cosine"][leaders].max()
        values["cosine, small store"] = values["best cosine"] * small
    return {name: float(value) for name, value in values.items()}
