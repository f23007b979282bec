"""A message as the rules see it: folded, with what it quotes hidden, and at the original's positions."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from bethink.extract.slots import USER
from bethink.records.claims import Claim
from bethink.text.dates.days import day_named
from bethink.text.patterns import aligned, compiled

HIDDEN = "\ue000"
"""Stands for each character that is quoted or is code. A rule can take it as a name, but not read it."""

Span = tuple[int, int]
Placed = tuple[int, Claim]
"""A claim, after its position in the message."""

_OPENERS = r"[`\"“‘「『《>\[【]|'(?<!\w')"
# A mark that is never closed hides the rest of its line, which also keeps the search linear.
_QUOTATION = (
    r"```((?s:.*?))(?:```|\Z)|`([^`\n]*)`|\"(?<!\d\")([^\"]*)\"|“([^”]*)”?|「([^」]*)」?|『([^』]*)』?"
    r"|《([^》\n]*)》?|(?:‘|'(?<!\w'))((?>(?:[^'\n]|(?<=[a-z])'(?=[a-z])){1,300}))'"
    r"|(?m:^)>([^\n]*)|\[([^\]\n]*)\]?"
)
_REACH = 300
_SENTENCE = r"[^\s.!?。;](?>(?:[^.!?\n。;]++|\.(?=[a-z\d])|(?<=\b(?:st|dr|mr|ms))\.|(?<=\bno)\.(?= ?\d))*)[.!?。]?"


def _hide(match: re.Match[str]) -> str:
    start, end = (edge - match.start() for edge in match.span(match.lastindex or 0))
    return match[0][:start] + HIDDEN * (end - start) + match[0][end:]


def visible(text: str) -> str:
    """Fold `text` without changing its length, and hide what it quotes."""
    plain = aligned(text)
    return compiled(_QUOTATION).sub(_hide, plain) if compiled(_OPENERS).search(plain) else plain


def sentences(plain: str) -> list[tuple[int, int]]:
    """Return the span of each sentence in folded text."""
    return [match.span() for match in compiled(_SENTENCE).finditer(plain)]


def sentence_around(plain: str, start: int, end: int) -> tuple[int, int]:
    """The sentences that a stretch touches, cut short if they run on."""
    first, last = start, end
    for match in compiled(_SENTENCE).finditer(plain, max(0, start - _REACH), end + _REACH):
        if match.start() >= end:
            break
        if match.end() > start:
            first, last = min(first, match.start()), max(last, match.end())
    return first, last


class FoldedText(NamedTuple):
    """A message's text, its folded form `plain`, and the speaker's local date."""

    text: str
    plain: str
    today: date
    is_note: bool = False

    @classmethod
    def of(cls, text: str, today: date, *, is_note: bool = False) -> "FoldedText":
        """Fold `text`, and hide what it quotes."""
        return cls(text, visible(text), today, is_note)

    def at(self, pattern: str, position: int) -> re.Match[str] | None:
        """Match `pattern` at a position in the folded text."""
        return compiled(pattern).match(self.plain, position)

    def within(self, pattern: str, start: int, end: int) -> re.Match[str] | None:
        """Search for `pattern` in a stretch of the folded text."""
        return compiled(pattern).search(self.plain, start, end)

    def commitment(self, start: int, end: int, *, today_counts: bool) -> Iterator[Placed]:
        """Yield a stretch as a commitment, if it names a day to come.

        Most of what people say they will do today is no appointment, so the caller decides.
        """
        day = day_named(self.plain[start:end], self.today, ahead=True)
        if day and (day > self.today or (today_counts and day == self.today)):
            clause = self.text[start:end].strip()
            yield start, Claim(USER, "commitment", clause, clause, on=day)
