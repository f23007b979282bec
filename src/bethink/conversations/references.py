"""Finds the replies that a Responses request names by their provider's ids, and does not repeat."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from sqlalchemy import Connection

from bethink.protocols import RESPONSES
from bethink.protocols.responses import referenced_ids, resolved
from bethink.protocols.values import as_dict, dicts_in
from bethink.records.messages import PROVIDER_IDS, Body
from bethink.records.names import ScopeKey
from bethink.store import conversations, messages, users
from bethink.store.database import Database
from bethink.store.schema import UNNAMED
from bethink.store.users import UserState

_SEARCHED_MESSAGES = 20_000
"""An id is looked for among so many of a user's latest messages, since no index has it."""
_MOST_LOOKUPS = 3
_EXTRA_READ = 1000
_LONGEST_ID = 200


def provider_ids(reply: Body) -> list[str]:
    """Return the ids by which a later request may name a response and its items. Other replies have none."""
    output = dicts_in(reply.get("output"))
    return [holder["id"] for holder in ([reply, *output] if output else []) if _is_id(holder.get("id"))]


@dataclass(frozen=True)
class References:
    """Looks up the provider's ids in one scope."""

    database: Database
    place: ScopeKey

    def session_of(self, request: Body) -> str | None:
        """Return the session of the `conversation` or the `previous_response_id` that a request continues, if known."""
        conversation, previous = request.get("conversation"), request.get("previous_response_id")
        conversation = as_dict(conversation).get("id") or conversation
        if _is_id(conversation):
            return f"{UNNAMED}{conversation}"
        if not _is_id(previous):
            return None
        with self.database.connection() as connection:
            head = users.head(connection, self.place.owner)
            return self._session_with(connection, head, str(previous)) if head else None

    def resolve(self, items: list[Body]) -> list[Body]:
        """Return an input with the stored item in the place of each `item_reference`, so that it can be counted."""
        wanted = [id for id in referenced_ids(items) if _is_id(id)]
        if not wanted:
            return items
        with self.database.connection() as connection:
            head = users.head(connection, self.place.owner)
            if not head:
                return items
            items = resolved(items, self._items(connection, head, wanted, len(items) + _EXTRA_READ))
        return _without_references(items) if head.marked and not self.place.private else items

    def _items(self, connection: Connection, head: UserState, wanted: Sequence[str], most: int) -> dict[str, Body]:
        """Return the stored items by id. They are in one session, unless the conversation was once split."""
        known: dict[str, Body] = {}
        lacking = dict.fromkeys(wanted)
        for _ in range(_MOST_LOOKUPS):
            if not lacking:
                break
            latest, _ = lacking.popitem()
            session = self._session_with(connection, head, latest)
            if session is None:
                continue
            ids = {latest, *lacking}
            stored = messages.tail(connection, head.id, self.place.namespace, session, most)
            seqs = [message.seq for message in stored if not ids.isdisjoint(_ids_in(message.meta))]
            replies = [body for body, _, _ in messages.bodies(connection, head.id, seqs)]
            known |= {item["id"]: item for item in RESPONSES.write(replies).items if _is_id(item.get("id"))}
            lacking = {id: None for id in lacking if id not in known}
        return known

    def _session_with(self, connection: Connection, head: UserState, id: str) -> str | None:
        since = head.messages - _SEARCHED_MESSAGES
        found = conversations.latest_with_metadata(connection, head.id, self.place.namespace, json.dumps(id), since)
        return next((session for session, metadata in found if id in _ids_in(metadata)), None)


def _without_references(items: list[Body]) -> list[Body]:
    """Blank the references that are left. They may name what was erased here, which the provider still has."""
    kept: list[Body] = []
    for are_references, run in groupby(items, lambda item: bool(referenced_ids([item]))):
        kept += [{"role": "assistant", "content": ""}] if are_references else run
    return kept


def _ids_in(metadata: str | None) -> list[str]:
    ids = json.loads(metadata).get(PROVIDER_IDS) if metadata and PROVIDER_IDS in metadata else None
    return [id for id in ids if isinstance(id, str)] if isinstance(ids, list) else []


def _is_id(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value) <= _LONGEST_ID and value.isascii() and value.isprintable()
