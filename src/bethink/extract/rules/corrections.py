"""Finds where the speaker changes something that was said before."""

import re
from collections.abc import Iterator

from bethink.extract.rules.message import sentences, visible
from bethink.extract.rules.voice import own_voice_ends
from bethink.records.claims import Correction
from bethink.text.calendar_names import MONTH_ABBREVIATION, MONTH_NAME, WEEKDAY_NAME
from bethink.text.patterns import compiled

_LONGEST_SENTENCE = 400
_MOST = 8
_CUE = (
    r"chang|renam|switch|mov(?:e|ed|ing) |updat|correct|resched|push|replac|swap| now |, not |instead of"
    r"|scratch|n't |not .{1,40}, it"
    r"|[改换]|不是|不叫|作废|[推提挪调延]|现在[是叫]"
)
_PART = r"(?:[^,;:.!?\n—]|[.,:](?=\w))"
_OLD = rf"(?P<old>{_PART}{{1,80}}?)"
_NEW = (
    rf"(?P<new>{_PART}{{1,80}}?)(?= instead| please| now\b| from now| because| so | and (?:i|the|then|keep"
    rf"|make)\b| but | - |(?!{_PART}))"
)
_OPENING = (
    r"(?:^|(?<=[,;:—])|(?<= - )) ?(?:(?:ok|okay|so|and|but|also|actually"
    r"|remember(?: that)?|note that|oh|no|wait|sorry|then|btw) ){0,3}"
)
_DOING = (
    r"(?:(?:please|pls|let'?s|just|(?:can|could) (?:you|we)|(?:i|we)(?:'m|m|'ve|'ll|'re| am| have| will| are)?"
    r"(?: (?:want|need|decided|had) to|'d like to| going to)?) ){0,3}"
)
_CHANGE = (
    r"(?:chang(?:e|ed|ing)|renam(?:e|ed|ing)|updat(?:e|ed|ing)|correct(?:ed)?|reschedul(?:e|ed|ing)|switch(?:ed|ing)?)"
)
# "Mar", "jun" and "jul" begin too many other words.
_WHEN = rf"(?=\d|next |tomorrow|{WEEKDAY_NAME}|{MONTH_NAME}|(?!mar|ju){MONTH_ABBREVIATION}|the \d)"
_SHIFT = r"(?:mov(?:e|ed|ing)|push(?:ed|ing)?)"
_ENGLISH = (
    rf"{_OPENING}{_DOING}{_CHANGE} {_PART}{{1,60}}? from {_OLD} to (?!{_PART}{{1,40}} to ){_NEW}",
    rf"{_OPENING}{_DOING}{_SHIFT} {_PART}{{1,60}}? from {_OLD} to {_WHEN}{_NEW}",
    rf"{_OPENING}{_DOING}{_CHANGE} (?!to |from )(?P<old>{_PART}{{1,80}}) to {_NEW}",
    rf"{_OPENING}{_DOING}{_SHIFT} (?!to |from ){_OLD}(?: back)? to {_WHEN}{_NEW}",
    rf"{_OPENING}{_DOING}(?:replace|swap) {_OLD} (?:with|for) {_NEW}",
    rf"\b(?:changed|moved|rescheduled) from {_WHEN}{_OLD} to {_NEW}",
    rf"{_OPENING}{_OLD} (?:(?:has|have|is|was|got|been) ){{0,2}}(?:(?:changed|renamed|rescheduled) to |(?:moved"
    rf"|pushed)(?: back)? to {_WHEN}){_NEW}",
    rf"\b(?:make (?:it|that|them|her|him)|call (?:it|her|him|them)|let'?s (?:say|use|do|go with)|should be|i meant)"
    rf" (?P<new>{_PART}{{1,60}}?)(?:,? (?:instead of|rather than)|,? not) (?P<old>{_PART}{{1,60}})",
    rf"(?:\b(?:actually|sorry|correction|wait|oops|my mistake|my bad|no,)[,:]? {_PART}{{0,40}}?(?:'s|\bits|\b"
    r"(?:is|are|was))|\b(?:is|are|was|it's) actually)"
    rf" (?P<new>{_PART}{{1,40}}?),? not (?P<old>{_PART}{{1,40}})",
    rf"\b(?:is|are|it's) (?P<new>(?:on |at )?{_WHEN}{_PART}{{1,30}}?|(?:called|named) {_PART}{{1,30}}?), not "
    rf"(?P<old>{_PART}{{1,40}})",
    rf"(?:\b(?:isn't|is not|is no longer)|'s not) (?:called |named )?{_OLD}(?: any ?more[,;]|(?<=\d)[,;]"
    rf"|(?<=day)[,;]) (?:it|he|she)(?:'s| is) {_NEW}",
    rf"{_OPENING}{_OLD}(?<! and)(?<! but) (?:(?:is|are) now(?: called| named)?|(?:will|should) now be|now "
    rf"(?:takes?|costs?|lasts?|ha(?:s|ve)|starts?|ends?|weighs?|holds?)) {_NEW}",
    rf"{_OPENING}scratch (?:that|the (?:part|bit) about {_OLD}(?!{_PART}))[,:;—. -]{{0,3}}(?:make it |it's )?"
    rf"(?P<new>{_PART}{{0,80}})",
)
_HAN_PART = r"(?:[^,;:.!?\n。]|[.:](?=\d))"
_HAN_OLD = rf"(?P<old>{_HAN_PART}{{1,40}}?)"
_HAN_NEW = rf":?(?P<new>{_HAN_PART}{{1,40}}?)(?:吧|了|好了|就行|吗|可以吗)?(?!{_HAN_PART})"
_HAN_OPENING = (
    r"(?:^|(?<=[,;: ]))(?>(?:那就|那|或者|还是|请|麻烦|你|帮我|我想|我要|我决定|我们|我(?=把)|另外|对了|能不能"
    r"|可以|就|现在|记住|记一下|记得){0,4})[把将]?+"
)
_BECOMES = (
    r"(?:(?:[修更]?改|更?(?<![切转兑交])换|调整|变更|更正|更新)[成为]|改名[叫为成]?|改[叫到作在]|(?:推迟|提前"
    r"|延期|挪)到(?=[\d一二三四五六七八九十下明后周星礼今本这上晚]))了?"
)
_HAN_ADVERBS = r"(?:已经|已|现在|还是|需要|帮我|给我|就|要|也|都|得|先|请|统一){0,3}"
_CHINESE = (
    rf"[从由]{_HAN_OLD}{_BECOMES}{_HAN_NEW}",
    rf"不叫{_HAN_OLD}了?[, ]?(?:现在|以后|就|而是)?改?叫{_HAN_NEW}",
    rf"(?<!是)不是{_HAN_OLD}了?[, ]?(?:应该|其实|现在)?(?<![而就还但可只于总])是(?!否){_HAN_NEW}",
    rf"(?:错了|更正|纠正|不对|其实){_HAN_PART}{{0,4}}[,:]?{_HAN_PART}{{0,20}}?不是{_HAN_OLD},?而是{_HAN_NEW}",
    rf"(?:错了|更正|纠正|不对|其实|^应该){_HAN_PART}{{0,4}}?[,:]?{_HAN_PART}{{0,20}}?(?<!不)是"
    rf"(?P<new>{_HAN_PART}{{1,20}}?),?而?不是(?P<old>{_HAN_PART}{{1,20}})",
    rf"{_HAN_OPENING}{_HAN_OLD}(?:改一下,|改了,|变了,)(?:{_BECOMES}|现在是){_HAN_NEW}",
    rf"{_HAN_OPENING}{_HAN_OLD}{_HAN_ADVERBS}{_BECOMES}{_HAN_NEW}",
    rf"{_HAN_OPENING}{_HAN_OLD}(?:现在叫|现在是(?=[\d一二两三四五六七八九十])){_HAN_NEW}",
    rf"{_HAN_OPENING}{_HAN_OLD}作废(?P<new>)",
)
_UNDECIDED = (
    r"\b(?:if|whether|unless|maybe|might|how (?:do|to|can|would)|should (?:i|we)|what|why|said|says)\b"
    r"|如果|假如|要是|万一|要不要|是否|怎么|如何|为什么|也许|或许|可能|会不会|(?:别|不要|不用|不能|没有?|不想)"
    r"(?:把.{1,20})?[改换]"
)
_POLITE = r"\b(?:can|could) (?:you|we)\b|帮我|麻烦|能不能|可以吗|好吗|请(?!问)"


