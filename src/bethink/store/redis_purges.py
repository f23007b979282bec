"""Queries on the deletions that Redis is owed. They are rows, so they outlast an outage and the process that erased.

Times here are the machine's, as Redis's own expiry is.
"""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, delete, insert, select

from bethink.store.database import Database
from bethink.store.jobs import now
from bethink.store.prepared import Prepared, Rows
from bethink.store.schema import purges, users

_c = purges.c
_NOBODY = 0
_LASTING = select(_c.until).where(_c.owner == _NOBODY)
_OWED = Prepared(select(_c.owner, _c.version, _c.until).where(_c.owner > _NOBODY).limit(1000))


def announce(database: Database, until: int, spare: int) -> int:
    """Tell every process, with Redis or without, that it may hold entries until then. Return how long is on record."""
    with database.connection() as connection:
        if (known := connection.scalar(_LASTING) or 0) >= until:
            return known
    new = database.dialect.insert(purges).values(owner=_NOBODY, version=0, until=until + spare)
    keys = [_c.owner, _c.version]
    later = new.on_conflict_do_update(index_elements=keys, set_={"until": until + spare}, where=_c.until < until)
    database.write(lambda connection: connection.execute(later))
    return until


def owe(connection: Connection, user: int) -> None:
    """Record that a user's entries must leave Redis. Call it in the transaction that deletes, after `users.advance`."""
    owed = select(users.c.id, users.c.version, _c.until).join_from(users, purges, _c.owner == _NOBODY)
    connection.execute(insert(purges).from_select(list(_c), owed.where(users.c.id == user, _c.until > now())))


def owed(connection: Connection) -> Rows:
    """Return some of them: the user, a version, and the time by which the entries expire anyway."""
    return _OWED.run(connection)


def settle(connection: Connection, rows: Sequence[Sequence[int]]) -> None:
    """Delete the records of deletions that have been made."""
    one = delete(purges).where(_c.owner == bindparam("user"), _c.version == bindparam("stamp"))
    connection.execute(one, [{"user": user, "stamp": version} for user, version, _ in rows])
