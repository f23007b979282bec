"""Parses a query: its weighted terms, the dates and speakers that it names, and the text to embed."""

import enum
import functools
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bethink.index.arrays import Array
from bethink.text import terms
from bethink.text.content import without_base64
from bethink.text.dates import find_periods
from bethink.text.intents import Intent, intent_of
from bethink.text.terms import folded

_FAINT = 0.3


class TermKind(enum.IntEnum):
    WORD = 0
    ID = 1
    PHRASE = 2
    CHARACTER = 3
    PAIR = 4


_KIND_WEIGHTS = {
    TermKind.WORD: 1.0,
    TermKind.ID: 1.0,
    TermKind.PHRASE: 0.25,
    TermKind.CHARACTER: 0.5,
    TermKind.PAIR: 0.35,
}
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


def weighted(text: str, dates: Sequence[str] = ()) -> dict[int, tuple[float, TermKind]]:
    """Return each term's weight and kind. A date is matched by the calendar, so its words are left out."""
    undated = functools.reduce(lambda rest, date: rest.replace(date, ",", 1), dates, text)
    stream = terms.stream(_ASKING_WORDS.sub(",", undated))
    if all(not code or code in _WEAK_CHARACTERS for code in stream):
        return {code: (_KIND_WEIGHTS[TermKind.CHARACTER], TermKind.CHARACTER) for code in terms.stream(text) if code}
    faint = {code for word in _FRAMING.findall(text) for code in terms.stream(word)}
    ids = {terms.word_codes(word)[-1] for word in terms.words(undated) if _is_id(word)}
    found: dict[int, tuple[float, TermKind]] = {}
    for code in stream:
        if code and code not in _WEAK_CHARACTERS:
            kind = TermKind.ID if code in ids else TermKind.WORD if code & terms.WORD else TermKind.CHARACTER
            found[code] = (_KIND_WEIGHTS[kind] * (_FAINT if code in faint else 1), kind)
    codes = np.array(stream, np.uint32)
    for pair, code in zip(pairwise(stream), terms.pair_codes(codes[:-1], codes[1:]).tolist(), strict=True):
        if all(pair) and (weak := sum(half in _WEAK_CHARACTERS for half in pair)) < 2:
            kind = TermKind.PHRASE if any(half & terms.WORD for half in pair) else TermKind.PAIR
            found[code] = (_KIND_WEIGHTS[kind] * (_FAINT if weak or faint.intersection(pair) else 1), kind)
    return found


def spellings(plain: str) -> dict[int, str]:
    """Return how each term is written, to show in a hit's reason."""
    spelt = {codes[-1]: word for word in terms.words(plain) if (codes := terms.word_codes(word))}
    if not plain.isascii():
        points = np.array([ord(character) for character in plain], np.uint32)
        spelt |= zip(points.tolist(), plain, strict=True)
        spelt |= zip(terms.pair_codes(points[:-1], points[1:]).tolist(), map("".join, pairwise(plain)), strict=True)
    return spelt


def _is_id(word: str) -> bool:
    digits = sum(map(str.isdigit, word))
    return (digits > 4 or (digits > 1 and len(word) > 3 and word[0].isalpha())) and bool(terms.word_codes(word))


_LONGEST, _LONGEST_EARLIER = 1500, 300
_FOLLOW_UP_TERMS, _FOLLOW_UP_WEIGHT = 4, 0.5


class Terms(NamedTuple):
    codes: Array
    weights: Array
    kinds: Array
    borrowed: Array
    """Which come from the turns before."""
    spellings: dict[int, str]


class Query:
    """Only what the embedder needs is worked out at once. The rest can wait until it is running."""

    def __init__(
        self, text: str, now: datetime, speakers: Iterable[tuple[str, str | None]], recent: Sequence[str] = ()
    ) -> None:
        """`speakers` are the user's, in the order of their codes. `recent` is the exchange before."""
        self.now = now
        self.text = _shortened(text, _LONGEST)
        self.plain = plain = folded(self.text).replace("’", "'")
        periods = find_periods(plain, now.date(), looking_back=True)
        # Beside a calendar date, "the next week" is counted from that date and not from today.
        self.periods = [period for period in periods if not period.relative] or periods
        self._dates = [plain[period.start : period.end] for period in self.periods]
        named = {code: name for code, (_, name) in enumerate(speakers) if name and _mentions(plain, folded(name))}
        self.speakers = list(named)
        self._unnamed = plain
        for name in named.values():
            self._unnamed = _name_pattern(folded(name)).sub(" , ", self._unnamed)
        self._earlier = [_shortened(turn, _LONGEST_EARLIER) for turn in recent] if recent and self._follows_up() else []
        self.embedded = self._to_embed(list(named.values()))

    @functools.cached_property
    def intent(self) -> Intent:
        return intent_of(self.plain)

    @functools.cached_property
    def terms(self) -> Terms:
        found = dict(self._own_terms)
        for code, (weight, kind) in weighted(folded("\n".join(self._earlier))).items():
            found.setdefault(code, (weight * _FOLLOW_UP_WEIGHT, kind))
        return Terms(
            np.array(list(found), np.uint32),
            np.array([weight for weight, _ in found.values()], np.float32),
            np.array([kind for _, kind in found.values()], np.int8),
            np.arange(len(found)) >= len(self._own_terms),
            spellings(self.plain),
        )

    @functools.cached_property
    def _own_terms(self) -> dict[int, tuple[float, TermKind]]:
        """A name points to its speaker and is not searched for, unless it is all that was asked."""
        return weighted(self._unnamed, self._dates) or weighted(self.plain, self._dates)

    def _follows_up(self) -> bool:
        if self.speakers or Intent.REFERS not in self.intent or Intent.SMALL_TALK in self.intent:
            return False
        own = sum(weight for weight, kind in self._own_terms.values() if kind in (TermKind.WORD, TermKind.CHARACTER))
        return own <= _FOLLOW_UP_TERMS

    def _to_embed(self, names: list[str]) -> str:
        text = self.text
        if len(names) == 1 and self._unnamed.strip(" ,?"):
            # People say "I", so their own words lie nearer to a question that does too.
            pronoun = "I" if names[0].isascii() else "我"
            text = _name_pattern(names[0]).sub(lambda match: "my" if match[1] else pronoun, text)
        # A date is matched by the calendar, and would only blur the meaning.
        for date in self._dates:
            undated = re.sub(rf"(?:\b(?:in|on|during) |在)?{re.escape(date)}[,，]?", "", text, count=1, flags=re.I)
            text = undated if len(undated.strip()) > 3 else text
        return " ".join([*self._earlier[:1], text])


def _shortened(text: str, most: int) -> str:
    """A long message asks its question at the start or the end."""
    text = without_base64(text)
    return text if len(text) <= most else f"{text[: most // 2]}\n{text[-most // 2 :]}"


def _name_pattern(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])('s)?", re.IGNORECASE)


def _mentions(plain: str, name: str) -> bool:
    return len(name) > 1 and name in plain and bool(_name_pattern(name).search(plain))
