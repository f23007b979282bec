"""Queries on users: who they are, and how far their data has got."""

import functools
import hashlib
import json
import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, func, select, update

from bethink.records.names import BASE_MARK, UserKey
from bethink.store import pages
from bethink.store.database import Database
from bethink.store.prepared import Prepared
from bethink.store.schema import unlearned, users


class UserState(NamedTuple):
    """A user's row: the counters by which caches and background work tell what has changed."""

    id: int
    version: int
    messages: int
    space: int | None
    epoch: int
    revision: int
    learned: int
    unread: int
    turns: int
    calls: int
    marked: bool
    policies: str | None
    tenant: str | None
    name: str | None
    pack: int | None

    @property
    def state(self) -> tuple[int, int]:
        """The same for as long as nothing that was stored has changed or gone."""
        return self.epoch, self.revision


class Outdated(Exception):
    """What some work was based on has changed, so the work is to be done again."""


_c = users.c
IS_BASE = func.substr(_c.name, 1, 1) == BASE_MARK
"""The condition for the rows that stand for knowledge bases. Neither it nor its negation holds for an erased row."""
_HEAD = [_c[field] for field in UserState._fields]
_NAMED = _c.handle == bindparam("hash")
_ONE = update(users).where(_c.id == bindparam("user"))
_FIND = Prepared(select(*_HEAD).where(_NAMED))
_NUMBERED = Prepared(select(*_HEAD).where(_c.id == bindparam("user")))
_ENTER = Prepared(update(users).where(_NAMED).values(version=_c.version + 1).returning(*_HEAD))
_ADVANCE = Prepared(_ONE.values(version=_c.version + 1).returning(*_HEAD))
_GROW = Prepared(_ONE.values(messages=bindparam("count"), space=bindparam("within")))


def head(connection: Connection, owner: UserKey) -> UserState | None:
    """Return the state of the user with this tenant and name, if there is one."""
    rows = _FIND.run(connection, hash=_handle(owner))
    return UserState(*rows[0]) if rows else None


def id_of(connection: Connection, owner: UserKey) -> int:
    """Return a user's row id. It is 0, which matches no row, if there is no such user."""
    state = head(connection, owner)
    return state.id if state else 0


def current(database: Database, owner: UserKey) -> UserState | None:
    """Return a user's state, read on a connection of its own."""
    with database.connection() as connection:
        return head(connection, owner)


def numbered(connection: Connection, user: int) -> UserState | None:
    """Return the state of the user with this row id, if there is one."""
    rows = _NUMBERED.run(connection, user=user)
    return UserState(*rows[0]) if rows else None


def enter(database: Database, connection: Connection, owner: UserKey, space: int | None) -> UserState:
    """Begin a write for a user, who is created if new. Their other writers wait for the commit."""
    while not (rows := _ENTER.run(connection, hash=_handle(owner))):
        counters = dict.fromkeys(("version", "messages", "revision", "learned", "unread", "turns", "calls"), 0)
        new = counters | {"handle": _handle(owner), "space": space, "epoch": new_epoch(), "marked": False}
        connection.execute(database.dialect.insert(users).on_conflict_do_nothing(), new)
    if (found := UserState(*rows[0])).name is None:
        change(connection, found.id, tenant=owner.tenant, name=owner.user)
    return found


def advance(connection: Connection, user: int) -> UserState | None:
    """Begin a write for a known user. The head's version is the one to stamp on it."""
    rows = _ADVANCE.run(connection, user=user)
    return UserState(*rows[0]) if rows else None


def resume(connection: Connection, seen: UserState) -> UserState:
    """Begin a write that rests on what was read under `seen`. Raises Outdated if that has changed."""
    if not (found := advance(connection, seen.id)) or found.state != seen.state:
        raise Outdated
    return found


def grow(connection: Connection, user: int, messages: int, space: int | None) -> None:
    """Record a user's new count of messages, and the embedding space that they were added under."""
    _GROW.run(connection, user=user, count=messages, within=space)


def change(connection: Connection, user: int, **values: Any) -> None:
    """Set some columns of a user's row."""
    connection.execute(_ONE.values(**values), {"user": user})


def revise(connection: Connection, user: int, *, reindex: bool = False) -> None:
    """Tell every process that stored rows have changed. With `reindex`, each must load the user's index anew."""
    change(connection, user, revision=_c.revision + 1, **({"epoch": new_epoch(), "pack": None} if reindex else {}))
    if reindex:
        pages.drop(connection, user)


def new_epoch() -> int:
    """Return a random epoch."""
    return secrets.randbits(62)


def behind(connection: Connection, most: int) -> dict[int, int]:
    """Return the users with messages that the rules have not read, and how far their seqs go.

    Those furthest behind come first, so that a pass which runs out of time starves nobody.
    """
    query = select(_c.id, _c.messages).where(unlearned).order_by(_c.learned - _c.messages)
    return dict(connection.execute(query.limit(most)).all())


def unpaged(connection: Connection, large: int) -> Sequence[int]:
    """Return the users who have at least `large` messages and no pages."""
    query = select(_c.id).where(_c.messages >= large, _c.pack.is_(None), _c.name.is_not(None))
    return connection.scalars(query).all()


def owners(connection: Connection, tenant: str | None = None, *, with_bases: bool = False) -> list[UserKey]:
    """Return all users, or a tenant's, oldest first."""
    query = select(_c.tenant, _c.name).where(_c.name.is_not(None) if with_bases else ~IS_BASE).order_by(_c.id)
    return [UserKey(*row) for row in connection.execute(query if tenant is None else query.where(_c.tenant == tenant))]


@functools.lru_cache(maxsize=1024)
def _handle(owner: UserKey) -> str:
    return hashlib.sha256(json.dumps(owner).encode()).hexdigest()[:32]
