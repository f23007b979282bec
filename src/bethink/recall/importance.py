"""What moves a candidate apart from the fitted relevance: exact ids, freshness and use.

These are rules, not fits, because recall sets hold too few ids, changed values or repeated uses.
"""

import numpy as np

from bethink.recall.columns import Array
from bethink.recall.question import Intent, Kind
from bethink.recall.signals import Candidates
from bethink.records.times import DAY, to_micros
from bethink.text.cues import Cue

_EXACT_ID = 4.0
_MOST_FOR_USE, _USES_FOR_HALF = 0.3, 4
_HALF_LIFE_DAYS = 30
_IDLE_FRESHNESS = 0.2


def exact_ids(c: Candidates) -> Array:
    """Say which candidates hold one of the question's ids whole."""
    ids = (c.question.kinds == Kind.ID) & ~c.question.borrowed
    held: Array = c.counts[:, ids[c.found.terms]].any(axis=1)
    return held


def adjustments(c: Candidates, odds: Array, boost: float) -> dict[str, Array]:
    """Return additions to the log-odds, by the name of their group."""
    uses = c.index.messages.uses[c.seqs]
    added = {"id": _EXACT_ID * exact_ids(c), "use": _MOST_FOR_USE * uses / (uses + _USES_FOR_HALF)}
    if boost > 1 and not c.question.periods and not c.wants(Intent.EARLIEST):
        age = np.maximum(to_micros(c.question.now) - c.at, 0) / (DAY * _HALF_LIFE_DAYS)
        fresh = np.log(boost) * 0.5**age * (1 if c.wants(Intent.LATEST) else _IDLE_FRESHNESS)
        added["newest"] = fresh + _succession(c, odds + added["id"] + fresh, float(np.log(boost)))
    return added


def _succession(c: Candidates, odds: Array, bonus: float) -> Array:
    """Lift the newest later statement on the leader's subject, so that an old value never stands alone."""
    lift = np.zeros(len(odds), np.float32)
    leader = int(odds.argmax())
    seq, at = c.seqs[leader], c.at[leader]
    later = (c.at > at) | ((c.at == at) & (c.seqs > seq))
    roles = c.index.messages.role
    later &= (roles[c.seqs] <= roles[seq]) & ~c.cue(Cue.ENDS_ASKING) & (exact_ids(c) >= exact_ids(c)[leader])
    if c.question.speakers:
        later &= c.index.messages.speaker[c.seqs] == c.index.messages.speaker[seq]
    weights = c.found.weights * (c.counts[leader] > 0)
    shared = np.einsum("it,t->i", (c.counts > 0).astype(np.float32), weights) / max(
        float(weights.sum()), 1e-9
    )
    if c.vectors is None:
        alike = c.found.hop[c.rows] + 0.3 * shared
    else:
        alike = np.einsum("id,d->i", c.vectors, c.vectors[leader])
    restates = later & (shared > 0.95) & (alike > 0.55)
    changes = later & c.cue(Cue.CHANGE) & (shared + alike > 0.9)
    if len(rivals := np.flatnonzero(restates | changes)):
        newest = rivals[np.lexsort((c.seqs[rivals], c.at[rivals]))[-1]]
        behind = odds[leader] - odds[newest]
        # A close rival takes the lead. A distant one only has to be near enough to be shown.
        lift[newest] = behind + bonus if behind < 2.5 else behind - 1.5 + bonus
    return lift
