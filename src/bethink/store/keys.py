"""API keys. Only a hash of each is stored: they are random enough that a slow hash would add nothing."""

import hashlib
import secrets
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Literal, get_args

from sqlalchemy import ColumnElement, Connection, insert, select, update

from bethink.errors import InputError, NotFoundError
from bethink.records.names import checked_name
from bethink.records.times import from_micros, to_micros
from bethink.store.database import Database
from bethink.store.erasure import ERASED
from bethink.store.schema import api_keys

Role = Literal["read", "write", "admin"]
RIGHTS: tuple[Role, ...] = get_args(Role)
"""Each includes those before it."""

_c = api_keys.c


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


def create(
    database: Database, tenant: str, user: str | None, right: Role, *, store_wide: bool = False, label: str = ""
) -> tuple[Key, str]:
    """Return the key and its secret, which cannot be read again."""
    if user is not None and (right == "admin" or store_wide):
        raise InputError("a key that is bound to a user can only read or write that user's memory")
    names = checked_name(tenant, "tenant"), None if user is None else checked_name(user, "user")
    key = Key(
        secrets.token_hex(4), *names, right, store_wide, label and checked_name(label, "label"), datetime.now(UTC)
    )
    secret = f"bk_{key.id}_{secrets.token_hex(24)}"
    row = asdict(key) | {"hash": hashed(secret), "created": to_micros(key.created)}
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
    return [Key(**{**row, "created": from_micros(row["created"])}) for row in rows]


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
