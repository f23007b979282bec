"""Queries that write traces, feedback and grades, and that end them."""

import functools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, Row, Table, bindparam, delete, exists, func, select, update

from bethink.records.names import UserKey
from bethink.records.traces import TurnKey
from bethink.store.database import Database
from bethink.store.messages import below
from bethink.store.prepared import Prepared, Rows
from bethink.store.schema import audit, grades, messages, traces, unanswered, users

_t, _u, _m = traces.c, unanswered.c, messages.c
_MEASURED = ("namespace", "session", "asked", "verbatim", "recalled", "tokens", "cached", "memory", "saved", "timings")
_SAID = Prepared(
    select(_m.seq, _m.role, _m.digest)
    .where(_m.owner == bindparam("user"), _m.session == bindparam("of"), _m.namespace == bindparam("under"))
    .where(_m.seq >= bindparam("start"))
    .order_by(_m.seq)
)


class Waiting(NamedTuple):
    """A trace whose reply has not been seen yet."""

    at: int
    number: int
    namespace: str
    session: str
    asked: int | None
    seen: int
    digest: int
    shown: bytes
    given: bytes
    offered: bytes


def packed(numbers: Iterable[int]) -> bytes:
    """Return numbers as little-endian 32-bit integers."""
    return np.fromiter(numbers, "<u4").tobytes()


def unpacked(data: bytes | None) -> NDArray[np.uint32]:
    """Return the numbers that `packed` wrote. None gives none."""
    return np.frombuffer(data or b"", "<u4")


def _one(table: Table) -> list[ColumnElement[bool]]:
    return [table.c.owner == bindparam("user"), table.c.at == bindparam("when"), table.c.number == bindparam("which")]


_TRACED = (_t.owner == _u.owner) & (_t.at == _u.at) & (_t.number == _u.number)
_WAITING = Prepared(
    select(*(_u[name] if name in _u else _t[name] for name in Waiting._fields))
    .join_from(unanswered, traces, _TRACED)
    .where(_u.owner == bindparam("user"), _t.reset.is_(None))
)
_EPOCH = Prepared(select(users.c.epoch).where(users.c.id == bindparam("user")).with_for_update())
_REPLIED = Prepared(
    select(_t.at, _t.number, _t.asked, _t.reply)
    .where(_t.owner == bindparam("user"), _t.at >= bindparam("since"))
    .where(_t.reply.between(bindparam("low"), bindparam("high")))
)
_DELETE, _DONE = (Prepared(delete(table).where(*_one(table))) for table in (traces, unanswered))
_SETTLE = Prepared(
    update(traces)
    .where(*_one(traces))
    .values({name: bindparam(f"new_{name}") for name in ("asked", "reply", "mentions", "hits", "missed")})
)


def _keyed(user: int, keys: Iterable[Sequence[Any]]) -> list[dict[str, int]]:
    return [{"user": user, "when": key[0], "which": key[1]} for key in keys]


def epoch_held(connection: Connection, user: int) -> int | None:
    """Lock a user's row without advancing their version, and return their epoch."""
    return next((epoch for (epoch,) in _EPOCH.run(connection, user=user)), None)


def ever_removed(connection: Connection, user: int) -> bool:
    """Return whether any of a user's data has been erased, reset or swept."""
    done = audit.c.action.in_(["erased", "reset", "swept"])
    return connection.scalar(select(audit.c.number).where(audit.c.owner == user, done).limit(1)) is not None


def add(database: Database, connection: Connection, user: int, rows: Sequence[dict[str, Any]]) -> None:
    """Store a user's new traces."""
    if rows:
        connection.execute(_adding(database.dialect.insert), [row | {"owner": user} for row in rows])


@functools.cache
def _adding(inserting: Callable[[Table], Any]) -> Any:
    """`excluded` leaves cycles for the collector, so it is not built for each user."""
    insert = inserting(traces)
    measured = {name: insert.excluded[name] for name in _MEASURED}
    return insert.on_conflict_do_update(index_elements=list(traces.primary_key), set_=measured)


def wait(connection: Connection, user: int, waiting: Sequence[Waiting]) -> None:
    """Record traces whose replies have not been seen yet."""
    if rows := [{name: value for name, value in one._asdict().items() if name in _u} for one in waiting]:
        connection.execute(unanswered.insert(), [row | {"owner": user} for row in rows])


def waiting(connection: Connection, user: int) -> list[Waiting]:
    """Return a user's traces whose replies have not been seen yet."""
    return [Waiting(*row) for row in _WAITING.run(connection, user=user)]


