"""Divides a message's text into the speaker's own words, attached material and wrapping.

Only shape decides: tags, fences, markers and repetition. What is in doubt is attached, so that it stays searchable.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from bethink.records.messages import Span
from bethink.text.blocks import Block, find_blocks
from bethink.text.deferred import deferred
from bethink.text.envelopes import TIME_STAMP, fenced_envelope, is_clock_line, tagged_envelope
from bethink.text.privacy import find_private_request

_REASONING = r"think(?:ing)?|thoughts?|reason(?:ing)?|reflection|scratch_?pad|inner_?monologue"
_REASONING_TAG = deferred(rf"(?:\w{{1,20}}:)?(?:{_REASONING})")
_REASONING_TYPE = deferred(rf"type=[\"']?(?:{_REASONING})\b", re.IGNORECASE)
_REASONING_OPENS = deferred(
    rf"\s*+(?:<(?:{_REASONING})>|◁think▷|\[THINK\]|<\|begin_of_thought\|>|<\|channel\|>analysis)", re.IGNORECASE
)
_REASONING_ENDS = deferred(
    r"(?<!`)</think(?:ing)?>(?!`)|◁/think▷|\[/THINK\]|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>"
)
_TOOL_TAG = deferred(r"details|(?:tool|function)[_-]?\w*")
_PRIVATE_TAG = deferred(r"private|off[_-]?the[_-]?record|no[_-]?memory|私密|隐私")
_SPEECH = r"query|question|message|msg|input|request|task|prompt|feedback|answer|reply|text"
_SPEECH_TAG = deferred(_SPEECH)
_USER_TAG = deferred(rf"(?:user|human)[_-]?(?:{_SPEECH})|用户(?:问题|输入|消息)")
_SPEAKS = deferred(r"\b(?:i|my|me|we|our)\b|我|[?？。!！]", re.IGNORECASE)
_LINE = deferred(r"\S[^\n]*")
_LONGEST_HEADING = 120
_DEEPEST = 3
# Shorter lines repeat by chance, as the first items of a weekly list do.
_LEAST_REPEATED_BYTES = 40
EARLIER_MESSAGES = 2
"""How many messages in a row must have a line before it counts as wrapping in the next."""


class Division(NamedTuple):
    """The parts of a message's text that are not simply the speaker's own words."""

    spans: tuple[Span, ...]
    """In order. What they leave out is the speaker's own words."""
    sender: str | None = None
    """Whom an envelope names as the speaker."""


def divide(text: str, role: str, is_private: Callable[[str], object] = find_private_request) -> Division:
    """Divide the text of a message in some role. `is_private` says whether own words ask not to be kept."""
    if role == "assistant":
        return Division(tuple(_assistant_spans(text)))
    if role != "user":
        return Division(())
    spans, sender = _user_spans(text, 0)
    own = _gaps(text, spans)
    if is_private("\n".join(text[start:end] for start, end in own)):
        spans = [span if span.kind == "wrapping" else span._replace(kind="private") for span in spans]
        spans = sorted([*spans, *(Span(start, end, "private") for start, end in own)])
    return Division(tuple(spans), sender)


def with_repeats(text: str, spans: Sequence[Span], earlier: Sequence[str]) -> tuple[Span, ...]:
    """Mark as wrapping the attached blocks and the outer lines that each of the `earlier` texts has too.

    The earlier messages keep them, so they can still be found.
    """
    if len(earlier) < EARLIER_MESSAGES:
        return tuple(spans)
    shared_lines = set.intersection(*({line.strip() for line in other.split("\n")} for other in earlier))
    shared_blocks = set.intersection(*({other[b.start : b.end] for b in find_blocks(other)} for other in earlier))
    lines = [line for start, end in _gaps(text, spans) for line in _lines(text, start, end)]
    fresh = [at for at, (start, end) in enumerate(lines) if text[start:end].strip() not in shared_lines]
    marked = [
        span._replace(kind="wrapping")
        if lines and span.kind == "attached" and text[span.start : span.end] in shared_blocks
        else span
        for span in spans
    ]
    for edge in (lines[: fresh[0]], lines[fresh[-1] + 1 :]) if fresh else ():
        if sum(len(text[start:end].encode()) for start, end in edge) >= _LEAST_REPEATED_BYTES:
            marked += [Span(start, end, "wrapping") for start, end in edge]
    return tuple(sorted(marked))


def _assistant_spans(text: str) -> Iterator[Span]:
    """Reasoning is wrapping and tool traffic is attached. Code and drafts are the assistant's own work."""
    blocks = list(find_blocks(text)) if "<" in text else []
    answer = _answer_start(text, blocks)
    if answer:
        yield Span(0, answer, "wrapping")
    for block in blocks:
        if block.shape != "tag" or block.start < answer:
            continue
        opening = text[block.start : block.inner_start]
        if _REASONING_TAG.fullmatch(block.name) or _REASONING_TYPE.search(opening):
            yield Span(block.start, block.end, "wrapping")
        elif _TOOL_TAG.fullmatch(block.name) and (block.name != "details" or "type=" in opening):
            yield Span(block.start, block.end, "attached")


