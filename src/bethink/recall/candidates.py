"""The cheap pass over all of a user's passages, which chooses the few hundred that are ranked with care."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

import numpy as np

from bethink.recall.columns import Array, top
from bethink.recall.index import ASSISTANT, NONE, USER, Index
from bethink.recall.postings import Matches
from bethink.recall.question import Intent, Question
from bethink.records.times import DAY, to_micros

_MOST_TERMS = 96
# Until a user has enough vectors to measure it, their spread is taken to be the usual one.
_USUAL_SPREAD, _PRIOR_ROWS = 0.12, 20
_HOP_SEEDS, _HOP_TERMS = 6, 24


@dataclass(frozen=True, slots=True)
class Scan:
    """How every passage meets the question. Passages that may not be recalled score zero."""

    allowed: Array
    terms: Array
    """The positions, among the question's terms, of those that were looked up."""
    matches: Matches
    rarity: Array
    weights: Array
    lexical: Array
    """BM25, as a share of the best."""
    direction: Array | None
    semantic: Array
    """Similarity in standard deviations of this user's passages."""
    said_then: Array
    about_then: Array
    asked: Array | None
    """For each message, how much its speaker counts, if the question is about one."""
    rough: Array
    hop: Array


def scan(index: Index, question: Question, vector: Array | None, allowed_messages: Array) -> Scan:
    postings, seqs = index.postings, index.rows.seq
    allowed = allowed_messages[seqs]
    terms = np.arange(len(question.codes))
    if len(terms) > _MOST_TERMS:
        frequency = postings.frequencies(question.codes)
        terms = top(question.weights * postings.idf(frequency) * (frequency > 0), _MOST_TERMS)
    matches = postings.lookup(question.codes[terms])
    rarity = postings.idf(matches.frequency)
    weights = question.weights[terms] * rarity
    lexical = relative(postings.bm25(matches, weights) * allowed)
    direction, semantic = _semantic(index, vector, allowed)
    said_then, about_then = _dated(index, question, allowed)
    rough = lexical + 0.12 * np.maximum(semantic, 0)
    if question.periods:
        rough += 0.5 * np.maximum(said_then, about_then) * (rough + 0.3)
    if (asked := _asked_about(index, question)) is not None:
        asked = np.where(asked, np.float32(1), np.float32(0.55))
        rough *= asked[seqs]
    hop = _second_hop(index, question, rough) * allowed
    return Scan(
        allowed,
        terms,
        matches,
        rarity,
        weights,
        lexical,
        direction,
        semantic,
        said_then,
        about_then,
        asked,
        rough,
        hop,
    )


def choose(index: Index, question: Question, found: Scan, count: int) -> Array:
    """Return rows in the order stored: the best by each route, and the turns around the very best."""
    m = index.messages
    best = _distinct_top(index, question, found.rough + _company(index, question, found), count)
    seqs = index.rows.seq[best[:20]]
    near = np.concatenate([m.before[seqs], m.after[seqs]])
    near = near[near != NONE]
    near = np.concatenate([seqs[:5], near, m.before[near], m.after[near]])
    near = near[(near != NONE) & (m.parts[near] <= 8)]
    routes = [best, index.rows_of(near), top(found.lexical, 20), top(found.semantic, 20), top(found.hop, 10)]
    rows = np.unique(np.concatenate(routes))
    return np.sort(_distinct(index, question, rows[found.allowed[rows]]))


def _company(index: Index, question: Question, found: Scan) -> Array:
    """Give passages a little for standing in a session that matches, and for who said them."""
    leaders = top(found.rough, 30)
    sessions = np.zeros(len(index.sessions), np.float32)
    np.maximum.at(sessions, index.messages.session[index.rows.seq[leaders]], found.rough[leaders])
    company = 0.2 * sessions[index.messages.session] / np.sqrt(np.maximum(index.messages.parts, 1), dtype=np.float32)
    if found.asked is not None:
        company = (company + np.float32(0.01 * bool(question.speakers))) * found.asked
    return company[index.rows.seq] * found.allowed  # type: ignore[no-any-return]


