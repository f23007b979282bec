"""The indexes of recently active users. Each use checks the database, so none is ever stale."""

import threading
import time
from collections import OrderedDict
from itertools import groupby
from operator import itemgetter

from sqlalchemy import Connection

from bethink.errors import ArchiveError
from bethink.forks import ForkAware
from bethink.recall.index import Index
from bethink.records.names import Owner
from bethink.store import cold, messages, users, uses, vectors
from bethink.store.database import Database
from bethink.store.prepared import Rows
from bethink.text.analysis import PASSAGE

_RETRY = 10.0
"""Seconds until an archive that failed is tried again."""


class Indexes(ForkAware):
    def __init__(self, database: Database, space: int | None, most_bytes: int) -> None:
        self._database = database
        self._space = space
        self._most_bytes = most_bytes
        self.after_fork_in_child()
        super().__init__()

    def after_fork_in_child(self) -> None:
        self._lock = threading.Lock()
        self._indexes: OrderedDict[int, Index] = OrderedDict()
        self._sizes: dict[int, int] = {}
        self.nbytes = 0

    def current(self, owner: Owner, now: int) -> Index | None:
        """Return a user's index with every write that has been acknowledged. Read it under its lock."""
        with self._database.connection() as connection:
            head = users.head(connection, owner)
        if not head:
            return None
        with self._lock:
            index = self._indexes.get(head.id)
            if not index or index.epoch != head.epoch or (index.missing and time.monotonic() > index.made + _RETRY):
                self._drop(head.id)
                index = self._indexes[head.id] = Index(head.id, head.epoch)
            self._indexes.move_to_end(head.id)
        if index.version < head.version:
            with index.lock:
                if index.version < head.version:
                    self._catch_up(index, head)
                    self._account(index)
        index.expire(now)
        return index

    def drop(self, user: int) -> None:
        with self._lock:
            self._drop(user)

    def _catch_up(self, index: Index, head: users.Head) -> None:
        # Messages are read last, so that all which the other two refer to are among them.
        with self._database.connection() as connection:
            counts = uses.changed(connection, index.user, index.version)
            made = [] if self._space is None else vectors.changed(connection, index.user, self._space, index.version)
            changed = messages.changed(connection, index.user, index.version)
            if not index.version and any(map(itemgetter(-1), changed)):
                changed, archived = self._thawed(connection, index, changed)
                made = [*made, *archived]
        try:
            index.apply_messages(changed, head.messages)
            index.apply_vectors(made)
            index.apply_uses(counts)
        except BaseException:  # an interrupt must not leave half an update to be read
            self.drop(index.user)
            raise
        index.version = head.version

    def _thawed(self, connection: Connection, index: Index, changed: Rows) -> tuple[Rows, Rows]:
        """Give archived rows their terms and vectors. If the archive is away, the rest can still be recalled."""
        rows, made = [row for row in changed if row[-1] is None], []
        for number, group in groupby(sorted(filter(itemgetter(-1), changed), key=itemgetter(-1)), key=itemgetter(-1)):
            try:
                segment = None if index.missing else cold.segment(connection, number)
            except ArchiveError as error:
                segment, index.missing = None, f"archived messages were not searched, because {error}"
            if not segment:
                continue
            for seq, *about, packed, _, _ in group:
                _, terms, joined = segment.rows[seq]
                rows.append((seq, *about, packed, terms, None))
                if joined and segment.space == self._space:
                    size = len(joined) * PASSAGE.itemsize // len(packed)
                    made += [(seq, at // size, joined[at : at + size]) for at in range(0, len(joined), size)]
        return rows, made

    def _account(self, index: Index) -> None:
        with self._lock:
            if self._indexes.get(index.user) is index:
                size = index.nbytes
                self.nbytes += size - self._sizes.get(index.user, 0)
                self._sizes[index.user] = size
            while self.nbytes > self._most_bytes and len(self._indexes) > 1:
                self._drop(next(iter(self._indexes)))

    def _drop(self, user: int) -> None:
        self._indexes.pop(user, None)
        self._database.cold.drop(user)
        self.nbytes -= self._sizes.pop(user, 0)