def _answer_start(text: str, blocks: Sequence[Block]) -> int:
    """Return where the answer starts, after reasoning of which only one end is marked, or that is not in tags."""
    closing = _REASONING_ENDS.search(text)
    if closing is None:
        was_cut_off = _REASONING_OPENS.match(text) and not (blocks and not text[: blocks[0].start].strip())
        return len(text) if was_cut_off else 0
    is_within_block = any(block.start <= closing.start() < block.end for block in blocks)
    return 0 if is_within_block else closing.end()


def _user_spans(text: str, depth: int) -> tuple[list[Span], str | None]:
    """Return the spans of a user's text, and the sender that an envelope names."""
    blocks = list(find_blocks(text))
    speech = _speech_blocks(text, blocks) if depth < _DEEPEST else set()
    spans: list[Span] = []
    sender = None
    reached, is_leading = 0, True
    for block in blocks:
        before, inner = text[reached : block.start], text[block.inner_start : block.inner_end]
        is_leading = is_leading and _is_heading(before)
        envelope = None
        if block.shape == "tag":
            envelope = tagged_envelope(inner)
        elif block.shape == "fence" and is_leading and block.end < len(text.rstrip()):
            envelope = fenced_envelope(inner)
        if block in speech:
            within, named = _user_spans(inner, depth + 1)
            spans.append(Span(block.start, block.inner_start, "wrapping"))
            spans += [Span(s.start + block.inner_start, s.end + block.inner_start, s.kind) for s in within]
            spans.append(Span(block.inner_end, block.end, "wrapping"))
            sender = sender or named
        elif _PRIVATE_TAG.fullmatch(block.name):
            spans.append(Span(block.start, block.end, "private"))
        elif envelope:
            spans.append(Span(reached if block.shape == "fence" else block.start, block.end, "wrapping"))
            sender = sender or envelope.sender
        else:
            spans.append(Span(block.start, block.end, "attached"))
        reached, is_leading = block.end, is_leading and envelope is not None
    if any(_USER_TAG.fullmatch(block.name) for block in speech):
        # The client has marked the user's words, so the text around them is its template.
        covered = [Span(block.start, block.end, "attached") for block in blocks]
        wrapped = {span.start for span in spans}
        template = [(start, end) for start, end in _gaps(text, covered) if start not in wrapped]
        spans = sorted([*spans, *(Span(start, end, "attached") for start, end in template)])
    return sorted([*spans, *_stamps(text, spans)]), sender


def _speech_blocks(text: str, blocks: Sequence[Block]) -> set[Block]:
    """Return the blocks in which a client has put what the user typed."""
    if named := {block for block in blocks if _USER_TAG.fullmatch(block.name)}:
        return named
    likely = {block for block in blocks if _SPEECH_TAG.fullmatch(block.name)}
    has_other_words = likely and _gaps(text, [Span(block.start, block.end, "attached") for block in blocks])
    return set() if has_other_words else likely


def _is_heading(text: str) -> bool:
    """Say whether the text before a block is at most a title for it."""
    return len(text) <= _LONGEST_HEADING and not _SPEAKS.search(text)


def _stamps(text: str, spans: Sequence[Span]) -> Iterator[Span]:
    """Yield a time stamp before the own words, and a line at either end that only tells the time."""
    own = _gaps(text, spans) if ":" in text or "：" in text else []
    lines = [line for start, end in own for line in _lines(text, start, end)]
    if len(lines) > 1 and is_clock_line(text[slice(*lines[-1])]):
        yield Span(*lines.pop(), "wrapping")
    if len(lines) > 1 and is_clock_line(text[slice(*lines[0])]):
        yield Span(*lines.pop(0), "wrapping")
    # Where several lines have a stamp, they are a log that the user pasted.
    stamps = [TIME_STAMP.match(text, start, end) for start, end in lines[:3]]
    if stamps and stamps[0] and not any(stamps[1:]) and (len(lines) > 1 or stamps[0].end() < lines[0][1]):
        yield Span(*stamps[0].span(), "wrapping")


def _gaps(text: str, spans: Sequence[Span]) -> list[tuple[int, int]]:
    """Return the stretches between spans that hold more than white space."""
    starts = [0, *(span.end for span in spans)]
    ends = [*(span.start for span in spans), len(text)]
    return [(start, end) for start, end in zip(starts, ends, strict=True) if text[start:end].strip()]


def _lines(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    return (line.span() for line in _LINE.finditer(text, start, end))
