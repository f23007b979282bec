"""Moves idle messages to the cold tier. A row is emptied only once its copy has been read back and compared."""

import functools
import os
import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from bethink.errors import ArchiveError, InputError
from bethink.jobs.background import Background
from bethink.records.names import UserKey
from bethink.records.receipts import Receipt
from bethink.records.times import DAY
from bethink.retention.vacuum import Scrubber
from bethink.store import archive, audit, erasure, jobs, parquet, users
from bethink.store.audit import Event
from bethink.store.database import Database
from bethink.store.object_store import checked_location, object_store_at
from bethink.store.parquet import ArchivedMessage
from bethink.store.prepared import Rows
from bethink.store.users import Outdated, UserState

# Small enough that fetching one message, or erasing one, moves little else.
_SEGMENT_ROWS, _SEGMENT_CHARACTERS = 2000, 8_000_000


@dataclass(frozen=True)
class ArchiveService:
    """Runs `Memory.archive`."""

    database: Database
    space: int | None
    background: Background
    scrubber: Scrubber
    now: Callable[[], int]

    def archive(self, to: str | os.PathLike[str] | None, days: float, *, dry_run: bool) -> Receipt:
        """Move every user's messages that have gone unused for `days` to a location, and return a receipt."""
        if not isinstance(days, int | float) or not 0 <= days < 100_000:
            raise InputError(f"days must be a number, 0 or more, not {days!r:.40}")
        location, now = checked_location(to), self.now()
        archiver = Archiver(self.database, self.space, location, now, self.background.kinds)
        if not dry_run:
            self.background.flush(None, lambda left: None, sweep=False)
        counts = Counter[str]()
        try:
            with self.database.connection() as connection:
                owners = users.owners(connection)
            for owner in owners:
                counts += archiver.run(owner, now - round(days * DAY), dry_run)
        finally:
            problems = [] if dry_run else self.scrubber.run()
        notes = [f"Space is not freed yet: {problem}." for problem in problems]
        return Receipt("archive", dry_run, dict(counts), notes=notes)


class Archiver:
    """Moves messages to one location, a segment at a time."""

    def __init__(self, database: Database, space: int | None, location: str, now: int, kinds: Sequence[str]) -> None:
        """A message with a job of one of `kinds` stays. Other jobs may never run, and can read the archive."""
        self._kinds = kinds
        self._database, self._space, self._location, self._now = database, space, location, now

    def run(self, owner: UserKey, since: int, dry_run: bool) -> Counter[str]:
        """Move one user's messages that have been idle since a time."""
        counts: Counter[str] = Counter()
        with self._database.connection() as connection:
            head = users.head(connection, owner)
            idle = archive.unused(connection, head.id, head.learned, since, self._now, self._kinds) if head else []
        for seqs in _batches(idle):
            counts += Counter(messages=len(seqs)) if dry_run or not head else self._move(head.id, seqs)
        return counts

    def _move(self, user: int, seqs: Sequence[int]) -> Counter[str]:
        with self._database.connection() as connection:
            seen = users.numbered(connection, user)
            # With no embedder here, the vectors that move are those that the user has.
            space = self._space or (seen and seen.space)
            rows = archive.contents(connection, user, space, seqs)
            if not self._space and any(row["terms"] and not row["vectors"] for row in rows):
                # A segment that names a space has all of its vectors, so these are left for their embedder's return.
                space, rows = None, archive.contents(connection, user, None, seqs)
        if not seen or not rows:
            return Counter()
        data, name = parquet.encoded(rows), f"{user}-{secrets.token_hex(12)}.parquet"
        described: dict[str, Any] = {
            "location": self._location,
            "name": name,
            "checksum": parquet.checksum(data),
            "bytes": len(data),
        }
        number = self._database.write(
            functools.partial(archive.begin, owner=user, space=space, created=jobs.now(), **described)
        )
        try:
            with object_store_at(self._location) as objects:
                objects.put(name, data)
                copy = objects.get(name)
            if copy != data or parquet.decoded(copy) != {
                row["seq"]: ArchivedMessage._make(map(row.get, ArchivedMessage._fields)) for row in rows
            }:
                raise ArchiveError(f"the archive at {self._location} gave back other bytes than were written")
            self._database.write(functools.partial(self._commit, seen, number, space, rows))
        except BaseException as error:
            self._database.write(functools.partial(_abandon, number, user, described))
            if not isinstance(error, Outdated):
                raise
            return Counter()
        return Counter(messages=len(rows), files=1, bytes=len(data))

    def _commit(
        self, seen: UserState, number: int, space: int | None, rows: list[dict[str, Any]], connection: Connection
    ) -> None:
        seqs = [row["seq"] for row in rows]
        users.resume(connection, seen)
        if archive.contents(connection, seen.id, space, seqs) != rows:
            raise Outdated
        if not archive.commit(connection, seen.id, number, space, seqs):
            raise Outdated
        users.revise(connection, seen.id, reindex=True)
        audit.record(connection, seen.id, self._now, [Event("", "archived", "bethink", f"{len(rows)} messages")])
        erasure.owe_scrub(connection)  # which is what gives the space back


def _abandon(number: int, user: int, described: dict[str, Any], connection: Connection) -> None:
    """An erasure may have cleared the first row away before the file was written, so a new one names it."""
    if archive.state_of(connection, number) != "live":
        archive.forget(connection, number)
        archive.doom(connection, archive.begin(connection, owner=user, created=jobs.now(), **described))


def _batches(idle: Rows) -> Iterator[list[int]]:
    batch: list[int] = []
    size = 0
    for seq, length in idle:
        batch.append(seq)
        size += length
        if len(batch) == _SEGMENT_ROWS or size > _SEGMENT_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
