"""The indexes of recently active users. Each use checks the database, so none is ever stale."""

import threading
from collections import OrderedDict

from bethink.forks import ForkAware
from bethink.recall.index import Index
from bethink.records.names import Owner
from bethink.store import messages, users, uses, vectors
from bethink.store.database import Database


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

    def current(self, owner: Owner) -> Index | None:
        """Return a user's index with every write that has been acknowledged. Read it under its lock."""
        with self._database.connection() as connection:
            head = users.head(connection, owner)
        if not head:
            return None
        with self._lock:
            index = self._indexes.get(head.id) or self._indexes.setdefault(head.id, Index(head.id))
            self._indexes.move_to_end(head.id)
        if index.version < head.version:
            with index.lock:
                if index.version < head.version:
                    self._catch_up(index, head.version)
                    self._account(index)
        return index

    def _catch_up(self, index: Index, version: int) -> None:
        # Messages are read last, so that all which the other two refer to are among them.
        with self._database.connection() as connection:
            counts = uses.changed(connection, index.user, index.version)
            made = [] if self._space is None else vectors.changed(connection, index.user, self._space, index.version)
            changed = messages.changed(connection, index.user, index.version)
        try:
            index.apply_messages(changed)
            index.apply_vectors(made)
            index.apply_uses(counts)
        except BaseException:  # an interrupt must not leave half an update to be read
            with self._lock:
                self._drop(index.user)
            raise
        index.version = version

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
        self.nbytes -= self._sizes.pop(user, 0)
