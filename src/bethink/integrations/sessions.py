"""Tells which conversation a request goes on with.

A request carries no conversation id, and conversations often open alike. So every opening gets a session of its own,
and a later turn prefers a session that ends just where it goes on. It joins one that has gone on differently only if
it repeats a reply that we ourselves relayed there. In doubt it starts a new session: a copy does less harm than a loss.
"""

import secrets
from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

from bethink.ingest.alignment import question_start
from bethink.ingest.dedup import Resends
from bethink.ingest.runs import is_same
from bethink.records.messages import Incoming
from bethink.store import conversations
from bethink.store.schema import UNNAMED
from bethink.text.content import searchable

_CLUES, _SESSIONS_PER_CLUE, _ANSWERS = 4, 8, 4096
_DISTINCTIVE = 120
"""A reply of this many bytes is no stock greeting."""


class Placed(NamedTuple):
    session: str
    answered: bool = False
    """The session's last turn is this lone question, with its reply."""
    goes_on: bool = False
    """The messages go on from where the session ends."""


class Overlap(NamedTuple):
    """How the request's messages lie in a session."""

    session: str
    shared: Sequence[Incoming]
    history: int
    """How many of those are before the question."""
    whole: bool
    """They start where the session does."""
    goes_on: bool
    """They end where it does."""
    relayed: list[Incoming]

    @property
    def distinctive(self) -> bool:
        turns = sum(message.role == "user" for message in self.shared)
        long = (len(searchable(reply.body, reply.spans).encode()) >= _DISTINCTIVE for reply in self.relayed)
        return bool(self.relayed) and (turns > 1 or len(self.relayed) > 1 or any(long))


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


def placed(resends: Resends | None, dialogue: Sequence[Incoming], session: str | None) -> Placed:
    """Find the session of a request's messages, which are without system text. `session` is the one that it names."""
    fresh = Placed(session or f"{UNNAMED}{secrets.token_hex(8)}")
    if not resends or not dialogue:
        return fresh
    if session and len(dialogue) == 1:
        stored = resends.tail(session, dialogue, None)
        return Placed(session, answered=len(stored) == 2 and is_same(stored[0], dialogue[0]))
    if session:
        return Placed(session, goes_on=_overlap(resends, session, dialogue).goes_on)
    overlaps = [_overlap(resends, name, dialogue) for name in _candidates(resends, dialogue)]
    found = _chosen(overlaps, len(dialogue))
    return Placed(found.session, goes_on=found.goes_on) if found else fresh


def _candidates(resends: Resends, dialogue: Sequence[Incoming]) -> list[str]:
    telling = (*dialogue[::-1][:_CLUES], *dialogue[:2])
    clues = dict.fromkeys(digest for message in telling for digest in (message.digest, message.whole_digest))
    where = (resends.connection, resends.head.id, resends.namespace)
    found = (conversations.saying(*where, clue, _SESSIONS_PER_CLUE) for clue in clues)
    return list(dict.fromkeys(name for names in found for name in names))


def _chosen(overlaps: list[Overlap], passed: int) -> Overlap | None:
    """Each of two conversations that have been alike so far goes on in a session that ends there."""

    def continued(overlap: Overlap) -> bool:
        if len(overlap.shared) == passed or not overlap.relayed:  # a question that got no reply, or only part of one
            return overlap.whole or overlap.distinctive
        return True

    ranked = sorted(overlaps, key=lambda overlap: (overlap.history, len(overlap.shared), overlap.whole), reverse=True)
    # A session that ends with a stock reply of this request must not draw it away from one that shares more.
    best = [overlap for overlap in ranked if overlap.history == ranked[0].history or not ranked[0].distinctive]
    if going := [overlap for overlap in best if overlap.goes_on and continued(overlap)]:
        return going[0]
    return best[0] if best and best[0].distinctive else None


def _overlap(resends: Resends, session: str, dialogue: Sequence[Incoming]) -> Overlap:
    stored = resends.tail(session, dialogue, None)
    known = resends.align(stored, dialogue).known
    if not known:
        return Overlap(session, [], history=0, whole=False, goes_on=False, relayed=[])
    last, asked = max(known), question_start(dialogue)
    # A message that the session lacks, just before where they seem to meet, shows that this is another conversation.
    meets = last - 1 in known or last == 0 or len(known) > 2
    return Overlap(
        session,
        [dialogue[position] for position in known],
        history=sum(position < asked for position in known),
        whole=known.get(0) == stored[0],
        goes_on=known[last] == stored[-1] and meets,
        relayed=[dialogue[position] for position, trace in known.items() if trace.relayed],
    )
