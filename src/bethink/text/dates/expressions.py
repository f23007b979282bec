"""What a piece of text says about the calendar, before the parts it leaves unsaid are filled in."""

from collections.abc import Callable
from datetime import date
from typing import NamedTuple

from . import periods
from .periods import DayRange, Locate, Unit


class Expression(NamedTuple):
    """A date as it was worded. `locate` returns its days in the cycle that holds a given day."""

    locate: Locate
    # How often it comes round: "june" every year, "the 5th" every month, "friday" every week.
    cycle: Unit | None = None
    # True once the occurrence is known; `locate` then ignores its argument.
    pinned: bool = False
    # The calendar unit it fills exactly, which lets "last year" hold "june".
    unit: Unit | None = None
    relative: bool = False
    # A weak expression ("may", "15") is a date only next to another one.
    weak: bool = False
    # The second reading of a date such as 01/02/2024.
    alternative: DayRange | None = None

    def pin(self, span: DayRange) -> "Expression":
        """Return this expression fixed to the days of `span`."""
        return self._replace(locate=lambda _: span, pinned=True)

    def neighbour(self, today: date, direction: int) -> "Expression":
        """Return this expression fixed to its occurrence next to `today` in `direction`."""
        span = periods.neighbour(self.locate, self.cycle or "year", today, direction)
        return self.pin(span)._replace(relative=True, weak=False)

    def within(self, outer: "Expression") -> "Expression":
        """This expression in the week, month or year of `outer`."""
        return outer._replace(
            locate=lambda day: self.locate(outer.locate(day).first),
            cycle=outer.cycle or self.cycle,
            unit=self.unit,
            weak=False,
        )

    def adjusted(self, adjust: Callable[[DayRange], DayRange]) -> "Expression":
        """Return this expression with `adjust` applied to its days."""
        return self._replace(locate=lambda day: adjust(self.locate(day)), unit=None, weak=False)


def spoken(span: DayRange, unit: Unit | None = None) -> Expression:
    """A span that was counted from the day of speaking."""
    return Expression(lambda _: span, pinned=True, unit=unit, relative=True)


def offset(today: date, count: int, unit: Unit) -> Expression:
    """A whole calendar unit, such as yesterday or next month."""
    return spoken(periods.whole(periods.shift(today, count, unit), unit), unit)


def year(number: int, *, weak: bool = False) -> Expression:
    """Return the expression for a numbered year."""
    return Expression(lambda _: periods.months(number, 1, 12), pinned=True, unit="year", weak=weak)


def full_year(two_digits: int, today: date) -> int:
    """Short years are mostly memories, so at most ten of the hundred lie ahead."""
    return today.year + 10 - (today.year + 10 - two_digits) % 100


def month(number: int, *, weak: bool = False) -> Expression:
    """Return the expression for a month, from 1, in any year."""
    return Expression(lambda day: periods.months(day.year, number), "year", unit="month", weak=weak)


def quarter(number: int) -> Expression:
    """Return the expression for a quarter, from 1, in any year."""
    return Expression(lambda day: periods.months(day.year, 3 * number - 2, 3), "year", unit="quarter")


def season(index: int, *, weak: bool = False) -> Expression:
    """Spring is 0. A winter belongs to the year of its December."""
    return Expression(lambda day: periods.months(day.year, 3 + 3 * index, 3), "year", weak=weak)


def annual(month: int, number: int, length: int = 1) -> Expression:
    """Return the expression for `length` days from a month and day, in any year."""
    unit: Unit | None = "day" if length == 1 else None
    return Expression(lambda day: periods.days(date(day.year, month, number), length), "year", unit=unit)


def day_of_month(number: int, *, weak: bool = False) -> Expression:
    """Return the expression for a numbered day in any month."""
    return Expression(lambda day: periods.days(day.replace(day=number)), "month", unit="day", weak=weak)


def weekday(index: int, length: int = 1, *, weak: bool = False) -> Expression:
    """Return the expression for `length` days from a weekday in any week. Monday is 0."""

    def locate(day: date) -> DayRange:
        return periods.days(periods.shift(day, index - day.weekday(), "day"), length)

    return Expression(locate, "week", unit="day" if length == 1 else None, relative=True, weak=weak)


def weekend() -> Expression:
    """Return the expression for Saturday and Sunday in any week."""
    return weekday(periods.SATURDAY, 2)


def part_of(unit: Unit, which: periods.Part) -> Expression:
    """A part of a week, month or year that goes unnamed: "the end of the month", "年初"."""
    return Expression(lambda day: periods.part(periods.whole(day, unit), which), unit, relative=True)
