"""Whole copies of a SQLite store: making one, checking it, and putting it in the store's place."""

import contextlib
import functools
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, delete, func, insert, inspect, select, update

from bethink.errors import StoreError
from bethink.store import archive, erasure, users
from bethink.store import schema as s
from bethink.store.database import Database


class PreservedRows(NamedTuple):
    """The rows that a restore keeps, because running processes and the archive depend on them."""

    spaces: list[dict[str, Any]]
    segments: list[dict[str, Any]]
    guarded: list[dict[str, Any]]
    keys: list[dict[str, Any]]
    collections: list[dict[str, Any]]
    counters: list[tuple[str, int]]


@contextlib.contextmanager
def _opened(path: Path, query: str = "") -> Iterator[sqlite3.Connection]:
    with contextlib.closing(sqlite3.connect(f"{path.resolve().as_uri()}?{query}", timeout=60, uri=True)) as connection:
        yield connection


def copy_out(database: Database, target: Path) -> None:
    """Write a snapshot of the store to a file while others write. It holds no bytes of deleted rows."""
    with database.connection() as connection:
        connection.exec_driver_sql("VACUUM INTO :path", {"path": str(target)})


def copy_in(source: Path, target: Path) -> None:
    """Check a file and copy it, without changing it or leaving anything beside it."""
    try:
        with _opened(source, "mode=ro" if Path(f"{source}-wal").exists() else "immutable=1") as connection:
            named = connection.execute("SELECT type, name FROM sqlite_master").fetchall()
            if ("table", s.VERSION_TABLE) not in named or any(kind in ("trigger", "view") for kind, _ in named):
                raise StoreError(f"{source} is not a backup of a bethink store")
            with _opened(target) as copy:
                connection.backup(copy)
    except sqlite3.Error as error:
        raise StoreError(f"{source} is damaged, or is not a backup of a bethink store: {error}") from None


def faults(connection: Connection) -> list[str]:
    """Return what is wrong with the file's structure or its tables."""
    found = []
    if connection.dialect.name == "sqlite":
        found = [line for line in connection.exec_driver_sql("PRAGMA integrity_check(5)").scalars() if line != "ok"]
    inspector = inspect(connection)
    for name, table in s.tables.tables.items():
        present = {column["name"] for column in inspector.get_columns(name)} if inspector.has_table(name) else set()
        if not present.issuperset(table.c.keys()):
            found.append(f"the table {name} is missing, or lacks a column")
    return found


def make_whole(copy: Database) -> None:
    """Bring archived rows back, since an erasure in the store that owns their files will delete those."""

    def thaw(user: int, number: int, seqs: set[int], connection: Connection) -> None:
        archive.thaw(connection, user, number, seqs)

    with copy.connection() as connection:
        owners = connection.scalars(select(s.segments.c.owner).distinct()).all()
        held = [(user, *pair) for user in owners for pair in archive.holding(connection, user).items()]
    for user, number, seqs in held:
        copy.write(functools.partial(thaw, user, number, seqs))
    copy.write(_detach)
    with copy.exclusively() as connection:
        if connection.scalar(select(s.messages.c.seq).where(s.messages.c.segment.is_not(None)).limit(1)) is not None:
            raise StoreError("some archived messages are in no archive file")
        copy.dialect.prepare(connection)


def _detach(connection: Connection) -> None:
    """Leave the original its files and vector indexes. The copy makes its own."""
    for table in (s.segments, s.scrubs, s.pages, s.collections):
        connection.execute(delete(table))
    connection.execute(update(s.users).where(s.users.c.pack.is_not(None)).values(pack=None))
    connection.execute(delete(s.jobs).where(s.jobs.c.kind.startswith("page:")))


def totals(connection: Connection) -> tuple[int, int]:
    """Return the store's numbers of users and of messages."""
    named = connection.execute(select(func.count(s.users.c.name)).where(~users.IS_BASE)).scalar_one()
    return named, connection.execute(select(func.count()).select_from(s.messages)).scalar_one()


def preserved_rows(connection: Connection) -> PreservedRows:
    """Return the rows of a store that a restore must keep."""

    def rows(table: Table) -> list[dict[str, Any]]:
        return [dict(row) for row in connection.execute(select(table)).mappings()]

    counters = [(name, seq) for name, seq in connection.exec_driver_sql("SELECT name, seq FROM sqlite_sequence")]
    return PreservedRows(
        rows(s.spaces), rows(s.segments), rows(s.guarded), rows(s.api_keys), rows(s.collections), counters
    )


def fit(preserved: PreservedRows, connection: Connection) -> None:
    """Ready a copy to take the place of a store that other processes have open."""
    _renumber_spaces(connection, preserved.spaces)
    for user in connection.scalars(select(s.users.c.id)).all():
        users.revise(connection, user, reindex=True)
    connection.execute(update(s.users).values(space=None))  # so that a running embedder's next look finds any gaps
    for row in preserved.segments:
        connection.execute(insert(s.segments), row | {"state": "doomed"})
    for row in preserved.collections:
        connection.execute(insert(s.collections), row | {"space": None})
    for row in preserved.guarded:
        connection.execute(insert(s.guarded).prefix_with("OR IGNORE"), row)
    for row in preserved.keys:  # a key that was revoked after the backup stays so
        connection.execute(insert(s.api_keys).prefix_with("OR REPLACE"), row)
    connection.execute(delete(s.replays))
    # A number that work in flight still holds must not be given to another user, file or scrub.
    own = dict(preserved_rows(connection).counters)
    connection.exec_driver_sql("DELETE FROM sqlite_sequence")
    for name, seq in (own | {name: max(seq, own.get(name, 0)) for name, seq in preserved.counters}).items():
        connection.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (:name, :seq)", {"name": name, "seq": seq})
    erasure.owe_scrub(connection)


def overwrite(connection: Connection, source: Path) -> None:
    """Replace the store with a file, in one transaction, so that a reader sees the old store or the new."""
    target = connection.connection.driver_connection
    assert isinstance(target, sqlite3.Connection)
    with _opened(source) as copy:
        copy.backup(target)


def _renumber_spaces(connection: Connection, live: list[dict[str, Any]]) -> None:
    """A running process has looked up its embedder's number once and for all."""
    own = {row["name"]: dict(row) for row in connection.execute(select(s.spaces)).mappings()}
    final = {row["name"]: row for row in live}
    for name, row in own.items():
        number = final[name]["id"] if name in final else max((r["id"] for r in final.values()), default=0) + 1
        final[name] = row | {"id": number}
    moves = [(row["id"], final[name]["id"]) for name, row in own.items() if row["id"] != final[name]["id"]]
    # By way of negative numbers, because two spaces may be swapping theirs.
    for old, new in [*((old, -new) for old, new in moves), *((-new, new) for _, new in moves)]:
        for table in (s.vectors, s.sentences, s.items):
            connection.execute(update(table).where(table.c.space == old).values(space=new))
        connection.execute(update(s.jobs).where(s.jobs.c.kind == f"embed:{old}").values(kind=f"embed:{new}"))
    connection.execute(delete(s.spaces))
    for row in final.values():
        connection.execute(insert(s.spaces), row)
