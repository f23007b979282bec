"""Chooses the sentences of a speaker's own words that the learned models read."""

from bethink.text import passages
from bethink.text.intents import is_small_talk
from bethink.text.sentences import sentence_spans

LONGEST_READ = 20_000
"""How many characters of a message are read."""
# The middle of a very long message is pasted text far more often than it is the speaker's own life.
_FIRST_SENTENCES, _LAST_SENTENCES = 14, 6
_SHORTEST_BYTES = 6


def pieces_of(words: str) -> list[tuple[int, int]]:
    """Return the spans of the first and the last sentences. A very long one is cut into passages."""
    spans = [
        span
        for start, end in sentence_spans(words[:LONGEST_READ])
        for first, last in passages.split(words[start:end])
        for span in _stripped(words, start + first, start + last)
    ]
    return spans[:_FIRST_SENTENCES] + spans[_FIRST_SENTENCES:][-_LAST_SENTENCES:]


def may_say_something(sentence: str) -> bool:
    return len(sentence.encode(errors="replace")) >= _SHORTEST_BYTES and not is_small_talk(sentence.lower())


def sentences_to_read(words: str) -> list[tuple[int, int]]:
    """Return the spans of the pieces that may say something."""
    return [(start, end) for start, end in pieces_of(words) if may_say_something(words[start:end])]


def _stripped(words: str, start: int, end: int) -> list[tuple[int, int]]:
    piece = words[start:end]
    return [(end - len(piece.lstrip()), start + len(piece.rstrip()))] if piece.strip() else []
