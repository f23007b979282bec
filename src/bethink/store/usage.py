"""Queries on how often each message has been put into a prompt."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from sqlalchemy import Connection, Table, bindparam, select

from bethink.store.database import Database
from bethink.store.prepared import Prepared, Rows
from bethink.store.schema import uses

_c = uses.c
_CHANGED = Prepared(
    select(_c.seq, _c["count"], _c.at).where(_c.owner == bindparam("user"), _c.version > bindparam("since"))
)


def add(
    database: Database, connection: Connection, user: int, version: int, counts: Mapping[int, int], at: int
) -> None:
    """Add to the counts of uses of some messages, by seq."""
    rows = [{"owner": user, "seq": seq, "version": version, "count": n, "at": at} for seq, n in counts.items()]
    _adding(database.dialect.insert).run_many(connection, rows)


@functools.cache
def _adding(inserting: Callable[[Table], Any]) -> Prepared:
    new = (insert := inserting(uses)).excluded
    more = {"count": _c["count"] + new["count"], "at": new.at, "version": new.version}
    return Prepared(insert.on_conflict_do_update(index_elements=["owner", "seq"], set_=more))


def changed(connection: Connection, user: int, since: int) -> Rows:
    """Return the counts of uses that have changed after a version."""
    return _CHANGED.run(connection, user=user, since=since)
