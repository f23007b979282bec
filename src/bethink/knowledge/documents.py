"""Adds, replaces and lists a base's documents."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC
from typing import Any

from sqlalchemy import Connection

from bethink.errors import InputError, NotFoundError
from bethink.ingest.validation import parse_message
from bethink.knowledge.entries import EntryWriter, entry_row
from bethink.knowledge.splitting import split_document
from bethink.records.knowledge import DOCUMENTS, Document
from bethink.records.messages import Message
from bethink.records.names import ScopeKey, checked_name
from bethink.store import knowledge, messages, users
from bethink.store.database import Database
from bethink.store.listing import RowRange
from bethink.text.content import to_json


@dataclass(frozen=True)
class DocumentService:
    """Runs the document methods of `KnowledgeBase`. Each takes the base's scope key."""

    database: Database
    entries: EntryWriter
    mask: Callable[[str], str]
    max_bytes: int
    now: Callable[[], int]
    notice: Callable[[int], None]

    def add(
        self, base: ScopeKey, text: str, id: str | None, title: str | None, metadata: Mapping[str, Any] | None
    ) -> tuple[Document, bool]:
        """Store a document in the place of any with its id. Return it, and whether that changed anything."""
        if not isinstance(text, str):
            raise InputError(f"a document's text must be a string, not {type(text).__name__}")
        given = {"role": "system", "content": text, "metadata": metadata}
        try:
            checked = parse_message(given, UTC, self.max_bytes, self.mask)
        except InputError as error:
            raise InputError(f"document: {error}") from None
        text, meta = checked.body["content"], checked.metadata
        name = hashlib.sha256(text.encode()).hexdigest()[:12] if id is None else checked_name(id, "id")
        given_title = None if title in (None, "") else self.mask(checked_name(title, "title"))
        title, passages = split_document(text, given_title, "" if id is None else name)
        if not passages:
            raise InputError("the document has no text")

        place, now, key = replace(base, namespace=DOCUMENTS), self.now(), _key(name)
        whole = {"content": "", "title": title, "passages": len(passages), "text": text}
        header = entry_row(place, name, whole, now, key=key, metadata=meta)
        with self.database.connection() as connection:
            found = _header(connection, users.id_of(connection, base.owner), name)
        if found and (to_json(found[1].body), to_json(found[1].metadata)) == (header["body"], meta or "{}"):
            return _document(*found), False
        rows = [
            entry_row(place, name, {"content": f"{one.place}\n{one.text}", "place": one.place}, now, metadata=meta)
            for one in passages
        ]

        def write(connection: Connection) -> Document:
            head = self.entries.enter(connection, base)
            old = knowledge.entry_seqs(connection, head.id, DOCUMENTS, name)
            self.entries.replace(connection, head, old, [header, *rows], now)
            return _document(head.messages, messages.fetch(connection, head.id, [head.messages], UTC)[head.messages])

        document = self.database.write(write)
        self.notice(len(rows))
        return document, True

    def get(self, base: ScopeKey, id: str) -> Document:
        """Return a document with its text, or raise NotFoundError."""
        with self.database.connection() as connection:
            found = _header(connection, users.id_of(connection, base.owner), checked_name(id, "id"))
        if not found:
            raise NotFoundError(f"this knowledge base has no document {id!r}")
        return replace(_document(*found), text=found[1].body["text"])

    def listing(self, base: ScopeKey, containing: str | None, page: RowRange) -> list[Document]:
        """Return a page of documents without their texts, the one that was stored last at the end."""
        wanted = None if containing is None else checked_name(containing, "containing")
        with self.database.connection() as connection:
            user = users.id_of(connection, base.owner)
            # One at a time, so that the texts of all are never in memory together.
            return [
                _document(seq, header)
                for first, _ in knowledge.entries(connection, user, DOCUMENTS, wanted, page)
                for seq, header in messages.fetch(connection, user, [first], UTC).items()
            ]


def _key(id: str) -> str:
    return f"document:{id}"


def _header(connection: Connection, base: int, id: str) -> tuple[int, Message] | None:
    """Return the message that holds a document whole, with its seq."""
    seqs = [found.seq for found in messages.by_key(connection, base, [_key(id)]).values()]
    return next(iter(messages.fetch(connection, base, seqs, UTC).items()), None)


def _document(seq: int, header: Message) -> Document:
    return Document(header.session, header.body["title"], header.metadata, header.body["passages"], header.at, seq)
