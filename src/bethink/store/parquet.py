"""Archive segments: Parquet files that each hold some of one user's messages, and the cache that reads them."""

import hashlib
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cachetools import LRUCache
from sqlalchemy import Connection, select

from bethink._process import ForkAware
from bethink.errors import ArchiveError, needing
from bethink.store.object_store import object_store_at
from bethink.store.prepared import Rows
from bethink.store.schema import segments

_CACHE_BYTES = 64 * 2**20
_BYTES_PER_ROW = 300


class ArchivedMessage(NamedTuple):
    """The parts of a message that leave the database. `vectors` are those of its passages, joined."""

    body: str
    terms: bytes
    vectors: bytes


class ArchiveSegment(NamedTuple):
    """One archive file's messages by seq, and about how many bytes they take in memory."""

    owner: int
    space: int | None
    rows: dict[int, ArchivedMessage]
    size: int


def encoded(rows: Sequence[Mapping[str, Any]]) -> bytes:
    """Return a Parquet file of rows that each have a seq and the fields of `ArchivedMessage`, and may have others."""
    with needing("The archive", "archive"):
        import pyarrow
        from pyarrow import parquet

    sink = pyarrow.BufferOutputStream()
    table = pyarrow.Table.from_pylist(rows)
    parquet.write_table(table, sink, compression="zstd", compression_level=9, write_statistics=False)
    return bytes(sink.getvalue())


def decoded(data: bytes) -> dict[int, ArchivedMessage]:
    """Return the messages in a Parquet file, by seq."""
    with needing("Reading archived messages", "archive"):
        import pyarrow
        from pyarrow import parquet

    table = parquet.ParquetFile(pyarrow.BufferReader(data)).read(["seq", *ArchivedMessage._fields], use_threads=False)
    seqs, *columns = table.to_pydict().values()
    return dict(zip(seqs, map(ArchivedMessage, *columns), strict=True))


def checksum(data: bytes) -> str:
    """Return a file's SHA-256 in hexadecimal."""
    return hashlib.sha256(data).hexdigest()


class SegmentCache(ForkAware):
    """Keeps the segments that were read lately. A file name is never used twice, so no entry goes stale."""

    def __init__(self) -> None:
        self.after_fork_in_child()
        super().__init__()

    def after_fork_in_child(self) -> None:
        """Start empty, with a new lock."""
        self._lock = threading.Lock()
        self._segments: LRUCache[tuple[int, str], ArchiveSegment] = LRUCache(
            _CACHE_BYTES, getsizeof=lambda segment: segment.size
        )

    def get(self, row: Any) -> ArchiveSegment:
        """Return the segment that a row of the `segments` table describes. Raises ArchiveError if it is damaged."""
        key = (row.owner, row.name)
        with self._lock:
            if key in self._segments:
                return self._segments[key]
        with object_store_at(row.location) as objects:
            data = objects.get(row.name)
        if checksum(data) != row.checksum:
            raise ArchiveError(f"{row.name} in the archive at {row.location} is damaged")
        rows = decoded(data)
        size = sum(len(cold.body) + len(cold.terms) + len(cold.vectors) + _BYTES_PER_ROW for cold in rows.values())
        found = ArchiveSegment(row.owner, row.space, rows, size)
        if size <= _CACHE_BYTES:
            with self._lock:
                self._segments[key] = found
        return found

    def drop(self, user: int) -> None:
        """Drop all of one user's segments."""
        with self._lock:
            for owner, name in list(self._segments):
                if owner == user:
                    del self._segments[owner, name]


def segment(connection: Connection, number: int) -> ArchiveSegment:
    """Return the segment with this number, from the cache or its file. Raises ArchiveError if it is gone."""
    if not (row := connection.execute(select(segments).where(segments.c.id == number)).first()):
        raise ArchiveError("an archive segment was replaced while it was being read")
    cache: SegmentCache = connection.get_execution_options()["cold"]
    return cache.get(row)


def with_bodies(connection: Connection, rows: Rows) -> Rows:
    """Take rows that start with a seq and end with a body and a segment. Return them ending with the real body."""
    held = {number: segment(connection, number).rows for number in {row[-1] for row in rows} if number is not None}
    return [row[:-1] if row[-1] is None else (*row[:-2], held[row[-1]][row[0]].body) for row in rows]
