"""Queries on the record of where very large users' vectors have been copied.

A copy may hold vectors that are gone from the database. It is *stale* until it has been pruned under the user's
present epoch, with nothing on its way to it.
"""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from bethink.store import jobs
from bethink.store.schema import collections, messages, users

_c = collections.c


class Collection(NamedTuple):
    """One copy of a user's vectors in a vector index. Its `space` is None once it is to be dropped."""

    owner: int
    name: str
    home: str
    space: int | None
    epoch: int
    until: int


def live(connection: Connection, user: int) -> list[Collection]:
    """Return a user's collections that are still wanted."""
    query = select(collections).where(_c.owner == user, _c.space.is_not(None))
    return [Collection(*row) for row in connection.execute(query)]


def begin(connection: Connection, user: int, epoch: int, home: str, space: int) -> Collection:
    """Return the user's collection for a space and a home, and give up any in another."""
    same = (_c.home == home) & (_c.space == space)
    doom(connection, user, ~same)
    if found := live(connection, user):
        return found[0]
    # Random, because several stores may share one Qdrant.
    new = Collection(user, f"bethink_{user}_{secrets.token_hex(8)}", home, space, epoch, 0)
    connection.execute(insert(collections), new._asdict())
    return new


def doom(connection: Connection, user: int, *where: ColumnElement[bool]) -> None:
    """Mark a user's collections that meet some conditions, so that the next scrub drops them."""
    connection.execute(update(collections).where(_c.owner == user, *where).values(space=None))


def hold(connection: Connection, collection: Collection, seconds: float) -> bool:
    """Say that vectors are on their way, or with 0 that none are. Return whether the collection is still wanted."""
    statement = update(collections).where(*_one(collection)).values(until=jobs.now(seconds) if seconds else 0)
    return connection.scalar(statement.returning(_c.space)) is not None


def stale(connection: Connection) -> list[Collection]:
    """Return the collections to prune or drop, each with its user's present epoch in place of its own."""
    present = select(users.c.epoch).where(users.c.id == _c.owner).scalar_subquery()
    query = select(_c.owner, _c.name, _c.home, _c.space, present, _c.until)
    return [Collection(*row) for row in connection.execute(query.where(_c.space.is_(None) | (_c.epoch != present)))]


def kept_seqs(connection: Connection, user: int) -> Sequence[int]:
    """Return the seqs of all of a user's stored messages."""
    return connection.scalars(select(messages.c.seq).where(messages.c.owner == user)).all()


def pruned(collection: Collection, connection: Connection) -> None:
    """Record that a collection holds no deleted vector, as of its epoch."""
    connection.execute(update(collections).where(*_one(collection)).values(epoch=collection.epoch))


def forget(collection: Collection, connection: Connection) -> None:
    """Delete the record of a collection that has been dropped."""
    connection.execute(delete(collections).where(*_one(collection)))


def _one(collection: Collection) -> tuple[ColumnElement[bool], ...]:
    return _c.owner == collection.owner, _c.name == collection.name
