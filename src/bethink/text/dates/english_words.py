"""The English vocabulary of dates, and the neighbouring words that tell a date from its lookalikes."""

from bethink.text.calendar_names import MONTH_NUMBERS, WEEKDAY_NUMBERS

from .periods import Part, Unit
from .rules import any_of


def _numbered(names: str, start: int) -> dict[str, int]:
    return {name: n for n, group in enumerate(names.split(), start) for name in group.split("/")}


SEASONS = _numbered("spring summer autumn/fall winter", 0)
_TENS = _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 2)
_ONES = _numbered(
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen",
    1,
)
_ORDINALS = _numbered(
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth",
    1,
) | {"thirtieth": 30}
_VALUES = _ONES | _ORDINALS | {name: 10 * n for name, n in _TENS.items()} | {"last": -1, "final": -1}
_VAGUE = {"couple": (2, 3), "few": (2, 5), "several": (3, 7), "half": (0.5, 0.5)}

UNITS: dict[str, Unit] = {
    "day": "day",
    "week": "week",
    "month": "month",
    "quarter": "quarter",
    "year": "year",
}
PARTS: dict[str, Part] = {
    "early": "early",
    "beginning": "early",
    "start": "early",
    "mid": "mid",
    "middle": "mid",
    "late": "late",
    "end": "late",
    "first half": "first half",
    "second half": "second half",
}
DIRECTIONS = {"last": -1, "past": -1, "this past": -1, "this": 0, "next": 1, "coming": 1, "this coming": 1}
HOLIDAYS = {
    "christmas": (12, 25),
    "xmas": (12, 25),
    "boxing": (12, 26),
    "new year": (1, 1),
    "valentine": (2, 14),
    "halloween": (10, 31),
}

MONTH_CUES = " ".join(MONTH_NUMBERS)
DIGIT_CUES = "0 1 2 3 4 5 6 7 8 9 19 20"
DAY_CUES = " ".join([DIGIT_CUES, *_ORDINALS])
UNIT_CUES = " ".join(f"{unit} {unit}s" for unit in UNITS)

MONTH = rf"(?P<month>{any_of(MONTH_CUES)})\b"
WEEKDAY = rf"(?P<weekday>{any_of(' '.join(WEEKDAY_NUMBERS))})\b"
UNIT = rf"(?P<unit>{any_of(' '.join(UNITS))})"
WHICH = r"(?P<which>this past|this coming|last|past|this|next|coming)"
PART = r"(?P<part>beginning|start|middle|end|first half|second half)"
NTH = r"(?P<nth>first|second|third|fourth|fifth|last|final|[1-5](?:st|nd|rd|th))"
ORDINAL = rf"(?:(?:twenty|thirty)[- ])?{any_of(' '.join(_ORDINALS))}"
NUMBER_START = r"\b(?<![$#€£¥])(?<!\d[.,:/])"
DIGIT_DAY = r"\d\d?(?:st|nd|rd|th)?\b(?![.,:/]\d(?!\d{3}\b)|%)"
COUNT = (
    rf"{NUMBER_START}(?P<count>\d{{1,3}}(?:\.5)?|{any_of(' '.join(_TENS))}(?:[- ]{any_of(' '.join(_ONES))})?"
    rf"|{any_of(' '.join(_ONES))}|(?:a )?couple(?: of)?|(?:a )?few|several|half an?|an?)"
)
AMOUNT = rf"{COUNT}(?P<half> and a half)? {UNIT}s?\b(?P<more> and a half)?"

# After these a number is a quantity.
MEASURE = (
    r" ?(?:[ap]\.?m|o'clock|k|kg|km|lbs?|mph|percent|dollars?|euros?|pounds?|bucks|usd|yuan|miles?|"
    r"(?:kilo)?met(?:er|re)s|feet|steps|words|pages|lines|calories|people|times|points|items|units|users|"
    r"(?:second|minute|min|hour|day|week|month|year)s|more)\b"
)
# What follows a date rather than a verb or a count: a pause, a number or a function word.
PAUSE = (
    r"(?! ?['’a-z])|,? (?:i|we|you|he|she|they|it|my|our|at|in|on|of|for|to|and|or|but|so|when|with|from|"
    r"because|is|was|were|will|until|till|through|last|this|next|morning|afternoon|evening|night)\b"
)
VERB = r"['’]| (?:be|have|not|also|well|need|want|seem|still|never|get|take|help|find|see)\b"
TIME_PREPOSITION = r"\b(?:in|during|since|until|till|throughout|early|mid|late|year)[ -]"
LOOSE_PREPOSITION = r"\b(?:from|between|by|of|before|after|around|through) "


def number(words: str) -> int:
    """The value of "8", "8th", "twenty-one" or "eighth"; "last" is -1."""
    if words[0].isdigit():
        return int(words.rstrip("stndrh"))
    return sum(_VALUES[word] for word in words.replace("-", " ").split())


def bounds(count: str) -> tuple[float, float]:
    """The least and the most that a count can mean."""
    for word in count.split():
        if word in _VAGUE:
            return _VAGUE[word]
    value = 1 if count in ("a", "an") else float(count) if count[0].isdigit() else number(count)
    return value, value
