"""Copies the tables of a SQLite store into PostgreSQL, and checks them there."""

import hashlib
import marshal
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Boolean, Column, Connection, Table, Text, delete, func, select, update

from bethink.errors import InputError, StoreError
from bethink.store import archive, users
from bethink.store import schema as s

_ROWS_A_REPORT = 2000


@dataclass
class Tally:
    """A count and a checksum of rows, in whatever order they come."""

    rows: int = 0
    checksum: int = 0

    def add(self, row: Sequence[Any]) -> None:
        """Count one row."""
        self.rows += 1
        # Later versions of marshal write equal values differently, by how they happen to be shared.
        self.checksum += int.from_bytes(hashlib.blake2b(marshal.dumps(tuple(row), 2), digest_size=16).digest())


def carried() -> dict[Table, list[Column[Any]]]:
    """Return what is copied. Whatever the schema marks as `derived` is built again in the new store."""
    tables = [table for table in s.tables.sorted_tables if not table.info.get("derived")]
    return {table: [column for column in table.c if not column.info.get("derived")] for table in tables}


class TableCopier:
    """Copies tables from one connection to another. Both must be within a transaction."""

    def __init__(self, source: Connection, target: Connection, progress: Callable[[float], object]) -> None:
        self._source, self._target, self._progress = source, target, progress
        self._quote = target.dialect.identifier_preparer.quote
        self._steps = 2 * sum(source.scalar(select(func.count()).select_from(table)) or 0 for table in carried())
        self._done = 0
        self.nuls = 0
        """How many values lost a NUL, which PostgreSQL's text cannot hold."""

    def occupy(self, name: str) -> None:
        """Keep other writers out of the target, which must be empty."""
        target = self._target
        target.exec_driver_sql("SET LOCAL lock_timeout = '10s'")
        # The source may be slow to answer, and this transaction holds up no user.
        target.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0")
        target.exec_driver_sql(f"LOCK {', '.join(map(self._quote, s.tables.tables))} IN EXCLUSIVE MODE")
        # Merely opening a store numbers its embedder. A process that did so goes on using that number.
        named = select(s.spaces.c.id, s.spaces.c.name)
        if set(target.execute(named)) <= set(self._source.execute(named)):
            target.execute(delete(s.spaces))
        for table in carried():
            if target.execute(select(table).limit(1)).first():
                raise InputError(
                    f"{name} is not empty: its table {table.name!r} has rows. Migrate into a new database, "
                    "before any server or worker is started on it"
                )

    def copy(self, table: Table, columns: list[Column[Any]]) -> int:
        """Copy a table, read it back, and return its number of rows."""
        name, listed = self._quote(table.name), ", ".join(self._quote(column.name) for column in columns)
        types = [column.type.compile(self._target.dialect).lower() for column in columns]
        cursor: Any = self._target.connection.cursor()
        sent, found = Tally(), Tally()
        with cursor.copy(f"COPY {name} ({listed}) FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(types)
            for row in self._rows(f"SELECT {listed} FROM {name}", columns):
                self._count(sent, row)
                copy.write_row(row)
        with cursor.copy(f"COPY (SELECT {listed} FROM {name}) TO STDOUT (FORMAT BINARY)") as copy:
            copy.set_types(types)
            for row in copy.rows():
                self._count(found, row)
        if found != sent:
            raise StoreError(f"the copy of {table.name} differs: {sent.rows:,} rows were sent, {found.rows:,} read")
        self._continue_numbers(table)
        return sent.rows

    def thaw(self) -> tuple[int, int]:
        """Bring archived rows into the target, and return how many messages and files those were."""
        target, messages = self._target, 0
        files = target.execute(select(s.segments.c.owner).order_by(s.segments.c.owner)).scalars().all()
        for user in dict.fromkeys(files):
            for number, seqs in archive.holding(target, user).items():
                archive.thaw(target, user, number, seqs)
                messages += len(seqs)
        if target.scalar(select(s.messages.c.seq).where(s.messages.c.segment.is_not(None)).limit(1)) is not None:
            raise StoreError("some archived messages are in no archive file")
        target.execute(delete(s.segments))
        return messages, len(files)

    def finish(self) -> None:
        """Give every user a new epoch, and have PostgreSQL analyse the tables."""
        # The two stores now go their own ways, and no cache may take one for the other.
        self._target.execute(update(s.users).values(epoch=s.users.c.epoch.bitwise_xor(users.new_epoch())))
        self._target.exec_driver_sql(f"ANALYZE {', '.join(map(self._quote, s.tables.tables))}")

    def _rows(self, query: str, columns: list[Column[Any]]) -> Iterator[list[Any]]:
        flags = [at for at, column in enumerate(columns) if isinstance(column.type, Boolean)]
        texts = [at for at, column in enumerate(columns) if isinstance(column.type, Text)]
        cursor: Any = self._source.connection.cursor()
        for row in map(list, cursor.execute(query)):
            for at in flags:
                row[at] = None if row[at] is None else bool(row[at])
            for at in texts:
                if row[at] and "\0" in row[at]:
                    row[at] = row[at].replace("\0", "")
                    self.nuls += 1
            yield row

    def _count(self, tally: Tally, row: Sequence[Any]) -> None:
        tally.add(row)
        self._done += 1
        if not self._done % _ROWS_A_REPORT or self._done == self._steps:
            self._progress(self._done / self._steps)

    def _continue_numbers(self, table: Table) -> None:
        """SQLite remembers the numbers of deleted rows, and those are not given out again either."""
        if (column := table.autoincrement_column) is None:
            return
        used = self._source.exec_driver_sql("SELECT seq FROM sqlite_sequence WHERE name = :name", {"name": table.name})
        last = max(used.scalar() or 0, self._source.scalar(select(func.max(column))) or 0)
        sequence = func.pg_get_serial_sequence(self._quote(table.name), column.name)
        self._target.execute(select(func.setval(sequence, last + 1, False)))
