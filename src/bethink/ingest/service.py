"""Adds, retracts and lists the messages of one scope."""

import struct
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from bethink.errors import InputError
from bethink.facts import permissions
from bethink.ingest.validation import Messages, as_chat, parse_messages
from bethink.ingest.writer import Batch, Mode, Writer, locate
from bethink.records.filter_notation import parse_filter
from bethink.records.messages import Incoming, Message
from bethink.records.names import ScopeKey, checked_name, session_named
from bethink.records.results import Added
from bethink.settings import Settings
from bethink.store import listing, schema, users
from bethink.store import messages as stored
from bethink.store.database import Database
from bethink.store.listing import MessagePage
from bethink.text.terms import WORD, folded, stem_codes, written_codes


@dataclass(frozen=True)
class MessageService:
    """Checks the arguments of a scope's message methods, and runs them."""

    database: Database
    writer: Writer
    mask: Callable[[str], str]
    settings: Settings
    now: Callable[[], int]
    notice: Callable[[int], None]
    """Tells the background work how many messages have changed."""

    def parse(self, place: ScopeKey, messages: Messages) -> list[Incoming]:
        """Return chat messages checked and masked, as they would be stored."""
        return parse_messages(messages, place.zone, self.settings.max_message_bytes, self.mask)

    def add(self, place: ScopeKey, messages: Messages, session: str | None, mode: Mode, ttl: int | None) -> Added:
        """Store the messages that the session lacks, and return the outcome. `ttl` is in microseconds."""
        return self.write(Batch(place, session_named(session), self.parse(place, as_chat(messages)), mode, ttl))

    def write(self, batch: Batch) -> Added:
        """Like `add`, for messages that have been parsed."""
        place = batch.place
        if place.private or not batch.incoming:
            return Added([message.key or "" for message in batch.incoming], 0, 0, [], len(batch.incoming))
        for message in batch.incoming:
            permissions.require_past(place, message.at, self.now())
        (added,) = self.writer.add([batch], self.now())
        self.notice(added.stored + len(added.retracted))
        return added

    def retract(self, place: ScopeKey, id: str) -> None:
        """Mark one message as retracted, if the scope's actor may."""
        identifier, now = checked_name(id, "id"), self.now()
        with self.database.connection() as connection:
            head = users.head(connection, place.owner)
            if head and (seq := locate(connection, head.id, place, identifier, now)) is not None:
                permissions.require_own_messages(connection, head.id, place, [seq])
        self.writer.retract(place, identifier, now)
        self.notice(1)

    def find(
        self,
        place: ScopeKey,
        page: MessagePage,
        *,
        session: str | None,
        words: str | None,
        ids: Iterable[str] | None,
        retracted: bool,
        nested: bool,
        metadata: Mapping[str, Any] | None = None,
    ) -> list[Message]:
        """Return a page of the stored messages that meet all the conditions, in the order added."""
        now = self.now()
        conditions = stored.spoken_in(None if session is None else session_named(session), retracted=retracted)
        wanted = parse_filter(metadata, place.zone)
        if not nested:
            conditions.append(schema.messages.c.namespace == place.namespace)
        term_runs = [] if words is None else _term_runs(checked_name(words, "words"))
        with self.database.connection() as connection:
            head = users.head(connection, place.owner)
            if not head:
                return []
            rows = page.rows(head.id)
            if ids is not None:
                if session is None:
                    conditions = conditions[1:]  # the first one leaves out notes, which `ids` may name
                named = [ids] if isinstance(ids, str) else ids
                located = {locate(connection, head.id, place, checked_name(id, "id"), now) for id in named} - {None}
                conditions = [*conditions, schema.messages.c.seq.in_(located)]
            seqs = listing.seqs(connection, head.id, place.namespace, now, conditions, term_runs, rows, wanted)
            found = stored.fetch(connection, head.id, seqs, place.zone)
        return [found[seq] for seq in seqs if seq in found]


def _term_runs(words: str) -> list[list[bytes]]:
    """Return the packed runs of terms that a message must hold, each as a list of forms of which one will do.

    Each word is a run by itself, as written or as its stem. Characters that were written together, as in Chinese,
    are one run.
    """
    runs: list[list[list[int]]] = []
    for piece in folded(words).split():
        stems = dict(stem_codes(piece))
        for are_characters, codes in groupby(written_codes(piece), lambda code: 0 < code < WORD):
            if are_characters:
                runs.append([list(codes)])
            else:
                runs.extend([[code], [stems[code]]] if code in stems else [[code]] for code in codes if code)
    if not runs:
        raise InputError("words must have one to look for; those as common as 'the' are not indexed")
    return [[struct.pack(f"<{len(form)}I", *form) for form in forms] for forms in runs]
