"""Moments: datetimes outside, whole microseconds since 1970 in the store and the index."""

from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bethink.errors import InputError

When = datetime | date | str
DAY = 86_400_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def zone_named(name: str) -> ZoneInfo:
    """Return the time zone with this IANA name. Raises InputError if there is none."""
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
    """Return the earliest of the times that are not None, or None if all are."""
    return min((time for time in times if time is not None), default=None)


def passed(expires: int | None, now: int) -> bool:
    """Return whether an expiry time has come. None never does."""
    return expires is not None and expires <= now


def to_micros(at: datetime) -> int:
    """Return a datetime as microseconds since 1970."""
    return (at - _EPOCH) // _MICROSECOND


def from_micros(micros: int, zone: tzinfo = UTC) -> datetime:
    """Return microseconds since 1970 as a datetime in a zone."""
    return (_EPOCH + micros * _MICROSECOND).astimezone(zone)
