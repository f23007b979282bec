"""The chosen candidates, with what several signals need to know of them."""

from collections.abc import Mapping

import numpy as np

from bethink.index.arrays import Array
from bethink.index.index import NONE, Index
from bethink.index.vectors import Meaning
from bethink.models.classifiers import Intent as RequestIntent
from bethink.recall.candidates import Scan
from bethink.recall.fact_signals import Leads
from bethink.recall.query import Query
from bethink.text.cues import Cue
from bethink.text.intents import Intent

BEFORE, OWN, AFTER = 1, 2, 3


class Pool:
    def __init__(
        self,
        index: Index,
        question: Query,
        found: Scan,
        rows: Array,
        leads: Leads,
        intents: Mapping[RequestIntent, float],
        sentence_meaning: Meaning | None,
    ) -> None:
        self.sentence_meaning = sentence_meaning
        self.leads, self.intents = leads, intents
        self.index, self.question, self.found, self.rows = index, question, found, rows
        self.words = words = found.words
        m = index.messages
        self.seqs = index.rows.seq[rows]
        self.at = m.at[self.seqs]
        self.speaker = m.speaker[self.seqs]
        self.session = np.unique(m.session[self.seqs], return_inverse=True)[1]
        before, after = m.before[self.seqs], m.after[self.seqs]
        earlier, later = (
            np.where(before == NONE, NONE, m.before[before]),
            np.where(after == NONE, NONE, m.after[after]),
        )
        self.turns = np.stack([earlier, before, self.seqs, after, later])
        """Each candidate's message, at OWN, between the two before it and the two after."""
        self.rows_before = index.rows_before(rows)
        self.present = self.turns != NONE
        self.vectors = found.meaning.centred(rows) if found.meaning else None
        self.counts = self._counts(words.matches.row, rows, len(index.rows))
        """How often each of the question's terms stands in each candidate."""
        self.held = np.minimum(self.counts, 1)
        self._cues = index.rows.cues[rows]

    def cue(self, cue: Cue) -> Array:
        marked: Array = (self._cues & int(cue)) != 0
        return marked

    def lacking_vectors(self) -> Array:
        return self.index.vectors.rows.scale[self.rows] == 0 if self.index.vectors else np.ones(len(self.rows), bool)

    def wants(self, intent: Intent) -> bool:
        return bool(self.question.intent & intent)

    def best_sentence(self, values: Array) -> Array:
        """Return, for each candidate, the highest of its sentences' values, or 0."""
        passages = self.index.sentences.rows.passage[: len(values)]
        places = np.minimum(self.rows.searchsorted(passages), len(self.rows) - 1)
        inside = np.flatnonzero(self.rows[places] == passages)
        best = np.zeros(len(self.rows), np.float32)
        np.maximum.at(best, places[inside], values[inside])
        return best

    def session_best(self, scores: Array) -> Array:
        best = np.zeros(self.session.max() + 1, scores.dtype)
        np.maximum.at(best, self.session, scores)
        return best[self.session]

    def turn_counts(self) -> Array:
        """Like `counts`, for each of `turns`."""
        turns, where = np.unique(self.turns, return_inverse=True)
        seqs = self.index.rows.seq[self.words.matches.row]
        return self._counts(seqs, turns, len(self.index.messages) + 1)[where.reshape(self.turns.shape)]

    def _counts(self, owners: Array, chosen: Array, total: int) -> Array:
        """Add up the matches that fall in each of some rows or messages."""
        matches, terms = self.words.matches, len(self.words.terms)
        position = np.full(total, NONE, np.int32)
        position[chosen] = np.arange(len(chosen))
        places = position[owners]
        inside = np.flatnonzero(places != NONE)
        sums = np.bincount(places[inside] * terms + matches.term[inside], matches.counts[inside], len(chosen) * terms)
        return sums.reshape(len(chosen), terms).astype(np.float32)
