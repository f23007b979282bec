"""A message as the rules see it: folded, with what it quotes hidden, and at the original's positions."""

import re
from datetime import date, timedelta
from typing import NamedTuple

from bethink.text.calendar_names import WEEKDAY_NAME
from bethink.text.dates import find_periods
from bethink.text.patterns import aligned, compiled

HIDDEN = "\ue000"
"""Stands for each character that is quoted or is code. A rule can take it as a name, but not read it."""
QUOTED = rf"[\"'“‘「『《]{HIDDEN}{{1,40}}[\"'”’」』》]"

_OPENERS = r"[`\"“‘「『《>\[【]|'(?<!\w')"
# A mark that is never closed hides the rest of its line, which also keeps the search linear.
_QUOTATION = (
    r"```((?s:.*?))(?:```|\Z)|`([^`\n]*)`|\"(?<!\d\")([^\"]*)\"|“([^”]*)”?|「([^」]*)」?|『([^』]*)』?"
    r"|《([^》\n]*)》?|(?:‘|'(?<!\w'))((?>(?:[^'\n]|(?<=[a-z])'(?=[a-z])){1,300}))'"
    r"|(?m:^)>([^\n]*)|\[([^\]\n]*)\]?"
)
_REACH = 300
_SENTENCE = r"[^\s.!?。;](?>(?:[^.!?\n。;]++|\.(?=[a-z\d])|(?<=\b(?:st|dr|mr|ms))\.|(?<=\bno)\.(?= ?\d))*)[.!?。]?"
_BARE_WEEKDAY = rf"(?:on |this |by )?{WEEKDAY_NAME}|(?:周|星期|礼拜)[一二三四五六日天]"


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

    def day(self, start: int, end: int, *, ahead: bool = False) -> date | None:
        """The one day that a stretch names. With `ahead`, a bare weekday is the one to come."""
        clause = self.plain[start:end]
        periods = [period for period in find_periods(clause, self.today) if period.first == period.last]
        if len({period.first for period in periods}) != 1:
            return None
        period = periods[0]
        if ahead and compiled(_BARE_WEEKDAY).match(clause, period.start) and self.today.year < date.max.year:
            return period.first + timedelta(7 * (period.first < self.today))
        return period.first
