"""Finds what an English speaker has settled on doing on some day."""

from collections.abc import Iterator

from . import english_words as words
from .english_clauses import clause_around
from .grammar import Placed, commitment
from .message import Message

_DAY_CUE = r"day\b|tomorrow|tonight|\d"
_APPOINTMENT = (
    r"(?:(?:'ve| have)(?: got)? (?:an?|my|our|the)|(?<=my)|(?<=our)) "
    rf"(?:[\w'-]{{1,16}} ){{0,3}}?(?:{words.EVENT}\b|(?<=[a-z] )is due\b)"
)
_PLAN = (
    r"(?:'ll| will| promised?| agreed to| have to"
    r"| need to(?= (?:submit|pay|renew|return|send|finish|file|hand|call|pick))"
    r"| must|(?:'ve| have)? (?:booked|scheduled)"
    r"|(?:'?m| am|'re|(?<=we) are) (?:going to|due|scheduled|booked|(?:fly|leav|mov|meet|see|sign|start"
    r"|attend|host|gett|hav"
    r"|tak|visit|driv|head|runn|giv|present|pick|travell?|clos|perform)ing))\b"
)
_UNSETTLED = (
    r"\b(?:maybe|might|may(?! \d)|probably|perhaps|possibly|think|thinking|hope|hopefully|try|not|never|was"
    r"|were|had|went"
    r"|make sure|last|ago|every|since|cancell?ed|could|would|\w+n't)\b"
)


def planned(message: Message, start: int, end: int) -> Iterator[Placed]:
    appointment = message.at(_APPOINTMENT, end)
    match = appointment or message.at(_PLAN, end)
    if not match or not message.within(_DAY_CUE, max(0, start - 24), end + 120):
        return
    clause = clause_around(message, start, match.end())
    if not clause:
        return
    if message.plain[start] in "mo" and not message.within(r"\b(?:is|starts|leaves|departs|begins)\b", *clause):
        return
    fronted = message.within(
        r"\b(?:tomorrow|tonight|(?:on|next|this) \w{3,6}day)(?: \w{5,9})?,? $", max(0, start - 30), start
    )
    first = fronted.start() if fronted else start
    if not message.within(_UNSETTLED, max(0, first - 10), clause[1]):
        yield from commitment(message, first, clause[1], today_counts=bool(appointment))
