"""Finds words that end a fact without stating it: "I quit", "Rex died", 过敏已经好了.

These are guesses at a slot, which do nothing unless that value is held. An empty value means the slot's only one.
"""

from collections.abc import Iterator

from bethink.records.claims import Claim

from .grammar import USER
from .kin import CHINESE_KIN, ENGLISH_KIN
from .message import HAN, compiled, visible
from .voice import own_voice_ends

_LONGEST = 400
_CUE = r"quit|left|resign|laid|fired|there|allerg|stopped|off |died|passed|divorc|broke|split|again|[了敏]"
_CLAUSE = r"(?:(?! and i\b| but | so )[^,.;!?。\n])+\??"
_UNREAL = (
    r"\b(?:if|wish|suppose|imagine|dream\w*|almost|nearly|said|says|thinks?|thought|years ago|when)\b|\d{4}"
    r"|如果|假如|要是|万一|希望|差点|以为|梦|年前|当年|那年|听说"
)
_OTHERS = rf"[他她它你]|{CHINESE_KIN}|\b(?:he|she|they|{ENGLISH_KIN})\b"
_OPENING = (
    r" ?(?:(?:and|but|so|well|btw|sadly|unfortunately|actually) )?"
    r"(?:不过|但是?|对了|其实|医生说|(?:检查|复查)发现)?"
)
_WHEN = r"(?: (?:now|yesterday|today|recently|for good|(?:last|this|in) \w+|\w+ (?:days?|weeks?|months?) ago))?"
_I = r"(?:i|we)(?:'?ve| have)?(?: (?:just|finally|recently|actually))? "
_WO = r"(?P<i>我)?(?:现在|已经?|最近|昨天|今天|上周|上个?月|刚刚?|终于|早就|其实|也)*"
_THING = r"(?P<value>[\w'&-]{2,20}(?: [\w'&-]{2,20}){0,2}?)"
_WORD = rf"(?P<value>[{HAN}a-z]{{1,10}}?)"
_ENDINGS = (
    ("employer", rf"{_I}(?:(?:quit|left|lost) my job|resigned|(?:got|was|been) (?:laid off|fired))"),
    ("employer", rf"{_I}(?:(?:don'?t|do not) work there any ?more|no longer work there)"),
    ("employer", rf"{_I}left {_THING}"),
    ("employer", rf"{_WO}(?:辞职|离职|被裁员?|失业|把工作辞)了"),
    ("employer", rf"{_WO}不在{_WORD}(?:上班|工作|干)了"),
    ("city", rf"{_I}(?:(?:don'?t|do not) live there any ?more|no longer live there)"),
    ("city", rf"{_WO}(?:不再?住在?|搬离了?|不在(?=\w+住了)){_WORD}住?了"),
    ("allergy", rf"my {_THING} allergy(?:'s| is| has)? (?:gone(?: away)?|went away|cleared up)"),
    ("allergy", rf"{_WO}的?对?{_WORD}的?过敏(?:已经?|现在|早就|都)*治?好了"),
    ("allergy", rf"{_WO}对?{_WORD}(?:已经?|现在|并)*不再?过敏了?"),
    ("allergy", rf"{_I}can (?:eat|have) {_THING} again"),
    ("allergy", rf"{_WO}(?:能|可以)吃{_WORD}了"),
    ("allergy", rf"{_WORD}我(?:现在|已经)+(?:能|可以)吃了"),
    ("medication", rf"{_I}stopped taking my (?:meds|medication)"),
    ("medication", rf"{_WO}(?:停药|把药停)了"),
    ("pet", rf"(?:my |our )?(?:(?:dog|cat) )?{_THING} (?:has )?(?:died|passed away)"),
    ("pet", rf"(?:我[家的])?(?:的?[猫狗])?{_WORD}(?:昨天|上周|上个?月|已经)?(?:去世|死)了"),
    ("spouse", rf"(?:\w+ ){{0,3}}?{_I}(?:got|are|am) divorced|i'?m divorced"),
    ("spouse", rf"{_WO}(?:们|[和跟]\w{{2,4}}?)?(?:已经)?离婚了"),
    ("partner", rf"(?:\w+ ){{0,3}}?{_I}(?:broke|broken|split) up"),
    ("partner", rf"{_WO}(?:们|[和跟]\w{{2,4}}?)?(?:已经)?分手了"),
)
_EATS_MEAT = rf"{_I}(?:eat|started eating) meat again|i'?m eating meat again"


def endings_in(text: str) -> Iterator[Claim]:
    plain = visible(text[:_LONGEST])
    if not compiled(_CUE).search(plain) or compiled(_UNREAL).search(plain):
        return
    for clause in compiled(_CLAUSE).finditer(plain, 0, own_voice_ends(plain)):
        quote = text[slice(*clause.span())].strip()
        if compiled(rf"{_OPENING}(?:{_EATS_MEAT}){_WHEN}").fullmatch(plain, *clause.span()):
            yield from (Claim(USER, "diet", diet, quote, negated=True, change=True) for diet in ("vegan", "vegetarian"))
        for slot, pattern in _ENDINGS:
            if not (match := compiled(rf"{_OPENING}(?:{pattern}){_WHEN}[啦呀啊 ]?").fullmatch(plain, *clause.span())):
                continue
            parts = match.groupdict()
            # With no 我, it may go on about somebody who was just mentioned.
            if "i" not in parts or parts["i"] or not compiled(_OTHERS).search(plain, 0, clause.start()):
                value = text[slice(*match.span("value"))] if parts.get("value") else ""
                yield Claim(USER, slot, value, quote, negated=True, change=True)
