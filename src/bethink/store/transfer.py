"""Queries that carry a user's rows out of one store and into another."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Table, bindparam, delete, func, insert, literal_column, null, select, update

from bethink.records.messages import NO_SESSION, Body
from bethink.store import parquet
from bethink.store import summaries as summary_rows
from bethink.store.database import Database
from bethink.store.messages import below, readable
from bethink.store.prepared import PreparedIn, Rows
from bethink.store.schema import audit, messages, resets, statements, summaries, uses, writes
from bethink.store.summaries import WHOLE, Thread

_m, _s = messages.c, statements.c
_PAGE = 200


class Held(NamedTuple):
    """Where a stored message is, and what may hide it."""

    key: str
    """Empty if it has no id."""
    seq: int
    namespace: str
    reset: int | None
    expires: int | None


_OWNED = _m.owner == bindparam("user")
_HELD = select(func.coalesce(_m.key, literal_column("''")), _m.seq, _m.namespace, _m.reset, _m.expires).where(_OWNED)
_BY_KEY = PreparedIn(_HELD.where, _m.key)
_BY_SEQ = PreparedIn(_HELD.where, _m.seq)
_UNHIDE = PreparedIn(
    lambda among: update(messages).values(reset=null()).where(_OWNED, among).returning(_m.namespace, _m.session), _m.seq
)


@contextlib.contextmanager
def snapshot(database: Database) -> Iterator[Connection]:
    """Lend a connection on which every read sees the same moment. No writer waits for it."""
    with database.connection() as connection:
        isolation = " ISOLATION LEVEL REPEATABLE READ" if connection.dialect.name == "postgresql" else ""
        connection.exec_driver_sql(f"BEGIN{isolation}")
        try:
            yield connection
            connection.exec_driver_sql("COMMIT")
        except BaseException:
            connection.invalidate()  # closing ends the transaction, whatever state it is in
            raise


def pages(connection: Connection, user: int, *where: Any) -> Iterator[list[dict[str, Any]]]:
    """Yield messages in order, with their real bodies and terms."""
    after = -1
    query = select(messages).where(_m.owner == user, *where).order_by(_m.seq).limit(_PAGE)
    while page := [dict(row) for row in connection.execute(query.where(_m.seq > after)).mappings()]:
        held = {number: parquet.segment(connection, number).rows for number in {r["segment"] for r in page} - {None}}
        for row in page:
            if row["segment"] is not None:
                row["body"], row["terms"], _ = held[row["segment"]][row["seq"]]
        after = page[-1]["seq"]
        yield page


def visible(namespace: str, now: int) -> list[Any]:
    """Return the conditions for a namespace's messages that are neither reset nor expired."""
    return [below(_m.namespace, namespace), readable(now)]


def statements_in(connection: Connection, user: int, span: range, namespace: str, now: int) -> Sequence[Row[Any]]:
    """Return the visible statements in a range of seqs. One that rests on a second message needs it visible."""
    second = select(_m.seq).where(_m.owner == user, _m.seq == _s.also, *visible(namespace, now)).exists()
    standing = (_s.expires.is_(None) | (_s.expires > now), _s.also.is_(None) | second)
    return connection.execute(_spanning(statements, user, span).where(*standing).order_by(_s.seq, _s.part)).all()


def uses_in(connection: Connection, user: int, span: range) -> dict[int, tuple[int, int]]:
    """Return each message's count of uses and time of last use, for a range of seqs."""
    return {row["seq"]: (row["count"], row["at"]) for row in connection.execute(_spanning(uses, user, span)).mappings()}


def _spanning(table: Table, user: int, span: range) -> Any:
    return select(table).where(table.c.owner == user, table.c.seq >= span.start, table.c.seq < span.stop)


def summaries_in(connection: Connection, user: int, namespace: str) -> Iterator[Row[Any]]:
    """Return the rows of a namespace's summaries, by session and level."""
    g = summaries.c
    query = select(summaries).where(g.owner == user, below(g.namespace, namespace))
    return iter(connection.execute(query.order_by(g.namespace, g.session, g.level, g.first)))


