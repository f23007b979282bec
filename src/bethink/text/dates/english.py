"""English date expressions. Years, ranges and lists are attached afterwards, in `phrases`."""

from datetime import date

from bethink.text.calendar_names import MONTH_NUMBERS, WEEKDAY_NUMBERS

from . import english_words as words
from . import expressions, periods
from .english_words import AMOUNT, DIGIT_DAY, MEASURE, MONTH, NTH, NUMBER_START, ORDINAL, PART, PAUSE, UNIT
from .expressions import Expression
from .periods import DayRange, Unit
from .rules import DateRule, Match, Modifier, followed, preceded

_WHICH = rf"\b(?:{words.WHICH} )?"
_DAY = rf"(?P<day>{DIGIT_DAY}|{ORDINAL}\b)"
_LINK = r"(?: ?[-–~&] ?|, | (?:to|and|or|through|until) )"
_DAYTIME = r"(?:morning|afternoon|evening|night)"
_DIRECTIONS = "last past this next coming"
_DAYS = {"yesterday": -1, "last night": -1, "tomorrow": 1, "tmrw": 1}
# These are also names or verbs, as are most abbreviations.
_DOUBTFUL_MONTHS = ("march", "april", "may", "june", "august")


def _directed(match: Match, today: date, expression: Expression) -> Expression | None:
    if not match["which"]:
        return expression
    return _unless_narrated(match, expression.neighbour(today, words.DIRECTIONS[match["which"]]))


def _month(match: Match, today: date) -> Expression | None:
    name = match["month"]
    introduced = preceded(match, f"{words.TIME_PREPOSITION}|{words.LOOSE_PREPOSITION}")
    doubtful = name in _DOUBTFUL_MONTHS or name == "sept" or len(name) == 3
    if name == "may" and not followed(match, PAUSE):
        noun = introduced if not match["which"] else match["which"] != "this"
        if not noun or followed(match, words.VERB):
            return None
    return _directed(match, today, expressions.month(MONTH_NUMBERS[name], weak=doubtful and not introduced))


def _month_and_day(match: Match, _: date) -> Expression | None:
    name, day = match["month"], match["day"]
    day_first = match.start("day") < match.start("month")
    if name in ("may", "march") and preceded(match, r"\b(?:i|we|you|they|will|must) ") and not day_first:
        return None
    # "these 2 may help", "may first need"
    doubtful = (day_first and name == "may" and " of " not in match[0]) or (not day_first and day[0].isalpha())
    if doubtful and not followed(match, PAUSE):
        return None
    return expressions.annual(MONTH_NUMBERS[name], words.number(day))


def _day(match: Match, _: date) -> Expression | None:
    if not followed(match, PAUSE) and not preceded(match, r"\bbetween .{1,24} and "):
        return None
    # An ordinal with no noun to count is a day.
    alone = bool(match["the"]) and not match["day"].isdigit() and not followed(match, " of ")
    strong = alone and preceded(match, r"\b(?:on|by|until|since) ")
    return expressions.day_of_month(words.number(match["day"]), weak=not strong)


def _year(match: Match, _: date) -> Expression:
    number = int(match[0])
    # "by 2000" is more often an amount.
    loose = number % 100 != 0 and preceded(match, words.LOOSE_PREPOSITION)
    return expressions.year(number, weak=not (loose or preceded(match, words.TIME_PREPOSITION)))


def _weekday(match: Match, today: date) -> Expression | None:
    name = match["weekday"]
    expression = expressions.weekday(WEEKDAY_NUMBERS[name])
    if name.endswith("day"):
        return _directed(match, today, expression)
    if followed(match, rf"\.?,? (?:\d\d?(?:st|nd|rd|th)? )?{MONTH}|{_LINK}{words.WEEKDAY}"):
        return _directed(match, today, expression._replace(weak=not preceded(match, r"\b(?:on|from) ")))
    introduced = match["which"] or preceded(match, rf"\b(?:on|by|until|till) |\b{words.WEEKDAY}{_LINK}")
    is_word = name in ("sat", "sun", "wed") and not followed(match, PAUSE)
    return _directed(match, today, expression) if introduced and not is_word else None


def _weekend(match: Match, today: date) -> Expression | None:
    # On a Wednesday "next weekend" is the one after "this weekend".
    if match["which"] == "next":
        return expressions.weekend().within(expressions.offset(today, 1, "week"))
    if match["which"] or preceded(match, r"\b(?:over|on|at|during|for) the "):
        return _directed(match, today, expressions.weekend())
    return None


