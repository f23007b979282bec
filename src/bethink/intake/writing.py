"""Stores a call's messages and their jobs, in one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection

from bethink.errors import ConflictError, InputError, NotFoundError
from bethink.intake.transcript import Alignment, align, reach
from bethink.records.messages import INSTRUCTION_ROLES, Incoming, Message, Trace
from bethink.records.names import Place, record_id, seq_in, within
from bethink.records.results import Added
from bethink.records.times import from_micros
from bethink.store import messages, users
from bethink.store.database import Database
from bethink.store.jobs import Queue
from bethink.text.analysis import analyse
from bethink.text.content import searchable, to_json

Mode = bool | Literal["regenerate"] | None
"""`add`'s `transcript`, or that the messages replace the session's last reply."""

_FEW = 4
_LONGEST_REPLY = 1000


@dataclass(frozen=True)
class Writer:
    database: Database
    space: int | None
    queues: Sequence[Queue]

    def add(self, place: Place, session: str, incoming: Sequence[Incoming], mode: Mode, now: int) -> Added:
        if not incoming:
            return Added([], 0, 0, [])

        # Analyse before taking the write lock, and only what looks new: a resent transcript is mostly old.
        rows = {at: _row(place, session, incoming[at], now) for at in self._likely_new(place, session, incoming, mode)}

        def write(connection: Connection) -> Added:
            head = users.enter(self.database, connection, place.owner, self.space)
            known, replaced = _recognise(connection, head.id, place, session, incoming, mode)
            new: list[dict[str, Any]] = []
            ids = []
            for position, message in enumerate(incoming):
                if isinstance(found := known.get(position), Trace):
                    ids.append(found.key or record_id(head.id, found.seq))
                elif found is not None:
                    ids.append(ids[found])
                else:
                    seq = head.messages + len(new)
                    row = rows.get(position) or _row(place, session, message, now)
                    new.append(row | {"owner": head.id, "seq": seq, "version": head.version})
                    ids.append(message.key or record_id(head.id, seq))
            messages.retract(connection, head.id, [trace.seq for trace in replaced], head.version)
            if new:
                messages.append(connection, new)
                space = self.space if head.space == self.space else None
                users.grow(connection, head.id, head.messages + len(new), space)
                for queue in self.queues:
                    queue.put(connection, head.id, [values["seq"] for values in new if values["passages"]])
            gone = [trace.key or record_id(head.id, trace.seq) for trace in replaced]
            return Added(ids, len(new), len(incoming) - len(new), gone)

        return self.database.write(write)

    def retract(self, place: Place, identifier: str) -> None:
        def write(connection: Connection) -> None:
            head = users.head(connection, place.owner)
            if not head or not (found := locate(connection, head.id, place, identifier)):
                raise NotFoundError(f"this scope has no message {identifier!r}")
            messages.retract(connection, head.id, [found[0]], users.advance(connection, head.id))

        self.database.write(write)

    def _likely_new(self, place: Place, session: str, incoming: Sequence[Incoming], mode: Mode) -> Sequence[int]:
        if len(incoming) > _FEW:
            with self.database.connection() as connection:
                if head := users.head(connection, place.owner):
                    known, _ = _recognise(connection, head.id, place, session, incoming, mode)
                    return [position for position in range(len(incoming)) if position not in known]
        return range(len(incoming))


def locate(connection: Connection, user: int, place: Place, identifier: str) -> tuple[int, Message] | None:
    """Find a message in this scope by the caller's id or ours."""
    keyed = messages.by_key(connection, user, [identifier])
    seq = keyed[identifier].seq if keyed else seq_in(identifier, user)
    if seq is None or not (message := messages.fetch(connection, user, [seq], place.zone).get(seq)):
        return None
    return (seq, message) if within(message.namespace, place.namespace) else None


def _recognise(
    connection: Connection, user: int, place: Place, session: str, incoming: Sequence[Incoming], mode: Mode
) -> tuple[dict[int, Trace | int], list[Trace]]:
    """Map each position that is not new to its stored form, or to an earlier position that it repeats."""
    dialogue = [at for at, message in enumerate(incoming) if message.role not in INSTRUCTION_ROLES]
    alignment = _aligned(connection, user, place, session, [incoming[at] for at in dialogue], mode)
    known: dict[int, Trace | int] = dict(zip(dialogue, alignment.known, strict=False))
    keyed = messages.by_key(connection, user, [message.key for message in incoming if message.key])
    first: dict[str, int] = {}
    for at, message in enumerate(incoming):
        if key := message.key:
            earlier = first.setdefault(key, at)
            if (keyed[key] if key in keyed else incoming[earlier]).digest != message.digest:
                raise ConflictError(f"message {at}: the id {key!r} already belongs to a different message")
            if key in keyed or earlier != at:
                known[at] = keyed.get(key, earlier)
        elif message.role in INSTRUCTION_ROLES and (
            trace := messages.instruction(connection, user, place.namespace, session, message.digest)
        ):
            known[at] = trace
    return known, [trace for trace in alignment.replaced if trace.key not in keyed]


def _aligned(
    connection: Connection, user: int, place: Place, session: str, dialogue: list[Incoming], mode: Mode
) -> Alignment:
    if mode == "regenerate":
        if not dialogue or any(message.role == "user" for message in dialogue):
            raise InputError("regenerate takes the new reply alone: assistant and tool messages")
        stored = messages.tail(connection, user, place.namespace, session, _LONGEST_REPLY)
        asked = max((at for at, trace in enumerate(stored) if trace.role == "user"), default=-1)
        if not stored:
            raise NotFoundError(f"session {session!r} has no reply to regenerate")
        return align(stored[asked + 1 :], dialogue, transcript=True)
    if mode is False or (mode is None and len(dialogue) < 2):
        return Alignment([], [])
    return align(messages.tail(connection, user, place.namespace, session, reach(dialogue, mode)), dialogue, mode)


def _row(place: Place, session: str, message: Incoming, now: int) -> dict[str, Any]:
    at = now if message.at is None else message.at
    analysis = analyse(searchable(message.body), from_micros(at, place.zone).date())
    return {
        "key": message.key,
        "namespace": place.namespace,
        "session": session,
        "role": message.role,
        "name": message.body.get("name") or None,
        "at": at,
        "zone": place.zone.key,
        "digest": message.digest,
        "retracted": False,
        "passages": analysis.passages,
        "terms": analysis.terms,
        "meta": message.metadata,
        "body": to_json(message.body),
    }
