"""Tells which of the assistant's options the user has accepted."""

import re
from typing import NamedTuple

from bethink.text.patterns import HAN, aligned, compiled

# Nobody picks from a list longer than this, and the limit keeps comparing options with the reply cheap.
_MOST_OPTIONS = 26
# One who picks an option says so briefly. In a longer reply, or a longer clause, its name is only mentioned.
_LONGEST_REPLY_BYTES, _MOST_OTHER_BYTES = 200, 32
_LABEL = r"(?:(?:option|plan|方案|选项) ?)?\(?(\d{1,2}|[a-h]|[一二三四五六七八九])(?:[.:](?!\d)|[)、])"
_LISTS = (
    rf"(?m)^ ?(?:#{{1,4}} )?\*{{0,2}}{_LABEL}\*{{0,2}} ?([^\n]+)",
    r"(?m)^ ?[-*•·]()(?!\*) ?([^\n]+)",
    rf"(?<![a-z0-9]){_LABEL} ?((?:(?!(?<![a-z0-9])(?:(?:option|plan|方案|选项) ?)?\(?(?:\d{{1,2}}"
    r"|[a-h])[.:)、])[^\n]){1,200})",
    r"()(?:[\"“「『《‘]|\*\*)([^\"“”「」『』《》*'\n]{1,60})(?:[\"”」』》']|\*\*)",
)
_INLINE = r"[^.。!?\n:]{1,200}"
_ALTERNATIVE = r",? or |,?(?:还是|或者|或是|或)"
_SEPARATOR = rf"{_ALTERNATIVE}|,? and |, ?|、|和"
_INTRODUCTION = (
    r".*(?:\b(?:prefer|like|want|about|try|suggest|recommend|choose|pick|between|either|call it|name it"
    r"|go with|use|are|be) "
    r"|可以叫|可以选|可以用|推荐|想要|喜欢|考虑|比如|选|叫|有|用)"
)
_NAME_ENDS = r" [-–—] |[—–:,;(。!?]|\.(?: |$)|\*\*| or ?$|还是$|或者?$"
_ORDINALS = ("first|1st", "second|2nd", "third|3rd", "fourth|4th", "fifth|5th", "sixth|6th")
_NUMBERS = ("one", "two", "three", "four", "five", "six")
_NUMERALS = "一二三四五六七八九"
_CLAUSE = r"(?:(?! but )[^,.;!?。\n]){1,300}\??"
_REFUSES = (
    r"\?|[吗呢]|怎么|为什么|什么|哪|不(?!错)|别|没|除了|考虑|想想|再说|再看|如果|要是|也许|可能|或|太|介绍"
    r"|解释|详细|讲讲"
    r"|\b(?:not|no|never|neither|nor|except|maybe|perhaps|might|if|or|what|why|how|which|too|hate|dislike"
    r"|about|explain"
    r"|tell|unsure|dont|skip|drop|remove|is it|can you)\b|n't"
)
_WAVERS = (
    r"考虑|想想|再说|再看看|算了|\b(?:think about|think it over|not sure|decide later|let me think"
    r"|never ?mind)\b"
)
_ACCEPTS = (
    r"就|选|(?<!在)用|要|定|叫|吧|喜欢|好(?!像)|不错|可以|行|\b(?:go with|going with|go for|take|pick|choose|use|do"
    r"|prefer|like|love|want"
    r"|call it|book|please|it is|works|wins|sounds (?:good|great|perfect|best)|is (?:good|great|perfect"
    r"|best|fine))\b"
)
_PROPOSES = r"\b(?:how about|what about|suggest|(?:call|name) (?:it|her|him))\b|要不|不如|可以叫|就叫|怎么样|如何"
# A bare "OK" may only mean that it was heard.
_TAKES_IT = (
    r"(?:(?:yes|yeah|ok|okay|perfect|great|love it|好的?|行|可以|不错|嗯)\W*){0,3}"
    r"(?:(?:let'?s |we'?ll |i'?ll )?(?:use|go with|take) (?:that|it|this)(?: one)?"
    r"|就[用叫定]?(?:这个|它)(?:名字)?[吧了]?)\W*"
)
_PADDING = r"\b(?:the|one|ok|okay|yes|yeah|sure|then|definitely|thanks|option)\b|[\W嗯啊了]"
_ORDINAL_END = r"(?= (?:one|option|choice|name|idea|plan|suggestion|please|sounds|is|works|then|it is)\b| ?$)"


class _Option(NamedTuple):
    label: str
    name: str


def accepted_choice(offer: str, reply: str) -> tuple[str, str] | None:
    """The short name of the option in `offer` that `reply` settles on, and the words that settle it."""
    if len(reply.encode(errors="replace")) > _LONGEST_REPLY_BYTES:
        return None
    plain = aligned(reply)
    if lone := _lone_proposal(offer):
        return (lone, reply.strip()) if compiled(_TAKES_IT).fullmatch(plain.strip()) else None
    options = _options(offer)
    if not options or compiled(_WAVERS).search(plain):
        return None
    picks: dict[str, str] = {}
    for clause in compiled(_CLAUSE).finditer(plain):
        for option, mention in _mentions(options, clause[0]):
            rest = clause[0][: mention.start()] + " " + clause[0][mention.end() :]
            if compiled(_REFUSES).search(rest) or len(rest.encode(errors="replace")) > _MOST_OTHER_BYTES:
                continue
            is_bare = not compiled(_PADDING).sub("", rest)
            if compiled(_ACCEPTS).search(rest) or (is_bare and not compiled(_REFUSES).search(plain)):
                picks.setdefault(option.name, reply[clause.start() : clause.end()].strip())
    return next(iter(picks.items())) if len(picks) == 1 else None


