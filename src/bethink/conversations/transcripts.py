"""Cuts a long transcript down to its end, and knows when the rest has been recorded already."""

import threading
from collections.abc import Callable, Hashable, Sequence
from itertools import takewhile
from typing import Generic, NamedTuple, TypeVar

from cachetools import LRUCache

from bethink.records.messages import INSTRUCTION_ROLES, Body
from bethink.settings import Settings
from bethink.text.content import spoken

T = TypeVar("T")

_RECENT_ENTRIES = 4096


class Tail(NamedTuple, Generic[T]):
    """A transcript's opening system text and its latest turns."""

    items: list[T]
    bodies: list[Body]
    omitted: int
    """How many messages were left out between the two."""


def tail(items: Sequence[T], read: Callable[[T], Body], turns: int, tokens: int = 0) -> Tail[T]:
    """Return at least so many of the latest turns and tokens.

    It starts at a turn that it holds only once, because a run of like turns would match the store at the wrong place.
    """
    system = list(takewhile(lambda body: body.get("role") in INSTRUCTION_ROLES, map(read, items)))
    newest_first: list[Body] = []
    turn_texts: list[str] = []
    openings: set[tuple[str, ...]] = set()
    start = len(items)
    while start > len(system):
        start -= 1
        body = read(items[start])
        newest_first.append(body)
        turn_texts.append(_text(body))
        tokens -= len(turn_texts[-1]) // 4 + 7
        if body.get("role") == "user":
            turns -= 1
            opening, turn_texts = tuple(turn_texts[-2:]), []
            if turns <= 0 and tokens <= 0 and opening not in openings:
                break
            openings.add(opening)
    return Tail([*items[: len(system)], *items[start:]], system + newest_first[::-1], start - len(system))


def prompt_tail(items: Sequence[T], read: Callable[[T], Body], settings: Settings, window: int) -> Tail[T]:
    """Return as much of a transcript as a prompt could show verbatim."""
    return tail(items, read, settings.recent_turns * 3 // 2 + 2, min(settings.recent_tokens, window))


def prefix_hashes(key: Hashable, bodies: Sequence[Body]) -> list[int]:
    """Return, for each message after the opening system text, a hash of `key` and of the dialogue up to there."""
    hashes: list[int] = []
    latest = hash(key)
    for body in bodies:
        if body.get("role") not in INSTRUCTION_ROLES:
            latest = hash((latest, str(body.get("role")), _text(body)))
        elif not hashes:
            continue
        hashes.append(latest)
    return hashes


def _text(body: Body) -> str:
    """Return the text of a message that has not been checked yet, or "" if it is malformed."""
    content = body.get("content")
    has_parts = isinstance(content, list) and all(isinstance(part, dict) for part in content)
    return spoken(body) if has_parts or isinstance(content, str) else ""


class RecentTranscripts:
    """The hashes of transcripts that this process has lately recorded, each with its session."""

    def __init__(self) -> None:
        self._sessions: LRUCache[int, str] = LRUCache(_RECENT_ENTRIES)
        self._lock = threading.Lock()

    def put(self, transcript: int, session: str) -> None:
        """Remember a transcript, and forget the oldest if there are too many."""
        with self._lock:
            self._sessions[transcript] = session

    def take(self, transcript: int) -> str | None:
        """Forget a transcript, and return its session if it was known."""
        with self._lock:
            return self._sessions.pop(transcript, None)

    def __contains__(self, transcript: int) -> bool:
        return transcript in self._sessions

    def covers(self, hashes: Sequence[int], count: int) -> bool:
        """Say whether the first `count` messages of a transcript, given by its `prefix_hashes`, were recorded."""
        return count == 0 or any(prefix in self._sessions for prefix in reversed(hashes[count - 1 :]))
