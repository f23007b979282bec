"""Stores a call's messages and their jobs, in one transaction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection

from bethink.errors import ConflictError, InputError, NotFoundError
from bethink.intake.transcript import Alignment, align, reach
from bethink.records.lifetimes import Lifetimes
from bethink.records.messages import INSTRUCTION_ROLES, NO_SESSION, Incoming, Trace
from bethink.records.names import Place, key_in, record_id
from bethink.records.results import Added
from bethink.records.times import earliest, from_micros
from bethink.store import marks, messages, summaries, users
from bethink.store.database import Database
from bethink.store.jobs import Queue
from bethink.store.users import Head
from bethink.text.analysis import Analysis, analyse
from bethink.text.content import searchable, to_json

Mode = bool | Literal["regenerate"] | None
"""`add`'s `transcript`, or that the messages replace the session's last reply."""

Known = dict[int, Trace | int]
"""For each position that is not new, its stored form or an earlier position that it repeats."""

_FEW = 4
_LONGEST_REPLY = 1000


class Batch(NamedTuple):
    """Messages for one session of one scope."""

    place: Place
    session: str
    incoming: Sequence[Incoming]
    mode: Mode = None
    ttl: int | None = None
    revive: bool = False
    """Take them even if they were erased before."""
    analyses: Sequence[Analysis] = ()
    """One for each message, from a caller that has made them already."""


@dataclass(frozen=True)
class Writer:
    database: Database
    space: int | None
    queues: Sequence[Queue]
    """Each gets a job for every message that has text."""
    ttls: Mapping[str, int]

    def add(self, batches: Sequence[Batch], now: int) -> list[Added]:
        ready = [self._rows(batch, now) for batch in batches]
        return self.database.write(
            lambda connection: [self._write(connection, *pair, now) for pair in zip(batches, ready, strict=True)]
        )

    def retract(self, place: Place, identifier: str, now: int) -> None:
        def write(connection: Connection) -> None:
            head = (seen := users.head(connection, place.owner)) and users.advance(connection, seen.id)
            if not head or (found := locate(connection, head.id, place, identifier, now)) is None:
                raise NotFoundError(f"this scope has no message {identifier!r}")
            _retract(connection, head, [found])

        self.database.write(write)

    def _write(self, connection: Connection, batch: Batch, ready: dict[int, dict[str, Any]], now: int) -> Added:
        place, session, incoming = batch[:3]
        head = users.enter(self.database, connection, place.owner, self.space)
        known, replaced, skipped = _sorted_out(connection, head, batch)
        layer = "facts" if session == NO_SESSION else "messages"
        standing = Lifetimes(self.ttls, head.policies).expiry(layer, place.namespace, now)
        if batch.mode == "regenerate" and replaced:  # the new reply says the same things, so it lasts no longer
            standing = earliest(standing, messages.earliest_end(connection, head.id, [old.seq for old in replaced]))
        shared = {"owner": head.id, "version": head.version, "expires": now + batch.ttl if batch.ttl else standing}
        new: list[dict[str, Any]] = []
        ids = []
        for position, message in enumerate(incoming):
            if position in skipped:
                ids.append(message.key or "")
            elif isinstance(found := known.get(position), Trace):
                ids.append(found.key or record_id(head.id, found.seq))
            elif found is not None:
                ids.append(ids[found])
            else:
                seq = head.messages + len(new)
                new.append((ready.get(position) or row_for(place, session, message, now)) | shared | {"seq": seq})
                ids.append(message.key or record_id(head.id, seq))
        _retract(connection, head, [trace.seq for trace in replaced])
        if new:
            messages.append(connection, new)
            users.grow(connection, head.id, head.messages + len(new), self.space if head.space == self.space else None)
            for queue in self.queues:
                queue.put(connection, head.id, [values["seq"] for values in new if values["passages"]])
        gone = [trace.key or record_id(head.id, trace.seq) for trace in replaced]
        return Added(ids, len(new), len(incoming) - len(new) - len(skipped), gone, len(skipped))

    def _rows(self, batch: Batch, now: int) -> dict[int, dict[str, Any]]:
        """Analyse before taking the write lock, and only what looks new: a resent transcript is mostly old."""
        wanted = enumerate(batch.analyses) if batch.analyses else ((at, None) for at in self._likely_new(batch))
        return {at: row_for(batch.place, batch.session, batch.incoming[at], now, analysis) for at, analysis in wanted}

    def _likely_new(self, batch: Batch) -> Sequence[int]:
        if len(batch.incoming) > _FEW:
            with self.database.connection() as connection:
                if head := users.head(connection, batch.place.owner):
                    known, _, skipped = _sorted_out(connection, head, batch)
                    return [at for at in range(len(batch.incoming)) if at not in known and at not in skipped]
        return range(len(batch.incoming))


def locate(connection: Connection, user: int, place: Place, identifier: str, now: int | None) -> int | None:
    """Find a message in this scope by the caller's id or ours. With no `now`, one that is hidden counts too."""
    keyed = messages.by_key(connection, user, [identifier])
    key = (keyed[identifier].seq, 0) if keyed else key_in(identifier, user)
    return key[0] if key and messages.exists_in(connection, user, key[0], place.namespace, now) else None


def _retract(connection: Connection, head: Head, seqs: Sequence[int]) -> None:
    if seqs:
        messages.retract(connection, head.id, seqs, head.version)
        summaries.blank(connection, head.id, seqs)
        users.revise(connection, head.id)


def _sorted_out(connection: Connection, head: Head, batch: Batch) -> tuple[Known, list[Trace], set[int]]:
    """Return the messages that are stored already, those that they replace, and the positions to leave out."""
    skipped = {at for at, message in enumerate(batch.incoming) if message.hollow}
    if head.marked and not batch.revive:
        skipped |= marks.resent(connection, head.id, batch.incoming, all_new=batch.mode is False)
    rest = {at: message for at, message in enumerate(batch.incoming) if at not in skipped}
    if not rest:
        return {}, [], skipped
    return *_recognise(connection, head.id, batch.place, batch.session, rest, batch.mode), skipped


def _recognise(
    connection: Connection, user: int, place: Place, session: str, incoming: Mapping[int, Incoming], mode: Mode
) -> tuple[Known, list[Trace]]:
    dialogue = [at for at, message in incoming.items() if message.role not in INSTRUCTION_ROLES]
    alignment = _aligned(connection, user, place, session, [incoming[at] for at in dialogue], mode)
    known: Known = dict(zip(dialogue, alignment.known, strict=False))
    keyed = messages.by_key(connection, user, [message.key for message in incoming.values() if message.key])
    first: dict[str, int] = {}
    for at, message in incoming.items():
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


def row_for(
    place: Place, session: str, message: Incoming, now: int, analysis: Analysis | None = None
) -> dict[str, Any]:
    at = now if message.at is None else message.at
    analysis = analysis or analyse(searchable(message.body), from_micros(at, place.zone).date())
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
        "expires": None,
        "reset": None,
        "segment": None,
        "passages": analysis.passages,
        "terms": analysis.terms,
        "meta": message.metadata,
        "body": to_json(message.body),
    }
