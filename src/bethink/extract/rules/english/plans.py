"""Finds what an English speaker has settled on doing on some day."""

from collections.abc import Iterator

from bethink.extract.rules.english.clauses import clause_around
from bethink.extract.rules.message import FoldedText, Placed
from bethink.text.calendar_names import WEEKDAY_NAME
from bethink.text.patterns import any_of, compiled

_EVENT = any_of(
    """appointment appt interview meeting exam test flight train deadline surgery operation check-?up
    reservation booking wedding presentation class lesson session call conference concert party dinner lunch
    recital viewing hearing audition race marathon game match shift consultation scan funeral graduation gig
    dentist physio defen[cs]e demo review trip visit performance competition tournament workshop"""
)
_DAY_CUE = r"days?\b|tomorrow|tmrw|tonight|\d"
_SUBJECT = r"\b(?:(?:i(?=m\b|ve\b|\b)|we\b)(?!'d| (?:would|could|should|had|did)\b)|(?:my|our)\b)"
_APPOINTMENT = (
    r"(?:(?:'ve| have)(?: got)? (?:an?|my|our|the)|(?<=my)|(?<=our)) "
    rf"(?:[\w'-]{{1,16}} ){{0,3}}?(?:{_EVENT}\b|(?<=[a-z] )(?:is due|expires)\b)"
)
_PLAN = (
    r"(?:'ll| will| promised?| agreed to| have to"
    r"| need to(?= (?:submit|pay|renew|return|send|finish|file|hand|call|pick))"
    r"| must|(?:'ve| have)? (?:booked|scheduled)"
    r"|(?:'?m| am|'re|(?<=we) are) (?:going to|due|scheduled|booked|(?:fly|leav|mov|meet|see|sign|start"
    r"|attend|host|gett|hav"
    r"|tak|visit|driv|head|runn|giv|present|pick|travell?|clos|perform)ing))\b"
)
_ENTRY = (
    rf"(?:(?:got an?|job|big|final|work|team|doctor'?s?|dentist"
    rf"|vet) ){{0,2}}{_EVENT} (?:is )?(?:tomorrow|(?:on|next) \w+day)"
    r"|(?:gotta|need to|have to|(?:please )?remind me to|(?:fly|mov|leav|head)ing (?:to|out|for)) "
)
# Any verb of doing will do when the day is plainly ahead.
_AHEAD = r"\b(?:tomorrow|tmrw|(?:next|this coming) \w{3,6}day|in \w{1,5} days)\b(?!')"
_WEEKDAY = rf"\b(?:on|this|by) {WEEKDAY_NAME}\b"
_STATE = (
    r"(?:am|are|be|do|can|may|shall|should|kidd?|jok|talk(?:ing)? about"
    r"|love|like|hate|wish|want|need(?! to)|see|mean|know|bet|hear|expect|assume|believe|suppose"
    r"|wonder|understand|realis|realiz|realise|realize|notice|open|plan|dread|worry|doubt|prefer|said"
    r"|told|heard|read|saw|found|forgot|only|usually|always|often|just|really"
    r"|also|still|met|got|took|made|left|came|gave|ran|ate|bought|sent|spent|felt|drove|flew|paid|won"
    r"|lost|wrote|spoke|began|woke|look|feel|hop|consider|think|try|ask)(?:n?ing)?\b|\w+ed\b"
)
_DOING = (
    rf"(?:'?m| am|'re| are)(?: also| finally)? (?!{_STATE})(?:[a-z]{{2,12}}ing|off to|gonna)\b"
    rf"|(?:'ve)? (?:gotta|got to|need to)\b"
)
_DOES = rf"(?: finally)? (?!{_STATE})[a-z]{{2,12}} "
_UNSETTLED = (
    r"\b(?:maybe|might|may(?! \d)|probably|perhaps|possibly|think|thinking|hope|hopefully|try|not|never|was"
    r"|were|had|went"
    r"|make sure|last|ago|every|since|cancell?ed|could|would|\w+n't)\b"
)


def read(message: FoldedText) -> Iterator[Placed]:
    """Yield the plans and appointments in a message's English, each with its position."""
    if not compiled(_DAY_CUE).search(message.plain):
        return
    yield from _noted(message)
    for subject in compiled(_SUBJECT).finditer(message.plain):
        yield from _planned(message, *subject.span())


def _noted(message: FoldedText) -> Iterator[Placed]:
    """An entry as in a diary, which opens the message: "dentist appointment tomorrow at 3"."""
    entry = message.at(_ENTRY, 0)
    if entry and (clause := clause_around(message, 0, entry.end())) and not message.within(_UNSETTLED, *clause):
        yield from message.commitment(*clause, today_counts=False)


def _planned(message: FoldedText, start: int, end: int) -> Iterator[Placed]:
    """Yield the plan or appointment that follows the subject between `start` and `end`."""
    appointment = message.at(_APPOINTMENT, end)
    if not message.within(_DAY_CUE, max(0, start - 40), end + 120):
        return
    settled = appointment or message.at(_PLAN, end)
    doing = message.at(_DOING, end)
    match = settled or doing or message.at(_DOES, end)
    if not match or (not settled and message.plain[start] in "mo"):
        return
    clause = clause_around(message, start, match.end())
    if not clause:
        return
    if message.plain[start] in "mo" and not message.within(r"\b(?:is|starts|leaves|departs|begins|expires)\b", *clause):
        return
    fronted = message.within(
        r"\b(?:tomorrow|tonight|(?:on|next|this) \w{3,6}day)(?: \w{5,9})?(?: at [\d:]{1,5} ?(?:[ap]m)?)?,? $",
        max(0, start - 40),
        start,
    )
    first = fronted.start() if fronted else start
    if not settled and not message.within(rf"{_AHEAD}|{_WEEKDAY}" if doing or fronted else _AHEAD, first, clause[1]):
        return
    if not message.within(_UNSETTLED, max(0, first - 10), clause[1]):
        yield from message.commitment(first, clause[1], today_counts=bool(appointment))
