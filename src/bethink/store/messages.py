"""Queries on messages. Those that need a body or its terms fetch them from the archive if they are there."""

import json
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from typing import Any, NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, bindparam, func, insert, null, or_, select, true, update

from bethink.records.messages import INSTRUCTION_ROLES, NOTE, Body, Message, MessageFingerprint, Source, Span
from bethink.records.names import record_id
from bethink.records.times import earliest, from_micros
from bethink.store import parquet
from bethink.store.prepared import Prepared, PreparedIn, Rows
from bethink.store.schema import instructing, messages
from bethink.text.analysis import texts_of
from bethink.text.content import searchable, spans_from_json, spoken

_c = messages.c
_OWNED = _c.owner == bindparam("user")
_CURRENT = (~_c.retracted, _c.reset.is_(None))
_THREAD = (_OWNED, _c.session == bindparam("of"), _c.namespace == bindparam("under"))
_IN_SESSION = (*_THREAD, *_CURRENT)
_TRACE = [_c[field] for field in MessageFingerprint._fields]
_SPOKEN = [_c.role != role for role in INSTRUCTION_ROLES]
_BETWEEN = (_c.seq >= bindparam("start"), _c.seq < bindparam("end"))


def _with_body(*columns: ColumnElement[Any]) -> Any:
    return select(_c.seq, *columns, _c.body, _c.segment)


_INSERT = Prepared(insert(messages))
_DIALOGUE = Prepared(select(*_TRACE).where(*_IN_SESSION, *_SPOKEN).order_by(_c.seq.desc()).limit(bindparam("most")))
_INSTRUCTIONS = Prepared(select(*_TRACE).where(*_IN_SESSION, instructing, _c.digest == bindparam("digest")))
_BY_KEY = PreparedIn(select(*_TRACE).where(_OWNED).where, _c.key)
_STORED = PreparedIn(select(_c.seq).where(_OWNED).where, _c.seq)
_WHOLE = _with_body(_c.key, _c.session, _c.namespace, _c.at, _c.meta, _c.retracted, _c.name, _c.spans)
_FETCH = PreparedIn(_WHOLE.where(_OWNED).where, _c.seq)
_PASSAGE_TEXTS = PreparedIn(_with_body(_c.passages, _c.spans).where(_OWNED).where, _c.seq)
_BODIES = PreparedIn(_with_body(_c.digest).where(_OWNED).where, _c.seq)
_RETRACT = PreparedIn(update(messages).values(retracted=True, version=bindparam("stamp")).where(_OWNED).where, _c.seq)
_GONE = _c.retracted | _c.reset.is_not(None)
_ABOUT = [_c.namespace, _c.session, _c.role, _c.name, _c.at]
_INDEXED = [_c.seq, _GONE, *_ABOUT, _c.meta, _c.expires, _c.passages, _c.terms, _c.segment]
_CHANGED = Prepared(select(*_INDEXED).where(_OWNED, _c.version > bindparam("since")))
_SOURCE = _with_body(_GONE, *_ABOUT, _c.zone, _c.key, _c.expires, _c.spans)
_SOURCES = Prepared(_SOURCE.where(_OWNED, *_BETWEEN).order_by(_c.seq).limit(bindparam("most")))
_SOURCES_AT = PreparedIn(_SOURCE.where(_OWNED).where, _c.seq)
_SAID = _SOURCE.where(*_IN_SESSION, *_SPOKEN, *_BETWEEN).limit(bindparam("most"))
_ONWARDS, _BACKWARDS = Prepared(_SAID.order_by(_c.seq)), Prepared(_SAID.order_by(_c.seq.desc()))
_LATELY_ASKED = Prepared(
    _with_body()
    .where(_OWNED, _c.namespace == bindparam("under"), *_CURRENT, _c.role == "user", *_BETWEEN)
    .order_by(_c.seq.desc())
    .limit(bindparam("most"))
)
_RETRACTED = Prepared(select(_c.seq).where(*_THREAD, *_BETWEEN, _c.retracted).limit(1))
_ENDS = PreparedIn(select(_c.expires).where(_OWNED).where, _c.seq)
_HIDDEN = PreparedIn(
    select(_c.seq, _c.namespace, _c.session, _c.reset.is_not(None))
    .where(_OWNED, _c.reset.is_not(None) | (_c.expires <= bindparam("now")))
    .where,
    _c.seq,
)
_RELEASE_KEYS = PreparedIn(update(messages).values(key=null()).where(_OWNED).where, _c.seq)
_EXPIRE = PreparedIn(update(messages).values(expires=bindparam("end")).where(_OWNED).where, _c.seq)
_DIGESTS = PreparedIn(select(_c.digest, _c.seq).where(_OWNED).where, _c.seq)
_TERMS = Prepared(select(_c.terms).where(_OWNED, *_BETWEEN, *_CURRENT))
_LATELY = 200


