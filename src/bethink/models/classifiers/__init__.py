"""Small learned classifiers: which sentences will matter, what a request wants, and what is not to be remembered."""

from bethink.models.classifiers.examples import INTENTS, KINDS, Intent, Kind
from bethink.models.classifiers.predicting import (
    Classifiers,
    MistakeClassifier,
    PrivacyClassifier,
    RequestPrediction,
    SentenceClassifier,
    SentencePrediction,
    classifiers_for,
)

__all__ = [
    "INTENTS",
    "KINDS",
    "Classifiers",
    "Intent",
    "Kind",
    "MistakeClassifier",
    "PrivacyClassifier",
    "RequestPrediction",
    "SentenceClassifier",
    "SentencePrediction",
    "classifiers_for",
]
