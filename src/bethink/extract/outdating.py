"""Tells whether an earlier text states what a correction has since changed."""

import functools
from typing import NamedTuple

from bethink.extract.rules.message import sentences
from bethink.records.claims import Correction
from bethink.text.calendar_names import MONTH_NAME, WEEKDAY_NAME
from bethink.text.patterns import HAN, aligned, compiled
from bethink.text.terms import word_codes, words

# A stemmed word's code, or a pair of Chinese characters.
Term = int | str

_REACH = 4000
_COVERAGE = 0.75
_COUNT = (
    r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w{3,5}teen|(?:twen|thir|for|fif|six"
    r"|seven|eigh|nine)ty"
    rf"|hundred|thousand|million|noon|tomorrow|{WEEKDAY_NAME}|(?!may){MONTH_NAME}"
    r"|(?:an?|one) (?:hour|day|week|month|year))\b"
    r"|[二两三四五六七八九十百千]|[一半][年天周月点岁]|(?:周|星期|礼拜)[一日天]|[明后]天"
)
_COLOUR = r"\b(?:red|blue|green|yellow|black|white|gr[ae]y|brown|purple|pink|orange)\b|[红蓝绿黄黑白灰棕紫粉]色"
_NAMING = r"\b(?:call(?:ed)?|named?|renamed?|titled?)\b|叫|名"
_CHINESE_NAME = (
    "[王李张刘陈杨黄赵吴徐孙朱胡郭何林罗郑梁谢宋唐许韩邓冯曹彭曾肖萧董潘袁蔡蒋杜叶魏苏吕丁卢姚沈钟姜崔谭陆范汪廖阿小老]"
    rf"[{HAN}]{{1,2}}|([{HAN}])\1"
)
_STATING = r"\b(?:is|are|was|be|to|as|use|has|takes?|costs?)\b|'s|[:是为叫写用在填开]"
_GENERAL = (
    r"\b(?:it|one|thing|things|stuff|name|time|date|number|figure|value|part|earlier|previous|old|last|first"
    r"|everything|called|named)\b"
    r"|时间|日期|名字|名称|数字|东西|之前|以前|原来|刚才|前面|上面|[这那][个些]?数?|[的了我你他她它们]"
)
_WORDING = (
    r"\b(?:actually|sorry|please|chang\w+|renam\w+|mov\w+|make|instead|rather|now|ok|okay|wait|oops|meant"
    r"|correction|call|use|say|scratch"
    r"|s|anymore|mistake|bad|replace|swap|switch|update)\b|不是|不叫|不对|其实|应该|更正|[说记写]错|抱歉"
    r"|不好意思|麻烦|帮我|一下|[改换][成为到叫]?|[是把从由请叫吧]"
)
_BEFORE_VALUE = (
    r"(?:\b(?:not|isn't|instead of|rather than|from|no longer|about|replace|swap)(?: called| named)? |不是"
    r"|不叫|[从由])\W?$"
)


class _PlainSentence(NamedTuple):
    plain: str
    terms: frozenset[Term]


class _Earlier(NamedTuple):
    plain: str
    terms: frozenset[Term]
    sentences: tuple[_PlainSentence, ...]


class _Change(NamedTuple):
    terms: frozenset[Term]
    # Each word or character of `old`, as the terms of which any one shows it to be there.
    parts: tuple[frozenset[Term], ...]
    new: str
    # Set when `old` is a value, which must then be there as written.
    value: str = ""
    # The correction's other words. A common value needs one of them beside it.
    topic: frozenset[Term] = frozenset()
    # When `old` is a thing, a pattern for a value of the kind that it now has.
    kind: str = ""


def outdates(correction: Correction, earlier_text: str) -> bool:
    """Whether the text states the old value, or an earlier value of the thing that changed."""
    change, earlier = _change(correction), _earlier(earlier_text)
    if change.terms.isdisjoint(earlier.terms) or _holds(earlier.plain, change.new):
        return False
    if correction.quote in earlier_text:
        return False
    if change.value:
        return _holds(earlier.plain, change.value) and not (change.topic and change.topic.isdisjoint(earlier.terms))
    return any(_gives_value(change, sentence) for sentence in earlier.sentences)


def _gives_value(change: _Change, sentence: _PlainSentence) -> bool:
    shared = sum(not part.isdisjoint(sentence.terms) for part in change.parts)
    if shared < _COVERAGE * len(change.parts) or sentence.plain.endswith("?"):
        return False
    return bool(compiled(change.kind).search(sentence.plain))


def _holds(plain: str, phrase: str) -> bool:
    """Whether the phrase is there whole: 15 is not in 150, nor 六年 in 十六年."""
    start = plain.find(phrase) if phrase else -1
    while start >= 0:
        end = start + len(phrase)
        edges = (plain[max(0, start - 1) : start + 1], plain[end - 1 : end + 1])
        if not any(compiled(r"[a-z]{2}|\d\d|[一二三四五六七八九十百千]{2}").match(edge) for edge in edges):
            return True
        start = plain.find(phrase, end)
    return False


def _parts(plain: str) -> list[frozenset[Term]]:
    parts = [frozenset[Term](codes) for word in words(plain) if (codes := word_codes(word))]
    for run in compiled(f"[{HAN}]{{2,}}").findall(plain):
        pairs = [run[index : index + 2] for index in range(len(run) - 1)]
        parts += [frozenset(pairs[max(0, index - 1) : index + 1]) for index in range(len(run))]
    return parts


def _terms(plain: str) -> frozenset[Term]:
    pairs = compiled(f"(?=([{HAN}]{{2}}))").findall(plain)
    return frozenset([*pairs, *(code for word in words(plain) for code in word_codes(word))])


@functools.lru_cache(maxsize=512)
def _earlier(text: str) -> _Earlier:
    plain = aligned(text[:_REACH])
    each = tuple(_PlainSentence(plain[start:end], _terms(plain[start:end])) for start, end in sentences(plain))
    return _Earlier(plain, frozenset[Term]().union(*(sentence.terms for sentence in each)), each)


@functools.lru_cache(maxsize=512)
def _change(correction: Correction) -> _Change:
    old, new, quote = map(aligned, correction)
    specific = compiled(_GENERAL).sub(" ", old)
    parts = tuple(_parts(specific))
    lead = compiled(r"^(?:(?:on|at|in|an?|the|called|named) )+")
    change = _Change(_terms(specific), parts, lead.sub("", new))
    kind = next((kind for kind in (_COLOUR, _COUNT) if compiled(kind).search(new)), "")
    are_names = _is_name(correction.old) and (_is_name(correction.new) or compiled(_NAMING).search(quote))
    is_alike = kind and compiled(rf"(?:the |on |at |[上下]午|[下这本])?(?:{kind})").match(old) and len(parts) < 5
    if are_names or is_alike or compiled(_BEFORE_VALUE).search(quote.partition(old)[0][-24:] if old else ""):
        # The unit of "14 guests" says what was counted.
        unit = compiled(r"\d+ ([a-z]{3,})$").search(new)
        rest = quote.replace(new or old, f" {unit[1]} " if unit else " ").replace(old, " ")
        topic = _terms(compiled(f"{_WORDING}|{_GENERAL}").sub(" ", rest))
        is_distinct = not kind and (are_names or len(parts) > 3)
        return change._replace(value=lead.sub("", old), topic=frozenset() if is_distinct else topic)
    if compiled(_NAMING).search(quote.replace(new, " ") if new else quote):
        return change._replace(kind=_NAMING)
    # Much is said of a person, or of "the plan", and little of it is what changed.
    if _is_name(correction.old) or (not kind and len(parts) < (2 if old.isascii() else 3)):
        return change._replace(terms=frozenset())
    return change._replace(kind=kind or _STATING)


def _is_name(written: str) -> bool:
    if written.isascii():
        return written.istitle() and not compiled(rf"(?:the|my|our) |{_COUNT}").match(written.lower())
    return bool(compiled(_CHINESE_NAME).fullmatch(aligned(written)))
