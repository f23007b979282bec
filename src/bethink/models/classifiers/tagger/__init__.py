"""A small learned tagger: which words of a sentence are a lasting value, whose it is, and whether it has changed."""

from bethink.models.classifiers.tagger.tagging import (
    STATE_TAGGERS,
    WORD_TAGGER,
    Mark,
    Tagged,
    Tagger,
    is_english_or_chinese,
)

__all__ = ["STATE_TAGGERS", "WORD_TAGGER", "Mark", "Tagged", "Tagger", "is_english_or_chinese"]
