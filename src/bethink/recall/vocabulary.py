"""A question's terms, and how much each counts."""

import enum
import functools
import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from bethink.text import terms

_FAINT = 0.3


class Kind(enum.IntEnum):
    WORD = 0
    ID = 1
    PHRASE = 2
    CHARACTER = 3
    PAIR = 4


_KIND_WEIGHTS = {Kind.WORD: 1.0, Kind.ID: 1.0, Kind.PHRASE: 0.25, Kind.CHARACTER: 0.5, Kind.PAIR: 0.35}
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


def weighted(text: str, dates: Sequence[str] = ()) -> dict[int, tuple[float, Kind]]:
    """Return each term's weight and kind. A date is matched by the calendar, so its words are left out."""
    undated = functools.reduce(lambda rest, date: rest.replace(date, ",", 1), dates, text)
    stream = terms.stream(_ASKING_WORDS.sub(",", undated))
    if all(not code or code in _WEAK_CHARACTERS for code in stream):
        return {code: (_KIND_WEIGHTS[Kind.CHARACTER], Kind.CHARACTER) for code in terms.stream(text) if code}
    faint = {code for word in _FRAMING.findall(text) for code in terms.stream(word)}
    ids = {terms.word_codes(word)[-1] for word in terms.words(undated) if _is_id(word)}
    found: dict[int, tuple[float, Kind]] = {}
    for code in stream:
        if code and code not in _WEAK_CHARACTERS:
            kind = Kind.ID if code in ids else Kind.WORD if code & terms.WORD else Kind.CHARACTER
            found[code] = (_KIND_WEIGHTS[kind] * (_FAINT if code in faint else 1), kind)
    codes = np.array(stream, np.uint32)
    for pair, code in zip(pairwise(stream), terms.pair_codes(codes[:-1], codes[1:]).tolist(), strict=True):
        if all(pair) and (weak := sum(half in _WEAK_CHARACTERS for half in pair)) < 2:
            kind = Kind.PHRASE if any(half & terms.WORD for half in pair) else Kind.PAIR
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
