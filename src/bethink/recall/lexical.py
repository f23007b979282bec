"""How each of a user's passages meets a question by its words and dates.

It needs no vector, so it can run while the question is being embedded.
"""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

import numpy as np

from bethink.index.arrays import Array, relative
from bethink.index.index import ASSISTANT, USER, Index
from bethink.index.postings import Matches
from bethink.recall.query import Query
from bethink.records.times import DAY, to_micros
from bethink.text.intents import Intent

# Past these, a question's commonest terms are left out. They cost the most and tell the least.
_MOST_TERMS, _MOST_POSTINGS = 96, 60_000
_OTHER_SPEAKERS = np.float32(0.55)


@dataclass(frozen=True, slots=True)
class Literal:
    """Passages that may not be recalled score zero."""

    allowed: Array
    terms: Array
    """The positions, among the question's terms, of those that were looked up."""
    matches: Matches
    rarity: Array
    weights: Array
    lexical: Array
    """BM25, as a share of the best."""
    said_then: Array
    about_then: Array
    voice: Array
    """For each message, how much its speaker counts for this question."""


def by_words(index: Index, question: Query, allowed_messages: Array) -> Literal:
    postings, allowed = index.postings, allowed_messages.take(index.rows.seq)
    terms = np.arange(len(question.terms.codes))
    if len(terms) > _MOST_TERMS or len(terms) * len(allowed) > _MOST_POSTINGS * 4:
        frequency = postings.frequencies(question.terms.codes)
        terms = np.argsort(np.where(frequency, frequency / question.terms.weights, np.inf), kind="stable")[:_MOST_TERMS]
        # The three rarest always stay, however common they are.
        within = np.cumsum(frequency[terms]) <= _MOST_POSTINGS
        terms = terms[within | (frequency[terms] == 0) | (np.arange(len(terms)) < 3)]
    matches = postings.lookup(question.terms.codes[terms])
    rarity = postings.idf(matches.frequency)
    weights = question.terms.weights[terms] * rarity
    lexical = relative(postings.bm25(matches, weights) * allowed)
    dated = _dated(index, question, allowed)
    return Literal(allowed, terms, matches, rarity, weights, lexical, *dated, _voice(index, question))


def _voice(index: Index, question: Query) -> Array:
    m = index.messages
    if question.speakers:
        counts = np.full(len(index.speakers), _OTHER_SPEAKERS)
        counts[question.speakers] = 1
        return counts[m.speaker]
    if not question.intent & (Intent.ASSISTANT | Intent.SELF):
        return np.ones(len(m), np.float32)
    asked = m.role == (ASSISTANT if Intent.ASSISTANT in question.intent else USER)
    voice: Array = _OTHER_SPEAKERS + asked * (1 - _OTHER_SPEAKERS)
    return voice


def _dated(index: Index, question: Query, allowed: Array) -> tuple[Array, Array]:
    """Score what was said in or soon after the question's dates, and what speaks of them."""
    said, about = np.zeros((2, len(allowed)), np.float32)

    def midnight(day: date) -> int:
        return to_micros(datetime.combine(day, time(), question.now.tzinfo))

    for period in question.periods[:8]:
        span, start, at = (period.last - period.first + timedelta(1)).days, midnight(period.first), index.messages.at
        near = np.flatnonzero((at > start - 7 * DAY) & (at < start + (span + 28) * DAY))
        since = (at[near] - start) / DAY
        # People tell of an event in the days after it, more than they announce it before.
        outside = np.maximum(np.maximum(since - span, 0) / 4, -since)
        rows, closeness = index.rows_of(near), np.where(outside > 0, 0.6 / (1 + outside * outside), 1)
        said[rows] = np.maximum(said[rows], np.repeat(closeness, index.messages.parts[near]))
        first, end = period.first.toordinal(), period.last.toordinal() + 1
        starts, days = index.rows.first_day, index.rows.days
        rows = np.flatnonzero((starts < end) & (starts + days > first))
        overlap = np.minimum(starts[rows] + days[rows], end) - np.maximum(starts[rows], first)
        about[rows] = np.maximum(about[rows], np.sqrt(overlap / days[rows]))
    return (said * allowed, about * allowed) if question.periods else (said, about)
