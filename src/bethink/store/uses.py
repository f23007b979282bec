"""Queries on how often each message has been put into a prompt."""

from collections.abc import Mapping

from sqlalchemy import Connection, bindparam, select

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
    insert = database.dialect.insert(uses)
    more = {"count": _c["count"] + insert.excluded["count"], "at": at, "version": version}
    rows = [{"owner": user, "seq": seq, "version": version, "count": n, "at": at} for seq, n in counts.items()]
    connection.execute(insert.on_conflict_do_update(index_elements=["owner", "seq"], set_=more), rows)


def changed(connection: Connection, user: int, since: int) -> Rows:
    return _CHANGED.run(connection, user=user, since=since)
