"""Finds where a message's clauses start, and quotes stretches of it."""

from bethink.text.patterns import aligned, compiled

LONGEST_QUOTE = 160
_BREAK = (
    r"(?:[!?。;\n]|\.(?![a-z\d]))[\s!?.。]*|,(?!\d{3})\s*|\s[-–—]+\s|—+|(?<=[\u3400-\u9fff]) +(?=[\u3400-\u9fff])"
    r"| (?=but |however )|(?=但是|不过|可是)"
)
_EDGES = " \t\n,，.。;；:：!！?？、-*•~"


def clause_starts(text: str) -> list[int]:
    """Return the offset of each clause after the first."""
    return sorted({mark.end() for mark in compiled(_BREAK).finditer(aligned(text)) if 0 < mark.end() < len(text)})


def clauses_of(text: str) -> list[str]:
    """Return the clauses of a text, which together are the whole of it."""
    starts = clause_starts(text)
    return [text[start:end] for start, end in zip([0, *starts], [*starts, len(text)], strict=True)]


def quote(text: str) -> str:
    """Return a text trimmed, and cut at a word's end if it is too long."""
    stretch = text.strip(_EDGES)
    if len(stretch) <= LONGEST_QUOTE:
        return stretch
    space = stretch.rfind(" ", LONGEST_QUOTE - 20, LONGEST_QUOTE + 1)
    return stretch[: space if space > 0 else LONGEST_QUOTE].rstrip(_EDGES)
