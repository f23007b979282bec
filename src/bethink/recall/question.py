"""Reads a question: its terms, the dates and speakers that it names, and what kind of answer it wants."""

import enum
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

import numpy as np

from bethink.recall.columns import Array
from bethink.text import terms
from bethink.text.content import without_base64
from bethink.text.dates import Period, find_periods

_LONGEST = 1500
_FOLLOW_UP_WEIGHT = 0.5
_FAINT = 0.3


class Kind(enum.IntEnum):
    WORD = 0
    ID = 1
    PHRASE = 2
    CHARACTER = 3
    PAIR = 4


_KIND_WEIGHTS = {Kind.WORD: 1.0, Kind.ID: 1.0, Kind.PHRASE: 0.25, Kind.CHARACTER: 0.5, Kind.PAIR: 0.35}


class Intent(enum.Flag):
    WHEN = enum.auto()
    AMOUNT = enum.auto()
    NAME = enum.auto()
    LIST = enum.auto()
    LATEST = enum.auto()
    EARLIEST = enum.auto()
    SELF = enum.auto()
    ASSISTANT = enum.auto()
    PAST = enum.auto()
    REFERS = enum.auto()
    SMALL_TALK = enum.auto()


_GREETING = (
    r"h+i+|he+y+|hello|hiya|howdy|yo|good (?:morning|afternoon|evening|night|day|one)|morning|night|there|again|all"
    r"|thank you|thanks?|then|thx|ty|cheers|(?:much )?appreciated?|a lot|so much|very much|for (?:the|your) help"
    r"|ok(?:ay)?|k|yes|yeah|yep|no|nope|sure|fine|great|cool|nice|good|perfect|awesome|alright|right|noted|wow|oh"
    r"|lol|(?:ha)+|hmm+|got it|i see|sounds|makes sense|understood|will do|no (?:problem|worries)|never mind"
    r"|that(?:'s| is)?|it|helps|helped|(?:good)?bye|see (?:you|ya)|later|soon|take care|have a|please|today"
    r"|how(?:'s| is) it going|how are (?:you|things)(?: doing)?|what's up|are you|you're welcome"
    r"|[你您]们?好?|大家|嗨|哈喽|喂|早上|早安?|上午|中午|下午|晚上|晚安|在[吗不么]在?|谢|多谢|感谢|辛苦|麻烦|非常|太|好|行|可以|嗯|哦|噢|哈|呵"
    r"|收到|有道理|明白|知道|懂|了解|没问题|没事|不客气|不错|棒|对|是|再见|拜|回头|明天见|下次|聊|先这样|就这样|[的了啦啊呀吧吗哇呢嘞滴那我]"
)
_SMALL_TALK = re.compile(rf"(?>\W+|(?:{_GREETING})(?![a-z]))*")
_INTENTS = {
    Intent.WHEN: r"\b(?:when|how long|what (?:time|date|day|month|year)|which (?:day|month|year)|ago"
    r"|how many (?:day|week|month|year)s)\b|什么时候|何时|哪一?[天年]|几[号点月]|多久|日期|时间",
    Intent.AMOUNT: r"\bhow (?:many|much|old|far|often)\b|\b(?:number|price|cost|total|amount)\b"
    r"|多少|几[个次岁位件]|价格|号码",
    Intent.NAME: r"\b(?:who|whom|where|which|name[ds]?|called|title)\b|谁|哪[里儿个家位本部]|叫什么|名字|名称",
    Intent.LIST: r"\b(?:list|all|every|each|total|both|how many(?! (?:day|week|month|year)s))\b"
    r"|\b(?:what|which) (?:\w+ ){0,3}?\w+[^s ]s (?:has|have|did|do|does|are|were)\b|\bwhat (?:are|were|has|have)\b"
    r"|哪些|哪几|所有|全部|列[出举]|一共|总共|分别|几次|多少次|都[有去做买是]",
    Intent.LATEST: r"\b(?:now|current(?:ly)?|latest|newest|most recent(?:ly)?|still|these days|so far|last time)\b"
    r"|现在|目前|当前|最新|最近|最后|最终|如今|上一?次",
    Intent.EARLIEST: r"\b(?:first|original(?:ly)?|initial(?:ly)?|earliest|used to|previous(?:ly)?|before)\b"
    r"|最初|最早|原来|起初|第一次|首次|一开始|以前",
    Intent.SELF: r"\b(?:my|mine|(?<!how )(?:did|have|had|was|am|do) i"
    r"|i(?:'ve|'m| (?:\w+ed|was|had|have|got|went|took|said)))\b"
    r"|(?<![帮给诉请为])我(?!们)",
    Intent.ASSISTANT: r"(?<!can )(?<!could )(?<!would )(?<!do )\byou(?:'ve| had| have)? "
    r"(?:\w+ed|said|told|gave|wrote|made|came up|say|tell|give|write|suggest|recommend|propose|mention)\b"
    r"|\byour (?:\w+ )?(?:suggestion|recommendation|advice|answer|idea|list|tip)"
    r"|[你您][^,。?我]{0,6}?(?:说|推荐|建议|提|给|写|列|讲|教|告诉)",
    Intent.PAST: r"\b(?:did|was|were|had|has|have (?:i|we)|remind|remember|recall|again|earlier|we|our)\b"
    r"|(?<![通经不超难])过(?![程滤])|之前|上次|记得|忘|想不起|来着|当时|最后|后来|那[天次个]|我们|咱",
    Intent.REFERS: r"\b(?:it|its|he|she|they|him|his|her|them|their|there|those|(?:that|this|the other) one)\b"
    r"|\bthat\W*$|^\W*(?:and|what about|how about)\b|(?<!其)[它他她]|[那这][个些家款本里儿边]|^那|呢\W*$",
}
_PATTERNS = [(intent, re.compile(pattern)) for intent, pattern in _INTENTS.items()]
# "I forget: what was the ship called?" is about the ship, however often it says "I".
_OF_THE_QUESTION_ITSELF = Intent.SELF | Intent.LIST | Intent.LATEST | Intent.EARLIEST | Intent.WHEN | Intent.AMOUNT
_ASKING_SENTENCE = re.compile(r"(?<![^.!?。\n])[^.!?。\n]*\?")
_FORGETTING = re.compile(
    r"\bi(?:'ve|'m| have| was| am)? (?:\w+ly )?(?:forg[eo]t\w*|wonder\w*|curious|asked|(?:do|ca)n't (?:remember|recall))"
    r"|我[^,。?]{0,5}?(?:记得|记不|忘|想不起|想知道|想问|好奇)"
)
# Chinese has no spaces to find stop words by, so these are cut from the question and leave a break.
_ASKING_WORDS = re.compile(
    "什么时候|为什么|是什么|什么|怎么样|怎么|怎样|如何|哪里|哪儿|哪一?[个些天位家种]|多少|是否|是不是|有没有|请问|来着|一下|具体"
    "|还记得|告诉我|帮我|我们|你们|[吗呢吧啊呀]"
)
# Words about the asking and the telling, which the answer seldom repeats.
_FRAMING = re.compile(
    r"\b(?:(?:kind|type|sort|thing|way|mention|conversation|chat|remind|remember|recall|previous|earlier|describ"
    r"|discuss|talk|shar|wonder|specific|particular|recent|current|happen|likel|exact)(?:e|es|ed|s|ing|y|ly|ally)?"
    r"|many|tell|told|say|said|know|please|ago|according)\b"
    r"|提到|提及|根据|主要|直接|原因|进行|期间|方面|分别|相关|关于|之前|之后|上次|事情|东西|情况|内容|记得|知道|对话|聊天|最近|目前|现在|时候"
)
_WEAK_CHARACTERS = frozenset(map(ord, "的了是在我你他她它和与及也都就还这那有个把被给对从为着过得地之其谁哪几么请"))


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    """What is embedded."""
    now: datetime
    codes: Array
    weights: Array
    kinds: Array
    borrowed: Array
    """Which terms come from the turns before."""
    spellings: dict[int, str]
    periods: list[Period]
    speakers: list[int]
    intent: Intent


