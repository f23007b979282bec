"""Chooses the few hundred passages that are ranked with care."""

from dataclasses import dataclass

import numpy as np

from bethink.index.arrays import Array, top
from bethink.index.index import NONE, Index
from bethink.index.vectors import Meaning
from bethink.recall.lexical import Literal
from bethink.recall.query import Query
from bethink.records.times import DAY
from bethink.text.intents import Intent

_HOP_SEEDS, _HOP_TERMS, _HOP_FREQUENCY = 6, 24, 1000
_LEADERS = 30
_ALL = slice(None)


@dataclass(frozen=True, slots=True)
class Scan:
    words: Literal
    meaning: Meaning | None
    semantic: Array
    rough: Array
    """A quick blend of the rest, above zero for whatever matches at all."""
    leaders: Array
    hop: Array


def scan(index: Index, question: Query, words: Literal, meaning: Meaning | None) -> Scan:
    semantic = np.zeros(len(words.allowed), np.float32)
    if meaning:  # it ran without the lock, so the index may have grown since
        semantic[: len(meaning.similarity)] = meaning.similarity[: len(semantic)]
        semantic *= words.allowed
    rough = blended(index, question, words, semantic)
    leaders = top(rough, _LEADERS)
    hop = _second_hop(index, question, leaders[:_HOP_SEEDS], rough) * words.allowed
    return Scan(words, meaning, semantic, rough, leaders, hop)


def blended(
    index: Index, question: Query, words: Literal, semantic: Array | float = 0.0, rows: Array | slice = _ALL
) -> Array:
    rough: Array = words.lexical[rows] + np.float32(0.12) * np.maximum(semantic, 0, dtype=np.float32)
    if question.periods:
        rough += 0.5 * np.maximum(words.said_then[rows], words.about_then[rows]) * (rough + 0.3)
    rough *= words.voice.take(index.rows.seq[rows])
    return rough


def choose(index: Index, question: Query, found: Scan, count: int, leads: Array) -> Array:
    """Return rows in the order stored: the best by each route, the turns around the very best, and the `leads`."""
    m = index.messages
    best = _distinct_top(index, question, found.rough + _company(index, question, found), count)
    seqs = index.rows.seq[best[:20]]
    near = np.concatenate([m.before[seqs], m.after[seqs]])
    near = near[near != NONE]
    near = np.concatenate([seqs[:5], near, m.before[near], m.after[near]])
    near = np.concatenate([near, leads])
    near = near[(near != NONE) & (m.parts[near] <= 8)]
    routes = [best, index.rows_of(near), top(found.words.lexical, 20), top(found.semantic, 20), top(found.hop, 10)]
    rows = np.concatenate(routes)
    return np.sort(_distinct(index, question, rows[found.words.allowed[rows]]))


def _company(index: Index, question: Query, found: Scan) -> Array:
    """Give passages a little for standing in a session that matches, and for who said them."""
    m = index.messages
    sessions = np.full(len(index.sessions), 0.01 * bool(question.speakers), np.float32)
    np.maximum.at(sessions, m.session[index.rows.seq[found.leaders]], 0.2 * found.rough[found.leaders])
    company = sessions.take(m.session) * found.words.voice / np.sqrt(np.maximum(m.parts, 1), dtype=np.float32)
    by_row: Array = company.take(index.rows.seq) * found.words.allowed
    return by_row


def _distinct_top(index: Index, question: Query, scores: Array, count: int) -> Array:
    """Look deeper while copies of one text fill the top."""
    depth = count
    while True:
        best = top(scores, depth)
        kept = _distinct(index, question, best)
        if len(best) < depth or len(kept) > count * 0.7:
            return kept[np.argsort(-scores[kept], kind="stable")[:count]]
        depth *= 8


def _distinct(index: Index, question: Query, rows: Array) -> Array:
    """Keep the newest of what one speaker said again. When dates matter, each day's copy is its own event."""
    seqs = index.rows.seq[rows]
    at = index.messages.at[seqs]
    keys = index.rows.gist[rows].view(np.int64) + index.messages.speaker[seqs]
    if question.periods or question.intent & (Intent.WHEN | Intent.LIST | Intent.EARLIEST):
        keys += at // DAY << 32
    newest_first = np.lexsort((rows, at))[::-1]
    return rows[newest_first[np.unique(keys[newest_first], return_index=True)[1]]]


def _second_hop(index: Index, question: Query, seeds: Array, rough: Array) -> Array:
    """Score passages that share a rare word with the best matches: a name, a place, an id."""
    postings = index.postings
    codes, weights = postings.words_of(seeds, rough[seeds] ** 2)
    frequency = postings.frequencies(codes)
    rare = (frequency > 1) & (frequency <= min(max(len(rough) // 20, 4), _HOP_FREQUENCY))
    weights = weights * postings.idf(frequency) * (rare & (codes[:, None] != question.terms.codes).all(axis=1))
    chosen = top(weights, _HOP_TERMS)
    hop = postings.bm25(postings.lookup(codes[chosen]), weights[chosen] / max(float(weights[chosen].sum()), 1e-9))
    # A seed holds its own words, which says nothing for it, so it scores as the best of the others.
    hop[seeds] = 0
    hop[seeds] = hop.max()
    return hop
