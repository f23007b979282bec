"""Gets deleted text out of Redis and of the files: the archive's, the vector indexes' and the database's own."""

import functools
import logging
import time
from collections.abc import Sequence

from sqlalchemy import delete, select, update

from bethink.errors import BethinkError
from bethink.store import jobs, segments
from bethink.store.database import Database
from bethink.store.hnsw.protocol import VectorIndex
from bethink.store.schema import scrubs
from bethink.store.shared import Shared, purge
from bethink.store.shelves import shelf_at
from bethink.upkeep.pruning import prune

log = logging.getLogger("bethink")
# Rewriting a file keeps its writers waiting, for about a second at this size.
_AT_ONCE_BYTES = 128 * 2**20
_BYTES_FOR_A_SECOND_OF_REST = 500_000
_ABANDONED_SECONDS = 3600


class Scrubber:
    def __init__(self, database: Database, homes: Sequence[VectorIndex], shared: Shared | None) -> None:
        self._shared = shared
        self._database = database
        self._prune = functools.partial(prune, database, homes)
        self._rested = 0.0

    def run(self, *, patient: bool = False, force: bool = False) -> list[str]:
        """Do what is owed, and return why any of it still is.

        A large file is rewritten only with `force` or, in the background, with `patient` and after a rest.
        """
        problems = []
        cached = functools.partial(purge, self._database, self._shared, patient=patient)
        for step in (cached, self._archive, self._prune, functools.partial(self._file, patient, force)):
            try:
                problems.append(step())
            except BethinkError as error:
                problems.append(str(error))
        return [problem for problem in problems if problem]

    def _archive(self) -> None:
        with self._database.connection() as connection:
            unwanted = segments.unwanted(connection, jobs.now(-_ABANDONED_SECONDS))
        for row in unwanted:
            if row.state != "doomed" and not self._database.write(functools.partial(segments.give_up, number=row.id)):
                continue
            with shelf_at(row.location) as shelf:
                shelf.delete(row.name)
            self._database.write(functools.partial(segments.forget, number=row.id))

    def _file(self, patient: bool, force: bool) -> str | None:
        dialect = self._database.dialect
        with self._database.connection() as connection:
            owed = connection.execute(select(scrubs)).all()
        if not owed:
            return None
        these, rewrite = scrubs.c.id <= max(row.id for row in owed), not all(row.rewritten for row in owed)
        if rewrite and dialect.size() > _AT_ONCE_BYTES and not (force or (patient and time.monotonic() > self._rested)):
            return "the file is large, so it is rewritten in the background; `sweep` does it now"
        with self._database.exclusively() as connection:
            if rewrite:
                dialect.rewrite(connection)
                self._rested = time.monotonic() + dialect.size() / _BYTES_FOR_A_SECOND_OF_REST
                connection.execute(update(scrubs).where(these).values(rewritten=True))
            if not dialect.truncate_log(connection):
                return "another connection is still reading an older state of the file"
            connection.execute(delete(scrubs).where(these))
        return None