def _lone_proposal(offer: str) -> str | None:
    plain = aligned(offer)
    names = list(compiled(_LISTS[-1]).finditer(plain))
    if len(names) != 1 or _options(offer):
        return None
    return offer[slice(*names[0].span(2))].strip(",.") if compiled(_PROPOSES).search(plain) else None


def _options(offer: str) -> list[_Option]:
    plain = aligned(offer)
    for pattern in _LISTS:
        items = [(item[1], *item.span(2)) for item in compiled(pattern).finditer(plain)]
        if len(items) > 1:
            break
    else:
        items = _inline(plain)
    if not 1 < len(items) <= _MOST_OPTIONS:
        return []
    options = [_Option(label, _short_name(offer[start:end], plain[start:end])) for label, start, end in items]
    return options if all(option.name for option in options) else []


def _inline(plain: str) -> list[tuple[str, int, int]]:
    for stretch in compiled(_INLINE).finditer(plain):
        start, end = stretch.span()
        introduced = plain[start - 1 : start] == ":" and compiled("[,、]").search(stretch[0])
        if not introduced and not compiled(_ALTERNATIVE + "|、").search(stretch[0]):
            continue
        gaps = list(compiled(_SEPARATOR).finditer(plain, start, end))
        leads = (compiled(_INTRODUCTION).match(plain, start, gap.start()) for gap in gaps[:2])
        lead = None if introduced else next(filter(None, leads), None)
        start = lead.end() if lead else start
        gaps = [gap for gap in gaps if gap.start() > start]
        starts, ends = [start, *(gap.end() for gap in gaps)], [*(gap.start() for gap in gaps), end]
        return [("", first, last) for first, last in zip(starts, ends, strict=True)]
    return []


def _short_name(item: str, plain: str) -> str:
    """An option without its emphasis, quotation marks and explanation."""
    marked = compiled(r" ?(?:\*\*|[\"“「『《]){1,2}([^\"“”「」『』《》*]{1,60})").match(plain)
    if marked:
        return item[marked.start(1) : marked.end(1)].strip(" :：,.")
    ending = compiled(_NAME_ENDS).search(plain.rstrip(), 1)
    return (item[: ending.start()] if ending else item).strip(" *\t").removesuffix("呢").removesuffix("怎么样")


def _mentions(options: list[_Option], clause: str) -> list[tuple[_Option, re.Match[str]]]:
    named = []
    for option in options:
        if compiled(f"[{HAN}]").fullmatch(option.name):  # one character is found in too many words
            continue
        name = re.escape(aligned(option.name[:80]).removeprefix("the "))
        if match := re.search(rf"(?<![a-z0-9]){name}(?![a-z0-9])", clause):
            named.append((option, match))
    if named:
        # "Harbour" is also found in a reply that says "Harbour Light".
        return [
            (option, match)
            for option, match in named
            if not any(match[0] in other[0] and match[0] != other[0] for _, other in named)
        ]
    found = (
        (option, compiled(_reference(index, len(options), option.label)).search(clause))
        for index, option in enumerate(options)
    )
    return [(option, match) for option, match in found if match]


def _reference(index: int, count: int, label: str) -> str:
    """The ways to point at an option without naming it."""
    marks = [str(index + 1), *_NUMERALS[index : index + 1], *([label] if label else [])]
    mark = f"(?:{'|'.join(marks)})"
    ways = [
        rf"(?<!倒数)第{mark}(?:[个种条款项套家]|(?=吧|$))",
        rf"(?:\boption |\bnumber |\bplan |#|方案|选项|选|用){mark}(?![a-z0-9个下些点])",
        rf"(?<![a-z0-9]){mark}(?:号|方案)",
        rf"(?:^ ?|go with |pick |choose |就){mark}(?= please| it is|吧| ?$)",
    ]
    if index < len(_ORDINALS):
        ways += [rf"\b(?:{_ORDINALS[index]}){_ORDINAL_END}", rf"\b(?:option|number) {_NUMBERS[index]}\b"]
    if index == 0:
        ways.append(r"\bthe former\b|前者|前一个")
    if index == 1 and count == 3:
        ways.append(rf"\bmiddle{_ORDINAL_END}|中间那?个")
    if index == count - 2:
        ways.append(r"\bsecond[- ](?:to[- ])?last\b|倒数第[二2]个")
    if index == count - 1:
        ways.append(
            rf"(?<!second )(?<!to )(?<!-)\b(?:last|final|latter){_ORDINAL_END}|最后[一那]?一?[个种条款项]"
            r"|后者"
        )
    return "|".join(ways)
