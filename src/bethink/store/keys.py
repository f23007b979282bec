"""API keys. Only a hash of each is stored: they are random enough that a slow hash would add nothing."""

import hashlib
import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any, Literal, get_args

from sqlalchemy import ColumnElement, Connection, insert, select, update

from bethink.errors import InputError, NotFoundError
from bethink.records.names import checked_bases, checked_name
from bethink.records.times import from_micros, to_micros
from bethink.store.database import Database
from bethink.store.erasure import ERASED
from bethink.store.schema import api_keys

Role = Literal["read", "write", "admin"]
RIGHTS: tuple[Role, ...] = get_args(Role)
"""Each includes those before it."""

_c = api_keys.c
_LISTS = ("knowledge", "knowledge_write")


@dataclass(frozen=True, slots=True)
class Key:
    """An API key, without its secret. With no `user`, it reaches the whole tenant."""

    id: str
    tenant: str
    user: str | None
    right: Role
    store_wide: bool
    """Whether it reaches what all tenants share: metrics and upkeep."""
    label: str
    created: datetime
    revoked: bool = False
    knowledge: tuple[str, ...] = ()
    """The knowledge bases that its requests read, unless they name fewer."""
    knowledge_write: tuple[str, ...] = ()
    """Those that it may change, and read too. An admin key may do both with any of its tenant's."""


def create(
    database: Database,
    tenant: str,
    user: str | None,
    right: Role,
    *,
    store_wide: bool = False,
    label: str = "",
    knowledge: Sequence[str] = (),
    knowledge_write: Sequence[str] = (),
) -> tuple[Key, str]:
    """Return the key and its secret, which cannot be read again."""
    if user is not None and (right == "admin" or store_wide):
        raise InputError("a key that is bound to a user can only read or write that user's memory")
    if knowledge_write and (user is not None or right == "read"):
        raise InputError("only a key that has the write right and is bound to no user can write to a knowledge base")
    key = Key(
        id=secrets.token_hex(4),
        tenant=checked_name(tenant, "tenant"),
        user=None if user is None else checked_name(user, "user"),
        right=right,
        store_wide=store_wide,
        label=label and checked_name(label, "label"),
        created=datetime.now(UTC),
        knowledge=checked_bases(knowledge),
        knowledge_write=checked_bases(knowledge_write),
    )
    secret = f"bk_{key.id}_{secrets.token_hex(24)}"
    row = asdict(key) | {"hash": hashed(secret), "created": to_micros(key.created)}
    row |= {name: json.dumps(row[name]) for name in _LISTS}
    database.write(lambda connection: connection.execute(insert(api_keys), row))
    return key, secret


def hashed(secret: str) -> str:
    """Return the hash under which a secret is stored."""
    return hashlib.sha256(secret.encode()).hexdigest()


def find(database: Database, hash: str) -> Key | None:
    """Return the key whose secret has this hash, unless it is revoked."""
    return next(iter(listing(database, _c.hash == hash, ~_c.revoked)), None)


def listing(database: Database, *where: ColumnElement[bool]) -> list[Key]:
    """Return the keys that meet some conditions, oldest first."""
    query = select(*(_c[field] for field in Key.__slots__)).where(*where).order_by(_c.created)
    with database.connection() as connection:
        rows = connection.execute(query).mappings().all()
    return [_key_from(dict(row)) for row in rows]


def _key_from(row: Mapping[str, Any]) -> Key:
    lists = {name: tuple(json.loads(row[name] or "[]")) for name in _LISTS}
    return Key(**{**row, **lists, "created": from_micros(row["created"])})


def count_bound(connection: Connection, tenant: str, user: str | None) -> int:
    """Count the keys that are bound to a user or, with None, to any of a tenant's users."""
    return len(connection.scalars(select(_c.id).where(*_bound_to(tenant, user))).all())


def erase_bound(connection: Connection, tenant: str, user: str | None) -> int:
    """Revoke the keys that `count_bound` counts, take every name off them, and return how many there were."""
    anonymous = {"revoked": True, "tenant": ERASED, "user": ERASED, "label": ""}
    return connection.execute(update(api_keys).where(*_bound_to(tenant, user)).values(anonymous)).rowcount


def _bound_to(tenant: str, user: str | None) -> list[ColumnElement[bool]]:
    return [_c.tenant == tenant, _c.user.is_not(None) if user is None else _c.user == user]


def revoke(database: Database, id: str) -> None:
    """Revoke a key. Raises NotFoundError if no key has this id."""
    statement = update(api_keys).where(_c.id == checked_name(id, "id")).values(revoked=True)
    if not database.write(lambda connection: connection.execute(statement).rowcount):
        raise NotFoundError("no key has that id; `bethink keys list` shows them")
