"""Tells which conversation a request goes on with, and whether it rewrites what is stored.

A request carries no conversation id, and conversations often open alike. So every opening gets a session
of its own, a later turn prefers a session that ends just where it goes on, and nothing is retracted unless
the request repeats a reply that we ourselves relayed in that one session. In doubt it starts a new
session: a copy does less harm than a loss.
"""

import secrets
from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from bethink.records.messages import Incoming
from bethink.store import conversations, marks
from bethink.store.conversations import Line
from bethink.store.schema import UNNAMED
from bethink.store.users import Head
from bethink.text.content import searchable

_CLUES, _SESSIONS_PER_CLUE, _SLACK, _ANSWERS = 4, 8, 1000, 4096
_DISTINCTIVE = 120
"""A reply of this many bytes is no stock greeting."""


class Placed(NamedTuple):
    session: str
    transcript: bool | None
    """As `add` and `context` take it."""
    waiting: bool = False
    """The session already ends with all of these messages, and has no reply to them."""
    answered: bool = False
    """The session's last turn is this question, with its reply."""
    goes_on: bool = False
    """The messages go on from where the session ends."""


class Overlap(NamedTuple):
    """How the request's first messages lie in a session."""

    session: str
    shared: Sequence[Incoming]
    whole: bool
    """They start where the session does."""
    goes_on: bool
    """They end where it does."""
    relayed: list[Incoming]

    @property
    def turns(self) -> int:
        return sum(message.role == "user" for message in self.shared)

    @property
    def distinctive(self) -> bool:
        long = (len(searchable(reply.body).encode()) >= _DISTINCTIVE for reply in self.relayed)
        return bool(self.relayed) and (self.turns > 1 or any(long))


class Answers:
    """The sessions in which this process lately answered a lone message, by a hash of the request.

    A retry replaces such a reply, which must have been lost on its way. Each attempt takes the entry, so the
    retry of a real repeat that failed finds none.
    """

    def __init__(self) -> None:
        self._sessions: OrderedDict[int, str] = OrderedDict()

    def put(self, request: int, session: str) -> None:
        self._sessions[request] = session
        if len(self._sessions) > _ANSWERS:
            self._sessions.popitem(last=False)

    def take(self, request: int) -> str | None:
        return self._sessions.pop(request, None)


def placed(
    connection: Connection, head: Head | None, namespace: str, dialogue: Sequence[Incoming], session: str | None
) -> Placed:
    """`dialogue` is the request's messages without system text, and `session` the one that it names."""
    alone = len(dialogue) == 1
    fresh = Placed(session or f"{UNNAMED}{secrets.token_hex(8)}", False if alone else None)
    if head and head.marked and not alone:
        erased = marks.resent(connection, head.id, dialogue, all_new=False)
        dialogue = [message for at, message in enumerate(dialogue) if at not in erased]
    if not head or not dialogue:
        return fresh
    most = 2 if alone else len(dialogue) + _SLACK
    names = [session] if session else _candidates(connection, head.id, namespace, dialogue)
    threads = {name: conversations.thread(connection, head.id, namespace, name, most) for name in names}
    overlaps = [_overlap(name, thread, dialogue, len(thread) < most) for name, thread in threads.items()]
    if not (found := overlaps[0] if session else _chosen(overlaps, len(dialogue))):
        return fresh
    if found.goes_on:
        return Placed(found.session, None, waiting=len(found.shared) == len(dialogue), goes_on=True)
    if found.whole and found.relayed:
        return Placed(found.session, True)
    return Placed(found.session, fresh.transcript, answered=alone and bool(found.shared))


def _candidates(connection: Connection, user: int, namespace: str, dialogue: Sequence[Incoming]) -> list[str]:
    clues = dict.fromkeys(message.digest for message in (*dialogue[::-1][:_CLUES], *dialogue[:2]))
    found = (conversations.saying(connection, user, namespace, clue, _SESSIONS_PER_CLUE) for clue in clues)
    return list(dict.fromkeys(name for names in found for name in names))


def _chosen(overlaps: list[Overlap], passed: int) -> Overlap | None:
    """Each of two conversations that have been alike so far goes on in a session that ends there."""

    def continued(overlap: Overlap) -> bool:
        if len(overlap.shared) == passed or not overlap.relayed:  # a question that got no reply, or only part of one
            return overlap.whole or overlap.distinctive
        return True

    ranked = sorted(overlaps, key=lambda overlap: (len(overlap.shared), overlap.whole), reverse=True)
    if going := [overlap for overlap in ranked if overlap.goes_on and continued(overlap)]:
        return going[0]
    tied = len(ranked) > 1 and len(ranked[0].shared) == len(ranked[1].shared)
    return ranked[0] if ranked and not tied and ranked[0].distinctive else None


def _overlap(session: str, thread: list[Line], dialogue: Sequence[Incoming], complete: bool) -> Overlap:
    starts = [at for at, line in enumerate(thread) if line.digest == dialogue[0].digest]
    best: list[int] = []
    for start in reversed(starts):
        if len(best) < len(dialogue) and len(matched := _matched(thread, start, dialogue)) > len(best):
            best = matched
    relayed = [message for at, message in zip(best, dialogue, strict=False) if thread[at].relayed]
    return Overlap(
        session, dialogue[: len(best)], complete and best[:1] == [0], best[-1:] == [len(thread) - 1], relayed
    )


def _matched(thread: list[Line], start: int, dialogue: Sequence[Incoming]) -> list[int]:
    """Clients leave out what they do not show, such as tool calls, but never the user's own messages."""
    positions: list[int] = []
    for at in range(start, len(thread)):
        if len(positions) == len(dialogue):
            break
        if thread[at].digest == dialogue[len(positions)].digest:
            positions.append(at)
        elif "user" in (thread[at].role, dialogue[len(positions)].role):
            break
    return positions