def read_question(
    text: str, now: datetime, speakers: Iterable[tuple[str, str | None]], recent: Sequence[str] = ()
) -> Question:
    """`speakers` are the user's, in the order of their codes. `recent` are the turns before, latest last."""
    text = _shortened(text)
    plain = terms.folded(text).replace("’", "'")
    asking = _FORGETTING.sub(" ", "".join(_ASKING_SENTENCE.findall(plain)) or plain)
    intent = Intent.SMALL_TALK if _SMALL_TALK.fullmatch(plain) else Intent(0)
    for flag, pattern in _PATTERNS:
        if pattern.search(asking if flag in _OF_THE_QUESTION_ITSELF else plain):
            intent |= flag
    periods = find_periods(plain, now.date(), looking_back=True)
    # Beside a calendar date, "the next week" is counted from that date and not from today.
    periods = [period for period in periods if not period.relative] or periods
    named = {code: name for code, (_, name) in enumerate(speakers) if name and _mention(terms.folded(name), plain)}
    rest = plain
    for name in named.values():
        rest = _name_pattern(terms.folded(name)).sub(" , ", rest)
    # A question that is nothing but a name is about that name.
    found = _terms(rest, periods, plain) or _terms(plain, periods, plain)
    own = len(found)
    units = sum(weight for weight, kind in found.values() if kind in (Kind.WORD, Kind.CHARACTER))
    if recent and Intent.REFERS in intent and Intent.SMALL_TALK not in intent and not named and units <= 4:
        earlier = [_shortened(turn, 300) for turn in recent]
        for code, (weight, kind) in _terms(terms.folded("\n".join(earlier)), [], "").items():
            found.setdefault(code, (weight * _FOLLOW_UP_WEIGHT, kind))
        text = f"{earlier[0]} {text}"
    elif len(named) == 1 and rest.strip(" ,?"):
        text = _in_first_person(text, *named.values())
    return Question(
        text,
        now,
        codes=np.array(list(found), np.uint32),
        weights=np.array([weight for weight, _ in found.values()], np.float32),
        kinds=np.array([kind for _, kind in found.values()], np.int8),
        borrowed=np.arange(len(found)) >= own,
        spellings=_spellings(plain),
        periods=periods,
        speakers=list(named),
        intent=intent,
    )


