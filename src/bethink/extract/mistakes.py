"""Finds the sentences in which the assistant names a mistake of the user's, which a tutor needs again later."""

from bethink.extract.profile import JudgedSentence, sentences_in
from bethink.models.classifiers import MistakeClassifier
from bethink.records.messages import Source

# A verdict comes at the start of a reply.
_LONGEST_READ, _FIRST_SENTENCES = 600, 3
_LEAST_PROBABILITY = 0.6
_WEIGHT = 2.0


def named_mistakes(message: Source, classifier: MistakeClassifier) -> list[JudgedSentence]:
    """Return them as records, which are ranked beside the user's own sentences but are no facts."""
    if message.role != "assistant":
        return []
    opening = sentences_in(message, _LONGEST_READ)[:_FIRST_SENTENCES]
    chances = classifier.probabilities([sentence.text for sentence in opening])
    return [
        JudgedSentence(sentence, "record", chance, _WEIGHT)
        for sentence, chance in zip(opening, chances, strict=True)
        if chance >= _LEAST_PROBABILITY
    ]
