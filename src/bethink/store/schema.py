"""The tables. A change here needs a migration, and a new FORMAT."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)
from sqlalchemy.types import TypeEngine

FORMAT = "1"
VERSION_TABLE = "bethink_version"

tables = MetaData()


def _key(name: str, kind: type[TypeEngine[Any]] = Integer) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _required(name: str, kind: type[TypeEngine[Any]]) -> Column[Any]:
    return Column(name, kind, nullable=False)


# Every other key starts with `owner`, this table's id, which stands for a tenant and a user.
users = Table(
    "users",
    tables,
    Column("id", Integer, primary_key=True),
    _required("tenant", Text),
    _required("name", Text),
    # Rises with each write. Changed rows carry it, so that an index can fetch just what it has missed.
    _required("version", BigInteger),
    _required("messages", Integer),
    # The space in which every message has a vector or a job for one, if there is such a space.
    Column("space", Integer),
    UniqueConstraint("tenant", "name", name="users_by_name"),
    sqlite_autoincrement=True,
)

messages = Table(
    "messages",
    tables,
    _key("owner"),
    _key("seq"),
    _required("version", BigInteger),
    Column("key", Text),
    _required("namespace", Text),
    _required("session", Text),
    _required("role", Text),
    Column("name", Text),
    _required("at", BigInteger),
    _required("zone", Text),
    _required("digest", BigInteger),
    _required("retracted", Boolean),
    _required("passages", LargeBinary),
    _required("terms", LargeBinary),
    Column("meta", Text),
    # Last, so that loading an index does not read it.
    _required("body", Text),
    Index("messages_by_version", "owner", "version"),
    Index("messages_by_session", "owner", "session", "namespace", "seq"),
)
_keyed = messages.c.key.is_not(None)
Index(
    "messages_by_key",
    messages.c.owner,
    messages.c.key,
    unique=True,
    sqlite_where=_keyed,
    postgresql_where=_keyed,
)
# Spelt out, because a partial index serves only a query that repeats its condition without parameters.
instructing = text("role IN ('system', 'developer')")
Index(
    "instructions",
    messages.c.owner,
    messages.c.digest,
    sqlite_where=instructing,
    postgresql_where=instructing,
)

spaces = Table(
    "spaces",
    tables,
    Column("id", Integer, primary_key=True),
    _required("name", Text),
    Column("dimensions", Integer),
    UniqueConstraint("name", name="spaces_by_name"),
)

vectors = Table(
    "vectors",
    tables,
    _key("owner"),
    _key("space"),
    _key("seq"),
    _key("part"),
    _required("version", BigInteger),
    _required("vector", LargeBinary),
    Index("vectors_by_version", "owner", "space", "version"),
)

uses = Table(
    "uses",
    tables,
    _key("owner"),
    _key("seq"),
    _required("version", BigInteger),
    _required("count", Integer),
    _required("at", BigInteger),
    Index("uses_by_version", "owner", "version"),
    sqlite_with_rowid=False,
)

jobs = Table(
    "jobs",
    tables,
    _key("owner"),
    _key("kind", Text),
    _key("seq"),
    _required("created", BigInteger),
    # When the job may next be taken: a claim or a failure moves it on. Null once it has failed for good.
    Column("due", BigInteger),
    _required("attempts", Integer),
    _required("outage", Boolean),
    Column("error", Text),
    Index("jobs_by_due", "kind", "due"),
    sqlite_with_rowid=False,
)
