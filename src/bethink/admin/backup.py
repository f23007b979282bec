"""Backs a store up and restores it, while it is in use."""

import contextlib
import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from bethink.errors import ArchiveError, InputError, StoreError
from bethink.recall.usage import Usage
from bethink.retention.expire import Expirer
from bethink.retention.vacuum import Scrubber
from bethink.store import backup as store_backup
from bethink.store.database import Database
from bethink.store.dialects import SQLite
from bethink.transfer.atomic_file import checked_path, is_store, replacing, scratch
from bethink.transfer.results import Backup

_ATTEMPTS = 3


@dataclass(frozen=True)
class BackupService:
    """Backs up and restores an SQLite store."""

    database: Database
    usage: Usage
    expirer: Expirer
    scrubber: Scrubber
    notice: Callable[[int], None]

    def backup(self, path: str | os.PathLike[str]) -> Backup:
        """Copy the store to one verified file, and return its counts."""
        database, file = self.database, checked_path(path)
        _file_of(database)
        self.usage.save()
        # A backup outlives every TTL. A store that cannot be written is still worth copying, though.
        with contextlib.suppress(StoreError, ArchiveError):
            self.expirer.sweep()
        for _ in range(_ATTEMPTS - 1):
            # An erasure may delete an archive file that the snapshot still lists.
            with contextlib.suppress(ArchiveError):
                return _write(database, file)
        return _write(database, file)

    def restore(self, path: str | os.PathLike[str]) -> Backup:
        """Verify a backup, put it in the place of all that the store holds, and return its counts."""
        database, file = self.database, checked_path(path)
        store = _file_of(database)
        try:
            if not file.is_file():
                raise InputError(f"there is no backup at {file}")
            if is_store(database, file):
                raise InputError(f"{file} is the store itself; name a backup")
            with scratch(store) as staged:
                store_backup.copy_in(file, staged)
                try:
                    with contextlib.closing(Database(staged)) as copy:
                        totals = _verified(copy, str(file))
                        store_backup.make_whole(copy)
                        notes = _swap(database, copy, staged)
                except StoreError as error:
                    raise type(error)(str(error).replace(str(staged), str(file))) from None
        except OSError as error:
            raise StoreError(f"cannot restore {file}: {error.strerror or error}") from None
        notes += [f"The scrub is pending: {problem}." for problem in self.scrubber.run(force=True)]
        self.notice(totals[1])
        return Backup(str(file), *totals, file.stat().st_size, notes)


def _write(database: Database, file: Path) -> Backup:
    with replacing(database, file) as part:
        store_backup.copy_out(database, part)
        with contextlib.closing(Database(part)) as copy:
            store_backup.make_whole(copy)
            totals = _verified(copy, "the copy")
    return Backup(str(file), *totals, file.stat().st_size)


def _swap(database: Database, copy: Database, staged: Path) -> list[str]:
    notes = []
    with database.exclusively() as connection:
        try:
            preserved = store_backup.preserved_rows(connection)
        except DBAPIError:  # damage is the usual reason to restore
            preserved = store_backup.PreservedRows([], [], [], [], [], [])
            notes.append("The old store was too damaged to read. Delete its archive files, and restart its users.")
        copy.write(functools.partial(store_backup.fit, preserved))
        store_backup.overwrite(connection, staged)
    return notes


def _verified(copy: Database, name: str) -> tuple[int, int]:
    with copy.connection() as connection:
        if faults := store_backup.faults(connection):
            raise StoreError(f"{name} is damaged: {faults[0]}")
        return store_backup.totals(connection)


def _file_of(database: Database) -> Path:
    if not isinstance(database.dialect, SQLite):
        raise InputError(
            "back up a PostgreSQL store with pg_dump, restore it with pg_restore, and copy its archive too"
        )
    return database.dialect.path
