"""Archive segments: Parquet files that each hold some of one user's messages, and the cache that reads them."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from bethink._process import ForkAware
from bethink.errors import ArchiveError, needing
from bethink.store.object_store import shelf_at
from bethink.store.prepared import Rows
from bethink.store.schema import segments

_CACHE_BYTES = 64 * 2**20
_BYTES_PER_ROW = 300


class Cold(NamedTuple):
    """What leaves the database. `vectors` are those of the message's passages, joined."""

    body: str
    terms: bytes
    vectors: bytes


class ArchiveSegment(NamedTuple):
    owner: int
    space: int | None
    rows: dict[int, Cold]
    size: int


def encoded(rows: Sequence[Mapping[str, Any]]) -> bytes:
    """Each row has a seq and the fields of `Cold`. Its other fields make the file readable by itself."""
    with needing("The archive", "archive"):
        import pyarrow
        from pyarrow import parquet

    sink = pyarrow.BufferOutputStream()
    table = pyarrow.Table.from_pylist(rows)
    parquet.write_table(table, sink, compression="zstd", compression_level=9, write_statistics=False)
    return bytes(sink.getvalue())


def decoded(data: bytes) -> dict[int, Cold]:
    with needing("Reading archived messages", "archive"):
        import pyarrow
        from pyarrow import parquet

    table = parquet.ParquetFile(pyarrow.BufferReader(data)).read(["seq", *Cold._fields], use_threads=False)
    seqs, *columns = table.to_pydict().values()
    return dict(zip(seqs, map(Cold, *columns), strict=True))


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Cache(ForkAware):
    """Keyed by file name, which is never used twice."""

    def __init__(self) -> None:
        self.after_fork_in_child()
        super().__init__()

    def after_fork_in_child(self) -> None:
        self._lock = threading.Lock()
        self._segments: OrderedDict[str, ArchiveSegment] = OrderedDict()

    def get(self, row: Any) -> ArchiveSegment:
        with self._lock:
            if row.name in self._segments:
                self._segments.move_to_end(row.name)
                return self._segments[row.name]
        with shelf_at(row.location) as shelf:
            data = shelf.get(row.name)
        if checksum(data) != row.checksum:
            raise ArchiveError(f"{row.name} in the archive at {row.location} is damaged")
        rows = decoded(data)
        found = ArchiveSegment(
            row.owner, row.space, rows, sum(sum(map(len, r)) + _BYTES_PER_ROW for r in rows.values())
        )
        with self._lock:
            self._segments[row.name] = found
            while sum(segment.size for segment in self._segments.values()) > _CACHE_BYTES:
                self._segments.popitem(last=False)
        return found

    def drop(self, user: int) -> None:
        with self._lock:
            self._segments = OrderedDict((name, s) for name, s in self._segments.items() if s.owner != user)


def segment(connection: Connection, number: int) -> ArchiveSegment:
    if not (row := connection.execute(select(segments).where(segments.c.id == number)).first()):
        raise ArchiveError("an archive segment was replaced while it was being read")
    cache: Cache = connection.get_execution_options()["cold"]
    return cache.get(row)


def with_bodies(connection: Connection, rows: Rows) -> Rows:
    """Take rows that start with a seq and end with a body and a segment. Return them ending with the real body."""
    held = {number: segment(connection, number).rows for number in {row[-1] for row in rows} if number is not None}
    return [row[:-1] if row[-1] is None else (*row[:-2], held[row[-1]][row[0]].body) for row in rows]