def _season(match: Match, today: date) -> Expression | None:
    name = match["season"]
    introduced = preceded(match, rf"(?:{words.TIME_PREPOSITION}|\b(?:over|end of|start of) )(?:the )?")
    is_word = name in ("fall", "spring") and not (match["which"] or introduced)
    if is_word and not followed(match, r",? (?:of )?(?:19|20)\d\d\b"):
        return None
    if name == "fall" and followed(match, r" of (?!\d|last|this|next)"):
        return None
    return _directed(match, today, expressions.season(words.SEASONS[name], weak=not introduced))


def _holiday(match: Match, today: date) -> Expression | None:
    if match["name"] == "new year" and not (match["owns"] or match["eve"]):
        return None
    if match["name"] in ("valentine", "boxing") and not (match["owns"] or match[0].endswith("day")):
        return None
    day = date(2000, *words.HOLIDAYS[match["name"]])
    day = periods.shift(day, -1 if match["eve"] else 0, "day")
    return _directed(match, today, expressions.annual(day.month, day.day))


def _amount(match: Match, sign: int) -> tuple[float, float, Unit]:
    least, most = words.bounds(match["count"])
    half = 0.5 if match["half"] or match["more"] else 0
    return sign * (least + half), sign * (most + half), words.UNITS[match["unit"]]


def _away(match: Match, today: date, sign: int) -> Expression:
    return expressions.spoken(periods.away(today, *_amount(match, sign)))


def _rolling(match: Match, today: date) -> Expression:
    _, most, unit = _amount(match, words.DIRECTIONS[match["which"]] or 1)
    return expressions.spoken(periods.rolling(today, most, unit))


def _unit(match: Match, today: date) -> Expression | None:
    direction, unit = words.DIRECTIONS[match["which"]], words.UNITS[match["unit"]]
    if direction and (match["which"].endswith("past") or preceded(match, r"\b(?:in|over|for|during|within) the ")):
        return expressions.spoken(periods.rolling(today, direction, unit))
    return None if unit == "day" else _unless_narrated(match, expressions.offset(today, direction, unit))


def _unless_narrated(match: Match, expression: Expression) -> Expression | None:
    """Stories count "the next week" and "our last night" from their own time."""
    narrated = match[0].startswith(("last", "next")) and preceded(match, r"\b(?:the|my|our|his|their) ")
    return None if narrated else expression


def _nth(match: Match, span: DayRange) -> DayRange:
    nth = words.number(match["nth"])
    if match["unit"] == "week":
        return periods.nth_week(span, nth)
    if match["unit"] == "day":
        return periods.days(span.last if nth < 0 else periods.shift(span.first, nth - 1, "day"))
    return periods.nth_weekday(span, nth, *_weekday_or_weekend(match))


def _weekday_or_weekend(match: Match) -> tuple[int, int]:
    return (WEEKDAY_NUMBERS[match["weekday"]], 1) if match["weekday"] else (periods.SATURDAY, 2)


def _sign(match: Match) -> int:
    return -1 if match["side"] == "before" else 1


