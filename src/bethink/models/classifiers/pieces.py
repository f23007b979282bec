"""Cuts a message into short pieces, so that a few words are not lost among many."""

from collections.abc import Iterator

from bethink.models.classifiers.features import plain_text
from bethink.models.classifiers.word_classes import mentions_memory
from bethink.text.deferred import deferred

_SENTENCE_ENDS = deferred(r"[\n。！？；()（）\[\]]|[.!?;](?!\S)")
_CLAUSE_ENDS = deferred(r"[，：—…]|[,:](?!\d)| - |(?<=[\u3400-\u9fff]) (?=[\u3400-\u9fff])")
# A word, or two characters of Chinese or Japanese, which is about as much.
_UNITS = deferred(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]{1,30}")
_WINDOW, _STRIDE = 8, 3


def pieces_about_memory(text: str) -> list[str]:
    """Return, as plain text, the distinct pieces of a message that could be asking for it not to be remembered."""
    return [piece for piece in map(plain_text, dict.fromkeys(_pieces(text))) if mentions_memory(piece)]


def _pieces(text: str) -> Iterator[str]:
    """Yield each short sentence whole, and each clause of the others. A long clause gives overlapping windows."""
    for sentence in _SENTENCE_ENDS.split(text):
        units = len(_UNITS.findall(sentence))
        if units > _WINDOW:
            for clause in _CLAUSE_ENDS.split(sentence):
                yield from _windows(clause)
        elif units:
            yield sentence.strip()


def _windows(clause: str) -> Iterator[str]:
    spans = [unit.span() for unit in _UNITS.finditer(clause)]
    if not spans:
        return
    last = max(len(spans) - _WINDOW, 0)
    for first in (*range(0, last, _STRIDE), last):
        window = spans[first : first + _WINDOW]
        yield clause[window[0][0] : window[-1][1]]
