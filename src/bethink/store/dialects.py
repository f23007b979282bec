"""All that differs between SQLite and PostgreSQL."""

import contextlib
import importlib.util
import math
import os
import re
import selectors
import sqlite3
import tempfile
import time
import weakref
from collections.abc import Iterator
from pathlib import Path
from shutil import rmtree
from typing import Any

from filelock import lock_descriptor, unlock_descriptor
from sqlalchemy import URL, Connection, Engine, LargeBinary, Table, Text, create_engine, event, make_url
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import ArgumentError, DisconnectionError
from sqlalchemy.pool import ConnectionPoolEntry

from bethink.errors import InputError, MissingExtraError
from bethink.store.schema import tables

_BAD_URL = "give PostgreSQL as a URL such as postgresql://user:password@host:5432/database, percent-encoded"
_MEANT_FOR_POSTGRES = re.compile(r"^postgres(ql)?(:|//)|\b(password|dbname)=")
_WAIT_SECONDS = 60
_READER_MILLISECONDS = 250
_TRUSTED_SECONDS = 1.0
# `select` takes only low descriptors, but Windows has nothing else.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)
_POOL: dict[str, Any] = {"isolation_level": "AUTOCOMMIT", "hide_parameters": True, "pool_size": 8}

# Without these, a call waits for many minutes on a server that has vanished. The URL can set them otherwise.
_PATIENCE = {
    "connect_timeout": "10",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "5",
    "tcp_user_timeout": "15000",
}
# The only text and bytes that the planner may sample, because they are ours and not a user's.
_SAMPLED = {"role", "kind", "state"}


class Dialect:
    """What differs between databases. Reads are single statements in autocommit; writes begin a transaction."""

    name: str
    engine: Engine
    begin = "BEGIN"
    scrubs = False
    """Whether deleted bytes can be got out of its files."""
    locks_rows = False
    """Whether transactions write side by side."""

    @staticmethod
    def insert(table: Table) -> Any:
        """Return an insert that can say what to do on a conflict. It is static, so that it can key a cache."""
        raise NotImplementedError

    def identity(self, connection: Connection) -> str:
        """Return a text that tells this store from any other, even a copy, by whatever address it is reached."""
        raise NotImplementedError

    def writing(self) -> contextlib.AbstractContextManager[object]:
        """Return the lock to hold around each write transaction."""
        return contextlib.nullcontext()

    def prepare(self, connection: Connection) -> None:
        """Set the database up, before the transaction that migrates."""

    def lock_schema(self, connection: Connection) -> None:
        """Keep other migrations out. It is the first step of the transaction that migrates."""

    def finish_schema(self, connection: Connection) -> None:
        """Adjust the new tables. It is the last step of the transaction that migrates."""

    def try_lock(self, connection: Connection, user: int) -> bool:
        """Take a user's advisory lock until the transaction ends, unless another process has it."""
        return True

    def rewrite(self, connection: Connection) -> None:
        """Rewrite the files without their deleted rows. `truncate_log` must follow."""

    def truncate_log(self, connection: Connection) -> bool:
        """Empty the write-ahead log, and return whether that could be done now."""
        return True

    def size(self) -> int:
        """Return the number of bytes that `rewrite` has to go through."""
        return 0

    def release(self) -> None:
        """Close everything that is open. It opens again when next used."""
        self.engine.dispose()


class SQLite(Dialect):
    """A store in one SQLite file, in WAL mode."""

    # A read transaction that turns into a write fails at once if another has written since.
    begin = "BEGIN IMMEDIATE"
    scrubs = True

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self.path = path.expanduser().resolve()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # Conversations are private, and SQLite gives its side files the mode of this one.
        with contextlib.suppress(FileExistsError):
            os.close(os.open(self.path, os.O_CREAT | os.O_EXCL, 0o600))
        url = URL.create("sqlite", database=str(self.path))
        self.engine = create_engine(
            url, creator=self._connect, paramstyle="named", max_overflow=-1, pool_reset_on_return=None, **_POOL
        )
        self._lock: int | None = None

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=_WAIT_SECONDS, check_same_thread=False)
        connection.executescript("PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA secure_delete=ON")
        return connection

    @staticmethod
    def insert(table: Table) -> Any:
        """Return SQLite's insert."""
        return sqlite.insert(table)

    def identity(self, connection: Connection) -> str:
        """Return the file's name and inode."""
        return f"{self.path.name} {self.path.stat().st_ino}"

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the lock file. Before SQLite 3.51.3, a commit's checkpoint must not race another process's write."""
        if self._lock is None:
            self._lock = os.open(f"{self.path}.lock", os.O_CREAT | os.O_RDWR, self.path.stat().st_mode & 0o666)
        deadline = time.monotonic() + _WAIT_SECONDS
        while not lock_descriptor(self._lock, blocking=False):
            if time.monotonic() > deadline:
                raise TimeoutError(f"another process has been writing for {_WAIT_SECONDS} seconds")
            time.sleep(0.001)
        try:
            yield
        finally:
            unlock_descriptor(self._lock)

    def prepare(self, connection: Connection) -> None:
        """Set the page size and WAL mode."""
        # Each table and index takes a page even when empty. This size makes small and large stores alike the smallest.
        connection.exec_driver_sql("PRAGMA page_size=2048")
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")

    def rewrite(self, connection: Connection) -> None:
        """Vacuum the file. `secure_delete` is not enough: rows that moved between pages leave copies in the gaps."""
        connection.exec_driver_sql("VACUUM")

    def truncate_log(self, connection: Connection) -> bool:
        """Checkpoint and empty the log. Return False soon if a reader blocks it, since writers are waiting."""
        try:
            connection.exec_driver_sql(f"PRAGMA busy_timeout={_READER_MILLISECONDS}")
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout={_WAIT_SECONDS * 1000}")

    def size(self) -> int:
        """Return the file's size."""
        return self.path.stat().st_size

    def release(self) -> None:
        """Close the connections and the lock file."""
        super().release()
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None


