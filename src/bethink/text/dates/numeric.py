"""Dates written in digits alone."""

from contextlib import suppress
from datetime import date

from . import expressions, periods
from .expressions import Expression
from .rules import DateRule, Match, followed, preceded

_YEAR = r"(?:19|20)\d\d"
_START = r"(?<![\w#$¥€£=+])"
_TIME = r"(?:(?:t|,? )\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:z|[+-]\d\d:?\d\d(?!\d)| ?[ap]m\b)?)?"
_END = r"(?![\w%])"
_LABEL = (
    r"(?:\b(?:version|ver|v|build|id|no\.|number|tel|phone|sku)(?: is)?|(?:版本号?|编号|单号|电话)[是为]?)"
    r"[:.]? ?"
)


def _is_code(match: Match) -> bool:
    """Whether the digits are labelled as something else, or are a piece of a longer code."""
    mark = "[" + match["mark"] + "]"
    return preceded(match, rf"{_LABEL}|\w{mark}") or followed(match, rf"{mark}\d")


def _dated(year: int, *readings: tuple[int, int]) -> Expression | None:
    spans = set()
    for month, day in readings:
        with suppress(ValueError):
            spans.add(periods.days(date(year, month, day)))
    if not spans:
        return None
    first, *others = sorted(spans)
    return Expression(lambda _: first, "year", True, "day", alternative=others[0] if others else None)


def _year_first(match: Match, _: date) -> Expression | None:
    return None if _is_code(match) else _dated(int(match["y"]), (int(match["m"]), int(match["d"])))


def _year_last(match: Match, today: date) -> Expression | None:
    one, other, year = int(match["a"]), int(match["b"]), int(match["y"])
    # With a short year, dots and dashes are more often a version or a score.
    if _is_code(match) or (year < 100 and match["mark"] != "/"):
        return None
    return _dated(year if year >= 100 else expressions.full_year(year, today), (one, other), (other, one))


def _year_and_month(match: Match, _: date) -> Expression | None:
    year, month = int(match["y"]), int(match["m"])
    # 2011-12 is a school year or a sports season.
    if _is_code(match) or month == year % 100 + 1:
        return None
    return expressions.month(month).within(expressions.year(year))


RULES = (
    DateRule(
        "19 20",
        rf"{_START}(?P<y>{_YEAR})(?P<mark>[-/.])(?P<m>\d\d?)(?P=mark)(?P<d>\d\d?){_TIME}{_END}",
        _year_first,
    ),
    DateRule(
        "19 20 /",
        rf"{_START}(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<y>{_YEAR}|\d\d){_TIME}{_END}",
        _year_last,
    ),
    DateRule("19 20", rf"{_START}(?P<y>{_YEAR})(?P<mark>[-/])(?P<m>0[1-9]|1[0-2]){_END}", _year_and_month),
)
