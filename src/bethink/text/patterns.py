"""Patterns that are compiled on first use, and the folded text that they are matched against."""

import functools
import re

from bethink.text.terms import folded

HAN = "\u3400-\u9fff"

_LOOK_ALIKES = {"’": "'", "ʼ": "'", "…": ".", "著": "着", "妳": "你", "牠": "它", "\r": "\n"}
_REMEMBERED_CHARACTERS = 30_000


@functools.cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Return `pattern` compiled, from a cache that never evicts."""
    return re.compile(pattern)


def any_of(words: str) -> str:
    """Return a pattern for any of the space-separated words, longest first. An underscore stands for a space."""
    ordered = sorted(dict.fromkeys(words.split()), key=len, reverse=True)
    return f"(?:{'|'.join(ordered).replace('_', ' ')})"


class _Folding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        # The simplifier cannot encode half of a surrogate pair.
        plain = character if 0xD800 <= code <= 0xDFFF else _LOOK_ALIKES.get(character) or folded(character)
        if len(plain) != 1:
            plain = character
        if len(self) < _REMEMBERED_CHARACTERS:
            self[code] = plain
        return plain


_FOLDING = _Folding()


def aligned(text: str) -> str:
    """Fold `text` without changing its length."""
    return text.lower() if text.isascii() else text.translate(_FOLDING)
