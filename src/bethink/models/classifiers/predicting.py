"""The classifiers that the rest of the package calls."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from bethink.errors import ModelError
from bethink.models.classifiers import fitting, weights
from bethink.models.classifiers.examples import (
    INTENTS,
    KINDS,
    MISTAKES,
    PRIVACY,
    REQUESTS,
    SENTENCES,
    WEIGHTS,
    Intent,
    Kind,
    Task,
)
from bethink.models.classifiers.features import ngram_buckets, pattern_buckets
from bethink.models.classifiers.needs import NeedsPredictor
from bethink.models.classifiers.pieces import pieces_about_memory
from bethink.models.embedders import Embedder, checked_vectors
from bethink.models.encoder import Floats

PRIVACY_THRESHOLD = 0.9
"""High, since a message that is wrongly taken as private is lost."""
_MOST_EXAMPLES = 4000


@dataclass(frozen=True)
class SentencePrediction:
    probability: float
    """That the sentence will matter in later conversations."""
    kind: Kind
    """Its likeliest kind, if it does."""
    kinds: dict[Kind, float]
    """The probability that it matters and is of each kind. They add up to `probability`."""
    weight: float
    """The expected harm of forgetting it, from 0 for none to 3 for a danger."""


@dataclass(frozen=True)
class RequestPrediction:
    intent: Intent
    """The likeliest intent."""
    intents: dict[Intent, float]
    """The probability of each."""


class _Classifier:
    """One task's lexical model, and its model for one embedder once there is one. Files are read on first use."""

    def __init__(self, task: Task, embedder: Embedder | None, cache_dir: Path) -> None:
        self._task, self._embedder = task, embedder
        self._cache = cache_dir / "classifiers"
        self._model: weights.VectorModel | None = None
        self._loaded = False

    @property
    def fitted(self) -> bool:
        """Whether `fit` has nothing to do. A fit by another process counts."""
        if self._embedder is None or self._loaded:
            return True
        name = weights.vector_file_name(self._task, self._embedder.name)
        for folder in (weights.SHIPPED, self._cache):
            try:
                self._model = weights.load_vector_model(folder / name)
            except (OSError, EOFError, ValueError, zipfile.BadZipFile):  # a damaged file is fitted again
                continue
            self._loaded = True
            break
        return self._loaded

    @property
    def uses_vectors(self) -> bool:
        return self.fitted and self._model is not None

    def fit(self, *, batch_size: int) -> None:
        if self._embedder is None or self.fitted:
            return
        from threadpoolctl import threadpool_limits

        # On a busy machine BLAS's threads spin, and the fit takes ten times as long.
        with threadpool_limits(1, "blas"):
            self._model, _ = fitting.fit_vector_model(
                self._task, self._embedder, batch_size=batch_size, most=_MOST_EXAMPLES
            )
        self._loaded = True
        weights.save(self._model, self._cache / weights.vector_file_name(self._task, self._embedder.name))

    def _probabilities(self, texts: Sequence[str], vectors: ArrayLike | None) -> Floats:
        lexical = weights.lexical_model(self._task)
        scores = lexical.scorer.scores([ngram_buckets(text) for text in texts])
        model = self._model if self.fitted else None
        if model is None or vectors is None or not texts:
            return lexical.blend.probabilities([scores], self._task.parts)
        unit, width = checked_vectors(vectors, len(texts)), len(model.scorer.mean)
        if unit.shape[1] != width:
            raise ModelError(f"the classifier was fitted to vectors of length {width}, and got {unit.shape[1]}")
        return model.blend.probabilities([scores, model.scorer.scores(unit)], self._task.parts)


class SentenceClassifier(_Classifier):
    _needs: NeedsPredictor | None = None

    @property
    def mean_vector(self) -> Floats | None:
        """The embedder's mean over the examples, once it has been fitted to."""
        return self._model.scorer.mean if self.fitted and self._model else None

    def needed_by(self, request: Floats) -> Floats | None:
        """Return the centred direction of the sentences that a request's vector calls for, once that is fitted."""
        if not (self.fitted and self._model and self._model.needs):
            return None
        self._needs = self._needs or NeedsPredictor(self._model.needs)
        return self._needs.direction(request)

    def predict(self, texts: Sequence[str], vectors: ArrayLike | None = None) -> list[SentencePrediction]:
        """Judge single sentences of a user's. `vectors` are their passage embeddings, at any scale."""
        lasting = self._probabilities(texts, vectors)[:, 1:].reshape(len(texts), len(KINDS), len(WEIGHTS))
        by_kind, expected = lasting.sum(axis=2), lasting.sum(axis=1) @ WEIGHTS
        predictions = []
        for row, weight in zip(by_kind.tolist(), expected.tolist(), strict=True):
            kinds = dict(zip(KINDS, row, strict=True))
            predictions.append(SentencePrediction(min(sum(row), 1.0), max(kinds, key=kinds.__getitem__), kinds, weight))
        return predictions


class RequestClassifier(_Classifier):
    def predict(self, texts: Sequence[str], vectors: ArrayLike | None = None) -> list[RequestPrediction]:
        """Judge messages that are to be answered. `vectors` are their query embeddings, at any scale."""
        rows = [dict(zip(INTENTS, row, strict=True)) for row in self._probabilities(texts, vectors).tolist()]
        return [RequestPrediction(max(intents, key=intents.__getitem__), intents) for intents in rows]


class MistakeClassifier(_Classifier):
    def probabilities(self, texts: Sequence[str], vectors: ArrayLike | None = None) -> list[float]:
        """Return how likely each sentence of an assistant's is to name a mistake that the user made."""
        chances: list[float] = self._probabilities(texts, vectors)[:, 1].tolist()
        return chances


class PrivacyClassifier:
    """Tells whether a message asks not to be remembered, from its words alone."""

    def probability(self, text: str) -> float:
        """Return the probability for the piece of the message that is most like such a request."""
        pieces = [pattern_buckets(piece) for piece in pieces_about_memory(text)]
        if not pieces:
            return 0.0
        model = weights.lexical_model(PRIVACY)
        return float(model.blend.probabilities([model.scorer.scores(pieces)], PRIVACY.parts)[:, 1].max())

    def is_private(self, text: str) -> bool:
        return self.probability(text) >= PRIVACY_THRESHOLD


@dataclass(frozen=True)
class Classifiers:
    sentences: SentenceClassifier
    requests: RequestClassifier
    mistakes: MistakeClassifier
    privacy: PrivacyClassifier

    @property
    def fitted(self) -> bool:
        """Whether `fit` has nothing to do. Until then the lexical models answer."""
        return self.sentences.fitted and self.requests.fitted and self.mistakes.fitted

    def fit(self, *, batch_size: int = 10) -> None:
        """Fit to the embedder and cache the result, unless that has been done. The embedder's errors pass through."""
        self.sentences.fit(batch_size=batch_size)
        self.requests.fit(batch_size=batch_size)
        self.mistakes.fit(batch_size=batch_size)


def classifiers_for(embedder: Embedder | None, cache_dir: Path) -> Classifiers:
    """Return the classifiers for an embedder's vectors. Nothing is read or embedded yet."""
    return Classifiers(
        sentences=SentenceClassifier(SENTENCES, embedder, cache_dir),
        requests=RequestClassifier(REQUESTS, embedder, cache_dir),
        mistakes=MistakeClassifier(MISTAKES, embedder, cache_dir),
        privacy=PrivacyClassifier(),
    )
