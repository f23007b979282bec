"""Splits a long text into passages, at the strongest boundaries that it has."""

import re

Span = tuple[int, int]

# Sizes are UTF-8 bytes, in which a Chinese character weighs about as much as it costs an embedder.
# The default embedder reads about 550 of them.
WHOLE = 640
PASSAGE = 480
_SCRAP = 120

# Strongest first: a heading or paragraph, a line, a sentence, a clause, a word.
_BOUNDARIES = (
    re.compile(r"(?<![:：\n*])\n\s*\n"),
    re.compile(r"\n+"),
    # A match starts at the first or second stop of a run. Trying every later one would be quadratic.
    re.compile(r"[。！？；…]+[”’」』）]*|(?<![A-Z\d])(?<!\b[A-Z][a-z])(?<![.!?]{2})[.!?]+[\"”’)]*\s+"),
    re.compile(r"[，、：]|[,;:.]\s+|[}\]],"),
    re.compile(r"\s+|,"),
)


def split(text: str) -> list[Span]:
    """Return spans that cover the text, in order, with nothing between them."""
    if not text.strip():
        return []
    if _size(text, 0, len(text)) <= WHOLE:
        return [(0, len(text))]
    return _split(text, 0, len(text), 0)


def _split(text: str, start: int, end: int, level: int) -> list[Span]:
    if _size(text, start, end) <= PASSAGE:
        return [(start, end)]
    if level == len(_BOUNDARIES):
        step = PASSAGE // 3
        return [(at, min(at + step, end)) for at in range(start, end, step)]
    cuts = [match.end() for match in _BOUNDARIES[level].finditer(text, start, end) if match.end() < end]
    spans: list[Span] = []
    for left, right in zip([start, *cuts], [*cuts, end], strict=True):
        first, *rest = _split(text, left, right, level + 1)
        if spans and _belong_together(text, spans[-1], first, divided=bool(rest)):
            first = (spans.pop()[0], first[1])
        spans += [first, *rest]
    return spans


def _belong_together(text: str, left: Span, right: Span, *, divided: bool) -> bool:
    sizes = _size(text, *left), _size(text, *right)
    if min(sizes) < _SCRAP and sum(sizes) <= PASSAGE + _SCRAP // 2:
        return True
    return not divided and sum(sizes) <= PASSAGE


def _size(text: str, start: int, end: int) -> int:
    return len(text[start:end].encode(errors="replace"))
