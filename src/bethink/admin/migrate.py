"""Moves a SQLite store to PostgreSQL: one snapshot of the one, in one transaction of the other."""

import contextlib
from collections.abc import Callable

from sqlalchemy import Connection

from bethink.errors import InputError
from bethink.store import backup
from bethink.store.database import Database
from bethink.store.dialects import SQLite
from bethink.store.migrate import TableCopier, carried
from bethink.transfer.results import Migrated


def migrate(source: Database, to: object, progress: Callable[[float], object] | None) -> Migrated:
    """Copy a SQLite store into the empty PostgreSQL store at the URL `to`, verify it, and return the counts."""
    if not isinstance(source.dialect, SQLite):
        raise InputError("migrate copies from a SQLite store; between PostgreSQL servers, use pg_dump and pg_restore")
    if not isinstance(to, str) or not to.startswith("postgres") or "://" not in to:
        raise InputError("migrate copies to a postgresql:// URL; for another file, use backup")
    with contextlib.closing(Database(to)) as target, source.connection() as reading:
        name, before = target.dialect.name, _changes(reading)

        def write(writing: Connection) -> Migrated:
            copier = TableCopier(reading, writing, progress or (lambda fraction: None))
            copier.occupy(name)
            rows = {table.name: copier.copy(table, columns) for table, columns in carried().items()}
            # An erasure in either store would delete a shared file from under the other.
            archived, files = copier.thaw()
            copier.finish()
            notes = [
                f"{archived:,} archived messages are now in the database, until `archive` next runs. "
                f"The archive's {files:,} files stay the old store's: delete them with it." * bool(files),
                f"NUL characters were left out of {copier.nuls:,} values." * bool(copier.nuls),
            ]
            return Migrated(name, *backup.totals(writing), rows, list(filter(None, notes)))

        reading.exec_driver_sql("BEGIN")
        try:
            done = target.write(write)
        except BaseException:
            reading.invalidate()  # a cursor that was left half read would keep its snapshot
            raise
        reading.exec_driver_sql("ROLLBACK")
        if _changes(reading) != before:
            done.notes.append("The old store was written to meanwhile, and the copy lacks those changes.")
        return done


def _changes(connection: Connection) -> object:
    return connection.exec_driver_sql("PRAGMA data_version").scalar()
