"""Queries that count what a store holds, and that look for what should not be there."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, exists, func, select

from bethink.store.database import Database
from bethink.store.dialects import SQLite
from bethink.store.messages import below
from bethink.store.schema import jobs, messages, scrubs, segments, statements, summaries, tables, traces, users, vectors
from bethink.store.summaries import WHOLE
from bethink.store.users import IS_BASE

_m = messages.c
Within = tuple[int, str] | None
"""A user and a namespace, or the whole store."""


def count_messages(connection: Connection, within: Within, now: int) -> dict[str, int]:
    """Return the counts of messages by state and by tier, for one namespace or the whole store."""
    hidden = _m.reset.is_not(None) | (_m.expires.is_not(None) & (_m.expires <= now))
    current = ~hidden & ~_m.retracted
    if not within:
        current &= _m.owner.not_in(select(users.c.id).where(IS_BASE))
    kinds = {
        "messages": current & (_m.role != "note"),
        "notes": current & (_m.role == "note"),
        "retracted": ~hidden & _m.retracted,
        "hidden": hidden,
        "database": _m.segment.is_(None),
        "archive": _m.segment.is_not(None),
    }
    query = select(*(func.count().filter(condition) for condition in kinds.values())).select_from(messages)
    counts = dict(zip(kinds, connection.execute(query.where(*_own(messages, within))).one(), strict=True))
    threads = select(_m.owner, _m.namespace, _m.session).where(*_own(messages, within), kinds["messages"]).distinct()
    return counts | {"sessions": connection.execute(select(func.count()).select_from(threads.subquery())).scalar_one()}


def count_derived(connection: Connection, within: Within, now: int) -> dict[str, int]:
    """Return the counts of statements, summaries, vectors, traces and jobs."""
    g, waiting = summaries.c, jobs.c.due.is_not(None)
    standing = (g.level == WHOLE, g.gist.is_not(None), g.expires.is_(None) | (g.expires > now))
    return {
        "statements": _count(connection, statements, *_own(statements, within)),
        "summaries": _count(connection, summaries, *_own(summaries, within), *standing),
        "vectors": _count(connection, vectors, *_own(vectors, within)),
        "traces": _count(connection, traces, *_own(traces, within)),
        "pending_jobs": _count(connection, jobs, *_own(jobs, within), waiting),
        "failed_jobs": _count(connection, jobs, *_own(jobs, within), ~waiting),
    }


def unread(connection: Connection, within: Within) -> int:
    """Return how many messages have not been read for facts yet."""
    ahead = (_m.owner == users.c.id, _m.seq >= users.c.learned, users.c.learned < users.c.messages)
    return _count(connection, messages, *_own(messages, within), *ahead)


def files(connection: Connection, within: Within) -> Sequence[Row[Any]]:
    """Return the live archive segments, or those that hold a namespace's messages."""
    c = segments.c
    holds = exists().where(_m.segment == c.id, *_own(messages, within))
    return connection.execute(select(segments).where(c.state == "live", *([holds] if within else []))).all()


def database_bytes(database: Database, connection: Connection) -> int:
    """Return the size of the store's database."""
    if isinstance(database.dialect, SQLite):
        pages, size = (
            connection.exec_driver_sql(f"PRAGMA {name}").scalar_one() for name in ("page_count", "page_size")
        )
        return int(pages * size)
    sizes = select(*(func.pg_total_relation_size(func.to_regclass(name)) for name in tables.tables))
    return sum(connection.execute(sizes).one())


def scrubs_owed(connection: Connection) -> int:
    """Return how many scrubs and deletions of archive files are still to be done."""
    return _count(connection, scrubs) + _count(connection, segments, segments.c.state == "doomed")


def unlisted(connection: Connection) -> int:
    """Count the archived messages whose file the store does not know."""
    live = select(segments.c.id).where(segments.c.state == "live")
    return _count(connection, messages, _m.segment.is_not(None), _m.segment.not_in(live))


def _count(connection: Connection, table: Table, *where: ColumnElement[bool]) -> int:
    return int(connection.execute(select(func.count()).select_from(table).where(*where)).scalar_one())


def _own(table: Table, within: Within) -> list[ColumnElement[bool]]:
    if not within:
        return []
    user, namespace = within
    if "namespace" in table.c:
        return [table.c.owner == user, below(table.c.namespace, namespace)]
    inside = table.c.seq.in_(select(_m.seq).where(*_own(messages, within)))
    return [table.c.owner == user, *([inside] if namespace else [])]
