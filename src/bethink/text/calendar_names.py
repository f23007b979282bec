"""The English names of the months and the weekdays, in lower case, as lists and as patterns.

The standard library's names follow the process's locale, so they cannot be used to read English.
"""

from bethink.text.patterns import any_of

MONTHS = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

MONTH_NUMBERS = {form: number for number, name in enumerate(MONTHS, 1) for form in (name, name[:3])} | {"sept": 9}
"""Each month's name and abbreviations, with its number from 1."""
WEEKDAY_NUMBERS = {form: number for number, name in enumerate(WEEKDAYS) for form in (name, name[:3])}
"""Each weekday's name and abbreviations, with its number from 0 for Monday."""
WEEKDAY_NUMBERS.update(tues=1, thur=3, thurs=3)

MONTH_NAME = any_of(" ".join(MONTHS))
MONTH_ABBREVIATION = any_of(" ".join(name[:3] for name in MONTHS))
MONTH_IN_ANY_FORM = any_of(" ".join(MONTH_NUMBERS))
WEEKDAY_NAME = any_of(" ".join(WEEKDAYS))
