"""Says whether a speaker asks that what they are saying is not to be kept."""

from bethink.models.classifiers import PrivacyClassifier
from bethink.text.privacy import find_private_request

_LONGEST = 4000
_classifier = PrivacyClassifier()


def asks_privacy(words: str) -> bool:
    """Patterns find the usual wordings, and a classifier many of the others."""
    if find_private_request(words):
        return True
    return _classifier.is_private(
        words if len(words) <= _LONGEST else f"{words[: _LONGEST // 2]}\n{words[-_LONGEST // 2 :]}"
    )
