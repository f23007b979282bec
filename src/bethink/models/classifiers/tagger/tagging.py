"""Turns the network's scores into marked values, whom they are about, and each sentence's mood and news."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bethink.models.classifiers.scorers import softmax
from bethink.models.classifiers.tagger import network
from bethink.models.classifiers.tagger.labels import (
    CHANGES,
    MOODS,
    PEOPLE,
    POINTER_WIDTH,
    POSITIONS,
    SLOTS,
    VALUE_SLOTS,
)
from bethink.models.classifiers.tagger.tokens import Tokens, states_of, tokens_of
from bethink.models.embedders import DEFAULT_EMBEDDER
from bethink.models.encoder import Floats, TokenStates
from bethink.text.patterns import HAN, compiled

FITTED = Path(__file__).parent / "fitted"
_OUTSIDE, _ONLY, _FIRST, _INNER, _LAST = range(len(POSITIONS))
_LEAST_INSIDE, _CLEARLY_OUTSIDE = 0.4, 0.98
_ENGLISH_OR_HAN = rf"(?i)\b(?:i|my|we|our|you|he|she|they|it|the|is|and|to|of|for|at|on|with|this|that)\b|[{HAN}]"
_KANA = "[\u3041-\u30fa]"


class Mark(NamedTuple):
    """A stretch of one sentence that holds a value, or names somebody."""

    sentence: int
    start: int
    end: int
    slot: str
    change: str
    probability: float
    """That all of this is right: the stretch, its slot, whom it is about, and whether it holds."""
    owner: "Mark | None" = None
    """The words for whom it is about, unless that is the writer."""

    @property
    def place(self) -> tuple[int, int]:
        return self.sentence, self.start


class Tagged(NamedTuple):
    marks: list[Mark]
    moods: list[dict[str, float]]
    """For each sentence, the probability of each mood."""
    news: list[dict[str, float]]
    """For each sentence, the probability that it changes or ends the writer's value in each slot."""


class Tagger:
    """Reads by words alone, or with the token states of the embedder that it was fitted to."""

    def __init__(self, path: Path, second: Path | None = None) -> None:
        """`second` is a network that reads by words. The two err in different places, so it checks the first."""
        self._path, self._second = path, second

    def tag(self, sentences: Sequence[str], states: Sequence[TokenStates] | None = None) -> Tagged:
        """Read a few consecutive sentences together."""
        tokens = [tokens_of(sentence) for sentence in sentences]
        matrix = np.vstack(list(map(states_of, tokens, states))) if states else None
        features = np.vstack([one.features for one in tokens])
        scores = network.load(self._path).outputs(features, matrix)
        if self._second and _finds_something(scores) and is_english_or_chinese(" ".join(sentences)):
            scores = _blended(scores, network.load(self._second).outputs(features, None))
        edges = list(itertools.pairwise(np.cumsum([0, *(len(one.offsets) for one in tokens)]).tolist()))
        moods = softmax(np.array([scores["mood"][start:end].mean(axis=0) for start, end in edges]))
        news = 0.5 + 0.5 * np.tanh(np.array([scores["news"][start:end].max(axis=0) for start, end in edges]) / 2)
        return Tagged(
            _marks(scores, tokens),
            [dict(zip(MOODS, row, strict=True)) for row in moods.tolist()],
            [dict(zip(VALUE_SLOTS, row, strict=True)) for row in news.tolist()],
        )


WORD_TAGGER = Tagger(FITTED / "words.npz")
STATE_TAGGERS = {DEFAULT_EMBEDDER: Tagger(FITTED / "granite.npz", FITTED / "words.npz")}
"""By the name of the embedder."""


def _finds_something(scores: dict[str, Floats]) -> bool:
    return bool(softmax(scores["position"])[:, _OUTSIDE].min() < _CLEARLY_OUTSIDE)


def is_english_or_chinese(text: str) -> bool:
    """Return whether a text is in one of the two languages that are read well by words alone."""
    return bool(compiled(_ENGLISH_OR_HAN).search(text)) and not compiled(_KANA).search(text)


def _blended(first: dict[str, Floats], second: dict[str, Floats]) -> dict[str, Floats]:
    """Return the mean of two networks' scores. Each has its own queries and keys, so those stand side by side."""
    scores = {name: (first[name] + second[name]) / 2 for name in first}
    scores["query"] = np.hstack([first["query"], second["query"]]) / 2
    scores["key"] = np.hstack([first["key"], second["key"]])
    return scores


def _marks(scores: dict[str, Floats], tokens: Sequence[Tokens]) -> list[Mark]:
    places = [(number, start, end) for number, one in enumerate(tokens) for start, end in one.offsets]
    writer = np.array([start == end for _, start, end in places])
    positions = softmax(scores["position"])
    found: list[tuple[slice, Mark]] = []
    for run, sureness in _stretches(positions, ~writer):
        slots, changes = (softmax(scores[head][run].mean(axis=0, keepdims=True))[0] for head in ("slot", "change"))
        holds = changes[:2].sum()
        change = changes[:2].argmax() if holds > 0.5 else 2 + changes[2:].argmax()
        if CHANGES[change] == "ends":  # which words say so does not matter
            sureness = 1 - positions[run, _OUTSIDE].min()
        probability = float(sureness * slots.max() * max(holds, 1 - holds))
        (sentence, start, _), (_, _, end) = places[run.start], places[run.stop - 1]
        found.append((run, Mark(sentence, start, end, SLOTS[slots.argmax()], CHANGES[change], probability)))
    marks = []
    for run, mark in found:
        pointed = softmax(scores["query"][run].mean(axis=0, keepdims=True) @ scores["key"].T / POINTER_WIDTH)[0]
        owners: list[tuple[float, Mark | None]] = [(pointed[writer].sum(), None)]
        owners += [(pointed[at].sum(), other) for at, other in found if other.slot in PEOPLE and other is not mark]
        share, owner = max(owners, key=lambda pair: pair[0])
        marks.append(mark._replace(probability=mark.probability * float(share), owner=owner))
    return marks


def _stretches(positions: Floats, is_text: np.ndarray) -> Iterator[tuple[slice, float]]:
    """Yield each likely stretch of tokens, with the probability of its least likely token."""
    inside = ((positions[:, _OUTSIDE] < 1 - _LEAST_INSIDE) & is_text).tolist()
    likeliest = (1 + positions[:, 1:].argmax(axis=1)).tolist()
    start = None
    for at, is_inside in enumerate(inside):
        if not is_inside:
            continue
        start = at if start is None else start
        goes_on = at + 1 < len(inside) and inside[at + 1]
        if not goes_on or (likeliest[at] in (_ONLY, _LAST) and likeliest[at + 1] in (_ONLY, _FIRST)):
            run = slice(start, at + 1)
            yield run, float(positions[np.arange(start, at + 1), positions_of(at + 1 - start)].min())
            start = None


def positions_of(length: int) -> list[int]:
    """Return the position of each token in a stretch of this length."""
    return [_ONLY] if length == 1 else [_FIRST, *[_INNER] * (length - 2), _LAST]
