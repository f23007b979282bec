"""Notices an erasure during a run. The reply may repeat what was erased, so it must not be recorded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from bethink.records.messages import Incoming
from bethink.records.names import ScopeKey
from bethink.store import conversations, messages, tombstones, users
from bethink.store.database import Database


class EraseGuard(NamedTuple):
    """A user's state when a run began. It is three integers, so that a framework can checkpoint it."""

    user: int
    """The user's number in the store, or 0 if they had none yet."""
    epoch: int
    began: int


@dataclass(frozen=True)
class ErasureWatch:
    """Makes and checks the guards of one scope."""

    database: Database
    place: ScopeKey
    clock: Callable[[], int]

    def start(self) -> EraseGuard:
        """Return a guard for a run that begins now."""
        began = self.clock()
        with self.database.connection() as connection:
            head = users.head(connection, self.place.owner)
        return EraseGuard(head.id, head.epoch, began) if head else EraseGuard(0, 0, began)

    def erased_since(self, guard: EraseGuard) -> bool:
        """Say whether anything of the user's has been erased since the guard was made."""
        if self.place.private:
            return False
        with self.database.connection() as connection:
            user = self._user(connection, guard)
            head = users.numbered(connection, user)
            if not user or (head and guard.user and head.epoch == guard.epoch):
                return False
            return conversations.erased_since(connection, user, guard.began)

    def discard(self, guard: EraseGuard, session: str, dialogue: Sequence[Incoming]) -> None:
        """Leave tombstones for what is not stored of the last turn, which the client will send again as history."""
        asked = max((at for at, message in enumerate(dialogue) if message.role == "user"), default=0)
        turn = [message.digest for message in dialogue[asked:]]

        def write(connection: Connection) -> None:
            user = self._user(connection, guard)
            users.change(connection, user, marked=True)
            stored = {one.digest for one in messages.tail(connection, user, self.place.namespace, session, len(turn))}
            marks = []
            for digest, before, after in zip(turn, [None, *turn], [*turn[1:], None], strict=False):
                if digest not in stored:
                    marks += tombstones.marks_of(digest, None, None, before, after)
            tombstones.leave(self.database, connection, user, marks, None)

        self.database.write(write)

    def _user(self, connection: Connection, guard: EraseGuard) -> int:
        """Return the user's number, which they may have been given only during the run, or 0."""
        if guard.user:
            return guard.user
        head = users.head(connection, self.place.owner)
        return head.id if head else 0