def identities(connection: Connection, user: int, start: int) -> Rows:
    """Return what tells each message apart, from a seq on."""
    query = select(_m.seq, _m.key, _m.namespace, _m.session, _m.digest, _m.at).where(_m.owner == user, _m.seq >= start)
    return [tuple(row) for row in connection.execute(query.order_by(_m.seq))]


def by_key(connection: Connection, user: int, keys: Sequence[str]) -> dict[str, Held]:
    """Return where the messages with these caller's ids are, by id."""
    return {held.key: held for held in map(Held._make, _BY_KEY.run(connection, keys, user=user))}


def by_seq(connection: Connection, user: int, seqs: Sequence[int]) -> list[Held]:
    """Return where the messages with these seqs are."""
    return [Held._make(row) for row in _BY_SEQ.run(connection, seqs, user=user)]


def session(connection: Connection, user: int, namespace: str, name: str) -> Iterator[tuple[Held, int, Body]]:
    """Yield a session's messages, hidden ones too, with their times and bodies."""
    for page in pages(connection, user, _m.session == name, _m.namespace == namespace):
        for row in page:
            held = Held(row["key"] or "", row["seq"], namespace, row["reset"], row["expires"])
            yield held, row["at"], json.loads(row["body"])


def unhide(connection: Connection, user: int, seqs: Sequence[int]) -> None:
    """Take messages out of their resets. A blank summary has each of their sessions summarised anew."""
    for namespace, name in {tuple(row) for row in _UNHIDE.run(connection, seqs, user=user)}:
        if name != NO_SESSION:
            thread = Thread(user, namespace, name)
            clear_summaries(connection, thread)
            summary_rows.put(connection, thread, summary_rows.StoredSummary(WHOLE, 0, 0, 0, None, None))


def count_undoable(connection: Connection, user: int, namespace: str, now: int) -> int:
    """Count the messages that a reset hides, and that undoing it would bring back."""
    undoable = select(resets.c.number).where(resets.c.owner == user, resets.c.until > now)
    lasting = _m.expires.is_(None) | (_m.expires > now)
    where = (_m.owner == user, below(_m.namespace, namespace), _m.reset.in_(undoable), lasting)
    return connection.scalar(select(func.count()).select_from(messages).where(*where)) or 0


def session_seqs(connection: Connection, thread: Thread) -> list[int]:
    """Return the seqs of a session's messages, in order."""
    query = select(_m.seq).where(_m.owner == thread.user, _m.session == thread.of, _m.namespace == thread.under)
    return list(connection.scalars(query.order_by(_m.seq)))


def events(connection: Connection, user: int) -> Rows:
    """Return the number, time, namespace, action, actor and reason of each of a user's audit events."""
    a = audit.c
    query = select(a.number, a.at, a.namespace, a.action, a.actor, a.reason).where(a.owner == user)
    return [tuple(row) for row in connection.execute(query)]


def add_rows(connection: Connection, table: Table, rows: Sequence[dict[str, Any]], **shared: Any) -> None:
    """Insert rows into a table, each with the `shared` values too."""
    if rows:
        connection.execute(insert(table), [row | shared for row in rows])


def add_missing(
    database: Database, connection: Connection, table: Table, rows: Sequence[dict[str, Any]], **shared: Any
) -> None:
    """Insert rows as `add_rows` does, skipping those whose keys are taken."""
    if rows:
        connection.execute(database.dialect.insert(table).on_conflict_do_nothing(), [row | shared for row in rows])


def add_derived(connection: Connection, user: int, version: int, rows: dict[Table, list[dict[str, Any]]]) -> None:
    """Insert a user's imported write log, statements and uses."""
    add_rows(connection, writes, rows[writes], owner=user)
    for table in (statements, uses):
        add_rows(connection, table, rows[table], owner=user, version=version)


def clear_summaries(connection: Connection, thread: Thread) -> None:
    """Delete all of one session's summaries."""
    g = summaries.c
    connection.execute(
        delete(summaries).where(g.owner == thread.user, g.namespace == thread.under, g.session == thread.of)
    )
