"""Cuts a message into clauses, and quotes stretches of it."""

from typing import NamedTuple

from bethink.text.patterns import compiled

LONGEST_QUOTE = 160
_BREAK = (
    r"(?P<stop>(?:[!?。;\n]|\.(?![a-z\d]))[\s!?.。]*)|,(?!\d{3})\s*|\s[-–—]+\s|—+"
    r"|(?<=[\u3400-\u9fff]) +(?=[\u3400-\u9fff])"
    r"| (?=but |however )|(?=但是|不过|可是|但(?!愿))"
)
_EDGES = " \t\n,，.。;；:：!！?？、-*•"


class Clause(NamedTuple):
    """A clause: its span, its folded words, the number of its sentence, and whether it asks."""

    start: int
    end: int
    plain: str
    sentence: int
    asks: bool


def clauses_of(plain: str) -> list[Clause]:
    """Return the clauses of folded text, in order."""
    clauses: list[Clause] = []
    start = sentence = 0
    for mark in compiled(_BREAK).finditer(plain + "\n"):
        words = plain[start : mark.start()]
        if words.strip():
            clauses.append(Clause(start, mark.start(), words.strip(), sentence, "?" in mark[0]))
        start = mark.end()
        sentence += bool(mark["stop"])
    return clauses


def quote(text: str, start: int, end: int) -> str:
    """Return a stretch of text, trimmed, and cut at a word's end if it is too long."""
    stretch = text[start:end].strip(_EDGES)
    if len(stretch) <= LONGEST_QUOTE:
        return stretch
    space = stretch.rfind(" ", LONGEST_QUOTE - 20, LONGEST_QUOTE + 1)
    return stretch[: space if space > 0 else LONGEST_QUOTE].rstrip(_EDGES)
