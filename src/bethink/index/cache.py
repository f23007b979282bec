"""Caches the indexes of recently active users, and brings each up to date with the database on use."""

import contextlib
import math
import threading
import time
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter

from cachetools import LRUCache
from sqlalchemy import Connection

from bethink._process import ForkAware
from bethink.errors import ArchiveError
from bethink.index.index import Index
from bethink.index.paging import Pager
from bethink.index.snapshot import SnapshotSharing
from bethink.records.names import UserKey
from bethink.store import messages, parquet, usage, users, vectors
from bethink.store.prepared import Rows
from bethink.text.analysis import PASSAGE


def catch_up(pager: Pager, index: Index, head: users.UserState) -> None:
    """Apply to an index all that was written after its version. If this fails, it may hold half an update."""
    if not index.version:
        pager.open(index)
    # Messages are read last, so that all which the other two refer to are among them.
    with pager.database.connection() as connection:
        counts = usage.changed(connection, index.user, index.version)
        made = [] if pager.space is None else vectors.changed(connection, index.user, pager.space, index.version)
        changed = messages.changed(connection, index.user, index.version)
        if not index.version and any(map(itemgetter(-1), changed)):
            changed, archived = _thawed(connection, index, changed, pager.space)
            made = [*made, *archived]
    index.apply_messages(changed, head.messages)
    index.apply_vectors(made)
    index.apply_uses(counts)
    index.version = head.version


def _thawed(connection: Connection, index: Index, changed: Rows, space: int | None) -> tuple[Rows, Rows]:
    """Give archived rows their terms and vectors. If the archive is away, the rest can still be recalled."""
    rows, made = [row for row in changed if row[-1] is None], []
    for number, group in groupby(sorted(filter(itemgetter(-1), changed), key=itemgetter(-1)), key=itemgetter(-1)):
        try:
            segment = None if index.missing else parquet.segment(connection, number)
        except ArchiveError as error:
            segment, index.missing = None, f"archived messages were not searched, because {error}"
        if not segment:
            continue
        for seq, *about, packed, _, _ in group:
            _, terms, joined = segment.rows[seq]
            rows.append((seq, *about, packed, terms, None))
            if joined and segment.space == space:
                size = len(joined) * PASSAGE.itemsize // len(packed)
                made += [(seq, at // size, joined[at : at + size]) for at in range(0, len(joined), size)]
    return rows, made


_RETRY = 10.0
"""Seconds until an archive that failed is tried again."""
_ASK_AGAIN = 60.0


class Indexes(ForkAware):
    """The cache of users' indexes. Past its size, it drops those that were used least recently."""

    def __init__(
        self, pager: Pager, most_bytes: int, ask: Callable[[int], object], sharing: SnapshotSharing | None
    ) -> None:
        """`ask` is told of a user whose index has outgrown the process."""
        self._pager, self._database, self._ask = pager, pager.database, ask
        self._most_bytes, self._sharing = most_bytes, sharing
        self.after_fork_in_child()
        super().__init__()

    def after_fork_in_child(self) -> None:
        """Start with fresh locks and state, since the parent's threads are not in this process."""
        self._lock = threading.Lock()
        # `_account` applies the limit, because the latest index must stay even if it alone is larger.
        self._indexes: LRUCache[int, Index] = LRUCache(math.inf, getsizeof=lambda index: index.nbytes)

    @property
    def nbytes(self) -> int:
        """The memory that all cached indexes take."""
        return int(self._indexes.currsize)

    def current(self, owner: UserKey, now: int, seen: users.UserState | None = None) -> Index | None:
        """Return a user's index with every write that has been acknowledged. Read it under its lock.

        `seen` is their head, from a caller that has just read it.
        """
        while True:
            head, seen = seen or self._head(owner), None
            if not head:
                return None
            with contextlib.suppress(users.Outdated):  # its pages were replaced, or another thread spoilt it
                index = self._caught_up(head)
                index.expire(now)
                self._consider_paging(index)
                return index

    def drop(self, user: int) -> None:
        """Drop a user's index and archive segments from this process."""
        with self._lock:
            self._drop(user)

    def _head(self, owner: UserKey) -> users.UserState | None:
        with self._database.connection() as connection:
            return users.head(connection, owner)

    def _caught_up(self, head: users.UserState) -> Index:
        with self._lock:
            index = self._indexes.get(head.id)
            retry = index and index.missing and time.monotonic() > index.made + _RETRY
            if not index or retry or (index.epoch, index.offered) != (head.epoch, head.pack):
                self._drop(head.id)
                index = self._indexes[head.id] = Index(head.id, head.epoch, head.pack)
        if index.version < head.version:
            with index.lock:
                if index.version < head.version:
                    self._catch_up(index, head)
                    self._account(index)
        return index

    def _catch_up(self, index: Index, head: users.UserState) -> None:
        if index.spoilt:
            raise users.Outdated
        try:
            if self._sharing and not index.version:
                self._sharing.fill(index, head)
            if index.version < head.version:
                catch_up(self._pager, index, head)
        except BaseException:  # not even an interrupt may leave half an update to be read
            index.spoilt, index.version = True, 0
            self.drop(index.user)
            raise
        if self._sharing:
            self._sharing.offer(index)

    def _consider_paging(self, index: Index) -> None:
        if len(index.rows) >= self._pager.large and time.monotonic() > index.asked + _ASK_AGAIN:
            with index.lock:
                due = self._pager.due(index)
            if due:
                index.asked = time.monotonic()
                self._ask(index.user)

    def _account(self, index: Index) -> None:
        with self._lock:
            if self._indexes.get(index.user) is index:
                self._indexes[index.user] = index  # which measures it again
            while self.nbytes > self._most_bytes and len(self._indexes) > 1:
                user, _ = self._indexes.popitem()
                self._database.cold.drop(user)

    def _drop(self, user: int) -> None:
        self._indexes.pop(user, None)
        self._database.cold.drop(user)