class Stored(NamedTuple):
    """A message with its speaker and the spans that its text was divided into."""

    message: Message
    name: str | None
    spans: tuple[Span, ...]

    @property
    def text(self) -> str:
        """The text that is searched and recalled."""
        return searchable(self.message.body, self.spans)


class HiddenMessage(NamedTuple):
    """A message that was reset or has expired, and is not deleted yet."""

    namespace: str
    session: str
    is_reset: bool


def below(column: Column[str], namespace: str) -> ColumnElement[bool]:
    """Return the condition for the rows of a namespace and of those within it."""
    inside = func.substr(column, 1, len(namespace) + 1) == f"{namespace}/"
    return or_(column == namespace, inside) if namespace else true()


def readable(now: int) -> ColumnElement[bool]:
    """Return the condition for messages that are neither reset nor expired."""
    return _c.reset.is_(None) & (_c.expires.is_(None) | (_c.expires > now))


def append(connection: Connection, rows: list[dict[str, Any]]) -> None:
    """Insert new messages."""
    _INSERT.run_many(connection, rows)


def tail(connection: Connection, user: int, namespace: str, session: str, most: int) -> list[MessageFingerprint]:
    """Return a session's latest current messages, oldest first, without system text."""
    rows = _DIALOGUE.run(connection, user=user, of=session, under=namespace, most=most)
    return [MessageFingerprint(*row) for row in reversed(rows)]


def instruction(
    connection: Connection, user: int, namespace: str, session: str, digest: int
) -> MessageFingerprint | None:
    """Find system text that a session already holds."""
    rows = _INSTRUCTIONS.run(connection, user=user, of=session, under=namespace, digest=digest)
    return MessageFingerprint(*rows[0]) if rows else None


def by_key(connection: Connection, user: int, keys: Sequence[str]) -> dict[str, MessageFingerprint]:
    """Return the fingerprints of the messages that have these caller's ids, by id."""
    return {
        trace.key: trace
        for trace in map(MessageFingerprint._make, _BY_KEY.run(connection, keys, user=user))
        if trace.key
    }


def hidden_among(connection: Connection, user: int, seqs: Sequence[int], now: int) -> dict[int, HiddenMessage]:
    """Return those of some messages that were reset or have expired, by seq."""
    return {seq: HiddenMessage(*about) for seq, *about in _HIDDEN.run(connection, seqs, user=user, now=now)}


def release_keys(connection: Connection, user: int, seqs: Sequence[int]) -> None:
    """Take the caller's ids off some messages, so that others can have them."""
    _RELEASE_KEYS.run(connection, seqs, user=user)


def expire(connection: Connection, user: int, seqs: Sequence[int], end: int) -> None:
    """Set when some messages expire."""
    _EXPIRE.run(connection, seqs, user=user, end=end)


def seqs_by_digest(connection: Connection, user: int, seqs: Iterable[int]) -> dict[int, int]:
    """Return some messages' seqs, by their digests."""
    return dict(_DIGESTS.run(connection, list(seqs), user=user))


def with_digest(
    connection: Connection, user: int, namespace: str, now: int, digest: int, most: int
) -> list[tuple[int, str, str]]:
    """Return the seq, namespace and session of the latest readable messages that have a digest, oldest first."""
    conditions = (_OWNED, _c.digest == digest, below(_c.namespace, namespace), readable(now), ~_c.retracted)
    query = select(_c.seq, _c.namespace, _c.session).where(*conditions).order_by(_c.seq.desc()).limit(most)
    return sorted((seq, under, session) for seq, under, session in connection.execute(query, {"user": user}))


def fetch(connection: Connection, user: int, seqs: Iterable[int], zone: tzinfo) -> dict[int, Message]:
    """Return some messages by seq, with their times in a zone. Missing ones are left out."""
    return {seq: found.message for seq, found in fetch_stored(connection, user, seqs, zone).items()}


def fetch_stored(connection: Connection, user: int, seqs: Iterable[int], zone: tzinfo) -> dict[int, Stored]:
    """Return some messages as `fetch` does, each with its speaker and spans."""
    rows = parquet.with_bodies(connection, _FETCH.run(connection, list(seqs), user=user))
    return {row[0]: _stored(user, row, zone) for row in rows}


def passage_texts(connection: Connection, user: int, seqs: Sequence[int]) -> list[tuple[int, list[str]]]:
    """Return each message's seq and the texts of its passages, in order."""
    rows = sorted(parquet.with_bodies(connection, _PASSAGE_TEXTS.run(connection, seqs, user=user)))
    return [
        (seq, texts_of(searchable(json.loads(body), spans_from_json(spans)), packed))
        for seq, packed, spans, body in rows
    ]


