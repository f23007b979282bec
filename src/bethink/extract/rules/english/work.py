"""Finds work that is told without a job title: by its field, its premises, or what is done."""

from bethink.extract.rules.english import values, words
from bethink.extract.rules.grammar import Span, Value, matching
from bethink.extract.rules.message import FoldedText
from bethink.extract.rules.names import ENGLISH_EMPLOYER

_BUSINESS = (
    r"(?:an?|my own|our own) (?:[a-z-]{2,14} ){0,2}(?:business|company|shop|store|bakery|cafe|restaurant|salon|studio"
    r"|agency|firm|farm|gym|bar|pub|clinic|practice|startup|brewery|bookshop|bookstore|food truck|nonprofit|team)"
)
_TAUGHT = (
    r"(?:(?:(?:high|middle|primary|secondary|elementary) school|\w{3,7}[- ]grade) )?"
    r"(?:maths?|english|history|science|chemistry|physics|biology|geography|music|art|french|spanish|piano|yoga"
    r"|kindergarten|preschool|\w{3,7} grade|(?:high|middle|primary|secondary|elementary) school)"
)
# To join one of these is nearly always to sign up.
_SERVICES = (
    r"\b(?:twitter|facebook|instagram|tiktok|reddit|netflix|discord|slack|linkedin|youtube|twitch|snapchat|telegram"
    r"|whatsapp|wechat|tinder|bumble|hinge|strava|spotify|duolingo|pinterest|mastodon|bluesky|threads|costco|zoom)\b"
)
_NOT_ONLY_FIRMS = r"universit|college|school|academy|gym|club|team|choir|church|group|fitness|station|street|park|\d"
_field = matching(rf"(?:the )?({words.FIELD})(?: industry| sector| department)?{values.ENDED}")
_headship = matching(
    rf"(?:the )?((?:head|vp|director) of {words.FIELD}|(?:owner|(?:co-?)?founder) of {_BUSINESS}){values.ENDED}"
)
_livelihood = matching(
    rf"(?:teach(?:es)? {_TAUGHT}|(?:run|own|manage)s? {_BUSINESS}(?<!team)){values.ENDED}"
    r"|(?!do |does |work|want|wish|hope|plan|like|love|dream|tr[yi])[a-z]{3,12}(?: an?)?(?: [a-z-]{3,14}){0,2}?"
    r"(?= for a living\b)"
)


def company(message: FoldedText, position: int) -> Span | None:
    """For wordings that fit a club, a partner or a bank too: a capitalised name that nothing marks as one."""
    span = values.capitalised(message, position)
    if not span or not message.at(values.ENDED, span[1]):
        return None
    return span if words.NOT_PLACES.isdisjoint(message.plain[span[0] : span[1]].split()) else None


def known_company(message: FoldedText, position: int) -> list[Value]:
    """People also join clubs and calls."""
    span = company(message, position) or matching(rf"{ENGLISH_EMPLOYER}{values.ENDED}")(message, position)
    is_firm = span and message.within(
        rf"\b(?:{ENGLISH_EMPLOYER}|inc|ltd|corp|labs|technologies|partners|systems|consulting|logistics)$", *span
    )
    return values.employment(message, position) if is_firm else []


def first_day(message: FoldedText, position: int) -> list[Value]:
    """One starts at a firm, and also at a school, a gym or a chapter."""
    span = company(message, position)
    if span and message.within(_SERVICES, *span):
        return []
    if not span or message.within(_NOT_ONLY_FIRMS, *span):
        return known_company(message, position)
    return values.employment(message, position)


def field(message: FoldedText, position: int) -> list[Value]:
    """Return the field of work at `position`, and the employer if one follows."""
    return _at_employer(message, _field(message, position))


def headship(message: FoldedText, position: int) -> list[Value]:
    """Return what somebody leads at `position`, and the employer if one follows."""
    return _at_employer(message, _headship(message, position))


def livelihood(message: FoldedText, position: int) -> list[Value]:
    """Return what somebody does for a living at `position`, and the employer if one follows."""
    return _at_employer(message, _livelihood(message, position))


def premises(message: FoldedText, position: int) -> list[Value]:
    """One works "in a bakery", but "in Leeds" names no employer."""
    return values.employment(message, position) if message.at("an? ", position) else []


def _at_employer(message: FoldedText, trade: Span | None) -> list[Value]:
    if not trade:
        return []
    link = message.at(r" (?:at|for) ", trade[1])
    place = link and values.workplace(message, link.end())
    return [Value("occupation", *trade), *([Value("employer", *place)] if place else [])]