RULES = (
    DateRule(words.MONTH_CUES, rf"{_WHICH}{MONTH}(?:\.(?= \d{{4}}))?", _month),
    DateRule(words.MONTH_CUES, rf"\b{MONTH}\.? (?:the )?{_DAY}(?!{MEASURE})", _month_and_day, words.DAY_CUES),
    DateRule(
        words.MONTH_CUES,
        rf"{NUMBER_START}(?:the )?{_DAY}(?: of |[ -]){MONTH}",
        _month_and_day,
        words.DAY_CUES,
    ),
    DateRule(
        words.MONTH_CUES,
        rf"{NUMBER_START}(?:the )?(?P<day>{DIGIT_DAY})(?={_LINK}(?:the )?{DIGIT_DAY} (?:of )?{MONTH})",
        lambda m, _: expressions.annual(MONTH_NUMBERS[m["month"]], words.number(m["day"]))._replace(weak=True),
        words.DIGIT_CUES,
    ),
    DateRule(
        f"{words.MONTH_CUES} st nd rd th",
        rf"{NUMBER_START}(?P<the>the )?(?P<day>{DIGIT_DAY})(?!{MEASURE})",
        _day,
        words.DIGIT_CUES,
    ),
    DateRule(
        "19 20",
        rf"\b(?<![$#€£¥])(?<!\d[.:/])(?:19|20)\d\d\b(?![.,:/]\d|-(?!(?:19|20)\d\d\b)\d|[%年]|{MEASURE})",
        _year,
    ),
    DateRule(" ".join(WEEKDAY_NUMBERS), rf"{_WHICH}{words.WEEKDAY}(?: {_DAYTIME}\b(?!s))?(?! {_DAYTIME}s)", _weekday),
    DateRule("weekend", rf"{_WHICH}weekend\b", _weekend),
    DateRule(" ".join(words.SEASONS), rf"{_WHICH}(?P<season>{'|'.join(words.SEASONS)})\b", _season),
    DateRule(
        "q quarter",
        r"\b(?:q(?P<digit>[1-4])|(?P<nth>first|second|third|fourth|[1-4](?:st|nd|rd|th)) quarter)\b",
        lambda m, _: expressions.quarter(words.number(m["digit"] or m["nth"])),
    ),
    DateRule(
        "christmas xmas boxing year years valentine valentines halloween",
        rf"{_WHICH}(?P<name>{'|'.join(words.HOLIDAYS)})(?P<owns>['’]?s)?(?: day|(?P<eve> eve))?\b",
        _holiday,
    ),
    DateRule(
        "today tonight yesterday tomorrow tmrw morning afternoon evening night",
        rf"\b(?:(?P<name>today|tonight|{'|'.join(_DAYS)})(?: {_DAYTIME})?|this {_DAYTIME})\b",
        lambda m, today: _unless_narrated(m, expressions.offset(today, _DAYS.get(m["name"], 0), "day")),
    ),
    DateRule(" ".join(words.UNITS), rf"\b{words.WHICH} {UNIT}\b(?! of\b)", _unit, _DIRECTIONS),
    DateRule(
        "week month year",
        rf"\bthe {UNIT} (?P<side>before(?= last)|after(?= next)) (?:last|next)\b(?! {_DAYTIME}| \w{{3,6}}day)"
        rf"(?={PAUSE})",
        lambda m, today: expressions.offset(today, 2 * _sign(m), words.UNITS[m["unit"]]),
        "before after",
    ),
    DateRule(
        "week month quarter year",
        rf"\b(?:the )?{PART} of (?:the )?(?P<unit>week|month|quarter|year)\b(?! \d)",
        lambda m, _: expressions.part_of(words.UNITS[m["unit"]], words.PARTS[m["part"]]),
        "beginning start middle end half",
    ),
    DateRule(
        "ago back",
        rf"{AMOUNT} (?:ago\b|back\b(?! to\b| in\b))",
        lambda m, today: _away(m, today, -1),
        words.UNIT_CUES,
    ),
    DateRule("now", rf"{AMOUNT} from now\b", lambda m, today: _away(m, today, 1), words.UNIT_CUES),
    DateRule(
        words.UNIT_CUES,
        rf"\bin (?:about )?{AMOUNT}(?! of\b| ago\b)",
        lambda m, today: _away(m, today, 1),
        "in",
    ),
    DateRule(words.UNIT_CUES, rf"\b{words.WHICH} {AMOUNT}(?! of\b)", _rolling, _DIRECTIONS),
    DateRule(
        "other",
        r"\bthe other (?:day|night)\b",
        lambda _, today: expressions.spoken(periods.away(today, -7, -1, "day")),
    ),
)

PREFIXES = (
    Modifier(
        rf"\b(?:(?P<short>early|mid|late)(?: in(?: the)?)?[ -]|(?:the )?{PART} of (?:the )?)",
        lambda m, span: periods.part(span, words.PARTS[m["short"] or m["part"]]),
    ),
    Modifier(rf"\b(?:the )?{NTH} (?:(?P<unit>week|day)|weekend|{words.WEEKDAY}) (?:of|in) ", _nth),
    Modifier(
        rf"(?:\bthe |{words.COUNT} |\b(?=day)){UNIT}s? (?P<side>before|after) ",
        lambda m, span: periods.beside(span, _sign(m) * words.bounds(m["count"] or "1")[0], words.UNITS[m["unit"]]),
        takes_day=True,
    ),
    Modifier(
        rf"\b(?:the )?(?:weekend|{words.WEEKDAY}) (?P<side>before|after) ",
        lambda m, span: periods.weekday_beside(span, _sign(m), *_weekday_or_weekend(m)),
        takes_day=True,
    ),
    Modifier(r"\bthe week of ", lambda _, span: periods.whole(span.first, "week"), takes_day=True),
)
