"""Finds the sentences in which the assistant names a mistake of the user's, which a tutor needs again later."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from bethink.extract.profile import JudgedSentence, OwnSentence, sentences_in
from bethink.models.classifiers import MistakeClassifier
from bethink.records.messages import Source

# A verdict comes at the start of a reply.
_LONGEST_READ, _FIRST_SENTENCES = 600, 3
_LEAST_BY_WORDS, _LEAST_PROBABILITY = 0.15, 0.5
_WEIGHT = 2.5


def possible_mistakes(message: Source, classifier: MistakeClassifier) -> list[OwnSentence]:
    """Return the sentences of a reply whose words make them worth embedding."""
    if message.role != "assistant":
        return []
    opening = sentences_in(message, _LONGEST_READ)[:_FIRST_SENTENCES]
    chances = classifier.probabilities([sentence.text for sentence in opening])
    return [sentence for sentence, chance in zip(opening, chances, strict=True) if chance >= _LEAST_BY_WORDS]


def named_mistakes(
    sentences: Sequence[OwnSentence], vectors: ArrayLike, classifier: MistakeClassifier
) -> list[JudgedSentence]:
    """Return those that do name one. They are ranked beside the user's own sentences, but are no facts."""
    chances = classifier.probabilities([sentence.text for sentence in sentences], vectors)
    return [
        JudgedSentence(sentence, "circumstance", chance, _WEIGHT)
        for sentence, chance in zip(sentences, chances, strict=True)
        if chance >= _LEAST_PROBABILITY
    ]
