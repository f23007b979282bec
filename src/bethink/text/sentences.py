"""Cuts a text into sentences, in any language that ends them with a stop or a line break."""

import re
from collections.abc import Iterator

from bethink.text.deferred import deferred

# A stop after an initial, a title or a list's number ends nothing.
_END = deferred(
    r"[。！？]++[”’」』）]*+|\n"
    r"|(?<![.!?])(?<!\b[A-Z])(?<!\b[DMS][rst])(?<!\bMrs)(?<!\b[ei]\.[ge])(?<!\bvs)(?<!^\d)[.!?]++[\"”’')*]*+(?=\s)",
    re.MULTILINE,
)


def sentence_spans(text: str, start: int = 0, end: int | None = None) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each sentence in a stretch of text, without the white space around it."""
    end = len(text) if end is None else end
    for cut in [*(match.end() for match in _END.finditer(text, start, end)), end]:
        piece = text[start:cut]
        if stripped := piece.strip():
            first = start + len(piece) - len(piece.lstrip())
            yield first, first + len(stripped)
        start = cut
