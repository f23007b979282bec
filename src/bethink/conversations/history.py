"""One scope's stored sessions, as an exchange or a conversation looks things up in them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bethink.conversations.sessions import SessionMatch, find_session
from bethink.ingest.dedup import Resends
from bethink.records.messages import Incoming, MessageFingerprint
from bethink.records.names import ScopeKey
from bethink.store import messages, users
from bethink.store.database import Database


@dataclass(frozen=True)
class SessionHistory:
    """Reads the fingerprints of one scope's messages."""

    database: Database
    place: ScopeKey
    clock: Callable[[], int]

    def find_session(self, dialogue: Sequence[Incoming], named: str | None) -> SessionMatch:
        """Return the session that a chat request continues: the one that it names, a recognised one, or a new one."""
        with self.database.connection() as connection:
            head = users.head(connection, self.place.owner)
            resends = Resends(connection, head, self.place.namespace, "relaying", self.clock()) if head else None
            return find_session(resends, dialogue, named)

    def latest(self, session: str, most: int) -> list[MessageFingerprint]:
        """Return a session's latest messages, oldest first, without system text."""
        with self.database.connection() as connection:
            head = users.head(connection, self.place.owner)
            return messages.tail(connection, head.id, self.place.namespace, session, most) if head else []

    def has_id(self, id: str) -> bool:
        """Say whether the user has a message with this id of the caller's."""
        with self.database.connection() as connection:
            head = users.head(connection, self.place.owner)
            return bool(head and messages.by_key(connection, head.id, [id]))
