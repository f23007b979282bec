"""The indexes of recently active users. Each use checks the database, so none is ever stale."""

import contextlib
import threading
import time
from collections import OrderedDict
from collections.abc import Callable

from bethink.forks import ForkAware
from bethink.recall.index import Index
from bethink.recall.loading import catch_up
from bethink.recall.paging import Pager
from bethink.recall.sharing import Sharing
from bethink.records.names import Owner
from bethink.store import users

_RETRY = 10.0
"""Seconds until an archive that failed is tried again."""
_ASK_AGAIN = 60.0


class Indexes(ForkAware):
    def __init__(self, pager: Pager, most_bytes: int, ask: Callable[[int], object], sharing: Sharing | None) -> None:
        """`ask` is told of a user whose index has outgrown the process."""
        self._pager, self._database, self._ask = pager, pager.database, ask
        self._most_bytes, self._sharing = most_bytes, sharing
        self.after_fork_in_child()
        super().__init__()

    def after_fork_in_child(self) -> None:
        self._lock = threading.Lock()
        self._indexes: OrderedDict[int, Index] = OrderedDict()
        self._sizes: dict[int, int] = {}
        self.nbytes = 0

    def current(self, owner: Owner, now: int, seen: users.Head | None = None) -> Index | None:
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
        with self._lock:
            self._drop(user)

    def _head(self, owner: Owner) -> users.Head | None:
        with self._database.connection() as connection:
            return users.head(connection, owner)

    def _caught_up(self, head: users.Head) -> Index:
        with self._lock:
            index = self._indexes.get(head.id)
            retry = index and index.missing and time.monotonic() > index.made + _RETRY
            if not index or retry or (index.epoch, index.offered) != (head.epoch, head.pack):
                self._drop(head.id)
                index = self._indexes[head.id] = Index(head.id, head.epoch, head.pack)
            self._indexes.move_to_end(head.id)
        if index.version < head.version:
            with index.lock:
                if index.version < head.version:
                    self._catch_up(index, head)
                    self._account(index)
        return index

    def _catch_up(self, index: Index, head: users.Head) -> None:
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
                size = index.nbytes
                self.nbytes += size - self._sizes.get(index.user, 0)
                self._sizes[index.user] = size
            while self.nbytes > self._most_bytes and len(self._indexes) > 1:
                self._drop(next(iter(self._indexes)))

    def _drop(self, user: int) -> None:
        self._indexes.pop(user, None)
        self._database.cold.drop(user)
        self.nbytes -= self._sizes.pop(user, 0)
