"""Queries on messages."""

import json
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from typing import Any

from sqlalchemy import Connection, bindparam, func, insert, or_, select, update

from bethink.records.messages import INSTRUCTION_ROLES, Body, Message, Trace
from bethink.records.names import record_id
from bethink.records.times import from_micros
from bethink.store.prepared import Prepared, PreparedIn, Rows
from bethink.store.schema import instructing, messages

_c = messages.c
_OWNED = _c.owner == bindparam("user")
_IN_SESSION = (_OWNED, _c.session == bindparam("of"), _c.namespace == bindparam("under"), ~_c.retracted)
_TRACE = [_c[field] for field in Trace._fields]
_WHOLE = [_c.seq, _c.key, _c.session, _c.namespace, _c.at, _c.body, _c.meta, _c.retracted]

_INSERT = Prepared(insert(messages))
_SPOKEN = [_c.role != role for role in INSTRUCTION_ROLES]
_DIALOGUE = Prepared(select(*_TRACE).where(*_IN_SESSION, *_SPOKEN).order_by(_c.seq.desc()).limit(bindparam("most")))
_INSTRUCTIONS = Prepared(select(*_TRACE).where(*_IN_SESSION, instructing, _c.digest == bindparam("digest")))
_BY_KEY = PreparedIn(select(*_TRACE).where(_OWNED).where, _c.key)
_FETCH = PreparedIn(select(*_WHOLE).where(_OWNED).where, _c.seq)
_SOURCES = PreparedIn(select(_c.seq, _c.body, _c.passages).where(_OWNED).where, _c.seq)
_BODIES = PreparedIn(select(_c.seq, _c.digest, _c.body).where(_OWNED).where, _c.seq)
_RETRACT = PreparedIn(update(messages).values(retracted=True, version=bindparam("stamp")).where(_OWNED).where, _c.seq)
_INDEXED = [_c.seq, _c.retracted, _c.namespace, _c.session, _c.role, _c.name, _c.at, _c.meta, _c.passages, _c.terms]
_CHANGED = Prepared(select(*_INDEXED).where(_OWNED, _c.version > bindparam("since")))


def append(connection: Connection, rows: list[dict[str, Any]]) -> None:
    _INSERT.run_many(connection, rows)


def tail(connection: Connection, user: int, namespace: str, session: str, most: int) -> list[Trace]:
    """Return a session's latest current messages, oldest first, without system text."""
    rows = _DIALOGUE.run(connection, user=user, of=session, under=namespace, most=most)
    return [Trace(*row) for row in reversed(rows)]


def instruction(connection: Connection, user: int, namespace: str, session: str, digest: int) -> Trace | None:
    """Find system text that a session already holds."""
    rows = _INSTRUCTIONS.run(connection, user=user, of=session, under=namespace, digest=digest)
    return Trace(*rows[0]) if rows else None


def by_key(connection: Connection, user: int, keys: Sequence[str]) -> dict[str, Trace]:
    return {trace.key: trace for trace in map(Trace._make, _BY_KEY.run(connection, keys, user=user)) if trace.key}


def fetch(connection: Connection, user: int, seqs: Iterable[int], zone: tzinfo) -> dict[int, Message]:
    return {row[0]: _message(user, row, zone) for row in _FETCH.run(connection, list(seqs), user=user)}


def bodies(connection: Connection, user: int, seqs: Sequence[int]) -> list[tuple[Body, int, int]]:
    """Return each message with its digest and seq, in order."""
    return [(json.loads(body), digest, seq) for seq, digest, body in sorted(_BODIES.run(connection, seqs, user=user))]


def sources(connection: Connection, user: int, seqs: Sequence[int]) -> Rows:
    """Return each message's body and passages, for work that derives from them."""
    return sorted(_SOURCES.run(connection, seqs, user=user))


def listing(
    connection: Connection, user: int, namespace: str, session: str | None, last: int | None, retracted: bool
) -> list[int]:
    query = select(_c.seq).where(_OWNED).order_by(_c.seq.desc()).limit(last)
    if namespace:
        below = func.substr(_c.namespace, 1, len(namespace) + 1) == f"{namespace}/"
        query = query.where(or_(_c.namespace == namespace, below))
    if session is not None:
        query = query.where(_c.session == session)
    if not retracted:
        query = query.where(~_c.retracted)
    return list(reversed(connection.execute(query, {"user": user}).scalars().all()))


def retract(connection: Connection, user: int, seqs: Sequence[int], version: int) -> None:
    _RETRACT.run(connection, seqs, user=user, stamp=version)


def changed(connection: Connection, user: int, since: int) -> Rows:
    """Return what an index needs of the messages added or retracted after a version, in no order."""
    return _CHANGED.run(connection, user=user, since=since)


def _message(user: int, row: tuple[Any, ...], zone: tzinfo) -> Message:
    seq, key, session, namespace, at, body, meta, retracted = row
    identifier = record_id(user, seq)
    metadata = json.loads(meta) if meta else {}
    when = from_micros(at, zone)
    return Message(identifier, key or identifier, session, namespace, when, json.loads(body), metadata, bool(retracted))
