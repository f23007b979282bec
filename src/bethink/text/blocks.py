"""Finds the blocks of a text by their shape: tagged, fenced, quoted, or between begin and end markers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from bethink.text.deferred import deferred


class Block(NamedTuple):
    """A block runs from `start` to `end`, and its content from `inner_start` to `inner_end`."""

    shape: Literal["tag", "fence", "quote"]
    start: int
    end: int
    inner_start: int
    inner_end: int
    name: str = ""
    """A tag's name, in lower case."""


# These only style the words within them.
_FORMATTING = frozenset("a b br em i li mark ol p s small span strong sub sup u ul".split())  # noqa: SIM905
_NAME = r"[^\W\d][\w:.-]{0,63}+"
_TAG = deferred(rf"<(/?)({_NAME})(?:\s[^<>]{{0,1000}}+)?>")
_RULE = r"(?:[\[【<]|[-=*#_]{2,80}+)[ \t]{0,4}+"
_RULE_END = r"(?:[\]】>]|[-=*#_]{2})[-=*#_>\]]{0,80}+[ \t\r]*+$"
_MARKER = rf"(?:^[ \t]{{0,4}}+{_RULE}[^\n\]】>]{{0,40}}?(?:%s)[^\n\]】>]{{0,60}}?{_RULE_END})"
_BEGIN, _END = _MARKER % r"\b(?:begin|start)s?\b|开始", _MARKER % r"\bends?\b|结束"
_FORWARDED = _MARKER % r"(?:forwarded|original) message|转发的?(?:邮件|消息)|原始邮件"
_OPENING = deferred(
    rf"(?P<fence>`{{3,}}+|^~{{3,}}+)|(?P<code>`[^`\n]{{1,200}}+`)|(?P<triple>\"\"\")|(?P<tag><{_NAME}(?=[\s>]))"
    rf"|(?P<begin>{_BEGIN})|(?P<forwarded>{_FORWARDED})|(?P<quote>(?>(?:^>(?:[ >][^\n]*+|\r?$)\n?)+))",
    re.MULTILINE | re.IGNORECASE,
)
_CLOSING_MARKER = deferred(_END, re.MULTILINE | re.IGNORECASE)
_ANY_SIGN = deferred(r"[<`]|\"\"\"|^[ \t]{0,4}[\[【>~=*#_-]", re.MULTILINE)


def find_blocks(text: str) -> Iterator[Block]:
    """Yield the outermost blocks of a text, in order."""
    if not _ANY_SIGN.search(text):
        return
    tags = _tagged_blocks(text)
    has_end_marker = True
    position = 0
    while opening := _OPENING.search(text, position):
        start, position = opening.span()
        block = None
        if opening["tag"] and start in tags:
            block = tags[start]
        elif opening["fence"] or opening["triple"]:
            block = _enclosed(text, opening)
        elif opening["quote"]:
            block = Block("quote", start, position, start, position)
        elif opening["forwarded"]:
            block = Block("quote", start, len(text), position, len(text))
        elif opening["begin"] and has_end_marker:
            closing = _CLOSING_MARKER.search(text, position)
            has_end_marker = closing is not None
            if closing:
                block = Block("quote", start, closing.end(), position, closing.start())
        if block:
            position = block.end
            yield block


def _enclosed(text: str, opening: re.Match[str]) -> Block | None:
    """Return the block that a fence or triple quotes open. A fence that is never closed runs to the end."""
    mark = opening[0][:80]
    shape: Literal["fence", "quote"] = "fence" if opening["fence"] else "quote"
    closing = text.find(mark, opening.end())
    if closing >= 0:
        return Block(shape, opening.start(), closing + len(mark), opening.end(), closing)
    starts_line = text[opening.start() - 1 : opening.start()] in ("", "\n")
    # A line of tildes is more often a decoration than a fence.
    if mark.startswith("`") and starts_line:
        return Block(shape, opening.start(), len(text), opening.end(), len(text))
    return None


def _tagged_blocks(text: str) -> dict[int, Block]:
    """Pair the tags of a text, and return each block by its start."""
    blocks: dict[int, Block] = {}
    unclosed: defaultdict[str, list[re.Match[str]]] = defaultdict(list)
    last_closed: dict[str, re.Match[str]] = {}
    for tag in _TAG.finditer(text):
        name = tag[2].lower()
        if name in _FORMATTING or tag[0].endswith("/>"):
            continue
        if not tag[1]:
            unclosed[name].append(tag)
            continue
        if unclosed[name]:
            last_closed[name] = unclosed[name].pop()
        # A spare closing tag extends the block before it, so that a document cannot end its own block early.
        if opening := last_closed.get(name):
            blocks[opening.start()] = Block("tag", opening.start(), tag.end(), opening.end(), tag.start(), name)
    return blocks
