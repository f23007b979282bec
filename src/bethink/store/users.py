"""Queries on users: who they are, and how far their data has got."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select, update

from bethink.records.names import Owner
from bethink.store.database import Database
from bethink.store.schema import users


class Head(NamedTuple):
    id: int
    version: int
    messages: int
    space: int | None


_HEAD = [users.c[field] for field in Head._fields]
_FIND = select(*_HEAD).where(users.c.tenant == bindparam("tenant"), users.c.name == bindparam("name"))
_ADVANCE = (
    update(users)
    .where(users.c.id == bindparam("user"))
    .values(version=users.c.version + 1)
    .returning(users.c.version)
)
_ENTER = (
    update(users)
    .where(users.c.tenant == bindparam("of"), users.c.name == bindparam("user"))
    .values(version=users.c.version + 1)
    .returning(*_HEAD)
)
_COUNT = update(users).where(users.c.id == bindparam("user"))


def head(connection: Connection, owner: Owner) -> Head | None:
    row = connection.execute(_FIND, {"tenant": owner.tenant, "name": owner.user}).first()
    return Head(*row) if row else None


def enter(database: Database, connection: Connection, owner: Owner, space: int | None) -> Head:
    """Begin a write for a user, who is created if new. Their other writers wait for the commit."""
    names = {"of": owner.tenant, "user": owner.user}
    if not (row := connection.execute(_ENTER, names).first()):
        new = {"tenant": owner.tenant, "name": owner.user, "version": 0, "messages": 0, "space": space}
        connection.execute(database.dialect.insert(users).on_conflict_do_nothing(), new)
        row = connection.execute(_ENTER, names).one()
    return Head(*row)


def advance(connection: Connection, user: int) -> int:
    """Begin a write for a known user, and return the version to stamp on it."""
    return int(connection.execute(_ADVANCE, {"user": user}).scalar_one())


def record(connection: Connection, user: int, **columns: int | None) -> None:
    connection.execute(_COUNT, {"user": user, **columns})
