"""All that differs between SQLite and PostgreSQL."""

import contextlib
import importlib.util
import os
import sqlite3
import tempfile
import weakref
from pathlib import Path
from shutil import rmtree
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, Table, create_engine, make_url
from sqlalchemy.dialects import sqlite

from bethink.errors import InputError, MissingExtraError

_WAIT_SECONDS = 60
_POOL: dict[str, Any] = {"isolation_level": "AUTOCOMMIT", "hide_parameters": True, "pool_size": 8}


class Dialect:
    """Reads are single statements in autocommit. Writes begin their own transaction."""

    name: str
    engine: Engine
    begin = "BEGIN"

    def insert(self, table: Table) -> Any:
        """An insert that can say what to do on a conflict."""
        raise NotImplementedError

    def writing(self) -> contextlib.AbstractContextManager[object]:
        """Held around each write transaction."""
        return contextlib.nullcontext()

    def prepare(self, connection: Connection) -> None:
        """Called before the transaction that migrates."""

    def lock_schema(self, connection: Connection) -> None:
        """Called within it."""

    def after_fork(self) -> None:
        """Called in the child."""


class SQLite(Dialect):
    # A read transaction that turns into a write fails at once if another has written since.
    begin = "BEGIN IMMEDIATE"

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path.expanduser().resolve()
        self._path.parent.mkdir(parents=True, exist_ok=True)
        # Conversations are private, and SQLite gives its side files the mode of this one.
        with contextlib.suppress(FileExistsError):
            os.close(os.open(self._path, os.O_CREAT | os.O_EXCL, 0o600))
        url = URL.create("sqlite", database=str(self._path))
        self.engine = create_engine(
            url, creator=self._connect, max_overflow=-1, pool_reset_on_return=None, **_POOL
        )
        self.after_fork()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path, timeout=_WAIT_SECONDS, check_same_thread=False)
        connection.executescript("PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA secure_delete=ON")
        return connection

    def insert(self, table: Table) -> Any:
        return sqlite.insert(table)

    def writing(self) -> contextlib.AbstractContextManager[object]:
        """A commit may checkpoint, and before SQLite 3.51.3 that must not race another process's write."""
        return self._lock.acquire(timeout=_WAIT_SECONDS, poll_interval=0.001)

    def prepare(self, connection: Connection) -> None:
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")

    def after_fork(self) -> None:
        self._lock = FileLock(f"{self._path}.lock", thread_local=False)


class PostgreSQL(Dialect):
    def __init__(self, location: str) -> None:
        if not importlib.util.find_spec("psycopg"):
            raise MissingExtraError("PostgreSQL", "postgres")
        url = make_url(location).set(drivername="postgresql+psycopg")
        self.name = url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)
        self.engine = create_engine(url, pool_pre_ping=True, **_POOL)

    def insert(self, table: Table) -> Any:
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)

    def lock_schema(self, connection: Connection) -> None:
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('bethink schema'))")


def dialect_for(location: object) -> Dialect:
    if (
        not isinstance(location, str | os.PathLike)
        or not (text := os.fspath(location)).strip()
        or "\0" in text
    ):
        raise InputError("the store must be a file's path or a postgresql:// URL")
    scheme, separator, rest = text.partition("://")
    if text == ":memory:":
        # A real file, because a database in memory cannot be shared between connections as a WAL one is.
        folder = tempfile.mkdtemp(prefix="bethink-")
        dialect = SQLite(Path(folder, "memory.db"))
        weakref.finalize(dialect, _remove, folder, os.getpid())
        return dialect
    if not separator:
        return SQLite(Path(text))
    if scheme == "sqlite" and rest.startswith("/"):
        return SQLite(Path(rest[1:]))
    if scheme in ("postgresql", "postgres", "postgresql+psycopg"):
        return PostgreSQL(text)
    raise InputError(f"{scheme}:// is not a store; give a file's path or a postgresql:// URL")


def _remove(folder: str, process: int) -> None:
    if os.getpid() == process:
        rmtree(folder, ignore_errors=True)
