"""Tells which session a chat request continues.

A request carries no conversation id, and conversations often open alike. So every opening gets a session of its own,
and a later turn prefers a session that ends just where it goes on. It joins one that has gone on differently only if
it repeats a reply that we ourselves relayed there. In doubt it starts a new session: a copy does less harm than a loss.
"""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from bethink.ingest.alignment import question_start
from bethink.ingest.dedup import Resends
from bethink.ingest.runs import is_same
from bethink.records.messages import Incoming
from bethink.store import conversations
from bethink.store.schema import UNNAMED
from bethink.text.content import searchable

_LATEST_LOOKED_UP = 4
_SESSIONS_PER_MESSAGE = 8
_DISTINCTIVE_BYTES = 120
"""A reply this long is no stock greeting."""


class SessionMatch(NamedTuple):
    """The session that a request belongs to."""

    session: str
    answered: bool = False
    """The session's last turn is this lone question, with its reply."""
    continues: bool = False
    """The messages go on from where the session ends."""


class _Overlap(NamedTuple):
    """How a request's messages lie in a session."""

    session: str
    shared: Sequence[Incoming]
    history: int
    """How many of the shared messages are before the question."""
    same_start: bool
    same_end: bool
    relayed: list[Incoming]
    """The shared replies that we had from the model ourselves."""

    @property
    def distinctive(self) -> bool:
        """Whether they share more than two conversations could by chance."""
        if not self.relayed:
            return False
        if len(self.relayed) > 1 or sum(message.role == "user" for message in self.shared) > 1:
            return True
        (reply,) = self.relayed
        return len(searchable(reply.body, reply.spans).encode()) >= _DISTINCTIVE_BYTES


def find_session(resends: Resends | None, dialogue: Sequence[Incoming], session: str | None) -> SessionMatch:
    """Find the session of a request's messages, which are without system text. `session` is the one that it names."""
    fresh = SessionMatch(session or f"{UNNAMED}{secrets.token_hex(8)}")
    if not resends or not dialogue:
        return fresh
    if session and len(dialogue) == 1:
        stored = resends.tail(session, dialogue, None)
        return SessionMatch(session, answered=len(stored) == 2 and is_same(stored[0], dialogue[0]))
    if session:
        return SessionMatch(session, continues=_overlap(resends, session, dialogue).same_end)
    overlaps = [_overlap(resends, name, dialogue) for name in _candidates(resends, dialogue)]
    found = _best(overlaps, len(dialogue))
    return SessionMatch(found.session, continues=found.same_end) if found else fresh


def _candidates(resends: Resends, dialogue: Sequence[Incoming]) -> list[str]:
    """Return the unnamed sessions that hold one of a dialogue's latest or first messages."""
    looked_up = [*reversed(dialogue[-_LATEST_LOOKED_UP:]), *dialogue[:2]]
    digests = dict.fromkeys(digest for message in looked_up for digest in (message.digest, message.whole_digest))
    names = []
    for digest in digests:
        names += conversations.saying(
            resends.connection, resends.head.id, resends.namespace, digest, _SESSIONS_PER_MESSAGE
        )
    return list(dict.fromkeys(names))


def _best(overlaps: list[_Overlap], passed: int) -> _Overlap | None:
    """Choose the session for a request of `passed` messages, or None if it should have a new one."""
    if not overlaps:
        return None
    ranked = sorted(overlaps, key=lambda one: (one.history, len(one.shared), one.same_start), reverse=True)
    top = ranked[0]
    # A session that ends with a stock reply of this request must not draw it away from one that shares more.
    if top.distinctive:
        ranked = [overlap for overlap in ranked if overlap.history == top.history]
    for overlap in ranked:
        # The session may hold only a question that got no reply, or part of one.
        is_weak = len(overlap.shared) == passed or not overlap.relayed
        if overlap.same_end and (not is_weak or overlap.same_start or overlap.distinctive):
            return overlap
    return top if top.distinctive else None


def _overlap(resends: Resends, session: str, dialogue: Sequence[Incoming]) -> _Overlap:
    stored = resends.tail(session, dialogue, None)
    known = resends.align(stored, dialogue).known
    if not known:
        return _Overlap(session, [], history=0, same_start=False, same_end=False, relayed=[])
    last, asked = max(known), question_start(dialogue)
    # A message that the session lacks, just before where they seem to meet, shows that this is another conversation.
    meets = last - 1 in known or last == 0 or len(known) > 2
    return _Overlap(
        session,
        [dialogue[position] for position in known],
        history=sum(position < asked for position in known),
        same_start=known.get(0) == stored[0],
        same_end=known[last] == stored[-1] and meets,
        relayed=[dialogue[position] for position, fingerprint in known.items() if fingerprint.relayed],
    )
