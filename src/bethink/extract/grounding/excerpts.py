"""Finds a model's copy of some words in the text that it copied them from."""

import bisect
import functools
import itertools
from collections.abc import Iterator

from bethink.text.patterns import aligned, compiled

Span = tuple[int, int]

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = rf"[{_UNSPACED}]|\d+(?>(?:[.,]\d+)*)|[^\W\d_{_UNSPACED}]+[+#]*"


def _tokens(plain: str) -> list[str]:
    return [token.removesuffix("s") if len(token) > 3 else token for token in compiled(_TOKEN).findall(plain)]


class Excerpts:
    """A copy may differ in case, width, script, spacing, punctuation and plurals, but never in a word or a number."""

    def __init__(self, text: str) -> None:
        self._plain = aligned(text)

    def first(self, copy: str, start: int = 0, end: int | None = None) -> Span | None:
        """Return the first place between `start` and `end` that `copy` quotes, or None."""
        return next(self.all(copy, start, end), None)

    def all(self, copy: str, start: int = 0, end: int | None = None) -> Iterator[Span]:
        """Yield each place between `start` and `end` that `copy` quotes."""
        # The prompt shows these two characters escaped.
        plain = aligned(copy.replace("&lt;", "<").replace("&#91;", "["))
        wanted = _tokens(plain)
        if not wanted or not all(token in self._plain for token in set(wanted)):
            return
        spans, offsets, joined = self._index
        needle = f" {' '.join(wanted)} "
        found = joined.find(needle, offsets[bisect.bisect_left(spans, (start, start))])
        while found >= 0:
            index = bisect.bisect_left(offsets, found)
            span = spans[index][0], spans[index + len(wanted) - 1][1]
            if end is not None and span[1] > end:
                return
            yield self._with_signs(span, plain)
            found = joined.find(needle, found + 1)

    def _with_signs(self, span: Span, copy: str) -> Span:
        """Take in the marks that belong to an amount, such as those of $5, -3° and 40%."""
        start, end = span
        while start and self._plain[start - 1] in "$€£¥#@+-" and self._plain[start - 1] in copy[:2]:
            start -= 1
        return start, end + (self._plain[end : end + 1] in ("%", "°"))

    @functools.cached_property
    def _index(self) -> tuple[list[Span], list[int], str]:
        tokens = _tokens(self._plain)
        spans = [match.span() for match in compiled(_TOKEN).finditer(self._plain)]
        offsets = list(itertools.accumulate((len(token) + 1 for token in tokens), initial=0))
        return spans, offsets, f" {' '.join(tokens)} "
