"""Queries on the audit trail."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, case, exists, func, insert, select

from bethink.store.listing import RowRange
from bethink.store.messages import below, readable
from bethink.store.prepared import Prepared
from bethink.store.schema import audit, messages

_c = audit.c


class Event(NamedTuple):
    """One entry of the audit trail. `action`, `actor` and `reason` never hold the user's words."""

    namespace: str
    action: str
    actor: str
    reason: str
    first: int | None = None
    seq: int | None = None
    part: int | None = None
    detail: str | None = None


_INSERT = Prepared(insert(audit))
_LAST = Prepared(select(func.max(_c.number)).where(_c.owner == bindparam("user")))


def record(connection: Connection, user: int, at: int, events: Sequence[Event]) -> int:
    """Return the last event's number."""
    last = int(_LAST.run(connection, user=user)[0][0] or 0)
    rows = [event._asdict() | {"owner": user, "number": n, "at": at} for n, event in enumerate(events, last + 1)]
    if rows:
        _INSERT.run_many(connection, rows)
    return last + len(rows)


def last_actor(connection: Connection, user: int, key: tuple[int, int], actions: Sequence[str]) -> str | None:
    """Return who last did one of these things to a statement."""
    query = select(_c.actor).where(_c.owner == user, _c.seq == key[0], _c.part == key[1], _c.action.in_(actions))
    actor: str | None = connection.scalar(query.order_by(_c.number.desc()).limit(1))
    return actor


def last_reason(connection: Connection, user: int, key: tuple[int, int], action: str) -> str | None:
    """Return why this was last done to a statement."""
    query = select(_c.reason).where(_c.owner == user, _c.seq == key[0], _c.part == key[1], _c.action == action)
    reason: str | None = connection.scalar(query.order_by(_c.number.desc()).limit(1))
    return reason


def trail(connection: Connection, user: int, namespace: str, now: int, span: RowRange) -> list[tuple[int, int, Event]]:
    """Return each event with its number and time, oldest first."""
    m = messages.c
    hidden = exists().where(m.owner == _c.owner, m.seq.between(_c.first, _c.seq), ~readable(now) | m.retracted)
    fields = [case((hidden, None), else_=_c.detail) if name == "detail" else _c[name] for name in Event._fields]
    query = select(_c.number, _c.at, *fields).where(_c.owner == user, below(_c.namespace, namespace))
    return [(number, at, Event(*rest)) for number, at, *rest in span.rows(connection, query, _c.number)]
