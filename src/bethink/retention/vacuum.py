"""Removes deleted data from Redis, the vector indexes, the archive and the database's files."""

import functools
import logging
import time
from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection, delete, select, update

from bethink.errors import BethinkError
from bethink.store import ann_state, archive, jobs
from bethink.store.ann_state import Collection
from bethink.store.database import Database
from bethink.store.hnsw.protocol import PART_BITS, VectorIndex, VectorIndexError
from bethink.store.object_store import object_store_at
from bethink.store.redis import Shared, purge
from bethink.store.schema import scrubs


def prune(database: Database, vector_indexes: Sequence[VectorIndex]) -> str | None:
    """Remove deleted vectors from the vector indexes. Return why that is not finished, or None if it is."""
    with database.connection() as connection:
        stale = ann_state.stale(connection)
    problem = None
    for copy in stale:
        try:
            _prune(database, copy, next((home for home in vector_indexes if home.home == copy.home), None))
        except VectorIndexError as error:
            problem = f"a vector index is not pruned yet: {error}"
    return problem


def _prune(database: Database, copy: Collection, home: VectorIndex | None) -> None:
    if not home:
        raise VectorIndexError(f"it is in {copy.home}, which this process is not set up for")
    arriving = copy.until > jobs.now()
    if copy.space is None:
        home.drop(copy.name)
    else:
        # Keys first: every one of them was in the database before its seqs are read.
        keys = home.keys(copy.name)
        with database.connection() as connection:
            gone = keys[~np.isin(keys >> PART_BITS, ann_state.kept_seqs(connection, copy.owner))]
        if len(gone):
            home.remove(copy.name, gone)
    if arriving:
        raise VectorIndexError("vectors are being written to it")
    database.write(functools.partial(ann_state.forget if copy.space is None else ann_state.pruned, copy))


log = logging.getLogger("bethink")
# Rewriting a file keeps its writers waiting, for about a second at this size.
_AT_ONCE_BYTES = 128 * 2**20
# A file up to this size is rewritten in a moment, so its erasures need not share a rewrite.
_ALWAYS_BYTES = 4 * 2**20
_BYTES_FOR_A_SECOND_OF_REST = 500_000
_ABANDONED_SECONDS = 3600


class Scrubber:
    """Removes the copies of deleted data that outlast the transaction that deleted it."""

    def __init__(self, database: Database, vector_indexes: Sequence[VectorIndex], shared: Shared | None) -> None:
        self._shared = shared
        self._database = database
        self._prune = functools.partial(prune, database, vector_indexes)
        self._rested = 0.0

    def run(self, *, patient: bool = False, sparing: bool = False, force: bool = False) -> list[str]:
        """Do what is owed, and return why any of it still is.

        An erasure is `sparing` and the background is `patient`. Both leave the file alone for a while after a
        rewrite, so that the erasures of that time share the next. A large file needs `patient` or `force`.
        """
        problems = []
        cached = functools.partial(purge, self._database, self._shared, patient=patient)
        file = functools.partial(self._file, patient=patient, sparing=sparing, force=force)
        for step in (cached, self._archive, self._prune, file):
            try:
                problems.append(step())
            except BethinkError as error:
                problems.append(str(error))
        return [problem for problem in problems if problem]

    def _archive(self) -> None:
        with self._database.connection() as connection:
            unwanted = archive.unwanted(connection, jobs.now(-_ABANDONED_SECONDS))
        for row in unwanted:
            if row.state != "doomed" and not self._database.write(functools.partial(archive.give_up, number=row.id)):
                continue
            with object_store_at(row.location) as objects:
                objects.delete(row.name)
            self._database.write(functools.partial(archive.forget, number=row.id))

    def _file(self, *, patient: bool, sparing: bool, force: bool) -> str | None:
        dialect = self._database.dialect

        def reason_to_wait(owed: dict[int, bool]) -> str | None:
            size = dialect.size()
            if force or all(owed.values()) or size <= _ALWAYS_BYTES:
                return None
            if size > _AT_ONCE_BYTES and not patient:
                return "the file is large, so it is rewritten in the background; `sweep` does it now"
            if (patient or sparing) and time.monotonic() < self._rested:
                return "the file was just rewritten, so this erasure shares the next rewrite; `sweep` does it now"
            return None

        with self._database.connection() as connection:
            owed = _owed(connection)
        if not owed:
            return None
        if reason := reason_to_wait(owed):
            return reason
        with self._database.exclusively() as connection:
            owed = _owed(connection)  # another thread or process may have done it while this one waited
            if not owed:
                return None
            if reason := reason_to_wait(owed):
                return reason
            these = scrubs.c.id <= max(owed)
            if not all(owed.values()):
                dialect.rewrite(connection)
                self._rested = time.monotonic() + dialect.size() / _BYTES_FOR_A_SECOND_OF_REST
                connection.execute(update(scrubs).where(these).values(rewritten=True))
            if not dialect.truncate_log(connection):
                return "another connection is still reading an older state of the file"
            connection.execute(delete(scrubs).where(these))
        return None


def _owed(connection: Connection) -> dict[int, bool]:
    """Return each unfinished scrub's id, and whether the file has been rewritten for it."""
    return {row.id: row.rewritten for row in connection.execute(select(scrubs))}
