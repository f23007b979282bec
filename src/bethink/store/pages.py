"""Queries on the pages of very large users' indexes."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, delete, insert, select

from bethink.store.prepared import Prepared, PreparedIn
from bethink.store.schema import pages

_c = pages.c
_OF_A_KIND = (_c.owner == bindparam("user"), _c.pack == bindparam("within"), _c.kind == bindparam("of"))
_SOME = PreparedIn(select(_c.number, _c.data).where(*_OF_A_KIND).where, _c.number)
_ALL = Prepared(select(_c.data).where(*_OF_A_KIND).order_by(_c.number))
_INSERT = Prepared(insert(pages))


def save(connection: Connection, user: int, pack: int, new: Sequence[tuple[int, int, bytes]]) -> None:
    """Store pages of one pack, each given as its kind, number and bytes."""
    shared = {"owner": user, "pack": pack}
    _INSERT.run_many(connection, [shared | {"kind": kind, "number": at, "data": data} for kind, at, data in new])


def some(connection: Connection, user: int, pack: int, kind: int, numbers: Sequence[int]) -> list[bytes]:
    """Return them in order. There are fewer if the pack has been dropped."""
    return [data for _, data in sorted(_SOME.run(connection, numbers, user=user, within=pack, of=kind))]


def whole(connection: Connection, user: int, pack: int, kind: int) -> bytes:
    """Return all of a pack's pages of one kind, joined."""
    return b"".join(row[0] for row in _ALL.run(connection, user=user, within=pack, of=kind))


def drop(connection: Connection, user: int, keeping: int | None = None) -> None:
    """Delete a user's pages, apart from one pack's."""
    connection.execute(delete(pages).where(_c.owner == user, _c.pack.is_distinct_from(keeping)))
