"""The one day that a statement is about."""

from datetime import date, timedelta

from bethink.text.calendar_names import WEEKDAY_NAME
from bethink.text.dates import find_periods
from bethink.text.patterns import compiled

_BARE_WEEKDAY = rf"(?:on |this |by )?{WEEKDAY_NAME}|(?:周|星期|礼拜)[一二三四五六日天]"


def day_named(plain: str, today: date, *, ahead: bool = False) -> date | None:
    """Return the day that folded text names, if it names just one. With `ahead`, a bare weekday is the one to come."""
    periods = [period for period in find_periods(plain, today) if period.first == period.last]
    if len({period.first for period in periods}) != 1:
        return None
    day = periods[0].first
    is_last_weeks = ahead and day < today and compiled(_BARE_WEEKDAY).match(plain, periods[0].start)
    return day + timedelta(7) if is_last_weeks and today.year < date.max.year else day
