"""Fits a task's models to its examples, and cross-validates them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bethink.models.classifiers.examples import PRIVACY, REQUESTS, SENTENCES, Example, Task
from bethink.models.classifiers.features import ngram_buckets, pattern_buckets, plain_text
from bethink.models.classifiers.needs import fit_needs
from bethink.models.classifiers.pieces import pieces_about_memory
from bethink.models.classifiers.scorers import LexicalScorer
from bethink.models.classifiers.training import (
    Indices,
    Targets,
    fit_blend,
    fit_lexical,
    fit_vectors,
    held_out_scores,
    targets_of,
)
from bethink.models.classifiers.weights import LexicalModel, VectorModel
from bethink.models.embedders import Embedder, checked_vectors
from bethink.models.encoder import Floats

# Vectors must take this share off the lexical model's held-out cross-entropy.
_LEAST_GAIN = 0.03
_PRIVACY_IMPORTANCE = 4.0


class HeldOut(NamedTuple):
    """The label probabilities that examples got from models that had not seen their files."""

    examples: list[Example]
    probabilities: Floats


def fit_lexical_model(task: Task) -> tuple[LexicalModel, HeldOut]:
    examples = task.examples()
    targets = targets_of(task, examples)
    scores = _held_out_lexical_scores(examples, targets)
    blend = fit_blend([scores], targets)
    scorer = fit_lexical([ngram_buckets(example.text) for example in examples], targets)
    return LexicalModel(scorer, blend), HeldOut(examples, blend.probabilities([scores], task.parts))


def fit_vector_model(
    task: Task, embedder: Embedder, *, batch_size: int, most: int | None = None
) -> tuple[VectorModel | None, HeldOut]:
    """Embed at most `most` examples and fit to them. There is no model if the vectors add nothing to the words."""
    examples = task.examples()
    lexical = _held_out_lexical_scores(examples, targets_of(task, examples))
    sample = np.sort(np.random.default_rng(0).permutation(len(examples))[:most])
    examples, lexical = [examples[i] for i in sample], lexical[sample]
    targets = targets_of(task, examples)
    vectors = _embedded([example.text for example in examples], embedder, query=task.query, batch_size=batch_size)

    def score(seen: Indices, unseen: Indices) -> Floats:
        return fit_vectors(vectors[seen], targets.take(seen)).scores(vectors[unseen])

    scores = [lexical, held_out_scores(examples, score)]
    blend = fit_blend(scores, targets)
    with_vectors = blend.probabilities(scores, task.parts)
    without = fit_blend([lexical], targets).probabilities([lexical], task.parts)
    if targets.cross_entropy(with_vectors) > (1 - _LEAST_GAIN) * targets.cross_entropy(without):
        return None, HeldOut(examples, without)
    needs = None
    if paired := [at for at, example in enumerate(examples) if example.request]:
        requests = _embedded([examples[at].request for at in paired], embedder, query=True, batch_size=batch_size)
        needs = fit_needs(requests, vectors[paired])
    return VectorModel(fit_vectors(vectors, targets), blend, needs), HeldOut(examples, with_vectors)


def fit_privacy_model() -> tuple[LexicalModel, HeldOut]:
    """Fit to pieces of messages. The other tasks' examples are further negatives, which count for less."""
    own = PRIVACY.examples()
    others = [example._replace(label=0) for task in (SENTENCES, REQUESTS) for example in task.examples()]
    importance_of = dict.fromkeys(others, 1.0) | dict.fromkeys(own, _PRIVACY_IMPORTANCE)
    examples = [example for example in importance_of if pieces_about_memory(example.text)]
    pieces = [[pattern_buckets(piece) for piece in pieces_about_memory(example.text)] for example in examples]
    labels = np.array([example.label for example in examples])
    targets = Targets(labels, np.array([importance_of[example] for example in examples], np.float32), PRIVACY.parts)

    def most_private(scorer: LexicalScorer, example: int) -> int:
        logits = scorer.scores(pieces[example]) @ PRIVACY.parts
        return int(np.argmax(logits[:, 1] - logits[:, 0]))

    def fit(seen: Indices) -> LexicalScorer:
        # Only some piece of a private message is the request, and a first fit to whole messages finds which.
        wholes = [pattern_buckets(plain_text(examples[i].text)) for i in seen]
        first = fit_lexical(wholes, targets.take(seen))
        chosen = [(i, piece) for i in seen if not labels[i] for piece in pieces[i]]
        chosen += [(i, pieces[i][most_private(first, i)]) for i in seen if labels[i]]
        return fit_lexical([piece for _, piece in chosen], targets.take(np.array([i for i, _ in chosen])))

    def score(seen: Indices, unseen: Indices) -> Floats:
        scorer = fit(seen)
        return scorer.scores([pieces[i][most_private(scorer, i)] for i in unseen])

    scores = held_out_scores(examples, score)
    blend = fit_blend([scores], Targets(labels, np.ones(len(labels), np.float32), PRIVACY.parts))
    unscored = [example for example in importance_of if not pieces_about_memory(example.text)]
    certainly_other = np.tile(np.array([1, 0], np.float32), (len(unscored), 1))
    probabilities = np.concatenate([blend.probabilities([scores], PRIVACY.parts), certainly_other])
    return LexicalModel(fit(np.arange(len(examples))), blend), HeldOut(examples + unscored, probabilities)


def _held_out_lexical_scores(examples: Sequence[Example], targets: Targets) -> Floats:
    buckets = [ngram_buckets(example.text) for example in examples]

    def score(seen: Indices, unseen: Indices) -> Floats:
        return fit_lexical([buckets[i] for i in seen], targets.take(seen)).scores([buckets[i] for i in unseen])

    return held_out_scores(examples, score)


def _embedded(texts: Sequence[str], embedder: Embedder, *, query: bool, batch_size: int) -> Floats:
    batches = [texts[start : start + batch_size] for start in range(0, len(texts), batch_size)]
    return np.concatenate([checked_vectors(embedder.embed(batch, query=query), len(batch)) for batch in batches])
