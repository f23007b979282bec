"""Queries that carry a user's rows out of one store and into another."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Row, Table, delete, insert, select

from bethink.store import cold
from bethink.store.database import Database
from bethink.store.messages import below, readable
from bethink.store.prepared import Rows
from bethink.store.schema import audit, messages, statements, summaries, uses, writes
from bethink.store.summaries import Thread

_m, _s = messages.c, statements.c
_PAGE = 200


@contextlib.contextmanager
def snapshot(database: Database) -> Iterator[Connection]:
    """Every read sees the same moment, and no writer waits."""
    with database.connection() as connection:
        isolation = " ISOLATION LEVEL REPEATABLE READ" * (connection.dialect.name == "postgresql")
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
        held = {number: cold.segment(connection, number).rows for number in {r["segment"] for r in page} - {None}}
        for row in page:
            if row["segment"] is not None:
                row["body"], row["terms"], _ = held[row["segment"]][row["seq"]]
        after = page[-1]["seq"]
        yield page


def visible(namespace: str, now: int) -> list[Any]:
    return [below(_m.namespace, namespace), readable(now)]


def statements_in(connection: Connection, user: int, span: range, namespace: str, now: int) -> Sequence[Row[Any]]:
    """One that rests on a second message repeats some of it, so that message must be visible too."""
    second = select(_m.seq).where(_m.owner == user, _m.seq == _s.also, *visible(namespace, now)).exists()
    standing = (_s.expires.is_(None) | (_s.expires > now), _s.also.is_(None) | second)
    return connection.execute(_spanning(statements, user, span).where(*standing).order_by(_s.seq, _s.part)).all()


def uses_in(connection: Connection, user: int, span: range) -> dict[int, tuple[int, int]]:
    return {row["seq"]: (row["count"], row["at"]) for row in connection.execute(_spanning(uses, user, span)).mappings()}


def _spanning(table: Table, user: int, span: range) -> Any:
    return select(table).where(table.c.owner == user, table.c.seq >= span.start, table.c.seq < span.stop)


def summaries_in(connection: Connection, user: int, namespace: str) -> Iterator[Row[Any]]:
    g = summaries.c
    query = select(summaries).where(g.owner == user, below(g.namespace, namespace))
    return iter(connection.execute(query.order_by(g.namespace, g.session, g.level, g.first)))


def identities(connection: Connection, user: int, start: int) -> Rows:
    """Return what tells each message apart, from a seq on."""
    query = select(_m.seq, _m.key, _m.namespace, _m.session, _m.digest, _m.at).where(_m.owner == user, _m.seq >= start)
    return [tuple(row) for row in connection.execute(query.order_by(_m.seq))]


def session_seqs(connection: Connection, thread: Thread) -> list[int]:
    query = select(_m.seq).where(_m.owner == thread.user, _m.session == thread.of, _m.namespace == thread.under)
    return list(connection.scalars(query.order_by(_m.seq)))


def events(connection: Connection, user: int) -> Rows:
    a = audit.c
    query = select(a.number, a.at, a.namespace, a.action, a.actor, a.reason).where(a.owner == user)
    return [tuple(row) for row in connection.execute(query)]


def add_rows(connection: Connection, table: Table, rows: Sequence[dict[str, Any]], **shared: Any) -> None:
    if rows:
        connection.execute(insert(table), [row | shared for row in rows])


def add_missing(
    database: Database, connection: Connection, table: Table, rows: Sequence[dict[str, Any]], **shared: Any
) -> None:
    if rows:
        connection.execute(database.dialect.insert(table).on_conflict_do_nothing(), [row | shared for row in rows])


def add_derived(connection: Connection, user: int, version: int, rows: dict[Table, list[dict[str, Any]]]) -> None:
    add_rows(connection, writes, rows[writes], owner=user)
    for table in (statements, uses):
        add_rows(connection, table, rows[table], owner=user, version=version)


def clear_summaries(connection: Connection, thread: Thread) -> None:
    g = summaries.c
    connection.execute(
        delete(summaries).where(g.owner == thread.user, g.namespace == thread.under, g.session == thread.of)
    )
