"""Predicts what a request is likely to need to know: "a wine for tonight" points at pregnancy and medicines.

An embedder puts a request near texts on its topic. The examples say which other sentences such requests have needed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bethink.models.embedders import quantised
from bethink.models.encoder import Floats

_GROUPS, _ROUNDS = 1200, 4
_SENTENCE_SHARE = 0.6
"""How much a pair's sentence counts beside its request, in deciding which pairs are alike."""
_SHARPNESS = 12.0


@dataclass(frozen=True)
class NeedsModel:
    """Groups of example pairs, each as the direction of its requests and the sum of its sentences."""

    request_mean: Floats
    requests: NDArray[np.int8]
    sentences: NDArray[np.int8]
    sizes: Floats
    """The length of each group's sum of sentences."""


class NeedsPredictor:
    def __init__(self, model: NeedsModel) -> None:
        self._mean = model.request_mean
        self._requests = _unit(model.requests.astype(np.float32))
        self._sentences = _unit(model.sentences.astype(np.float32)) * model.sizes[:, None]

    def direction(self, request: Floats) -> Floats:
        """Return the direction, among centred vectors, of the sentences that a request's unit vector calls for."""
        likeness = np.einsum("gd,d->g", self._requests, _unit(request - self._mean))
        direction: Floats = np.einsum("g,gd->d", np.exp(_SHARPNESS * likeness), self._sentences)
        return direction


def fit_needs(requests: Floats, sentences: Floats) -> NeedsModel:
    """Group pairs of unit vectors by spherical k-means, which keeps the model small and loses next to nothing."""
    width, request_mean = requests.shape[1], requests.mean(axis=0)
    pairs = np.hstack([_unit(requests - request_mean), _SENTENCE_SHARE * _unit(sentences - sentences.mean(axis=0))])
    chosen: Sequence[int] = np.random.default_rng(0).permutation(len(pairs))[:_GROUPS].tolist()
    groups = pairs[chosen]
    for _ in range(_ROUNDS):
        nearest = (pairs @ _unit(groups).T).argmax(axis=1)
        groups = np.zeros_like(groups)
        np.add.at(groups, nearest, pairs)
        groups = groups[groups.any(axis=1)]
    sums = groups[:, width:]
    return NeedsModel(request_mean, quantised(groups[:, :width]), quantised(sums), np.linalg.norm(sums, axis=1))


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return unit
