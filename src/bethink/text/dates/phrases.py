"""Puts neighbouring expressions together: "june" + "last year", modifiers, ranges and lists."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import partial
from typing import NamedTuple

from . import chinese, english, periods
from .expressions import Expression
from .periods import NO_SUCH_DATE, DayRange
from .rules import after, before, compiled

_TOUCH = r",? {0,2}| (?:of|in|on) |-|的"
_ASIDE = r"\.?,? {0,2}\(?"
_TIME = r"(?:[上中下]午|[早晚]上)?"
_RANGE = rf" ?[-–—~〜] ?| (?:to|through|thru|until|till) |{_TIME} ?(?:一?直)?[到至] ?"
_LIST = r" ?[,、&/] ?|,? (?:and|or) (?:on |in )?|[和与及跟或]|以及|或者|还有"
# Habits, and lunar dates, which would land weeks from the day meant.
_NO_ONE_DATE = r"\b(?:every|each)(?: other| single| year (?:on|in))? |每逢?[个年月]?的?|每[隔两]一?个?|[农阴]历的?"


class Phrase(NamedTuple):
    """A stretch of text, and the date that it expresses."""

    start: int
    end: int
    expression: Expression


def read(text: str, pieces: list[Phrase], today: date, looking_back: bool) -> Iterator[tuple[Phrase, DayRange]]:
    """Join and modify the pieces found in `text`, and yield each resulting phrase with its days."""
    for series in _series(text, _modify(text, _join(text, pieces))):
        if not before(_NO_ONE_DATE, text, series[0].start):
            yield from _settle(_ranges(text, _trusted(series)), today, looking_back)


def _gap(pattern: str, text: str, left: Phrase, right: Phrase) -> bool:
    return compiled(pattern).fullmatch(text, left.end, right.start) is not None


def _is_range(text: str, left: Phrase, right: Phrase) -> bool:
    if _gap(" and ", text, left, right):
        return before(r"\bbetween (?:the )?", text, left.start) is not None
    return _gap(_RANGE, text, left, right)


def _join(text: str, pieces: list[Phrase]) -> list[Phrase]:
    joined: list[Phrase] = []
    # The date whose month the bare days after it borrow: "august 11, 13 and 15", "3月5日和8日".
    lender: Expression | None = None
    for piece in pieces:
        left = joined[-1] if joined else None
        if left and (both := _combine(text, left, piece)):
            joined[-1] = Phrase(left.start, piece.end, both)
        elif left and lender and (day := _borrow(text, left, piece, lender)):
            joined.append(piece._replace(expression=day))
            continue
        else:
            joined.append(piece)
        last = joined[-1].expression
        lender = last if last.unit == "day" and last.cycle in ("month", "year") and not last.weak else None
    return joined


def _holds(outer: Expression, inner: Expression) -> bool:
    return not inner.pinned and inner.cycle is not None and inner.cycle == outer.unit


def _combine(text: str, left: Phrase, right: Phrase) -> Expression | None:
    one, other = left.expression, right.expression
    if _gap(_TOUCH, text, left, right):
        # English has rules of its own for a month beside a day, and "in 2020, may ..." is two clauses.
        day_and_month = {one.unit, other.unit} == {"day", "month"} and text[left.start : right.end].isascii()
        if _holds(one, other) and not day_and_month and not _gap(", ?", text, left, right):
            return other.within(one)
        named_month = day_and_month and not other.relative
        if _holds(other, one) and not named_month and text[right.start : right.end].isascii():
            return one.within(other)
    # A weekday beside a date only repeats it.
    if one.unit == other.unit == "day" and _gap(_ASIDE, text, left, right):
        if one.cycle == "week" and other.cycle == "year":
            return other
        closed = text[right.start - 1] != "(" and not _gap(", ?", text, left, right)
        if other.cycle == "week" and one.cycle != "week" and not one.weak and (closed or not other.pinned):
            return one
    return None


def _borrow(text: str, left: Phrase, right: Phrase, lender: Expression) -> Expression | None:
    day = right.expression
    if day.cycle != "month" or day.pinned or day.unit != "day":
        return None
    if _is_range(text, left, right):
        return lender._replace(locate=lambda at: periods.earliest(day.locate, "month", lender.locate(at).first))
    return day.within(lender) if _gap(_LIST, text, left, right) else None


def _modify(text: str, phrases: list[Phrase]) -> list[Phrase]:
    modified: list[Phrase] = []
    for phrase in phrases:
        if modified and phrase.start < modified[-1].end:
            continue
        # Twice, for "the friday before the end of june".
        for _ in range(2):
            if (grown := _grow(text, phrase)) is None:
                break
            phrase = grown
        while modified and modified[-1].end > phrase.start:
            modified.pop()
        modified.append(phrase)
    return modified


def _grow(text: str, phrase: Phrase) -> Phrase | None:
    expression = phrase.expression
    if expression.alternative or (expression.weak and expression.unit == "day"):
        return None
    in_english = text[phrase.end - 1].isascii()
    for modifier in english.PREFIXES if in_english else chinese.SUFFIXES:
        if expression.unit == "day" and not modifier.takes_day:
            continue
        match = (
            before(modifier.pattern, text, phrase.start) if in_english else after(modifier.pattern, text, phrase.end)
        )
        if match:
            adjusted = expression.adjusted(partial(modifier.adjust, match))
            return Phrase(min(phrase.start, match.start()), max(phrase.end, match.end()), adjusted)
    return None


def _series(text: str, phrases: list[Phrase]) -> list[list[Phrase]]:
    """Groups the phrases that are linked as a range or a list."""
    groups: list[list[Phrase]] = []
    for phrase in phrases:
        if groups and _gap(f"{_RANGE}|{_LIST}", text, groups[-1][-1], phrase):
            groups[-1].append(phrase)
        else:
            groups.append([phrase])
    return groups


def _trusted(series: list[Phrase]) -> list[Phrase]:
    """Keeps a weak phrase only beside a sure one of its kind: "may" in "from february to may"."""
    sure = {phrase.expression.unit for phrase in series if not phrase.expression.weak}
    return [
        phrase
        for phrase in series
        # A bare day that could borrow a month has done so by now.
        if not phrase.expression.weak or (phrase.expression.unit in sure and phrase.expression.cycle != "month")
    ]


def _ranges(text: str, series: list[Phrase]) -> Iterator[Phrase]:
    waiting: Phrase | None = None
    for phrase in series:
        if waiting and _is_range(text, waiting, phrase) and (both := _range(waiting.expression, phrase.expression)):
            yield Phrase(waiting.start, phrase.end, both)
            waiting = None
            continue
        if waiting:
            yield waiting
        waiting = phrase
    if waiting:
        yield waiting


def _range(one: Expression, other: Expression) -> Expression | None:
    if one.alternative or other.alternative:
        return None

    def locate(day: date) -> DayRange:
        if other.pinned and not one.pinned:
            last = other.locate(day).last
            return DayRange(periods.latest(one.locate, one.cycle or "year", last).first, last)
        first = one.locate(day).first
        end = other.locate(day) if other.pinned else periods.earliest(other.locate, other.cycle or "year", first)
        return DayRange(first, end.last)

    both = Expression(locate, one.cycle, one.pinned or other.pinned, relative=one.relative or other.relative)
    with suppress(*NO_SUCH_DATE):
        # "moved from tomorrow to today" names two days and no range.
        if not both.pinned or locate(date.min).length > 0:
            return both
    return None


def _settle(series: Iterator[Phrase], today: date, looking_back: bool) -> Iterator[tuple[Phrase, DayRange]]:
    phrases = list(series)
    choose = periods.latest if looking_back else periods.nearest
    stated: Expression | None = None
    for phrase in phrases:
        expression, final = phrase.expression, phrases[-1].expression
        if expression.pinned:
            stated = expression
        elif stated and stated.cycle == expression.cycle:
            expression = expression.within(stated)
        # English puts the year last: "may 8 and june 3, 2023".
        elif final.pinned and not final.relative and final.cycle == expression.cycle:
            expression = expression.within(final)
        try:
            locate = expression.locate
            span = locate(today) if expression.pinned else choose(locate, expression.cycle or "year", today)
        except NO_SUCH_DATE:
            continue
        yield phrase._replace(expression=expression), span
