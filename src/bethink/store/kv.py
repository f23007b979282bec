"""Queries on the key-value store's items."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, select, update

from bethink.store.database import Database
from bethink.store.prepared import Prepared, Rows
from bethink.store.schema import items, users

Key = tuple[int, str, str]
"""An item's owner, path and key."""


class ItemRow(NamedTuple):
    """One stored item. Its value is JSON, and its times are in microseconds."""

    owner: int
    path: str
    key: str
    created: int
    updated: int
    ttl: int | None
    value: str

    @property
    def place(self) -> Key:
        """The item's primary key."""
        return self.owner, self.path, self.key


class ItemScope(NamedTuple):
    """The items that a search may see."""

    tenant: str
    user: int | None
    """None for all of the tenant's."""
    prefix: str
    now: int
    holding: str = ""
    """If given, values whose JSON lacks this text may be left out."""


_c = items.c
_ROW = [_c[field] for field in ItemRow._fields]
_ONE = (_c.owner == bindparam("user"), _c.path == bindparam("under"), _c.key == bindparam("name"))
_LIVE = _c.expires.is_(None) | (_c.expires > bindparam("now"))
_GET = Prepared(select(*_ROW).where(*_ONE, _LIVE))
_DELETE = Prepared(delete(items).where(*_ONE))
_REFRESH = Prepared(update(items).where(*_ONE, _LIVE).values(expires=_c.ttl + bindparam("now")))
_INSERT = Prepared(items.insert())
_WITHIN = func.substr(_c.path, 1, bindparam("length")) == bindparam("prefix")
_TENANTS = _c.owner.in_(select(users.c.id).where(users.c.tenant == bindparam("tenant")))
_HOLDING = (bindparam("holding") == "") | _c.value.like(bindparam("pattern"), escape="!")
_FIRST_PAGE = 64


class _ScopedQuery:
    """A query over an `ItemScope`, which reads one user's rows when it can."""

    def __init__(self, query: Any) -> None:
        self._own, self._all = (
            Prepared(query.where(whose, _WITHIN, _LIVE, _HOLDING))
            for whose in (_c.owner == bindparam("user"), _TENANTS)
        )

    def run(self, connection: Connection, scope: ItemScope, **values: int) -> Rows:
        query = self._all if scope.user is None else self._own
        pattern = re.sub("[!%_]", r"!\g<0>", scope.holding)
        return query.run(connection, **scope._asdict(), length=len(scope.prefix), pattern=f"%{pattern}%", **values)


_NEWEST_FIRST = select(*_ROW).order_by(_c.updated.desc(), _c.path, _c.key)
_PAGE = _ScopedQuery(_NEWEST_FIRST.limit(bindparam("most")))
_PATHS = _ScopedQuery(select(_c.path).distinct())
_INDEXED = _ScopedQuery(select(_c.owner, _c.path, _c.key, _c.space, _c.vector, _c.terms))
_IN_OTHER_SPACES = _ScopedQuery(select(*_ROW, _c.terms).where(_c.space.is_(None) | (_c.space != bindparam("current"))))
_SET_VECTOR = Prepared(
    update(items)
    .where(*_ONE, _c.updated == bindparam("written"))
    .values(space=bindparam("current"), vector=bindparam("embedded"))
)


def get(connection: Connection, key: Key, now: int) -> ItemRow | None:
    """Return an item, or None if it is missing or has expired."""
    rows = _GET.run(connection, **_named(key), now=now)
    return ItemRow(*rows[0]) if rows else None


def put(connection: Connection, row: ItemRow, space: int | None, vector: bytes, terms: bytes) -> None:
    """Store an item in the place of any with its key. The caller must hold the owner's lock."""
    old = get(connection, row.place, row.updated)
    remove(connection, [row.place])
    more = {"expires": row.ttl and row.updated + row.ttl, "space": space, "vector": vector, "terms": terms}
    _INSERT.run(connection, **row._asdict() | more | {"created": (old or row).created})


def remove(connection: Connection, keys: Collection[Key]) -> int:
    """Delete some items, and return how many keys were given."""
    _DELETE.run_many(connection, [*map(_named, keys)])
    return len(keys)


def refresh(database: Database, keys: Sequence[Key], now: int) -> None:
    """Start some items' TTLs again from now."""
    rows = [_named(key) | {"now": now} for key in sorted(keys)]
    database.write(lambda connection: _REFRESH.run_many(connection, rows))


def newest_first(connection: Connection, scope: ItemScope) -> Iterator[ItemRow]:
    """Yield the items in a scope, newest first. A few are fetched first, since most searches stop early."""
    first = [ItemRow(*row) for row in _PAGE.run(connection, scope, most=_FIRST_PAGE)]
    yield from first
    if len(first) == _FIRST_PAGE:
        seen = {row.place for row in first}
        rest = _PAGE.run(connection, scope, most=2**31 - 1)
        yield from (ItemRow(*row) for row in rest if row[:3] not in seen)


def paths(connection: Connection, scope: ItemScope) -> list[str]:
    """Return the paths that have items in a scope."""
    return [row[0] for row in _PATHS.run(connection, scope)]


def indexed(connection: Connection, scope: ItemScope) -> Rows:
    """Return each item's owner, path, key, space, vector and terms."""
    return _INDEXED.run(connection, scope)


def in_other_spaces(connection: Connection, within: ItemScope, space: int) -> list[tuple[ItemRow, bytes]]:
    """Return the items that were put with another embedder or with none, each with its terms."""
    return [(ItemRow(*row[:-1]), row[-1]) for row in _IN_OTHER_SPACES.run(connection, within, current=space)]


def set_vectors(database: Database, vectors: Sequence[tuple[ItemRow, bytes]], space: int) -> None:
    """Replace the vectors of items, except those that have been put again since they were read."""
    rows = [
        _named(row.place) | {"written": row.updated, "current": space, "embedded": vector}
        for row, vector in sorted(vectors, key=lambda pair: pair[0].place)
    ]
    database.write(lambda connection: _SET_VECTOR.run_many(connection, rows))


def owned(connection: Connection, user: int) -> list[ItemRow]:
    """Return all of a user's items, expired ones too."""
    return [ItemRow(*row) for row in connection.execute(select(*_ROW).where(_c.owner == user))]


def live(connection: Connection, user: int, now: int) -> Iterator[Any]:
    """Yield a user's whole rows, in order."""
    rows = connection.execute(select(items).where(_c.owner == user, _LIVE), {"now": now})
    return iter(sorted(rows, key=lambda row: (row.path, row.key)))


def due(connection: Connection, now: int) -> int:
    """Return how many items have expired."""
    return connection.execute(select(func.count()).where(_c.expires <= now)).scalar_one()


def purge(connection: Connection, now: int, user: int | None = None) -> int:
    """Delete the expired items, or only one user's, and return how many there were."""
    whose = [] if user is None else [_c.owner == user]
    return connection.execute(delete(items).where(_c.expires <= now, *whose)).rowcount


def _named(key: Key) -> dict[str, Any]:
    return dict(zip(("user", "under", "name"), key, strict=True))
