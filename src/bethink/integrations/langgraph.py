"""A LangGraph store in bethink's database, where erasing a user reaches it."""

import asyncio
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from bethink.aio import AsyncMemory
from bethink.errors import InputError, needing
from bethink.index.arrays import Array
from bethink.ingest.kv import exactly, labels_of, path_of, storable
from bethink.integrations import langgraph_search
from bethink.memory import Memory
from bethink.models.embedders import checked_vectors, quantised
from bethink.records.lifetimes import micros_in
from bethink.records.names import UserKey, checked_count, checked_name
from bethink.records.times import from_micros
from bethink.store import kv, users
from bethink.store.kv import ItemRow, ItemScope
from bethink.text.content import repaired, without_base64

with needing("The LangGraph store", "langchain"):
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        Item,
        ListNamespacesOp,
        Op,
        PutOp,
        Result,
        SearchItem,
        SearchOp,
        TTLConfig,
        get_text_at_path,
        validate_op_namespace,
    )

_LONGEST_EMBEDDED = 2000


class _Put(NamedTuple):
    owner: UserKey
    path: str
    key: str
    ttl: int | None
    value: str | None
    text: str
    """What a query is matched against."""


class BethinkStore(BaseStore):
    """`user_at` is the place, in every namespace, of the label that names its user: 1 for ("memories", user_id)."""

    supports_ttl = True

    def __init__(
        self,
        memory: Memory | AsyncMemory,
        *,
        user_at: int,
        tenant: str = "default",
        fields: Sequence[str] = ("$",),
        ttl: TTLConfig | None = None,
    ) -> None:
        if not isinstance(memory, Memory | AsyncMemory):
            raise InputError(f"the store takes a Memory, not {type(memory).__name__}")
        self._services = (memory.sync if isinstance(memory, AsyncMemory) else memory)._services
        self._user_at, self._tenant = checked_count(user_at, "user_at"), checked_name(tenant, "tenant")
        self._fields, self.ttl_config = [fields] if isinstance(fields, str) else fields, ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, reads see the store as it was before the batch. Its writes are atomic."""
        listed, now, used = list(ops), self._services.micros(), list[ItemRow]()
        for op in listed:
            validate_op_namespace(op)
        puts = {(op.namespace, op.key): self._checked(op) for op in listed if isinstance(op, PutOp)}
        results = [self._read(op, now, used) for op in listed]
        if lasting := [row.place for row in used if row.ttl]:
            kv.refresh(self._services.database, lasting, now)
        if puts:
            self._write(sorted(puts.values(), key=lambda put: put.owner), now)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: Op, now: int, used: list[ItemRow]) -> Result:
        if isinstance(op, PutOp):
            return None
        query = op.query if isinstance(op, SearchOp) else None
        direction = self._embedded([self._searchable(query)], query=True)[0] if query else None
        with self._services.database.connection() as connection:
            if isinstance(op, ListNamespacesOp):
                return self._namespaces(connection, op, now)
            if isinstance(op, GetOp):
                shelf = self._shelf(connection, op.namespace, now)
                row = kv.get(connection, (shelf.user or 0, shelf.prefix, storable(op.key)), now)
                used += [row] if row and op.refresh_ttl else []
                return Item(**_fields(row)) if row else None
            found = self._search(connection, op, direction, now)
        used += [row for row, _ in found if op.refresh_ttl]
        return [SearchItem(**_fields(row), score=score) for row, score in found]

    def _search(
        self, connection: Connection, op: SearchOp, direction: Array | None, now: int
    ) -> list[tuple[ItemRow, float | None]]:
        shelf, test = self._shelf(connection, op.namespace_prefix, now), langgraph_search.condition(op.filter or {})
        # Most filters name a text, by which the database can rule out rows unparsed.
        texts = [json.dumps(wanted) for wanted in (op.filter or {}).values() if isinstance(wanted, str)]
        shelf = shelf._replace(holding=max(texts, key=len, default="")[:200])
        found: Iterator[tuple[ItemRow, float | None]] = (
            self._ranked(connection, shelf, op.query, direction)
            if op.query
            else ((row, None) for row in kv.newest_first(connection, shelf))
        )
        if op.filter:
            found = (pair for pair in found if test(json.loads(pair[0].value)))
        return list(islice(found, checked_count(op.offset, "offset"), op.offset + checked_count(op.limit, "limit")))

    def _ranked(
        self, connection: Connection, shelf: ItemScope, query: str, direction: Array | None
    ) -> Iterator[tuple[ItemRow, float | None]]:
        if not (rows := sorted(kv.indexed(connection, shelf))):
            return
        usable = (self._services.space, 0 if direction is None else len(direction))
        vectors = [row[4] if (row[3], len(row[4])) == usable else b"" for row in rows]
        scores = langgraph_search.scores(self._searchable(query), [row[5] for row in rows], direction, vectors)
        scores[[not row[5] for row in rows]] = -1
        for at in np.argsort(-scores, kind="stable").tolist():
            if row := kv.get(connection, rows[at][:3], shelf.now):
                yield row, float(scores[at]) if scores[at] >= 0 else None

    def _namespaces(self, connection: Connection, op: ListNamespacesOp, now: int) -> list[tuple[str, ...]]:
        wanted = [(1 if one.match_type == "prefix" else -1, tuple(one.path)) for one in op.match_conditions or ()]
        start = next((path for way, path in wanted if way == 1), ())
        shelf = self._shelf(connection, start[: start.index("*")] if "*" in start else start, now)
        found = {
            labels[: op.max_depth]
            for labels in map(labels_of, kv.paths(connection, shelf))
            if all(langgraph_search.starts_with(labels[::way], path[::way]) for way, path in wanted)
        }
        return sorted(found)[checked_count(op.offset, "offset") :][: checked_count(op.limit, "limit")]

    def _shelf(self, connection: Connection, labels: Sequence[str], now: int) -> ItemScope:
        """A prefix too short to name a user is a search of them all."""
        if len(labels) <= self._user_at:
            return ItemScope(self._tenant, None, path_of(labels), now)
        head = users.head(connection, UserKey(self._tenant, labels[self._user_at]))
        return ItemScope(self._tenant, head.id if head else 0, path_of(labels), now)

    def _checked(self, op: PutOp) -> _Put:
        if len(op.namespace) <= self._user_at:
            raise InputError(f"the namespace {op.namespace} names no user: it needs a label at {self._user_at}")
        owner = UserKey(self._tenant, checked_name(op.namespace[self._user_at], "user"))
        path, key = path_of(op.namespace), storable(op.key)
        if op.value is None:
            return _Put(owner, path, key, None, None, "")
        value = dict(op.value)
        written = exactly(value, self._services.settings.max_message_bytes)
        fields = self._fields if op.index is None else op.index or ()
        texts = [_words(value if field == "$" else get_text_at_path(value, field)) for field in fields]
        ttl = None if op.ttl is None else micros_in(op.ttl * 60)
        return _Put(owner, path, key, ttl, written, self._searchable("\n".join(texts)))

    def _write(self, puts: Sequence[_Put], now: int) -> None:
        services = self._services
        texts = list({put.text for put in puts if put.text})
        vectors = zip(texts, self._embedded(texts, query=False), strict=True)
        made = {t: (b"" if v is None else quantised(v).tobytes(), langgraph_search.terms_of(t)) for t, v in vectors}

        def write(connection: Connection) -> None:
            owners = dict.fromkeys(put.owner for put in puts if put.value or users.head(connection, put.owner))
            ids = {owner: users.enter(services.database, connection, owner, services.space).id for owner in owners}
            for order, put in enumerate(puts):
                place = (ids.get(put.owner, 0), put.path, put.key)
                if put.value is None:
                    kv.remove(connection, [place])
                else:
                    row = ItemRow(*place, now + order, now + order, put.ttl, put.value)
                    kv.put(connection, row, services.space, *made.get(put.text, (b"", b"")))

        services.database.write(write)

    def _searchable(self, text: str) -> str:
        """A value is stored as it is, but what goes to an embedder is masked."""
        return self._services.mask(without_base64(repaired(text))).strip()

    def _embedded(self, texts: Sequence[str], *, query: bool) -> Sequence[Array | None]:
        if not (embedder := self._services.embedder):
            return [None] * len(texts)
        size = self._services.settings.batch_size
        batches = ([text[:_LONGEST_EMBEDDED] for text in texts[at : at + size]] for at in range(0, len(texts), size))
        return [vector for some in batches for vector in checked_vectors(embedder.embed(some, query=query), len(some))]


def _words(value: Any) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{key.replace('_', ' ')}: {_words(inner)}" for key, inner in value.items())
    return "\n".join(map(_words, value)) if isinstance(value, list) else str(value)


def _fields(row: ItemRow) -> dict[str, Any]:
    times = {"created_at": from_micros(row.created), "updated_at": from_micros(row.updated)}
    return {"namespace": labels_of(row.path), "key": row.key, "value": json.loads(row.value), **times}