class PostgreSQL(Dialect):
    """A store in a PostgreSQL database."""

    # A process that freezes, or loses its machine, must not keep its users' rows locked.
    begin = f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{_WAIT_SECONDS}s'"
    locks_rows = True

    def __init__(self, location: str) -> None:
        if not importlib.util.find_spec("psycopg"):
            raise MissingExtraError("PostgreSQL", "postgres")
        url = _parsed(location).set(drivername="postgresql+psycopg")
        self.name = url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)
        url = url.set(query={**_PATIENCE, **url.query})
        self.engine = create_engine(url, pool_use_lifo=True, **_POOL)
        event.listen(self.engine, "connect", _suit_pooler)
        event.listen(self.engine, "checkout", _check_alive)
        event.listen(self.engine, "checkin", lambda _, entry: entry.info.update(idle=time.monotonic()))

    @staticmethod
    def insert(table: Table) -> Any:
        """Return PostgreSQL's insert."""
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)

    def identity(self, connection: Connection) -> str:
        """Return the cluster's id, the database's name and the oid of the users table."""
        query = "SELECT system_identifier, current_database(), 'users'::regclass::oid FROM pg_control_system()"
        return repr(tuple(connection.exec_driver_sql(query).one()))

    def lock_schema(self, connection: Connection) -> None:
        """Take the advisory lock for migrations."""
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('bethink schema'))")

    def finish_schema(self, connection: Connection) -> None:
        """Turn off statistics on users' data, since ANALYZE copies values to where no erasure reaches."""
        quote = self.engine.dialect.identifier_preparer.quote
        for table in tables.sorted_tables:
            private = [c.name for c in table.c if isinstance(c.type, Text | LargeBinary) and c.name not in _SAMPLED]
            if changes := ", ".join(f"ALTER {quote(name)} SET STATISTICS 0" for name in private):
                connection.exec_driver_sql(f"ALTER TABLE {quote(table.name)} {changes}")

    def try_lock(self, connection: Connection, user: int) -> bool:
        """Take a user's advisory lock if it is free, and return whether it was."""
        # The table's oid tells apart the stores that share a database.
        query = f"SELECT pg_try_advisory_xact_lock('users'::regclass::oid::int, {user:d})"
        return bool(connection.exec_driver_sql(query).scalar())


def _suit_pooler(connection: Any, _: object) -> None:
    """Turn prepared statements off behind a pooler, which may run each transaction in another server session.

    A pooler makes up the process id that it gives a client at login, so it differs from the session's real one.
    """
    (process,) = connection.execute("SELECT pg_backend_pid()", prepare=False).fetchone()
    if process != connection.info.backend_pid:
        connection.prepare_threshold = None


def _check_alive(connection: Any, entry: ConnectionPoolEntry, _: object) -> None:
    """Have the pool replace a dead connection, without a round trip for each of a request's many checkouts.

    A server that has ended one has left its last words on the socket. A machine that has vanished has not, so a
    connection that has lain idle is asked too.
    """
    import psycopg

    try:
        with _Selector() as selector:
            selector.register(connection.fileno(), selectors.EVENT_READ)
            if selector.select(0) or time.monotonic() > entry.info.get("idle", math.inf) + _TRUSTED_SECONDS:
                connection.execute("")
    except psycopg.Error as error:
        raise DisconnectionError from error


def dialect_for(location: object) -> Dialect:
    """Return the dialect for a path, a postgresql:// URL or ":memory:". Raises InputError for anything else."""
    if not isinstance(location, str | os.PathLike) or not (text := os.fspath(location)).strip() or "\0" in text:
        raise InputError("the store must be a file's path or a postgresql:// URL")
    scheme, separator, rest = text.partition("://")
    if text == ":memory:":
        # A real file, because a database in memory cannot be shared between connections as a WAL one is.
        folder = tempfile.mkdtemp(prefix="bethink-")
        dialect = SQLite(Path(folder, "memory.db"))
        weakref.finalize(dialect, _remove, folder, os.getpid())
        return dialect
    if not separator:
        if _MEANT_FOR_POSTGRES.search(text):  # or else a file would be named after the password
            raise InputError(_BAD_URL)
        return SQLite(Path(text))
    if scheme == "sqlite" and rest.startswith("/"):
        return SQLite(Path(rest[1:]))
    if scheme in ("postgresql", "postgres", "postgresql+psycopg"):
        return PostgreSQL(text)
    raise InputError(f"{scheme}:// is not a store; give a file's path or a postgresql:// URL")


def _parsed(location: str) -> URL:
    """A password that is not percent-encoded is read as the host or the port, and errors would show those."""
    with contextlib.suppress(ValueError, ArgumentError):
        url = make_url(location)
        if "@" not in f"{url.host}{url.database}":
            return url
    raise InputError(_BAD_URL)


def _remove(folder: str, process: int) -> None:
    if os.getpid() == process:
        rmtree(folder, ignore_errors=True)
