"""Moments: datetimes outside, whole microseconds since 1970 in the store and the index."""

from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bethink.errors import InputError

When = datetime | date | str
DAY = 86_400_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(str(name))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"unknown timezone {name!r}; use a name such as 'Asia/Shanghai'") from None


def moment(value: When, zone: tzinfo, what: str) -> datetime:
    """Read a datetime, date or ISO string. One with no offset is in `zone`."""
    try:
        parsed = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
    except ValueError:
        parsed = None
    if not isinstance(parsed, date):
        raise InputError(f"{what} must be a datetime or an ISO 8601 string, not {value!r:.60}")
    if not isinstance(parsed, datetime):
        parsed = datetime.combine(parsed, time())
    if not 1 < parsed.year < 9999:
        raise InputError(f"{what} is out of range: {parsed.isoformat()}")
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=zone)


def earliest(*times: int | None) -> int | None:
    return min((time for time in times if time is not None), default=None)


def passed(expires: int | None, now: int) -> bool:
    return expires is not None and expires <= now


def to_micros(at: datetime) -> int:
    return (at - _EPOCH) // _MICROSECOND


def from_micros(micros: int, zone: tzinfo = UTC) -> datetime:
    return (_EPOCH + micros * _MICROSECOND).astimezone(zone)