def _terms(text: str, periods: Sequence[Period], plain: str) -> dict[int, tuple[float, Kind]]:
    """Return each term's weight and kind. A date's words count little, since its meaning is matched too."""
    dated = {code for period in periods for code in terms.stream(plain[period.start : period.end])}
    stream = terms.stream(_ASKING_WORDS.sub(",", text))
    if all(not code or code in _WEAK_CHARACTERS for code in stream):
        return {code: (_KIND_WEIGHTS[Kind.CHARACTER], Kind.CHARACTER) for code in terms.stream(text) if code}
    faint = dated.union(*(terms.stream(word) for word in _FRAMING.findall(text)))
    ids = {terms.word_codes(word)[-1] for word in terms.words(text) if _is_id(word)} - dated
    found: dict[int, tuple[float, Kind]] = {}
    for code in stream:
        if code and code not in _WEAK_CHARACTERS:
            kind = Kind.ID if code in ids else Kind.WORD if code & terms.WORD else Kind.CHARACTER
            found[code] = (_KIND_WEIGHTS[kind] * (_FAINT**2 if code in dated else _FAINT if code in faint else 1), kind)
    codes = np.array(stream, np.uint32)
    for pair, code in zip(pairwise(stream), terms.pair_codes(codes[:-1], codes[1:]).tolist(), strict=True):
        if all(pair) and (weak := sum(half in _WEAK_CHARACTERS for half in pair)) < 2:
            kind = Kind.PHRASE if any(half & terms.WORD for half in pair) else Kind.PAIR
            found[code] = (_KIND_WEIGHTS[kind] * (_FAINT if weak or faint.intersection(pair) else 1), kind)
    return found


def _spellings(plain: str) -> dict[int, str]:
    spelt = {codes[-1]: word for word in terms.words(plain) if (codes := terms.word_codes(word))}
    if not plain.isascii():
        points = np.array([ord(character) for character in plain], np.uint32)
        spelt |= zip(points.tolist(), plain, strict=True)
        spelt |= zip(terms.pair_codes(points[:-1], points[1:]).tolist(), map("".join, pairwise(plain)), strict=True)
    return spelt


def _is_id(word: str) -> bool:
    digits = sum(map(str.isdigit, word))
    return (digits > 4 or (digits > 1 and len(word) > 3 and word[0].isalpha())) and bool(terms.word_codes(word))


def _shortened(text: str, most: int = _LONGEST) -> str:
    """A long message asks its question at the start or the end."""
    text = without_base64(text)
    return text if len(text) <= most else f"{text[: most // 2]}\n{text[-most // 2 :]}"


def _name_pattern(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])('s)?", re.IGNORECASE)


def _mention(name: str, plain: str) -> bool:
    return len(name) > 1 and name in plain and bool(_name_pattern(name).search(plain))


def _in_first_person(text: str, name: str) -> str:
    """People say "I", so their own words lie nearer to a question that does too."""
    return _name_pattern(name).sub(lambda match: "my" if match[1] else "I" if name.isascii() else "我", text)
