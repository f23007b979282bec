"""Passes indexes between servers through Redis, so that a user who is warm on one is warm on all."""

import functools
import weakref
from dataclasses import dataclass

from bethink.recall import packed
from bethink.recall.index import Index
from bethink.store import users
from bethink.store.database import Database
from bethink.store.shared import Shared
from bethink.store.users import Head

# Redis serves nobody else while it copies a value.
_MOST_BYTES = 64 * 2**20
_NEWER_SHARE, _LEAST_NEWER = 10, 20
"""An index is packed again once what came after is one part in so many, and at least so many messages."""


@dataclass(frozen=True)
class Sharing:
    database: Database
    shared: Shared
    space: int | None

    def fill(self, index: Index, head: Head) -> None:
        """Start a new index from a packed one, if there is one. It has then to catch up."""
        if index.offered is None and (data := self.shared.index(head, self._name)):
            packed.unpack(index, data)
            index.packed = len(index.messages)

    def offer(self, index: Index) -> None:
        """Call it under the lock of an index that has just caught up."""
        due = not index.packed or len(index.messages) - index.packed >= max(index.packed // _NEWER_SHARE, _LEAST_NEWER)
        whole = index.offered is None and not index.missing
        if due and whole and index.nbytes <= _MOST_BYTES and self.shared.link.up:
            index.packed = len(index.messages)
            # The queue must not keep alive what the cache has let go.
            self.shared.link.later(functools.partial(self._send, weakref.ref(index)))

    def _send(self, held: "weakref.ref[Index]") -> None:
        if not (index := held()):
            return
        # The index is older than the lease, so the database must vouch for it afterwards.
        send = self.shared.index_sender(index.user, index.epoch, self._name)
        with self.database.connection() as connection:
            head = users.numbered(connection, index.user)
        with index.lock:
            data = packed.packed(index) if send and head and head.epoch == index.epoch and not index.spoilt else None
        if send and data:
            send(data)

    @property
    def _name(self) -> str:
        return f"{packed.LAYOUT} {self.space}"
