"""Finds the sentences of a user's that will matter later, with a learned classifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bethink.extract.sentences import LONGEST_READ, may_say_something, pieces_of
from bethink.models.classifiers import Kind, SentenceClassifier, SentencePrediction
from bethink.records.messages import Source
from bethink.text.content import own_words, searchable

_RARITY = 4.0
"""Two in five of the classifier's examples matter, and about one sentence in seven does in real talk."""
_LEAST_FOR_INSTRUCTION = 0.75
"""A standing instruction is obeyed, and not just quoted, so its kind has to be this likely."""
_LONGEST_WITH_INSTRUCTIONS, _EDGE_SENTENCES = 1200, 2


class OwnSentence(NamedTuple):
    """A sentence of a message's own words. Its offsets are into the message's searchable text."""

    seq: int
    start: int
    end: int
    text: str
    may_instruct: bool


class JudgedSentence(NamedTuple):
    sentence: OwnSentence
    kind: Kind
    probability: float
    """That it will matter later."""
    weight: float
    """How much, if it does: from 1 for something nice to know, to 3 for a danger."""

    @property
    def confidence(self) -> float:
        """Its confidence as a fact. An instruction has passed a bar of its own, and is not discounted again."""
        return self.probability if self.kind == "instruction" else float(confidence_of(self.probability))


def confidence_of(probability: ArrayLike) -> NDArray[np.float64]:
    """Return the confidence that goes with the classifier's probability, allowing for how rare such sentences are."""
    lasting = np.asarray(probability, np.float64)
    return lasting / (lasting + _RARITY * (1 - lasting))


def own_sentences(message: Source) -> list[OwnSentence]:
    """Return the sentences that a user said themselves. Other roles, and what is attached, have none."""
    return sentences_in(message, LONGEST_READ) if message.role == "user" else []


def sentences_in(message: Source, longest: int) -> list[OwnSentence]:
    """Return the sentences in the first `longest` characters of a message's own words, small talk aside."""
    if message.gone:
        return []
    words, text = own_words(message.body, message.spans)[:longest], searchable(message.body, message.spans)
    pieces = [words[start:end] for start, end in pieces_of(words)]
    sentences, position = [], 0
    for number, piece in enumerate(pieces):
        start = text.find(piece, position)
        if start < 0 or not may_say_something(piece):
            continue
        position = start + len(piece)
        # An order in the middle of a long text is more likely to be the text's than the speaker's.
        is_at_edge = number < _EDGE_SENTENCES or number >= len(pieces) - _EDGE_SENTENCES
        may_instruct = is_at_edge or len(words) <= _LONGEST_WITH_INSTRUCTIONS
        sentences.append(OwnSentence(message.seq, start, position, piece, may_instruct))
    return sentences


@dataclass(frozen=True)
class ProfileReader:
    classifier: SentenceClassifier

    def judge(self, sentences: Sequence[OwnSentence], vectors: ArrayLike | None = None) -> list[JudgedSentence]:
        """Classify sentences, by their vectors if those are given and by their words otherwise."""
        predictions = self.classifier.predict([sentence.text for sentence in sentences], vectors) if sentences else []
        return [_judged(sentence, prediction) for sentence, prediction in zip(sentences, predictions, strict=True)]


@dataclass(frozen=True)
class KeywordProfile:
    """Reads the profile by words alone, so that it needs no embedder and is in use as soon as a message is stored."""

    reader: ProfileReader
    least_confidence: float

    def lasting_in(self, message: Source) -> list[JudgedSentence]:
        return [one for one in self.reader.judge(own_sentences(message)) if one.confidence >= self.least_confidence]


def _judged(sentence: OwnSentence, prediction: SentencePrediction) -> JudgedSentence:
    kinds = dict(prediction.kinds)
    if not sentence.may_instruct or kinds["instruction"] < _LEAST_FOR_INSTRUCTION:
        del kinds["instruction"]
    weight = prediction.weight / max(prediction.probability, 1e-6)
    return JudgedSentence(sentence, max(kinds, key=kinds.__getitem__), prediction.probability, weight)
