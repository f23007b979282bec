"""Ranks a user's own sentences for a request, by how much they matter and how near they are to it together."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bethink.index.arrays import Array
from bethink.index.index import Index
from bethink.index.sentences import Sentences
from bethink.index.vectors import Meaning
from bethink.models.classifiers import KINDS, Intent
from bethink.recall.lexical import Literal
from bethink.recall.ranker import Linear

_RECORD, _PREFERENCE = KINDS.index("record"), KINDS.index("preference")
_IS_LIMIT = np.isin(KINDS, ("constraint", "decision", "canon", "instruction"))
_SAME_SUBJECT = 0.5
"""The cosine, between centred vectors, above which a later sentence may have ended an earlier one."""
_LEAST_FOR_SUCCESSOR = 0.25
_NEAREST = 5


@dataclass(frozen=True)
class SentencePool:
    """The sentences that a scope may be shown, as they meet one request."""

    index: Index
    sentences: Sentences
    rows: Array
    """Their positions in `sentences`."""
    meaning: Meaning | None
    needed: Meaning | None
    """How they meet what such requests have needed."""
    words: Literal | None
    intents: Mapping[Intent, float]

    def signals(self) -> dict[str, Array]:
        """Return each signal's value for each sentence. A name's first word is its group."""
        general, shares = self._general_signals(), self._shares()
        return general | {
            f"{name}, for {wanted}": values * share
            for name, values in general.items()
            for wanted, share in shares.items()
        }

    def chances(self, model: Linear) -> Array:
        """Return how likely each sentence is to be needed."""
        if not len(self.rows):
            return np.zeros(0, np.float32)
        general, shares = self._general_signals(), self._shares()
        weights = {
            name: model.weights.get(name, 0)
            + sum(model.weights.get(f"{name}, for {wanted}", 0) * share for wanted, share in shares.items())
            for name in general
        }
        return Linear(weights).probability(general)

    def _shares(self) -> dict[str, float]:
        """What is worth showing differs so much by what is wanted that each of these has weights of its own."""
        return {
            "task": self.intents["task"],
            "gathering": self.intents["gather"],
            "question": self.intents["recall"],
            "other": self.intents["general"] + self.intents["greeting"] + self.intents["resume"],
        }

    def _general_signals(self) -> dict[str, Array]:
        table, rows = self.sentences.rows, self.rows
        probability = table.probability[rows]
        matters = np.log((probability + 0.01) / (1.01 - probability))
        general = {
            "base": np.ones(len(rows), np.float32),
            "crowd": np.full(len(rows), np.log1p(probability.sum()), np.float32),
            "profile matters": matters,
            "profile weight": probability * (table.weight[rows] - 2),
            "profile record": probability * (table.kind[rows] == _RECORD),
            "profile limits": probability * _IS_LIMIT[table.kind[rows]],
            "profile taste": probability * (table.kind[rows] == _PREFERENCE),
            "form length": np.log(np.minimum(table.tokens[rows], 40) / 15),
            "keywords": self._keywords(),
        }
        if self.meaning and self.needed and len(rows):
            near = np.clip(self.meaning.similarity.take(rows, mode="clip"), -2, 6)
            general["meaning"] = near
            general["meaning of what is needed"] = np.clip(self.needed.similarity.take(rows, mode="clip"), -2, 6)
            general["meaning like the nearest"] = self._like_the_nearest(
                self.meaning, near + np.log(probability + 0.01) / 2
            )
        return general

    def _keywords(self) -> Array:
        """Return the keyword score of each sentence's passage, scaled by how much of the query is found at all."""
        if self.words is None or not self.words.weights.size:
            return np.zeros(len(self.rows), np.float32)
        known = self.words.weights * (self.words.matches.frequency > 0)
        found = known.sum() / max(self.words.weights.sum(), 1e-9)
        lexical: Array = self.words.lexical.take(self.sentences.rows.passage[self.rows], mode="clip") * found
        return lexical

    def _like_the_nearest(self, meaning: Meaning, scores: Array) -> Array:
        """The instances of one thing resemble each other more than they do the question about them."""
        assert self.sentences.vectors
        nearest = self.rows[np.argsort(-scores)[:_NEAREST]]
        return np.clip(self.sentences.vectors.along(meaning.centred(nearest).sum(axis=0)).similarity[self.rows], -2, 6)


class Successor(NamedTuple):
    row: int
    likeness: float


def successors(index: Index, sentences: Sentences, allowed: Array, rows: Array) -> dict[int, Successor]:
    """Return, for each of some sentences that has one, the latest later sentence on its subject by its speaker.

    It may have ended the earlier one, which is therefore not shown without it. `allowed` are the rows to look among.
    """
    table, m = sentences.rows, index.messages
    allowed = allowed[table.probability[allowed] >= _LEAST_FOR_SUCCESSOR]
    if not (sentences.vectors and len(rows) and len(allowed)):
        return {}
    likeness = sentences.vectors.cosines(rows, allowed)
    seqs, others = table.seq[rows, None], table.seq[allowed]
    is_later = (m.at[others] > m.at[seqs]) | ((m.at[others] == m.at[seqs]) & (others > seqs))
    # One expense does not end another.
    are_records = (table.kind[rows, None] == _RECORD) & (table.kind[allowed] == _RECORD)
    found = (likeness >= _SAME_SUBJECT) & is_later & (m.speaker[others] == m.speaker[seqs]) & ~are_records
    latest = np.where(found, m.at[others] + others, -1).argmax(axis=1)
    return {
        int(rows[one]): Successor(int(allowed[latest[one]]), float(likeness[one, latest[one]]))
        for one in np.flatnonzero(found.any(axis=1))
    }
