"""Clues to whether a question has to do with anything stored. Ranking alone always finds a best."""

import numpy as np

from bethink.index.arrays import Array
from bethink.recall.pool import Pool
from bethink.recall.query import TermKind
from bethink.text.intents import Intent

WORDING = ("names a speaker", "names a date", "about the user", "about the assistant", "about the past", "asks when")
"""The clues that lie in how a question is put, and not in what is stored."""

_LEADERS = 5
_FULL_TERM = 0.35


def spelt_out(pool: Pool) -> bool:
    """Say whether one passage holds every word of the question, as happens when it asks after a thing by name.

    The fit counts matching terms, so it would doubt a question for having few.
    """
    terms, looked_up = pool.question.terms, pool.words.terms
    full = (terms.weights >= _FULL_TERM) & ~terms.borrowed
    words, pairs = full & (terms.kinds != TermKind.PAIR), full & (terms.kinds == TermKind.PAIR)
    if not (pairs | (words & (terms.kinds != TermKind.CHARACTER))).any():
        return False
    whole = pool.held[:, words[looked_up]].sum(axis=1) == words.sum()
    # Chinese characters must form the same words, though some of a question's pairs straddle two.
    return bool((whole & (2 * pool.held[:, pairs[looked_up]].sum(axis=1) >= pairs.sum())).any())


def clues(pool: Pool, belief: Array) -> dict[str, float]:
    words, rows = pool.words, len(pool.index.rows)
    leaders = np.argsort(-belief)[:_LEADERS]
    weights = pool.question.terms.weights[words.terms]
    matched = pool.held[leaders] * words.rarity / np.log1p(rows + 0.5)
    evidence = np.log1p((matched * weights).sum(axis=1).max())
    # The larger the store, the better its best match is by chance.
    small = 1 / np.log(rows + 2)
    values = {
        "base": 1.0,
        "small store": small,
        "keyword evidence": evidence,
        "keyword evidence, small store": evidence * small,
        "rarest match": (matched * (weights >= _FULL_TERM)).max(initial=0),
        "names a speaker": bool(pool.question.speakers),
        "names a date": bool(pool.question.periods) and words.said_then.max() + words.about_then.max() > 0.5,
        "about the user": pool.wants(Intent.SELF),
        "about the assistant": pool.wants(Intent.ASSISTANT),
        "about the past": pool.wants(Intent.PAST),
        "asks when": pool.wants(Intent.WHEN),
    }
    for intent, chance in pool.intents.items():
        values[f"reads as {intent}"] = np.log(chance + 0.02)
    if pool.vectors is not None:
        # In standard deviations of the user's own passages, which mean the same for every embedder.
        similarity = np.clip(pool.found.semantic[pool.rows], 0, 8)
        values["best in meaning"] = similarity.max() / 4
        values["best in meaning, small store"] = similarity.max() / 4 * small
        values["leaders in meaning"] = similarity[leaders].max() / 4
    return {name: float(value) for name, value in values.items()}