def corrections_in(text: str) -> list[Correction]:
    """The speaker's explicit changes to earlier statements, on any topic."""
    plain = visible(text)
    found: list[Correction] = []
    if not compiled(_CUE).search(plain):
        return found
    voice_end = None
    for start, end in sentences(plain):
        sentence = plain[start:end]
        if len(sentence) > _LONGEST_SENTENCE or not compiled(_CUE).search(sentence):
            continue
        if compiled(r"[?吗]\W?$").search(sentence) and not compiled(_POLITE).search(sentence):
            continue
        for match in _changes(sentence):
            voice_end = own_voice_ends(plain, as_author=True) if voice_end is None else voice_end
            if start + match.start() >= voice_end or len(found) == _MOST:
                return found
            quote = text[start:end]
            old, new = (quote[slice(*match.span(part))].strip(" \"'“”‘’「」《》") for part in ("old", "new"))
            found.append(Correction(old, new, quote))
    return found


def _changes(sentence: str) -> Iterator[re.Match[str]]:
    """The matches of the most exact patterns, none of which overlap."""
    taken: list[re.Match[str]] = []
    for pattern in _CHINESE if compiled("[\u3400-\u9fff]").search(sentence) else _ENGLISH:
        for match in compiled(pattern).finditer(sentence):
            is_free = all(match.end() <= other.start() or other.end() <= match.start() for other in taken)
            if is_free and not compiled(_UNDECIDED).search(sentence, 0, max(match.start("new"), match.end("old"))):
                taken.append(match)
    yield from sorted(taken, key=re.Match.start)
