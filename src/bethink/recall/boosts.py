"""What moves a candidate apart from the fitted relevance: exact ids, facts, freshness and use.

These are rules, not fits, because recall sets hold too few ids, changed values or repeated uses.
"""

import numpy as np

from bethink.index.arrays import Array
from bethink.recall.features import share
from bethink.recall.pool import Pool
from bethink.recall.query import TermKind
from bethink.records.times import DAY, to_micros
from bethink.text.cues import Cue
from bethink.text.intents import Intent

_EXACT_ID = 4.0
_MOST_FOR_USE, _USES_FOR_HALF = 0.3, 4
_HINTED, _LINKED_BEHIND = 0.5, 0.5
_MOST_HALVINGS = 6
_HALF_LIFE_DAYS = 30
_IDLE_FRESHNESS = 0.2


def exact_ids(pool: Pool) -> Array:
    """Say which candidates hold one of the question's ids whole."""
    ids = (pool.question.terms.kinds == TermKind.ID) & ~pool.question.terms.borrowed
    return np.asarray(pool.counts[:, ids[pool.words.terms]].any(axis=1))


def adjustments(pool: Pool, odds: Array, boost: float, decay_days: float | None) -> dict[str, Array]:
    """Return additions to the log-odds, by the name of their group."""
    uses = pool.index.messages.uses[pool.seqs]
    added = {"id": _EXACT_ID * exact_ids(pool), "use": _MOST_FOR_USE * uses / (uses + _USES_FOR_HALF)}
    added["facts"] = _led_to(pool, odds)
    if decay_days:
        idle = to_micros(pool.question.now) - np.maximum(pool.at, pool.index.messages.used[pool.seqs])
        added["decay"] = -np.log(2) * np.clip(idle / (DAY * decay_days), 0, _MOST_HALVINGS)
    if boost > 1 and not pool.question.periods and not pool.wants(Intent.EARLIEST):
        age = np.maximum(to_micros(pool.question.now) - pool.at, 0) / (DAY * _HALF_LIFE_DAYS)
        fresh = np.log(boost) * 0.5**age * (1 if pool.wants(Intent.LATEST) else _IDLE_FRESHNESS)
        added["newest"] = fresh + _succession(pool, odds + added["id"] + fresh, float(np.log(boost)))
    return added


def _led_to(pool: Pool, odds: Array) -> Array:
    """Lift the best passage of each message behind a relevant fact. A hop's two ends both have to be shown."""
    lift = np.zeros(len(odds), np.float32)
    for seqs, linked in ((pool.leads.hinted, False), (pool.leads.linked, True)):
        for seq in seqs.tolist():
            if len(places := np.flatnonzero(pool.seqs == seq)):
                best = places[odds[places].argmax()]
                lift[best] = max(_HINTED, odds.max() - odds[best] - _LINKED_BEHIND if linked else 0)
    return lift


def _succession(pool: Pool, odds: Array, bonus: float) -> Array:
    """Lift the newest later statement on the leader's subject, so that an old value never stands alone."""
    lift = np.zeros(len(odds), np.float32)
    leader = int(odds.argmax())
    seq, at = pool.seqs[leader], pool.at[leader]
    later = (pool.at > at) | ((pool.at == at) & (pool.seqs > seq))
    roles = pool.index.messages.role
    later &= (
        (roles[pool.seqs] <= roles[seq]) & ~pool.cue(Cue.ENDS_ASKING) & (exact_ids(pool) >= exact_ids(pool)[leader])
    )
    if pool.question.speakers:
        later &= pool.index.messages.speaker[pool.seqs] == pool.index.messages.speaker[seq]
    weights = pool.words.weights * (pool.counts[leader] > 0)
    shared = share(pool.held, weights)
    if pool.vectors is None:
        alike = pool.found.hop[pool.rows] + 0.3 * shared
    else:
        alike = np.einsum("id,d->i", pool.vectors, pool.vectors[leader])
    restates = later & (shared > 0.95) & (alike > 0.55)
    changes = later & pool.cue(Cue.CHANGE) & (shared + alike > 0.9)
    if len(rivals := np.flatnonzero(restates | changes)):
        newest = rivals[np.lexsort((pool.seqs[rivals], pool.at[rivals]))[-1]]
        behind = odds[leader] - odds[newest]
        # A close rival takes the lead. A distant one only has to be near enough to be shown.
        lift[newest] = behind + bonus if behind < 2.5 else behind - 1.5 + bonus
    return lift
