"""Finds a new home or job that is told in two parts: 换工作了，现在在美团, "I've left Leeds for York"."""

from collections.abc import Iterator

from bethink.extract.rules.chinese import clauses as chinese_clauses
from bethink.extract.rules.chinese import values as chinese_values
from bethink.extract.rules.english import values as english_values
from bethink.extract.rules.english import work as english_work
from bethink.extract.rules.english.clauses import clause_around
from bethink.extract.rules.grammar import USER, Finder, Mark, Placed, Span, Stance, Value, claims_of
from bethink.extract.rules.kin import CHINESE_KIN, ENGLISH_KIN
from bethink.extract.rules.message import FoldedText
from bethink.extract.rules.names import CHINESE_PLACE
from bethink.extract.rules.voice import leads_to_speaker
from bethink.records.claims import Correction
from bethink.text.patterns import compiled

_LONGEST = 300
_CUE = r"mov|reloca|used to|job|quit|left|compan|[搬换槽职离住]"
_MOVED = (
    r"(?:^|[,.!:] |\b(?:i|we|i'?ve|we'?ve|just|and|finally) )(?:moved|relocated)(?: house| home| in| here| again)?"
    r"(?= ?(?:$|[,.!—-])| (?:last|recently|and|so|this|a few|in)\b)|\b(?:i|we) (?:used to live\b|left \w+,)"
    rf"|搬家[了啦]|搬了家|搬走了|搬过来|不住\w{{2,6}}了|(?:以前|之前|原来)住|(?:离开|不在)了?{CHINESE_PLACE}"
)
_CHANGED_JOBS = (
    r"\b(?:(?:switched|changed) (?:jobs|companies)|(?:got|have|started) a new job|^new job|(?:quit|left) my job"
    r"|used to work)\b|换了?[份个家]?(?:工作|公司|单位)|跳槽[了啦]|[离辞]职[了啦后,]|(?:以前|之前"
    r"|原来)在\w{2,8}(?:上班|工作)"
)
_NOT_OWN = (
    rf"\b(?:he|she|they|{ENGLISH_KIN}|trip|holiday|vacation|visiting|weekend|this morning|tonight"
    rf"|yesterday|days|for (?:a|the|two) "
    rf"|back (?:on|in|next|tomorrow)|if|wish)\b|[他她想]|{CHINESE_KIN}|出差|旅[游行]|[几两]天|暂时|打算|准备|如果|要是"
)
_LATELY = "最近|上个?[月周]|[去今]年|已经|刚刚?|终于"
_I_AM = r"\b(?:i'?m|i am|we'?re|we are|now)(?: now)? "
_NOW = r"(?:^|(?<=[,。! ]))我?们?(?:现在|目前|如今)我?人?(?:在|[到去来]了?)|(?<=[,后])我?[去来到]了"
_ARRIVALS: tuple[tuple[str, str, str, Finder], ...] = (
    ("city", _MOVED, rf"{_I_AM}in |, living in |\bbought an? (?:house|flat|apartment|place) in ", english_values.place),
    ("city", _MOVED, _NOW, chinese_values.known_place),
    ("employer", _CHANGED_JOBS, rf"{_I_AM}(?:at|with) ", english_work.company),
    ("city", _MOVED, "这[次回](?:是|在|到了?)", chinese_values.known_place),
    ("city", _MOVED, r"this time to ", english_values.place),
    ("employer", r"\bi(?:'?ve)? (?:quit|left|resigned)\b", r"\band (?:joined|started at) ", english_work.company),
    ("employer", _CHANGED_JOBS, _NOW, chinese_values.named_employer),
)
_LEFT = r"\b(?:i|we)(?:'?ve| have)?(?: just| finally| recently)? (?:left|swapped|quit) "
_ON_TO = r" (?:for|to join|and (?:joined|went to)) "


def read(message: FoldedText) -> Iterator[Placed]:
    """Yield the claims in a message that tells of the speaker's move, each with its position."""
    if not _may_tell(message):
        return
    for slot, cue, lead, find in _ARRIVALS:
        told = compiled(cue).search(message.plain)
        if not told or not leads_to_speaker(compiled(_LATELY).sub("", message.plain[: told.start()])):
            continue
        for match in compiled(lead).finditer(message.plain):
            if (span := find(message, match.end())) and _is_asserted(message, match.start(), span):
                yield from claims_of(message, USER, [Value(slot, *span)], (0, span[1]), Stance(), Mark.CHANGE)


def departures(message: FoldedText) -> Iterator[Correction]:
    """Only what is held already shows whether "I left X for Y" is about a town or a firm."""
    left = _may_tell(message) and compiled(_LEFT).search(message.plain)
    old = english_values.organisation(message, left.end()) if left else None
    link = message.at(_ON_TO, old[1]) if old else None
    new = english_values.place(message, link.end()) if link else None
    if (
        left
        and old
        and new
        and not message.at("good|lunch|dinner", new[0])
        and _is_asserted(message, left.start(), new)
    ):
        yield Correction(message.text[slice(*old)], message.text[slice(*new)], message.text[left.start() : new[1]])


def _may_tell(message: FoldedText) -> bool:
    plain = message.plain
    return len(plain) <= _LONGEST and bool(compiled(_CUE).search(plain)) and not compiled(_NOT_OWN).search(plain)


def _is_asserted(message: FoldedText, start: int, value: Span) -> bool:
    if message.plain[start].isascii():
        return bool(clause_around(message, start, value[1]))
    return chinese_clauses.is_asserted(message, (start, value[1])) and not message.at("了?[吗?]", value[1])
