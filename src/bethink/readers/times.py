"""Times as programs and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import lru_cache

from bethink.errors import InputError
from bethink.readers.items import RecordError

_ABSENT = frozenset(["", "-", "n/a", "na", "#n/a", "nan", "nat", "none", "null", "\\n"])
_EXCEL_DAY_ZERO = datetime.combine(date(1899, 12, 30), time())
_NUMBER = re.compile(r"\d+([.,]\d+)?")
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
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}


@dataclass(slots=True)
class Times:
    """Reads one file's times."""

    day_first: bool | None
    column: Callable[[], Iterable[str]] = tuple
    """Every time in the file. It costs a second pass, so only an ambiguous date asks for it."""

    def read(self, value: object, where: str) -> datetime | None:
        if value is None or (isinstance(value, str) and value.strip().lower() in _ABSENT):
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
        if len(set(readings.values())) > 1 and self.day_first is None:
            self.day_first = self._settled(text, where)
        if self.day_first is not None and None not in readings:
            found = readings.get(self.day_first)
        else:
            found = next(iter(readings.values()), None)
        return datetime.combine(found, _time(clock) if clock else time()) if found else None

    def _settled(self, text: str, where: str) -> bool:
        orders: set[bool | None] = set()
        for other in self.column():
            if len(readings := _readings(_split(other)[0])) == 1:
                orders.update(readings)
        if len(orders := orders - {None}) != 1:
            raise InputError(
                f"{where}: {text!r:.40} may have the day or the month first; pass --day-first/--month-first"
            )
        return bool(orders.pop())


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
    text = " ".join(unicodedata.normalize("NFKC", text[:100]).lower().split())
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
def _readings(text: str) -> dict[bool | None, date]:
    """The days a date may mean, by whether the day comes first; under None if order is no question."""
    tokens = _TOKEN.findall(_FILLER.sub(" ", text))
    if len(tokens) != 3 or ":" in text:
        return {}
    first, second, third = tokens
    orders: dict[bool | None, tuple[str, str, str]]
    if first in _MONTHS:
        orders = {None: (third, first, second)}
    elif len(first) == 4 or "年" in text:
        orders = {None: (first, second, third)}
    elif second in _MONTHS:
        orders = {None: (third, second, first)}
    else:
        orders = {True: (third, second, first), False: (third, first, second)}
    return {order: day for order, parts in orders.items() if (day := _date(*parts))}


def _date(year: str, month: str, day: str) -> date | None:
    try:
        # Two-digit years turn where strptime's do.
        century = {2: 2000 if int(year) < 69 else 1900, 4: 0}[len(year)]
        return date(century + int(year), _MONTHS.get(month) or int(month), int(day))
    except (KeyError, ValueError, OverflowError):
        return None
