"""Connections and transactions. On SQLite, threads that write at the same time share one commit."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

from sqlalchemy import Connection, inspect
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from bethink._process import ForkAware
from bethink.errors import StoreError
from bethink.store.dialects import dialect_for
from bethink.store.parquet import SegmentCache
from bethink.store.schema import FORMAT, VERSION_TABLE, tables

T = TypeVar("T")
_Write = tuple[Callable[[Connection], Any], Future[Any]]
# Fewer than the pool holds, so that writers who wait for a row leave connections for the readers.
_SIDE_BY_SIDE = 8
_DEADLOCK = "40P01"
# Run again at once, the loser could retake its lock before the winner has woken.
_DEADLOCK_PAUSES = (0.05, 0.25, 1.0)


class Database(ForkAware):
    """One store's connections. Opening it creates or migrates the schema."""

    def __init__(self, location: object) -> None:
        try:
            self.dialect = dialect_for(location)
        except OSError as error:
            raise StoreError(f"cannot open {location}: {error.strerror}") from error
        self.cold = SegmentCache()
        self.dialect.engine.update_execution_options(cold=self.cold)
        self._closed = False
        self._reset()
        super().__init__()
        try:
            self._upgrade()
        except BaseException:
            self.close()
            raise

    def _reset(self) -> None:
        self._gate = threading.Condition()
        self._in_use = 0
        self._draining = 0
        self._turns = 0
        self._writer = threading.Lock()
        self._writers = threading.Semaphore(_SIDE_BY_SIDE)
        self._waiting: deque[_Write] = deque()

    @contextlib.contextmanager
    def connection(self) -> Iterator[Connection]:
        """Lend a connection for reading. Raises StoreError if the store is closed."""
        with self._gate:
            self._gate.wait_for(lambda: self._turns or not self._draining)
            if self._closed:
                raise StoreError("this Memory is closed")
            self._in_use += 1
        try:
            with self.dialect.engine.connect() as connection:
                yield connection
        except (SQLAlchemyError, OSError, self.dialect.engine.dialect.loaded_dbapi.Error) as error:
            reason = error.orig if isinstance(error, DBAPIError) else error
            hint = "; the disk may be full" * getattr(reason, "sqlite_errorname", "").startswith("SQLITE_IOERR")
            raise StoreError(f"{self.dialect.name}: {reason}{hint}") from error
        finally:
            with self._gate:
                self._in_use -= 1
                self._gate.notify_all()

    def write(self, work: Callable[[Connection], T]) -> T:
        """Run `work` in a transaction, perhaps on another writer's thread, and return once it is durable.

        It may be run again after a rollback, so it must have no other effect.
        """
        if self.dialect.locks_rows:
            return self._write_alone(work)
        outcome: Future[T] = Future()
        self._waiting.append((work, outcome))
        with self._writer:
            if not outcome.done():
                self._commit([self._waiting.popleft() for _ in range(len(self._waiting))])
        return outcome.result()

    def _write_alone(self, work: Callable[[Connection], T]) -> T:
        """A shared commit would lock several users in any order, and deadlock with another process's."""
        pauses = list(_DEADLOCK_PAUSES)
        while True:
            with self._writers, self.connection() as connection:
                try:
                    with self._transaction(connection):
                        return work(connection)
                except Exception as error:
                    if not pauses or getattr(getattr(error, "orig", error), "sqlstate", None) != _DEADLOCK:
                        raise
            time.sleep(pauses.pop(0))

    @contextlib.contextmanager
    def turn(self, user: int) -> Iterator[bool]:
        """Yield False if another process is doing a user's background work. It holds no writer up."""
        if not self.dialect.locks_rows:
            yield True
            return
        with self.connection() as connection, self._transaction(connection):
            self._count_turns(1)
            try:
                yield self.dialect.try_lock(connection, user)
            finally:
                self._count_turns(-1)

    def _count_turns(self, change: int) -> None:
        """A fork waits for a turn's connection, so the work within it must still be given others."""
        with self._gate:
            self._turns += change
            self._gate.notify_all()

    @contextlib.contextmanager
    def exclusively(self) -> Iterator[Connection]:
        """Keep every writer of a SQLite file out, for work that cannot run within a transaction."""
        with self._writer, self.connection() as connection, self.dialect.writing():
            yield connection

    def _commit(self, group: list[_Write]) -> None:
        results = None
        try:
            with self.connection() as connection, self.dialect.writing(), self._transaction(connection):
                results = [work(connection) for work, _ in group]
        except Exception as error:
            # A commit whose answer was lost may have taken effect, so it is never made again.
            if len(group) == 1 or results is not None:
                for _, outcome in group:
                    outcome.set_exception(error)
            else:  # one writer's fault must not fail the others
                for write in group:
                    self._commit([write])
        except BaseException:
            for _, outcome in group:
                outcome.set_exception(StoreError("the write was interrupted"))
            raise
        else:
            for (_, outcome), result in zip(group, results, strict=True):
                outcome.set_result(result)

    @contextlib.contextmanager
    def _transaction(self, connection: Connection) -> Iterator[None]:
        try:
            connection.connection.cursor().execute(self.dialect.begin)
            yield
            connection.connection.cursor().execute("COMMIT")
        except BaseException as error:
            # Closing rolls back, whatever state the failure left. A server's connections are dear, though.
            if not (self.dialect.locks_rows and isinstance(error, Exception) and _rolled_back(connection)):
                connection.invalidate()
            raise

    def _upgrade(self) -> None:
        with self.connection() as connection:
            if _format_of(connection) == FORMAT:
                return
            from bethink.store import migrations

            self._check_upgradable(connection, migrations.formats())
            with self.dialect.writing():
                self.dialect.prepare(connection)
                with self._transaction(connection):
                    self.dialect.lock_schema(connection)
                    migrations.upgrade(connection)
                    self.dialect.finish_schema(connection)

    def _check_upgradable(self, connection: Connection, known: set[str]) -> None:
        names = set(inspect(connection).get_table_names())
        if VERSION_TABLE not in names:
            if clash := names & set(tables.tables):
                raise StoreError(f"{self.dialect.name} belongs to another program: it has a table {min(clash)!r}")
        elif (found := _format_of(connection)) not in known:
            raise StoreError(f"{self.dialect.name} has format {found}, newer than {FORMAT}; upgrade bethink")

    def close(self) -> None:
        """Refuse new work, wait for the connections in use, and close them all."""
        with self._gate:
            self._closed = True
            self._drain()

    def _drain(self) -> None:
        self._gate.wait_for(lambda: not self._in_use)
        self.dialect.release()

    def before_fork(self) -> None:
        """Close every connection, since a child that inherits an SQLite file believes that it holds its locks."""
        with self._gate:
            self._draining += 1
            self._drain()

    def after_fork_in_parent(self) -> None:
        """Allow connections again."""
        with self._gate:
            self._draining = max(self._draining - 1, 0)
            self._gate.notify_all()

    def after_fork_in_child(self) -> None:
        """Start with fresh locks and state, since the parent's threads are not in this process."""
        self._reset()


def _rolled_back(connection: Connection) -> bool:
    with contextlib.suppress(Exception):
        connection.connection.cursor().execute("ROLLBACK")
        return True
    return False


def _format_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
