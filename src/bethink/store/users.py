"""Queries on users: who they are, and how far their data has got."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select, update

from bethink.records.names import Owner
from bethink.store.database import Database
from bethink.store.prepared import Prepared
from bethink.store.schema import users


class Head(NamedTuple):
    id: int
    version: int
    messages: int
    space: int | None


_HEAD = [users.c[field] for field in Head._fields]
_NAMED = (users.c.tenant == bindparam("of"), users.c.name == bindparam("user"))
_ONE = update(users).where(users.c.id == bindparam("user"))
_FIND = Prepared(select(*_HEAD).where(*_NAMED))
_ENTER = Prepared(update(users).where(*_NAMED).values(version=users.c.version + 1).returning(*_HEAD))
_ADVANCE = Prepared(_ONE.values(version=users.c.version + 1).returning(users.c.version))
_GROW = Prepared(_ONE.values(messages=bindparam("count"), space=bindparam("within")))


def head(connection: Connection, owner: Owner) -> Head | None:
    rows = _FIND.run(connection, of=owner.tenant, user=owner.user)
    return Head(*rows[0]) if rows else None


def enter(database: Database, connection: Connection, owner: Owner, space: int | None) -> Head:
    """Begin a write for a user, who is created if new. Their other writers wait for the commit."""
    while not (rows := _ENTER.run(connection, of=owner.tenant, user=owner.user)):
        new = {"tenant": owner.tenant, "name": owner.user, "version": 0, "messages": 0, "space": space}
        connection.execute(database.dialect.insert(users).on_conflict_do_nothing(), new)
    return Head(*rows[0])


def advance(connection: Connection, user: int) -> int:
    """Begin a write for a known user, and return the version to stamp on it."""
    return int(_ADVANCE.run(connection, user=user)[0][0])


def grow(connection: Connection, user: int, messages: int, space: int | None) -> None:
    _GROW.run(connection, user=user, count=messages, within=space)


def adopt(connection: Connection, user: int, space: int) -> None:
    connection.execute(_ONE.values(space=space), {"user": user})
