"""Writes a base's documents and fixes as messages, which are then indexed, embedded and erased as a user's are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from bethink.ingest.writer import Writer, row_for
from bethink.records.messages import Body, Incoming
from bethink.records.names import BASE_MARK, ScopeKey, UserKey
from bethink.records.times import zone_named
from bethink.store import messages, users
from bethink.store.users import UserState

Row = dict[str, Any]


def base_key(tenant: str, name: str, namespace: str = "") -> ScopeKey:
    """Return the scope under which a base, or one of its two namespaces, is stored."""
    return ScopeKey(UserKey(tenant, BASE_MARK + name), namespace, zone_named("UTC"))


def base_name(place: ScopeKey) -> str | None:
    """Return the name of the base that a scope stands for, or None if it is a user's."""
    return place.owner.user.removeprefix(BASE_MARK) if place.owner.user.startswith(BASE_MARK) else None


def entry_row(
    place: ScopeKey, id: str, fields: Body, now: int, *, key: str | None = None, metadata: str | None = None
) -> Row:
    """Return the row for one message of a document or a fix. Of its `fields`, only the content is searched."""
    # Nothing is learned from a tool's message, and nothing in it is anybody's own words.
    body = {"role": "tool", **fields}
    return row_for(place, id, Incoming(body, 0, 0, (), None, key, None, metadata, body), now)


@dataclass(frozen=True)
class EntryWriter:
    """Changes a base's messages, within the caller's transaction."""

    writer: Writer

    def enter(self, connection: Connection, place: ScopeKey) -> UserState:
        """Begin a write to a base, which is created if it is new."""
        return users.enter(self.writer.database, connection, place.owner, self.writer.space)

    def replace(
        self, connection: Connection, head: UserState, old: Sequence[int], new: Sequence[Row], now: int
    ) -> None:
        """Put new rows in the place of the messages with some seqs.

        Those are retracted and left to the sweep, because a deletion has every process load the base's index anew.
        """
        if old:
            messages.retract(connection, head.id, old, head.version)
            messages.release_keys(connection, head.id, old)
            messages.expire(connection, head.id, old, now)
            users.revise(connection, head.id)
        stamp, end = {"owner": head.id, "version": head.version}, head.messages + len(new)
        rows = [row | stamp | {"seq": seq} for seq, row in enumerate(new, head.messages)]
        messages.append(connection, rows)
        space = head.space if head.space == self.writer.space else None
        # The cursors move past them at once, so no rule or LLM reads them for facts.
        users.change(connection, head.id, messages=end, learned=end, unread=end, space=space)
        for queue in self.writer.queues:
            queue.put(connection, head.id, [row["seq"] for row in rows if row["passages"]])
