"""Fits the scorers and their blend, by seeded gradient descent on the cross-entropy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bethink.models.classifiers.examples import Example, Task
from bethink.models.classifiers.features import BUCKETS, Buckets
from bethink.models.classifiers.scorers import Blend, LexicalScorer, VectorScorer, softmax
from bethink.models.encoder import Floats

Indices = NDArray[np.intp]

_FOLDS = 5
_LENGTH_BANDS, _LEAST_SHARE, _MOST_IMPORTANCE = 12, 0.05, 1.3
_LEXICAL_BATCH, _LEXICAL_EPOCHS, _LEXICAL_RATE = 32, 5, 0.5
# Added to Adagrad's sum of squares, so that an n-gram seen once does not get a full step.
_DAMPING = 0.1
_VECTOR_BATCH, _VECTOR_EPOCHS, _VECTOR_RATE = 128, 20, 0.003
_HIDDEN, _DROPOUT, _DECAY = 192, 0.25, 1.0
_BLEND_STEPS, _BLEND_RATE = 150, 0.05


@dataclass(frozen=True)
class Targets:
    """What a model should say of each example."""

    labels: Indices
    importance: Floats
    """How much each example counts."""
    parts: Floats

    def take(self, chosen: Indices) -> "Targets":
        return Targets(self.labels[chosen], self.importance[chosen], self.parts)

    def errors(self, probabilities: Floats) -> Floats:
        """Return the gradient of the cross-entropy with respect to the labels' logits."""
        errors = probabilities.copy()
        errors[np.arange(len(errors)), self.labels] -= 1
        return errors * self.importance[:, None]

    def gradient(self, scores: Floats) -> Floats:
        """Return the gradient of the cross-entropy with respect to the parts' scores."""
        return self.errors(softmax(scores @ self.parts)) @ self.parts.T

    def cross_entropy(self, probabilities: Floats) -> float:
        right = probabilities[np.arange(len(probabilities)), self.labels]
        return float(np.average(-np.log(right + 1e-9), weights=self.importance))


class _SparseBatch(NamedTuple):
    """Some texts' features, as the cells of a matrix with a column for each bucket that they use."""

    texts: Indices
    buckets: Buckets
    rows: Indices
    columns: Indices
    values: Floats


