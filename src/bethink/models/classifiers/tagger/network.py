"""The tagger's network: feature embeddings, an encoder's states if it was fitted to them, and bidirectional LSTMs."""

import functools
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bethink.models.classifiers.scorers import product
from bethink.models.classifiers.tagger.labels import HEADS
from bethink.models.encoder import Floats

GAIN = 3
"""An LSTM's outputs are small, and what reads them learns sooner if they are scaled up."""
_ENDS = np.cumsum(list(HEADS.values())).tolist()
COLUMNS = {name: slice(end - HEADS[name], end) for name, end in zip(HEADS, _ENDS, strict=True)}


class Network:
    def __init__(self, arrays: Mapping[str, NDArray[np.generic]]) -> None:
        """`arrays` are as `save` stores them."""
        self._vocabulary = arrays["vocabulary"]
        self._weights: dict[str, Floats] = {
            name: arrays[name].astype(np.float32) * np.asarray(arrays.get(f"{name} step", 1), np.float32)
            for name in arrays
            if name != "vocabulary" and not name.endswith(" step")
        }
        self._layers = sum(name.startswith("recurrent") for name in self._weights)

    def outputs(self, features: NDArray[np.uint32], states: Floats | None) -> dict[str, Floats]:
        """Return each head's scores for each token of one text."""
        weights = self._weights
        units = weights["embeddings"][rows_in(self._vocabulary, features)].sum(axis=1)
        if states is not None:
            units = np.hstack([units, product(states, weights["projection"]) + weights["projection bias"]])
        levels = [units]
        for layer in range(self._layers):
            inputs = product(levels[-1], weights[f"input {layer}"]) + weights[f"bias {layer}"]
            levels.append(_both_ways(inputs, weights[f"recurrent {layer}"]) * GAIN)
        scores = product(np.hstack(levels), weights["output"]) + weights["output bias"]
        return {name: scores[:, columns] for name, columns in COLUMNS.items()}


def rows_in(vocabulary: NDArray[np.generic], features: NDArray[np.uint32]) -> NDArray[np.intp]:
    """Return each feature's row of the embeddings. Row 0 is for those that are not in the sorted vocabulary."""
    at = np.minimum(np.searchsorted(vocabulary, features), len(vocabulary) - 1)
    return np.where(vocabulary[at] == features, at + 1, 0)


def _both_ways(inputs: Floats, recurrent: Floats) -> Floats:
    """Run an LSTM forwards and another backwards, in step. The gates are ordered input, forget, output, candidate.

    The first three's weights are stored halved, so that one tanh serves for their sigmoids too.
    """
    length, width = len(inputs), recurrent.shape[1]
    steps = np.stack([inputs[:, : 4 * width], inputs[::-1, 4 * width :]], axis=1)[:, :, None]
    hidden = np.zeros((length + 1, 2, 1, width), np.float32)
    cell = np.zeros((2, 1, width), np.float32)
    for step in range(length):
        squashed = np.tanh(steps[step] + hidden[step] @ recurrent)
        gates = squashed * 0.5 + 0.5
        cell = gates[..., width : 2 * width] * cell + gates[..., :width] * squashed[..., 3 * width :]
        np.multiply(gates[..., 2 * width : 3 * width], np.tanh(cell), out=hidden[step + 1])
    return np.hstack([hidden[1:, 0, 0], hidden[:0:-1, 1, 0]])


@functools.cache
def load(path: Path) -> Network:
    with np.load(path) as file:
        return Network(dict(file))


def save(vocabulary: NDArray[np.uint32], weights: Mapping[str, Floats], path: Path) -> None:
    """Write a network, with its matrices rounded to a byte for each weight."""
    arrays: dict[str, NDArray[np.generic]] = {"vocabulary": vocabulary}
    for name, array in weights.items():
        arrays[name] = array
        if array.ndim > 1:
            # The embeddings are most of the file, and lose nothing at a quarter of the precision.
            levels = 31 if name == "embeddings" else 127
            step = np.abs(array).max(axis=-2, keepdims=True) / levels
            arrays[name], arrays[f"{name} step"] = np.rint(array / step).astype(np.int8), step
    np.savez_compressed(path, allow_pickle=False, **arrays)
