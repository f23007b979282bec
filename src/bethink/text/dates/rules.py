"""The shapes of the language tables.

Every repetition in a pattern has an upper bound, which keeps scanning linear in the text.
"""

import re
from collections.abc import Callable
from datetime import date
from functools import cache
from typing import NamedTuple

from .expressions import Expression
from .periods import DayRange

Match = re.Match[str]

# No modifier or telling neighbour word is longer than this.
_REACH = 48


class DateRule(NamedTuple):
    """A pattern for one way of writing a date, and the function that interprets a match."""

    # The pattern is compiled and run only for text that holds one of these words or characters.
    cues: str
    pattern: str
    # None means that the match is no date after all.
    resolve: Callable[[Match, date], Expression | None]
    # When given, the text must hold one of these too.
    companions: str = ""


class Modifier(NamedTuple):
    """Words that narrow or move the expression they touch: "early", "the week before", "下旬"."""

    pattern: str
    adjust: Callable[[Match, DayRange], DayRange]
    # "the friday before" can take a single day, "the first week of" cannot.
    takes_day: bool = False


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Return a date pattern, compiled in ASCII mode."""
    # In ASCII mode a Chinese character ends an English word.
    return re.compile(pattern, re.ASCII)


def before(pattern: str, text: str, position: int) -> Match | None:
    """The longest match that ends at `position`."""
    return compiled(rf"(?:{pattern})\Z").search(text, max(position - _REACH, 0), position)


def after(pattern: str, text: str, position: int) -> Match | None:
    """Match `pattern` at `position` in `text`."""
    return compiled(pattern).match(text, position)


def preceded(match: Match, pattern: str) -> bool:
    """Return whether `pattern` ends just where `match` starts."""
    return before(pattern, match.string, match.start()) is not None


def followed(match: Match, pattern: str) -> bool:
    """Return whether `pattern` starts just where `match` ends."""
    return after(pattern, match.string, match.end()) is not None


def any_of(words: str) -> str:
    """A pattern for any of the space-separated words, longest first."""
    return "(?:" + "|".join(sorted(words.split(), key=len, reverse=True)) + ")"