def latest_user_texts(connection: Connection, user: int, namespace: str, end: int, most: int) -> list[str]:
    """Return the whole texts of the user's latest messages in a namespace before the seq `end`, oldest first."""
    rows = _LATELY_ASKED.run(connection, user=user, under=namespace, start=end - _LATELY, end=end, most=most)
    return [spoken(json.loads(body)) for _, body, segment in reversed(rows) if segment is None]


def bodies(connection: Connection, user: int, seqs: Sequence[int]) -> list[tuple[Body, int, int]]:
    """Return each message with its digest and seq, in order."""
    rows = parquet.with_bodies(connection, _BODIES.run(connection, seqs, user=user))
    return [(json.loads(body), digest, seq) for seq, digest, body in sorted(rows)]


def sources(connection: Connection, user: int, start: int, end: int, most: int = 2**31 - 1) -> list[Source]:
    """Return at most so many messages from seq `start` up to `end`, in the form that extraction reads."""
    return _sources(connection, _SOURCES.run(connection, user=user, start=start, end=end, most=most))


def sources_at(connection: Connection, user: int, seqs: Sequence[int]) -> list[Source]:
    """Return some messages, in order, as what is learned from them needs them."""
    return _sources(connection, sorted(_SOURCES_AT.run(connection, seqs, user=user)))


def said(
    connection: Connection, user: int, namespace: str, session: str, span: range, most: int, *, latest: bool = False
) -> list[Source]:
    """Return the first or the latest of a session's current messages within a span of seqs."""
    where = {"user": user, "of": session, "under": namespace, "start": span.start, "end": span.stop}
    return _sources(connection, (_BACKWARDS if latest else _ONWARDS).run(connection, most=most, **where))


def any_retracted(connection: Connection, user: int, namespace: str, session: str, span: range) -> bool:
    """Return whether a session has a retracted message within a range of seqs."""
    return bool(_RETRACTED.run(connection, user=user, of=session, under=namespace, start=span.start, end=span.stop))


def earliest_end(connection: Connection, user: int, seqs: Sequence[int]) -> int | None:
    """Return the earliest expiry among some messages, or None if none expires."""
    return earliest(*(row[0] for row in _ENDS.run(connection, seqs, user=user)))


def terms(connection: Connection, user: int, start: int, end: int) -> list[bytes]:
    """Return the packed terms of the messages from seq `start` up to `end`."""
    return [row[0] for row in _TERMS.run(connection, user=user, start=start, end=end)]


def listing(
    connection: Connection, user: int, namespace: str, now: int, *where: ColumnElement[bool], last: int | None = None
) -> list[int]:
    """Return the seqs that a scope can read, in order."""
    query = select(_c.seq).where(_OWNED, below(_c.namespace, namespace), readable(now), *where)
    return list(reversed(connection.scalars(query.order_by(_c.seq.desc()).limit(last), {"user": user}).all()))


def stored(connection: Connection, user: int, seqs: Iterable[int]) -> list[int]:
    """Return those of some seqs that are still stored."""
    return [row[0] for row in _STORED.run(connection, list(seqs), user=user)]


def exists_in(connection: Connection, user: int, seq: int, namespace: str, now: int | None) -> bool:
    """Return whether a namespace holds a message. With no `now`, a hidden one counts too."""
    query = select(_c.seq).where(_OWNED, _c.seq == seq, below(_c.namespace, namespace))
    return connection.scalar(query if now is None else query.where(readable(now)), {"user": user}) is not None


def spoken_in(session: str | None, *, retracted: bool = False) -> list[ColumnElement[bool]]:
    """Return conditions for `listing`: the messages of a session or of all, without notes."""
    return [_c.role != NOTE if session is None else _c.session == session, *([] if retracted else [~_c.retracted])]


def retract(connection: Connection, user: int, seqs: Sequence[int], version: int) -> None:
    """Mark some messages as retracted, at a version."""
    _RETRACT.run(connection, seqs, user=user, stamp=version)


def changed(connection: Connection, user: int, since: int) -> Rows:
    """Return what an index needs of the messages added or retracted after a version, in no order.

    Each row ends with its terms and its segment. The terms of one that has a segment are in the archive.
    """
    return _CHANGED.run(connection, user=user, since=since)


def _sources(connection: Connection, rows: Rows) -> list[Source]:
    return [
        Source._make((*about, spans_from_json(spans), json.loads(body)))
        for *about, spans, body in parquet.with_bodies(connection, rows)
    ]


def _stored(user: int, row: tuple[Any, ...], zone: tzinfo) -> Stored:
    seq, key, session, namespace, at, meta, retracted, name, spans, body = row
    identifier = record_id(user, seq)
    metadata = json.loads(meta) if meta else {}
    when = from_micros(at, zone)
    message = Message(
        identifier, key or identifier, session, namespace, when, json.loads(body), metadata, bool(retracted)
    )
    return Stored(message, name, spans_from_json(spans))