def owners_waiting(connection: Connection, tenant: str | None) -> list[UserKey]:
    """Return the users, or a tenant's, who have a trace that waits for its reply."""
    named = users.c.name.is_not(None) if tenant is None else users.c.tenant == tenant
    query = select(users.c.tenant, users.c.name).where(users.c.id.in_(select(_u.owner)), named)
    return [UserKey(*row) for row in connection.execute(query)]


def said_since(connection: Connection, user: int, namespace: str, session: str, start: int) -> Rows:
    """Return the seq, role and digest of each of a session's messages, from a seq on."""
    return _SAID.run(connection, user=user, of=session, under=namespace, start=start)


def settle(connection: Connection, user: int, outcomes: Mapping[TurnKey, Mapping[str, Any]]) -> None:
    """Store what came of some traces, and stop waiting for their replies."""
    keys = _keyed(user, outcomes)
    values = ({f"new_{name}": value for name, value in outcome.items()} for outcome in outcomes.values())
    _SETTLE.run_many(connection, [key | new for key, new in zip(keys, values, strict=True)])
    _DONE.run_many(connection, keys)


def disown(connection: Connection, user: int, replies: Collection[int], since: int) -> None:
    """Leave each of some replies linked only to the last prompt that was built for it."""
    nothing = dict.fromkeys(("reply", "mentions", "hits", "missed"))
    holders: dict[int, list[tuple[TurnKey, int]]] = {}
    rows = _REPLIED.run(connection, user=user, since=since, low=min(replies), high=max(replies))
    for at, number, asked, reply in rows:
        holders.setdefault(reply, []).append((TurnKey(at, number), asked))
    earlier = (holder for some in holders.values() for holder in sorted(some)[:-1])
    settle(connection, user, {key: nothing | {"asked": asked} for key, asked in earlier})


def find(connection: Connection, user: int, *where: ColumnElement[bool]) -> Row[Any] | None:
    """Return the latest trace that meets some conditions."""
    query = select(traces).where(_t.owner == user, *where).order_by(_t.at.desc(), _t.number.desc())
    return connection.execute(query.limit(1)).first()


def rate(database: Database, connection: Connection, row: dict[str, Any], said: dict[str, bool]) -> Row[Any, Any]:
    """Store feedback with a trace, even one that is not written yet. Return its `liked` and `completed`."""
    insert = database.dialect.insert(traces).values(row | said)
    statement = insert.on_conflict_do_update(index_elements=list(traces.primary_key), set_=said)
    return connection.execute(statement.returning(_t.liked, _t.completed)).one()


def grade(database: Database, connection: Connection, user: int, seq: int, **values: Any) -> None:
    """Store the grade of the question with this seq, in the place of any earlier one."""
    insert = database.dialect.insert(grades).values(owner=user, seq=seq, **values)
    connection.execute(insert.on_conflict_do_update(index_elements=list(grades.primary_key), set_=values))


def ungrade(connection: Connection, user: int, seq: int | None) -> None:
    """Delete the grade of the question with this seq."""
    connection.execute(delete(grades).where(grades.c.owner == user, grades.c.seq == seq))


def remove(connection: Connection, user: int, gone: Collection[int]) -> int:
    """Delete the traces of some messages, and all that no stored question ties to anything else."""
    rows = connection.execute(select(_t.at, _t.number, _t.asked, _t.reply).where(_t.owner == user))
    doomed = [row for row in rows if row.asked is None or row.asked in gone or row.reply in gone]
    _DELETE.run_many(connection, _keyed(user, doomed))
    connection.execute(delete(unanswered).where(_u.owner == user))
    return len(doomed)


def withdraw(connection: Connection, user: int, key: TurnKey) -> None:
    """Delete one trace."""
    for statement in (_DELETE, _DONE):
        statement.run_many(connection, _keyed(user, [key]))


def hide(connection: Connection, user: int, namespace: str, reset: int) -> None:
    """Hide a namespace's traces under a reset's number."""
    inside = (_t.owner == user, below(_t.namespace, namespace), _t.reset.is_(None))
    connection.execute(update(traces).where(*inside).values(reset=reset))


def unhide(connection: Connection, user: int, reset: int) -> None:
    """Show again the traces that a reset hid."""
    connection.execute(update(traces).where(_t.owner == user, _t.reset == reset).values(reset=None))


def due(connection: Connection, now: int) -> int:
    """Return how many traces have expired."""
    return connection.execute(select(func.count()).where(_t.expires <= now)).scalar_one()


def purge(connection: Connection, now: int) -> None:
    """Delete the expired traces."""
    connection.execute(delete(traces).where(_t.expires <= now))
    connection.execute(delete(unanswered).where(~exists().where(_TRACED)))
