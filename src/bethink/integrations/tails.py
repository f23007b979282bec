"""Finds the end of a long history that a call needs, so that a call's cost does not grow with the history."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Generic, NamedTuple, TypeVar

from bethink.records.messages import INSTRUCTION_ROLES, Body
from bethink.settings import Settings
from bethink.text.content import spoken

T = TypeVar("T")


class Tail(NamedTuple, Generic[T]):
    items: list[T]
    """The opening system text, and then the latest turns."""
    bodies: list[Body]
    whole: bool


def tail(items: Sequence[T], read: Callable[[T], Body], turns: int, tokens: int = 0) -> Tail[T]:
    """Take at least so many turns and tokens.

    It starts at a turn that it holds only once. A run of like turns would match the store at the wrong place.
    """
    front = list(takewhile(lambda body: body.get("role") in INSTRUCTION_ROLES, map(read, items)))
    start, bodies, turn, seen = len(items), list[Body](), list[str](), set[tuple[str, ...]]()
    while start > len(front):
        start -= 1
        bodies.append(body := read(items[start]))
        turn.append(text := _text(body))
        tokens -= len(text) // 4 + 7
        if body.get("role") == "user":
            turns, opening, turn = turns - 1, tuple(turn[-2:]), []
            if turns <= 0 and tokens <= 0 and opening not in seen:
                break
            seen.add(opening)
    return Tail([*items[: len(front)], *items[start:]], front + bodies[::-1], start == len(front))


def for_prompt(items: Sequence[T], read: Callable[[T], Body], settings: Settings, window: int) -> Tail[T]:
    """Take what a prompt could show verbatim."""
    return tail(items, read, settings.recent_turns * 3 // 2 + 2, min(settings.recent_tokens, window))


def _text(body: Body) -> str:
    """The message is not checked yet."""
    content = body.get("content")
    parts = isinstance(content, list) and all(isinstance(part, dict) for part in content)
    return spoken(body) if parts or isinstance(content, str) else ""