def _asked_about(index: Index, question: Question) -> Array | None:
    """Say for each message whether its speaker is the one that the question is about, if it is about one."""
    m = index.messages
    if question.speakers:
        return np.isin(m.speaker, question.speakers)
    if Intent.ASSISTANT in question.intent:
        return m.role == ASSISTANT  # type: ignore[no-any-return]
    return m.role == USER if Intent.SELF in question.intent else None


def relative(scores: Array) -> Array:
    return scores / max(float(scores.max(initial=0)), 1e-9)


def _distinct_top(index: Index, question: Question, scores: Array, count: int) -> Array:
    """Look deeper while copies of one text fill the top."""
    depth = count
    while True:
        best = top(scores, depth)
        kept = _distinct(index, question, best)
        if len(best) < depth or len(kept) > count * 0.7:
            return kept[np.argsort(-scores[kept], kind="stable")[:count]]
        depth *= 8


def _distinct(index: Index, question: Question, rows: Array) -> Array:
    """Keep the newest of what one speaker said again. When dates matter, each day's copy is its own event."""
    seqs = index.rows.seq[rows]
    at = index.messages.at[seqs]
    keys = index.rows.gist[rows].view(np.int64) + index.messages.speaker[seqs]
    if question.periods or question.intent & (Intent.WHEN | Intent.LIST | Intent.EARLIEST):
        keys += at // DAY << 32
    newest_first = np.lexsort((rows, at))[::-1]
    return rows[newest_first[np.unique(keys[newest_first], return_index=True)[1]]]


def _semantic(index: Index, vector: Array | None, allowed: Array) -> tuple[Array | None, Array]:
    if vector is None or not (vectors := index.vectors):
        return None, np.zeros(len(allowed), np.float32)
    direction = vectors.direction(vector)
    projected = vectors.scan(direction)
    variance = (np.einsum("i,i", projected, projected) + _PRIOR_ROWS * _USUAL_SPREAD**2) / (vectors.count + _PRIOR_ROWS)
    return direction, projected * allowed / np.float32(np.sqrt(variance))


def _dated(index: Index, question: Question, allowed: Array) -> tuple[Array, Array]:
    """Score what was said in or soon after the question's dates, and what speaks of them."""
    said, about = np.zeros((2, len(allowed)), np.float32)
    if not question.periods:
        return said, about

    def midnight(day: date) -> int:
        return to_micros(datetime.combine(day, time(), question.now.tzinfo))

    dated = np.flatnonzero(index.rows.days)
    first = index.rows.first_day[dated].astype(np.int64)
    days = index.rows.days[dated]
    for period in question.periods[:8]:
        span = (period.last - period.first + timedelta(1)).days
        since = (index.messages.at - midnight(period.first)).astype(np.float32) / DAY
        # People tell of an event in the days after it, more than they announce it before.
        outside = np.maximum(np.maximum(since - span, 0) / 4, -since)
        said = np.maximum(said, np.where(outside > 0, 0.6 / (1 + outside * outside), np.float32(1))[index.rows.seq])
        overlap = np.minimum(first + days, period.last.toordinal() + 1) - np.maximum(first, period.first.toordinal())
        about[dated] = np.maximum(about[dated], np.sqrt(np.maximum(overlap, 0) / days))
    return said * allowed, about * allowed


def _second_hop(index: Index, question: Question, rough: Array) -> Array:
    """Score passages that share a rare word with the best matches: a name, a place, an id."""
    postings = index.postings
    seeds = top(rough, _HOP_SEEDS)
    codes, weights = postings.words_of(seeds, rough[seeds] ** 2)
    frequency = postings.frequencies(codes)
    fresh = (frequency > 1) & (frequency <= max(len(rough) // 20, 4)) & ~np.isin(codes, question.codes)
    weights = weights * postings.idf(frequency) * fresh
    chosen = top(weights, _HOP_TERMS)
    hop = postings.bm25(postings.lookup(codes[chosen]), weights[chosen])
    # A seed holds its own words, which says nothing for it, so it scores as the best of the others.
    hop[seeds] = 0
    hop[seeds] = hop.max()
    return hop / max(float(weights[chosen].sum()), 1e-9)
