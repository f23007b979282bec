"""How likely a request is to need each of a base's best-matching passages.

Ranking always finds a best, and a base is read for every request, so this has to be judged on a scale that does not
depend on what else the base holds. Likeness is therefore measured against that of ordinary requests.
"""

import functools
import json
from importlib.resources import files
from typing import NamedTuple

import numkong
import numpy as np

from bethink.index.ann import Partial
from bethink.index.arrays import Array, top
from bethink.index.index import Index
from bethink.models.classifiers.examples import REQUESTS, Intent
from bethink.models.embedders import SAFE_BATCH, Embedder, RemoteEmbedder, checked_vectors
from bethink.recall.lexical import Literal
from bethink.recall.ranker import Linear
from bethink.recall.search import CandidateSearch

_BY_MEANING, _BY_WORDS = 32, 16
_ORDINARY = 80
_INTENTS: tuple[Intent, ...] = ("greeting", "general", "recall")
_OTHER_TEXTS = 500
"""A word that is all over a small base may be its subject, so its rarity is judged as if among this many more."""
_SPREADS = 8
"""About how many standard deviations a centred cosine of 1 is."""

Signals = dict[str, Array]


class Candidates(NamedTuple):
    """Some of a base's passages, by their rows in its index."""

    rows: Array
    signals: Signals
    has_vector: Array

    def chances(self) -> Array:
        """Return each one's chance of being needed. Words alone decide for one that has no vector yet."""
        by_words = _fitted()["keywords"].probability(self.signals) * (self.signals["keywords share"] > 0)
        if not self.has_vector.any():
            return np.asarray(by_words)
        return np.where(self.has_vector, _fitted()["hybrid"].probability(self.signals), by_words)


@functools.cache
def _fitted() -> dict[str, Linear]:
    fits = json.loads(files("bethink.knowledge").joinpath("weights.json").read_bytes())
    return {name: Linear(weights) for name, weights in fits.items()}


def ordinary_vectors(embedder: Embedder) -> Array:
    """Return the vectors of a fixed spread of everyday requests."""
    examples = REQUESTS.examples()
    texts = [example.text for example in examples[:: len(examples) // _ORDINARY]][:_ORDINARY]
    # An endpoint makes no difference between the two, and a server would send it each query by itself.
    as_query = not isinstance(embedder, RemoteEmbedder)
    calls = [texts[start : start + SAFE_BATCH] for start in range(0, len(texts), SAFE_BATCH)]
    return np.concatenate([checked_vectors(embedder.embed(call, query=as_query), len(call)) for call in calls])


def candidates(index: Index, search: CandidateSearch, words: Literal, ordinary: Array | None) -> Candidates:
    """Return the best passages of a search that has matched, with their signals. Call it under the index's lock."""
    meaning = search.meaning if ordinary is not None else None
    if len(words.allowed) <= _BY_MEANING + _BY_WORDS:
        rows = np.flatnonzero(words.allowed)
    else:
        rows = top(words.lexical, _BY_WORDS)
        if meaning:
            size = min(len(meaning.similarity), len(words.allowed))
            rows = np.union1d(rows, top(meaning.similarity[:size] * words.allowed[:size], _BY_MEANING))
    size, matched, asked = np.log(len(words.allowed)), *_keywords(index, search, words, rows)
    same = np.ones(len(rows), np.float32)
    signals = {
        "base": same,
        "size": same * size,
        **{f"reads as {intent}": same * search.intents[intent] for intent in _INTENTS},
        "keywords": np.log1p(matched),
        "keywords share": matched / (asked + 1),
        "keywords behind the best": np.log1p(matched) - np.log1p(matched.max(initial=0)),
    }
    if not meaning or ordinary is None or search.unit is None or not len(rows):
        return Candidates(rows, signals, np.zeros(len(rows), bool))
    if isinstance(meaning, Partial):
        meaning.settle(rows)
    vectors, mean = meaning.units(rows), ordinary.mean(axis=0)
    # Not `@`, which would wake BLAS's threads to spin against the embedder's.
    to_ordinary, has_vector = np.asarray(numkong.cdist(vectors, ordinary, metric="dot")), vectors.any(axis=1)
    spread = to_ordinary.std(axis=1).sum() / max(has_vector.sum(), 1)
    centred, direction = vectors - mean, search.unit - mean
    lengths = np.linalg.norm(centred, axis=1) * np.linalg.norm(direction) + 1e-6
    signals |= {
        "meaning": (np.einsum("id,d->i", vectors, search.unit) - mean @ mean) / (spread + 1e-6),
        "meaning, centred": _SPREADS * np.einsum("id,d->i", centred, direction) / lengths,
        # The best of n passages is about this many standard deviations up by chance.
        "meaning above the rest": meaning.similarity.take(rows, mode="clip") - np.sqrt(2 * size),
    }
    return Candidates(rows, signals, np.asarray(has_vector))


def _keywords(index: Index, search: CandidateSearch, words: Literal, rows: Array) -> tuple[Array, float]:
    """Return the weight of the request's terms in each row, and that of all. A term in one passage counts fully."""
    total = len(words.allowed) + _OTHER_TEXTS
    rarity = np.log(total / np.maximum(words.matches.frequency, 1)) / np.log(total)
    weights = search.question.terms.weights[words.terms] * rarity
    position = np.full(len(words.allowed), -1, np.int8)
    position[rows] = np.arange(len(rows))
    places = position[words.matches.row]
    inside = np.flatnonzero(places >= 0)
    return np.bincount(places[inside], weights[words.matches.term[inside]], len(rows)), float(weights.sum())