class _Adam:
    """Updates arrays in place, at a rate that falls to zero over `steps`."""

    def __init__(self, arrays: Sequence[Floats], *, rate: float, steps: int, decay: float = 0.0) -> None:
        self._arrays, self._rate, self._steps, self._decay = arrays, rate, steps, decay
        self._moments = [(np.zeros_like(array), np.zeros_like(array)) for array in arrays]
        self._taken = 0

    def step(self, gradients: Sequence[Floats]) -> None:
        rate = self._rate * (1 - self._taken / self._steps)
        self._taken += 1
        correction = (1 - 0.99**self._taken) ** 0.5 / (1 - 0.9**self._taken)
        for array, gradient, (mean, square) in zip(self._arrays, gradients, self._moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            array -= rate * (correction * mean / (np.sqrt(square) + 1e-8) + self._decay * array)


def targets_of(task: Task, examples: Sequence[Example]) -> Targets:
    importance = _length_balance(examples) if task.ignores_length else np.ones(len(examples), np.float32)
    return Targets(np.array([example.label for example in examples]), importance, task.parts)


def fit_lexical(texts: Sequence[Buckets], targets: Targets) -> LexicalScorer:
    """Fit by Adagrad, which has to touch only the buckets that a batch uses."""
    random = np.random.default_rng(0)
    batches = [_sparse_batch(texts, chosen) for chosen in _batches(len(texts), _LEXICAL_BATCH, random)]
    weights, bias = np.zeros((BUCKETS, len(targets.parts)), np.float32), np.zeros(len(targets.parts), np.float32)
    squares, bias_squares = np.full_like(weights, _DAMPING), np.ones_like(bias)
    for _ in range(_LEXICAL_EPOCHS):
        for batch in batches:
            features = np.zeros((len(batch.texts), len(batch.buckets)), np.float32)
            features[batch.rows, batch.columns] = batch.values
            used = weights.take(batch.buckets, axis=0)
            errors = targets.take(batch.texts).gradient(features @ used + bias)
            gradient, bias_gradient = features.T @ errors, errors.sum(axis=0)
            used_squares = squares.take(batch.buckets, axis=0) + gradient**2
            squares[batch.buckets] = used_squares
            weights[batch.buckets] = used - _LEXICAL_RATE * gradient / np.sqrt(used_squares)
            bias_squares += bias_gradient**2
            bias -= _LEXICAL_RATE * bias_gradient / np.sqrt(bias_squares)
    step = np.abs(weights).max(axis=0) / 127
    return LexicalScorer(np.rint(weights / step).astype(np.int8), step, bias)


def fit_vectors(vectors: Floats, targets: Targets) -> VectorScorer:
    """Fit by Adam, with dropout on the inputs and on the hidden layer."""
    random = np.random.default_rng(0)
    width = vectors.shape[1]
    mean, deviation = vectors.mean(axis=0), vectors.std(axis=0)
    # A dimension that hardly varies among the examples would magnify rounding in stored vectors.
    deviation = np.maximum(deviation, deviation.mean() / 2 + 1e-6)
    standardised = (vectors - mean) / deviation
    hidden = random.standard_normal((width, _HIDDEN), np.float32) * 0.5 / width**0.5
    output = random.standard_normal((_HIDDEN, len(targets.parts)), np.float32) * 0.5 / _HIDDEN**0.5
    hidden_bias, output_bias = np.zeros(_HIDDEN, np.float32), np.zeros(len(targets.parts), np.float32)
    batches = [batch for _ in range(_VECTOR_EPOCHS) for batch in _batches(len(vectors), _VECTOR_BATCH, random)]
    adam = _Adam([hidden, hidden_bias, output, output_bias], rate=_VECTOR_RATE, steps=len(batches), decay=_DECAY)

    def dropout(rows: int, columns: int) -> Floats:
        kept = random.random((rows, columns), np.float32) > _DROPOUT
        return np.asarray(kept / np.float32(1 - _DROPOUT), np.float32)

    for batch in batches:
        inputs = standardised[batch] * dropout(len(batch), width)
        sums = inputs @ hidden + hidden_bias
        gates = (sums > 0) * dropout(len(batch), _HIDDEN)
        units = sums * gates
        errors = targets.take(batch).gradient(units @ output + output_bias)
        unit_errors = errors @ output.T * gates
        adam.step([inputs.T @ unit_errors, unit_errors.sum(axis=0), units.T @ errors, errors.sum(axis=0)])
    return VectorScorer(mean, deviation, hidden, hidden_bias, output, output_bias)


def fit_blend(scores: Sequence[Floats], targets: Targets) -> Blend:
    """Fit to the scores that each scorer gave to examples that it had not seen."""
    blend = Blend(np.full(len(scores), 1 / len(scores), np.float32), np.zeros(targets.parts.shape[1], np.float32))
    adam = _Adam([blend.shares, blend.label_bias], rate=_BLEND_RATE, steps=_BLEND_STEPS)
    for _ in range(_BLEND_STEPS):
        errors = targets.errors(blend.probabilities(scores, targets.parts))
        part_errors = errors @ targets.parts.T
        adam.step([np.array([np.vdot(part_errors, scored) for scored in scores]), errors.sum(axis=0)])
    return blend


def held_out_scores(examples: Sequence[Example], score: Callable[[Indices, Indices], Floats]) -> Floats:
    """Score every example by a model that saw nothing of its topic.

    `score` is given the positions of the examples to fit to, and of those to score.
    """
    _, topics = np.unique([example.topic for example in examples], return_inverse=True)
    folds = topics % _FOLDS
    scores = [score(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
    in_order: Floats = np.concatenate(scores)[np.argsort(np.argsort(folds, kind="stable"))]
    return in_order


def _length_balance(examples: Sequence[Example]) -> Floats:
    """Return importances under which the first label has the same share at every length, in each kind of script."""
    first = np.array([example.label == 0 for example in examples])
    lengths = np.array([len(example.text.encode()) for example in examples])
    wide = lengths > np.array([2 * len(example.text) for example in examples])
    importance = np.ones(len(examples), np.float32)
    for script in np.unique(wide):
        edges = np.quantile(lengths[wide == script], np.linspace(0, 1, _LENGTH_BANDS + 1)[1:-1])
        bands = np.digitize(lengths, edges)
        for band in np.unique(bands[wide == script]):
            members = (wide == script) & (bands == band)
            for side in (first, ~first):
                importance[members & side] = side.mean() / max(side[members].mean(), _LEAST_SHARE)
    # In real chat the shortest sentences do say the least, so a few short examples must not outweigh the rest.
    return np.minimum(importance, _MOST_IMPORTANCE)


def _batches(count: int, size: int, random: "np.random.Generator") -> list[Indices]:
    order = random.permutation(count)
    return [order[start : start + size] for start in range(0, count, size)]


def _sparse_batch(texts: Sequence[Buckets], chosen: Indices) -> _SparseBatch:
    sizes = np.array([len(texts[i]) for i in chosen])
    buckets, columns = np.unique(np.concatenate([texts[i] for i in chosen]), return_inverse=True)
    rows = np.repeat(np.arange(len(chosen)), sizes)
    return _SparseBatch(chosen, buckets, rows, columns, (sizes**-0.5).astype(np.float32)[rows])
