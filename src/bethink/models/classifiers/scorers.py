"""The two models that score texts, and the blend that turns their scores into probabilities."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bethink.models.classifiers.features import Buckets
from bethink.models.encoder import Floats


@dataclass(frozen=True)
class LexicalScorer:
    """Logistic regression over n-grams. A text's features have unit length, so a longer text scores no higher."""

    weights: NDArray[np.int8]
    step: Floats
    """What one unit of `weights` is worth."""
    bias: Floats

    def scores(self, texts: Sequence[Buckets]) -> Floats:
        sums = np.empty((len(texts), len(self.bias)), np.float32)
        for row, buckets in enumerate(texts):
            sums[row] = self.weights.take(buckets, axis=0).sum(axis=0) / math.sqrt(len(buckets))
        return sums * self.step + self.bias


@dataclass(frozen=True)
class VectorScorer:
    """A network with one hidden layer over an embedder's standardised unit vectors."""

    mean: Floats
    deviation: Floats
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats

    def scores(self, vectors: Floats) -> Floats:
        standardised = (vectors - self.mean) / self.deviation
        units = np.maximum(product(standardised, self.hidden) + self.hidden_bias, 0)
        scores: Floats = product(units, self.output) + self.output_bias
        return scores


@dataclass(frozen=True)
class Blend:
    """A weighted sum of scorers' scores. It is fitted on held-out examples, which calibrates it."""

    shares: Floats
    label_bias: Floats

    def probabilities(self, scores: Sequence[Floats], parts: Floats) -> Floats:
        """Return each text's probability of each label, from each scorer's scores of the labels' `parts`."""
        blended = sum(share * scored for share, scored in zip(self.shares, scores, strict=True))
        return softmax(blended @ parts + self.label_bias)


def product(rows: Floats, matrix: Floats) -> Floats:
    """Return `rows @ matrix`, a row at a time. All at once would wake BLAS's threads, which spin on a busy machine."""
    return (rows[:, None] @ matrix)[:, 0]


def softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities: Floats = powers / powers.sum(axis=1, keepdims=True)
    return probabilities
