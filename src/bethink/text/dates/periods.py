"""Calendar arithmetic for every language.

A date that does not exist raises one of `NO_SUCH_DATE`; callers drop the expression that asked for it.
"""

from collections.abc import Callable
from datetime import date, timedelta
from typing import Literal, NamedTuple

Unit = Literal["day", "week", "month", "quarter", "year"]
Part = Literal["early", "mid", "late", "first half", "second half"]

NO_SUCH_DATE = (ValueError, OverflowError)
SATURDAY = 5

_MONTHS: dict[Unit, int] = {"month": 1, "quarter": 3, "year": 12}
# Nobody who says "two weeks ago" means exactly fourteen days.
_SLACK_DAYS: dict[Unit, int] = {"day": 0, "week": 3, "month": 15, "quarter": 45, "year": 182}
_SIXTHS: dict[Part, tuple[int, int]] = {
    "early": (0, 2),
    "mid": (2, 4),
    "late": (4, 6),
    "first half": (0, 3),
    "second half": (3, 6),
}


class DayRange(NamedTuple):
    """A run of days, both ends included."""

    first: date
    last: date

    @property
    def length(self) -> int:
        """The number of days, counting both ends."""
        return (self.last - self.first).days + 1


# Given any day of a week, month or year, says where something falls in that week, month or year.
Locate = Callable[[date], DayRange]


def days(first: date, count: int = 1) -> DayRange:
    """Return `count` days, starting at `first`."""
    return DayRange(first, first + timedelta(count - 1))


def months(year: int, month: int, count: int = 1) -> DayRange:
    """Return `count` whole months, starting with the given one."""
    first = date(year, month, 1)
    last = shift(first, count - 1, "month")
    return DayRange(first, last.replace(day=_month_length(last.year, last.month)))


def _month_length(year: int, month: int) -> int:
    return 31 if month == 12 else (date(year, month + 1, 1) - date(year, month, 1)).days


def shift(day: date, count: float, unit: Unit) -> date:
    """Return `day` moved by `count` units, which may be negative or fractional."""
    if unit not in _MONTHS:
        return day + timedelta(int(count * (7 if unit == "week" else 1)))
    steps, fraction = divmod(count * _MONTHS[unit], 1)
    year, index = divmod(day.year * 12 + day.month - 1 + int(steps), 12)
    moved = date(year, index + 1, min(day.day, _month_length(year, index + 1)))
    return moved + timedelta(int(fraction * 30))


def whole(day: date, unit: Unit) -> DayRange:
    """The calendar unit that holds `day`. Weeks begin on Monday."""
    if unit == "day":
        return days(day)
    if unit == "week":
        return days(day - timedelta(day.weekday()), 7)
    size = _MONTHS[unit]
    return months(day.year, day.month - (day.month - 1) % size, size)


def away(today: date, one: float, other: float, unit: Unit) -> DayRange:
    """Roughly between two distances from today; negative distances lie in the past."""
    slack = timedelta(_SLACK_DAYS[unit] * min(1, abs(one), abs(other)) // 1)
    return DayRange(shift(today, min(one, other), unit) - slack, shift(today, max(one, other), unit) + slack)


def rolling(today: date, count: float, unit: Unit) -> DayRange:
    """From today to `count` units ahead, or back when it is negative."""
    return DayRange(*sorted((today, shift(today, count, unit))))


def part(span: DayRange, which: Part) -> DayRange:
    """Return a part of a period, such as its start or its middle."""
    begin, end = _SIXTHS[which]
    first = span.first
    if span.length >= 365:
        return months(first.year, 1 + begin * 2, (end - begin) * 2)
    # Every month splits at the 10th, 15th and 20th, whatever its length.
    length = 30 if 28 <= span.length <= 31 else span.length
    last = span.last if end == 6 else first + timedelta(max(length * end - 1, 0) // 6)
    return DayRange(first + timedelta(length * begin // 6), last)


def nth_week(span: DayRange, nth: int) -> DayRange:
    """Seven days counted from the start of the span; -1 is its last seven."""
    first = span.last - timedelta(6) if nth < 0 else span.first + timedelta(7 * (nth - 1))
    return DayRange(_inside(first, span), min(first + timedelta(6), span.last))


def nth_weekday(span: DayRange, nth: int, weekday: int, length: int = 1) -> DayRange:
    """The span's nth such weekday (-1 is the last), and the days after it that make up `length`."""
    if nth < 0:
        first = span.last - timedelta((span.last.weekday() - weekday) % 7)
    else:
        first = span.first + timedelta((weekday - span.first.weekday()) % 7 + 7 * (nth - 1))
    return days(_inside(first, span), length)


def _inside(day: date, span: DayRange) -> date:
    if not span.first <= day <= span.last:
        raise ValueError(f"{day} is outside {span}")
    return day


def beside(span: DayRange, count: float, unit: Unit) -> DayRange:
    """The stretch, one unit long, that lies `count` units after the span, or before it when negative."""
    if count < 0:
        first = shift(span.first, count, unit)
        return DayRange(first, shift(first, 1, unit) - timedelta(1))
    last = shift(span.last, count, unit)
    return DayRange(shift(last, -1, unit) + timedelta(1), last)


def weekday_beside(span: DayRange, direction: int, weekday: int, length: int = 1) -> DayRange:
    """The closest such weekday (or weekend) wholly before or after the span."""
    edge = span if direction > 0 else days(span.first - timedelta(length - 1))
    return nth_weekday(beside(edge, direction, "week"), 1, weekday, length)


def seek(
    locate: Locate, cycle: Unit, origin: date, direction: int, accept: Callable[[DayRange], bool]
) -> DayRange | None:
    """The first acceptable occurrence met when walking past `origin` in `direction`."""
    # A winter begins in the year before its January, and leap days can be eight years apart.
    for step in range(-1, 9):
        try:
            span = locate(shift(origin, step * direction, cycle))
        except NO_SUCH_DATE:
            continue
        if accept(span):
            return span
    return None


def latest(locate: Locate, cycle: Unit, origin: date) -> DayRange:
    """The last occurrence that begins on or before `origin`."""
    return _found(seek(locate, cycle, origin, -1, lambda span: span.first <= origin))


def earliest(locate: Locate, cycle: Unit, origin: date) -> DayRange:
    """The first occurrence that ends on or after `origin`."""
    return _found(seek(locate, cycle, origin, 1, lambda span: span.last >= origin))


def nearest(locate: Locate, cycle: Unit, origin: date) -> DayRange:
    """The occurrence closest to `origin`; the past wins a tie."""
    past = seek(locate, cycle, origin, -1, lambda span: span.first <= origin)
    future = seek(locate, cycle, origin, 1, lambda span: span.first > origin)
    if past and future:
        return past if origin - past.last <= future.first - origin else future
    return _found(past or future)


def neighbour(locate: Locate, cycle: Unit, origin: date, direction: int) -> DayRange:
    """The last (-1), present (0) or next (1) occurrence, as in "last june", "this june", "next june"."""
    if direction < 0:
        return _found(seek(locate, cycle, origin, -1, lambda span: span.last < origin))
    if direction > 0:
        return _found(seek(locate, cycle, origin, 1, lambda span: span.first > origin))
    return earliest(locate, cycle, origin) if _spills_over(locate, cycle, origin) else locate(origin)


def _spills_over(locate: Locate, cycle: Unit, origin: date) -> bool:
    """Whether the occurrence of the cycle before is still going on, as a winter is in January."""
    return locate(shift(origin, -1, cycle)).last >= origin


def _found(span: DayRange | None) -> DayRange:
    if span is None:
        raise ValueError("no such date")
    return span
