"""Reads, searches and writes one tenant's items."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from bethink.errors import InputError, ModelError, ModelUnavailableError
from bethink.index.arrays import Array
from bethink.ingest.kv import exactly, labels_of, path_of, storable
from bethink.items import search
from bethink.models.embedders import SAFE_BATCH, Embedder, checked_vectors, quantised
from bethink.records.conditions import required_text
from bethink.records.filter_notation import parse_filter
from bethink.records.lifetimes import Duration, micros_in
from bethink.records.names import UserKey, checked_count, checked_name
from bethink.records.times import from_micros
from bethink.settings import Settings
from bethink.store import kv, users
from bethink.store.database import Database
from bethink.store.kv import ItemRow, ItemScope
from bethink.store.metadata import matching
from bethink.text.content import repaired, without_base64

_LONGEST_EMBEDDED = 2000


@dataclass(frozen=True)
class Item:
    """A stored value. `score` is from 0 to 1 if a query ranked it."""

    namespace: tuple[str, ...]
    key: str
    value: dict[str, Any]
    created_at: datetime
    updated_at: datetime
    score: float | None = None


@dataclass(frozen=True)
class ItemWrite:
    """A value to store under a key, or None to delete the key."""

    namespace: tuple[str, ...]
    key: str
    value: Mapping[str, Any] | None
    searched: Sequence[Any] | None = None
    """The texts or JSON values that queries are matched against. None stands for the whole value."""
    ttl: Duration | None = None


class _CheckedWrite(NamedTuple):
    owner: UserKey
    path: str
    key: str
    ttl: int | None
    value: str | None
    text: str


class ItemStore:
    """JSON values under namespaces and keys, which erasing their user reaches. Made by `Memory.items`.

    A namespace is a tuple of labels, of which one names the user. Every method blocks.
    """

    def __init__(
        self,
        *,
        database: Database,
        embedder: Embedder | None,
        space: int | None,
        mask: Callable[[str], str],
        clock: Callable[[], int],
        settings: Settings,
        tenant: str,
        user_at: int,
    ) -> None:
        self._database = database
        self._embedder = embedder
        self._space = space
        self._mask = mask
        self._clock = clock
        self._settings = settings
        self._batch_size = settings.batch_size
        self._tenant = checked_name(tenant, "tenant")
        self._user_at = checked_count(user_at, "user_at")

    def get(self, namespace: Sequence[str], key: str, *, refresh_ttl: bool = True) -> Item | None:
        """Return an item, or None if there is none. Reading it renews its TTL unless `refresh_ttl` is off."""
        now = self._clock()
        with self._database.connection() as connection:
            within = self._within(connection, namespace, now)
            row = kv.get(connection, (within.user or 0, within.prefix, storable(key)), now)
        if row is None:
            return None
        if refresh_ttl:
            self._refresh([row], now)
        return _item(row, None)

    def search(
        self,
        prefix: Sequence[str],
        *,
        query: str | None = None,
        filter: Mapping[str, Any] | None = None,
        limit: int = 10,
        offset: int = 0,
        refresh_ttl: bool = True,
    ) -> list[Item]:
        """Return the items under a prefix that pass `filter`: the best for `query` first, or else the newest.

        A prefix that stops before the user's label searches every user of the tenant.
        """
        end = checked_count(offset, "offset") + checked_count(limit, "limit")
        condition = parse_filter(filter, UTC, langgraph=True)
        direction = self._embedded([self._searchable(query)], query=True)[0] if query else None
        # Most filters name a text, by which the database can rule out rows unparsed.
        text = required_text(condition)
        holding = json.dumps(text) if text else ""
        now = self._clock()
        if query:
            self._embed_again(prefix, now)
        with self._database.connection() as connection:
            within = self._within(connection, prefix, now)._replace(holding=holding)
            if query:
                found = self._ranked(connection, within, query, direction)
            else:
                found = ((row, None) for row in kv.newest_first(connection, within))
            page = list(islice(matching(condition, found, lambda pair: pair[0].value), offset, end))
        if refresh_ttl:
            self._refresh([row for row, _ in page], now)
        return [_item(row, score) for row, score in page]

    def namespaces(self, prefix: Sequence[str] = ()) -> list[tuple[str, ...]]:
        """Return the namespaces under a prefix that hold an item, in order."""
        with self._database.connection() as connection:
            paths = kv.paths(connection, self._within(connection, prefix, self._clock()))
        return sorted(map(labels_of, paths))

    def write(self, writes: Iterable[ItemWrite]) -> None:
        """Store and delete items, all or none. Of several writes to one key, the last counts."""
        checked = {(tuple(write.namespace), write.key): self._checked(write) for write in writes}
        if not checked:
            return
        # Users are locked in order, so that two writers cannot deadlock.
        ordered = sorted(checked.values(), key=lambda write: write.owner)
        vectors = self._packed_vectors(write.text for write in ordered)
        terms = {text: search.terms_of(text) if text else b"" for text in vectors}
        now = self._clock()

        def save(connection: Connection) -> None:
            owners = dict.fromkeys(one.owner for one in ordered if one.value or users.head(connection, one.owner))
            numbers = {owner: users.enter(self._database, connection, owner, self._space).id for owner in owners}
            for order, write in enumerate(ordered):
                key = (numbers.get(write.owner, 0), write.path, write.key)
                if write.value is None:
                    kv.remove(connection, [key])
                else:
                    row = ItemRow(*key, created=now + order, updated=now + order, ttl=write.ttl, value=write.value)
                    kv.put(connection, row, self._space, vectors[write.text], terms[write.text])

        self._database.write(save)

    def _refresh(self, rows: Sequence[ItemRow], now: int) -> None:
        keys = [row.place for row in rows if row.ttl]
        if keys:
            kv.refresh(self._database, keys, now)

    def _embed_again(self, prefix: Sequence[str], now: int) -> None:
        """Give this embedder's vectors to the items under a prefix that were put with another, or with none."""
        if self._space is None:
            return
        with self._database.connection() as connection:
            stale = kv.in_other_spaces(connection, self._within(connection, prefix, now), self._space)
        if not stale:
            return
        texts = [self._searched_text(json.loads(row.value), terms) for row, terms in stale]
        vectors = self._packed_vectors(texts)
        updates = [(row, vectors[text]) for (row, _), text in zip(stale, texts, strict=True)]
        kv.set_vectors(self._database, updates, self._space)

    def _searched_text(self, value: dict[str, Any], terms: bytes) -> str:
        """Return the text that an item's terms were made from, if it is the whole value or one field, or else ""."""
        if not terms:
            return ""
        texts = (self._searchable(_words(part)) for part in [value, *value.values()])
        return next((text for text in texts if search.terms_of(text) == terms), "")

    def _packed_vectors(self, texts: Iterable[str]) -> dict[str, bytes]:
        """Return each text's vector as it is stored. It is empty for an empty text, or if there is no embedder."""
        distinct = list({text for text in texts if text})
        packed = {"": b""}
        for text, vector in zip(distinct, self._embedded(distinct, query=False), strict=True):
            packed[text] = b"" if vector is None else quantised(vector).tobytes()
        return packed

    def _ranked(
        self, connection: Connection, within: ItemScope, query: str, direction: Array | None
    ) -> Iterator[tuple[ItemRow, float | None]]:
        """Yield items with their scores, the best first. Those with no searched text come last, with no score."""
        keys, vectors, streams = [], [], []
        for owner, path, key, space, vector, terms in sorted(kv.indexed(connection, within)):
            is_usable = direction is not None and space == self._space and len(vector) == len(direction)
            keys.append((owner, path, key))
            vectors.append(vector if is_usable else b"")
            streams.append(terms)
        if not keys:
            return
        scores = search.scores(self._searchable(query), streams, direction, vectors)
        scores[[not terms for terms in streams]] = -1
        for at in np.argsort(-scores, kind="stable").tolist():
            row = kv.get(connection, keys[at], within.now)
            if row:
                yield row, float(scores[at]) if scores[at] >= 0 else None

    def _within(self, connection: Connection, labels: Sequence[str], now: int) -> ItemScope:
        path = _path(labels)
        if len(labels) <= self._user_at:
            return ItemScope(self._tenant, None, path, now)
        head = users.head(connection, UserKey(self._tenant, labels[self._user_at]))
        return ItemScope(self._tenant, head.id if head else 0, path, now)

    def _checked(self, write: ItemWrite) -> _CheckedWrite:
        if len(write.namespace) <= self._user_at:
            raise InputError(f"the namespace {write.namespace} names no user: it needs a label at {self._user_at}")
        owner = UserKey(self._tenant, checked_name(write.namespace[self._user_at], "user"))
        path, key = _path(write.namespace), storable(write.key)
        if write.value is None:
            return _CheckedWrite(owner, path, key, ttl=None, value=None, text="")
        value = dict(write.value)
        written = exactly(value, self._settings.max_message_bytes)
        searched = [value] if write.searched is None else list(write.searched)
        ttl = None if write.ttl is None else micros_in(write.ttl)
        return _CheckedWrite(owner, path, key, ttl, written, self._searchable(_words(searched)))

    def _searchable(self, text: str) -> str:
        """Return text as it may be indexed and sent to an embedder, which is masked."""
        return self._mask(without_base64(repaired(text))).strip()

    def _embedded(self, texts: Sequence[str], *, query: bool) -> Sequence[Array | None]:
        if self._embedder is None:
            return [None] * len(texts)
        vectors: list[Array] = []
        while batch := [text[:_LONGEST_EMBEDDED] for text in texts[len(vectors) : len(vectors) + self._batch_size]]:
            try:
                vectors.extend(checked_vectors(self._embedder.embed(batch, query=query), len(batch)))
            except ModelError as error:
                if isinstance(error, ModelUnavailableError) or len(batch) <= SAFE_BATCH:
                    raise
                self._batch_size = SAFE_BATCH
        return vectors


def _path(labels: Sequence[str]) -> str:
    if isinstance(labels, str) or not all(isinstance(label, str) and "." not in label for label in labels):
        raise InputError(f"a namespace must be a tuple of labels without full stops, not {labels!r:.60}")
    return path_of(labels)


def _words(value: Any) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{key.replace('_', ' ')}: {_words(inner)}" for key, inner in value.items())
    return "\n".join(map(_words, value)) if isinstance(value, list) else str(value)


def _item(row: ItemRow, score: float | None) -> Item:
    created, updated = from_micros(row.created), from_micros(row.updated)
    return Item(labels_of(row.path), row.key, json.loads(row.value), created, updated, score)
