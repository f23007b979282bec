"""Queries on statements, and on the log of what each message triggered."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from bethink.records.statements import OWN_FIELDS, Key, Statement
from bethink.records.times import earliest
from bethink.store.prepared import Prepared, PreparedIn, Rows
from bethink.store.schema import guarded, messages, statements, writes

_c, _m, _also = statements.c, messages.c, messages.alias("also")
_OWNED = _c.owner == bindparam("user")
_ONE = (_OWNED, _c.seq == bindparam("number"), _c.part == bindparam("of"))
_INSERT = Prepared(insert(statements))
_STANDING = (
    select(*(_c[name] for name in OWN_FIELDS), _m.at, _m.key, _m.session, _m.namespace, _m.name)
    .add_columns(_m.expires, _also.c.expires)
    .join_from(statements, messages, (_m.owner == _c.owner) & (_m.seq == _c.seq))
    .join(_also, (_also.c.owner == _c.owner) & (_also.c.seq == func.coalesce(_c.also, _c.seq)))
    .where(_OWNED, ~_m.retracted, ~_also.c.retracted)
)
_SHOWN = _m.reset.is_(None) & _also.c.reset.is_(None)
_CURRENT = Prepared(_STANDING.where(_SHOWN, _c.version > bindparam("since")))
_RESET = Prepared(_STANDING.where(~_SHOWN))
_NEXT_PART = Prepared(select(func.max(_c.part)).where(_OWNED, _c.seq == bindparam("number")))
_OF_MESSAGES = PreparedIn(select(_c.seq, _c.part, _c.origin, _c.quote, _c.state).where(_OWNED).where, _c.seq)
_GUARDED = Prepared(select(guarded.c.slot))
_LOG = Prepared(insert(writes))
_LOGGED = Prepared(
    select(writes.c.seq, writes.c.triggers)
    .where(writes.c.owner == bindparam("user"), writes.c.seq >= bindparam("start"), writes.c.seq < bindparam("end"))
    .order_by(writes.c.seq)
)


def append(connection: Connection, user: int, version: int, new: Sequence[Statement]) -> None:
    """Insert new statements, at a version."""
    if new:
        shared = {"owner": user, "version": version}
        _INSERT.run_many(connection, [dict(zip(OWN_FIELDS, one, strict=False)) | shared for one in new])


def current(connection: Connection, user: int, since: int) -> list[Statement]:
    """Return the statements added after a version whose messages stand. Each expires when any of those does."""
    return _statements(_CURRENT.run(connection, user=user, since=since))


def hidden_by_resets(connection: Connection, user: int) -> list[Statement]:
    """Return the statements whose messages a reset hides."""
    return _statements(_RESET.run(connection, user=user))


def _statements(rows: Iterable[Sequence[Any]]) -> list[Statement]:
    at = OWN_FIELDS.index("expires")
    return [Statement._make((*row[:at], earliest(row[at], *row[-2:]), *row[at + 1 : -2])) for row in rows]


def of_messages(connection: Connection, user: int, seqs: Sequence[int]) -> Rows:
    """Return the seq, part, origin, quote and state of every statement of some messages."""
    return _OF_MESSAGES.run(connection, seqs, user=user)


def next_part(connection: Connection, user: int, seq: int) -> int:
    """Return the first part number that none of a message's statements has."""
    highest = _NEXT_PART.run(connection, user=user, number=seq)[0][0]
    return 0 if highest is None else int(highest) + 1


def change(connection: Connection, user: int, keys: Iterable[Key], **values: Any) -> None:
    """Set some fields of the statements with these keys. Follow it with `users.revise`."""
    if rows := [{"user": user, "number": seq, "of": part} for seq, part in keys]:
        connection.execute(update(statements).where(*_ONE).values(**values), rows)


def remove(connection: Connection, user: int, keys: Iterable[Key]) -> None:
    """Delete the statements with these keys. Follow it with `users.revise`."""
    if rows := [{"user": user, "number": seq, "of": part} for seq, part in keys]:
        connection.execute(delete(statements).where(*_ONE), rows)


def log(connection: Connection, user: int, triggers: Mapping[int, int]) -> None:
    """Record which triggers each message fired, by seq."""
    if triggers:
        _LOG.run_many(connection, [{"owner": user, "seq": seq, "triggers": int(t)} for seq, t in triggers.items()])


def logged(connection: Connection, user: int, start: int, end: int) -> dict[int, int]:
    """Return the triggers of the messages from seq `start` up to `end`, by seq."""
    return dict(_LOGGED.run(connection, user=user, start=start, end=end))


def guarded_slots(connection: Connection) -> frozenset[str]:
    """Return the slots whose claims an authority must confirm."""
    return frozenset(row[0] for row in _GUARDED.run(connection))


def guard(connection: Connection, slots: Iterable[str]) -> None:
    """Replace the slots whose claims an authority must confirm."""
    connection.execute(delete(guarded))
    if rows := [{"slot": slot} for slot in slots]:
        connection.execute(insert(guarded), rows)
