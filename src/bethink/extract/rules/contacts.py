"""Finds the speaker's phone number and email address, by their shape and the words that lead up to them."""

from collections.abc import Iterator

from bethink.extract.kin import CHINESE_KIN, ENGLISH_KIN
from bethink.extract.rules.chinese.clauses import is_asserted
from bethink.extract.rules.english.clauses import clause_around
from bethink.extract.rules.message import FoldedText, Placed, sentence_around
from bethink.extract.slots import USER
from bethink.records.claims import Claim
from bethink.text.patterns import compiled

_REACH, _MOST = 90, 10
_SHAPES = {
    "phone": r"(?<![\da-z+(-])(?=(?:[ ()+.-]{0,2}\d){7})[+(]{0,2}\d(?:[ ().-]{0,2}\d){6,14}(?![\da-z@])",
    "email": r"(?<![a-z\d._+-])[a-z\d][a-z\d._+-]{0,63}@[a-z\d-]{1,40}(?:\.[a-z\d-]{1,40}){1,4}",
}
_NOUNS = {
    "phone": (
        r"(?:phone|mobile|cell|telephone)(?: phone)?(?: number)?|(?:contact )?number",
        "(?:联系)?(?:手机|电话|号码)号?码?",
    ),
    "email": (r"e-?mail(?: address)?", "(?:电子)?邮箱(?:地址)?"),
}
_REACHING = r"(?:reach|call|text|contact|e-?mail|phone|ring) me (?:on|at)"
_CHANGING = r"\b(?:new|now|changed?|update|switch)|[新改换变]"
# Nothing but these may stand between the noun and the value.
_LINK = (
    r"(?:\W|\b(?:is|s|it|its|to|the|new|one|number|now|has|been|changed|btw|so|and|please|here|use)\b"
    r"|[是为的了成到新改换变吧哈]|现在|已经|一下|号码?)*"
)
_OTHERS = rf"\b(?:old|his|her|their|your|{ENGLISH_KIN})\b|[他她你您店馆旧]|公司|客服|原来|以前|{CHINESE_KIN}"


def read(message: FoldedText) -> Iterator[Placed]:
    """Yield the claims in a message, each with its position."""
    for slot, shape in _SHAPES.items():
        for found, _ in zip(compiled(shape).finditer(message.plain), range(_MOST), strict=False):
            lead = message.within(_lead(slot), max(found.start() - _REACH, 0), found.start())
            if lead and _is_stated(message, lead.start(), found.end()):
                quote = message.text[lead.start() : found.end()]
                change = bool(compiled(_CHANGING).search(lead[0]))
                yield lead.start(), Claim(USER, slot, message.text[found.start() : found.end()], quote, change=change)


def _lead(slot: str) -> str:
    english, chinese = _NOUNS[slot]
    own = rf"\b(?:(?:(?:changed?|updated?) )?my (?:new |work |personal )?|new )(?:{english})|\b{_REACHING}"
    # A bare 电话是… is as often a shop's, so without 我 it has to be a change, or follow a name.
    own_chinese = rf"(?:我|本人)的?(?:新|换了?)?{chinese}|(?:新|换了?){chinese}|{chinese}(?=[改换变])"
    own_chinese += rf"|我叫\w{{2,4}}[, ]{chinese}"
    return rf"(?:{own}|{own_chinese}){_LINK}$"


def _is_stated(message: FoldedText, start: int, end: int) -> bool:
    opening = sentence_around(message.plain, start, end)[0]
    if message.plain[start].isascii():
        is_others = message.plain[start] == "n" and message.within(_OTHERS, opening, start)
        return not is_others and bool(clause_around(message, start, end))
    is_others = message.plain[start] not in "我本" and message.within(_OTHERS, opening, start)
    return not is_others and is_asserted(message, (start, end))
