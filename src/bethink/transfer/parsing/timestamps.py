"""Times as programs and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import lru_cache
from typing import Literal

from bethink.errors import InputError
from bethink.text.calendar_names import MONTHS
from bethink.transfer.parsing.items import RecordError

_ABSENT = frozenset(["", "-", "n/a", "na", "#n/a", "nan", "nat", "none", "null", "\\n"])
_EXCEL_DAY_ZERO = datetime.combine(date(1899, 12, 30), time())
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_DATE_START = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?[T ]\d\d?:")
_COMPACT = re.compile(r"((?:19|20)\d{6})(\d{6}|\d{4})?")
_CLOCK = re.compile(
    r"(?P<before>[上下中]午|[早晚]上|凌晨)? ?(?<!\d)(?P<hour>\d\d?)[:时点](?P<minute>\d\d?)分?"
    r"(?::?(?P<second>\d\d?)(?:[.,](?P<fraction>\d+))?秒?)? ?(?:(?P<after>[ap])\.?m\.?|(?P<half>[上下]午))?"
    r" ?(?P<utc>z|utc|gmt)? ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?$"
)
_FILLER = re.compile(
    r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?:星期|周)[一二三四五六日天]|\b(?:at|of)\b|(?<=\d)(?:st|nd|rd|th|t)\b"
)
_TOKEN = re.compile(r"\d+|[^\W\d_年月日号]+")
# JavaScript and Go write the zone's name after its offset.
_ZONE_NAME = re.compile(r"(?<=[+-]\d{4}) ?(?:\(.*|[a-z]{2,5})$")
_YEAR_LAST = re.compile(r"(.*?) (\d\d?:\d\d:\d\d(?: utc| gmt| [+-]\d{4})?) (\d{4})")
_MONTHS = {name[:size]: n for n, name in enumerate(MONTHS, 1) for size in (3, 4, 9)}
_LONGEST_DATE = 100

Order = Literal["day", "month", "year"]
"""What comes first in a date that is written in numbers."""


def date_order(day_first: bool | None, year_first: bool) -> Order | None:
    """Return which part of a numeric date the caller says comes first, or None if they do not say."""
    if year_first and day_first is not None:
        raise InputError("--year-first cannot go with --day-first or --month-first")
    if day_first is None:
        return "year" if year_first else None
    return "day" if day_first else "month"


def is_absent(value: object) -> bool:
    """Return whether a value is None, or text that stands for no value."""
    return value is None or (isinstance(value, str) and value.strip().lower() in _ABSENT)


def is_date(value: object) -> bool:
    """Whether a value is text that spells a date, with or without a time of day."""
    if not isinstance(value, str) or len(value) > _LONGEST_DATE:
        return False
    return bool(_DATE_START.match(value) or _readings(_split(value)[0]))


def is_epoch(value: object) -> bool:
    """Whether a value is a number that may stand for a time."""
    text = str(value)
    return len(text) <= _LONGEST_DATE and bool(_NUMBER.fullmatch(text)) and float(text.replace(",", ".")) >= 30_000


@dataclass(slots=True)
class Times:
    """Reads one file's times."""

    order: Order | None
    column: Callable[[], Iterable[str]] = tuple
    """Every time in the file. It costs a second pass, so only an ambiguous date asks for it."""

    def read(self, value: object, where: str) -> datetime | None:
        """Return the time that a number or a text gives, or None if it is absent."""
        if is_absent(value):
            return None
        try:
            if isinstance(value, int | float):
                at = _from_number(value)
            else:
                at = self._from_text(str(value).strip().removeprefix("'"), where)
        except InputError:
            raise
        except (ValueError, OverflowError, OSError):
            at = None
        if at is None or not 1 < at.year < 9999:
            raise RecordError(f"cannot read the time {value!r:.40}")
        return at

    def _from_text(self, text: str, where: str) -> datetime | None:
        if _NUMBER.fullmatch(text):
            return _from_number(float(text.replace(",", ".")))
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            day, clock = _split(text)
        readings = _readings(day)
        if len(set(readings.values())) > 1 and self.order is None:
            self.order = self._settled(text, readings, where)
        if self.order is not None and None not in readings:
            found = readings.get(self.order)
        else:
            found = next(iter(readings.values()), None)
        return datetime.combine(found, _time(clock) if clock else time()) if found else None

    def _settled(self, text: str, readings: dict[Order | None, date], where: str) -> Order | None:
        """Return the one order in which every date of the file can be read."""
        orders = set(readings)
        for other in self.column():
            possible = _readings(_split(other)[0])
            if possible and None not in possible:
                orders.intersection_update(possible)
        if len(orders) != 1:
            meanings = " or ".join(dict.fromkeys(map(str, readings.values())))
            options = "/".join(f"--{order}-first" for order in readings)
            raise InputError(
                f"{where}: {text!r:.40} may be {meanings}; pass {options} (in Python: day_first= or year_first=)"
            )
        return orders.pop()


def _from_number(number: float) -> datetime | None:
    if 10_000 <= number < 100_000:
        return _EXCEL_DAY_ZERO + timedelta(seconds=round(number * 86_400))
    if number % 1 == 0 and (compact := _COMPACT.fullmatch(str(int(number)))):
        return datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}")
    for per_second in (1, 10**3, 10**6, 10**9):
        if 10**8 <= number / per_second < 10**10:
            return datetime.fromtimestamp(number / per_second, UTC)
    return None


def _split(text: str) -> tuple[str, re.Match[str] | None]:
    text = " ".join(unicodedata.normalize("NFKC", text[:_LONGEST_DATE]).lower().split())
    text = _ZONE_NAME.sub("", text)
    if year_last := _YEAR_LAST.fullmatch(text):
        text = year_last.expand(r"\1 \3 \2")
    clock = _CLOCK.search(text)
    return text[: clock.start()] if clock else text, clock


def _time(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    half = clock["before"] or clock["after"] or clock["half"]
    if half == "中午":
        hour += 12 if hour < 10 else 0
    elif half and hour <= 12:
        hour = hour % 12 + (12 if half in ("p", "下午", "晚上") else 0)
    zone = UTC if clock["utc"] else None
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        zone = timezone(offset if clock["sign"] == "+" else -offset)
    micros = int((clock["fraction"] or "")[:6].ljust(6, "0"))
    return time(hour, int(clock["minute"]), int(clock["second"] or 0), micros, zone)


@lru_cache(maxsize=4096)
def _readings(text: str) -> dict[Order | None, date]:
    """The days a date may mean, by what comes first; under None if order is no question."""
    tokens = _TOKEN.findall(_FILLER.sub(" ", text))
    if len(tokens) != 3 or ":" in text:
        return {}
    first, second, third = tokens
    orders: dict[Order | None, tuple[str, str, str]]
    if first in _MONTHS:
        orders = {None: (third, first, second)}
    elif len(first) == 4 or "年" in text:
        orders = {None: (first, second, third)}
    elif second in _MONTHS:
        orders = {None: (third, second, first)}
    else:
        orders = {"day": (third, second, first), "month": (third, first, second), "year": (first, second, third)}
    return {order: day for order, parts in orders.items() if (day := _date(*parts))}


def _date(year: str, month: str, day: str) -> date | None:
    if len(day) > 2:
        return None
    try:
        # Two-digit years turn where strptime's do.
        century = {2: 2000 if int(year) < 69 else 1900, 4: 0}[len(year)]
        return date(century + int(year), _MONTHS.get(month) or int(month), int(day))
    except (KeyError, ValueError, OverflowError):
        return None
