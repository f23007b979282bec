"""A LangGraph store in bethink's database, where erasing a user reaches it."""

import asyncio
from collections.abc import Iterable, Sequence
from itertools import takewhile

from bethink import AsyncMemory, InputError, ItemWrite, Memory
from bethink.errors import needing
from bethink.records.names import checked_count

with needing("The LangGraph store", "langchain"):
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        Item,
        ListNamespacesOp,
        MatchCondition,
        Op,
        PutOp,
        Result,
        SearchItem,
        SearchOp,
        TTLConfig,
        get_text_at_path,
        validate_op_namespace,
    )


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
        if isinstance(memory, AsyncMemory):
            memory = memory.sync
        self._items = memory.items(user_at=user_at, tenant=tenant)
        self._fields = [fields] if isinstance(fields, str) else fields
        self.ttl_config = ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Run operations, and return their results. Reads see the store as it was before, and writes are atomic."""
        listed = list(ops)
        for op in listed:
            validate_op_namespace(op)
        results = [self._read(op) for op in listed]
        self._items.write(self._write_for(op) for op in listed if isinstance(op, PutOp))
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """Like `batch`, on a thread."""
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            item = self._items.get(op.namespace, op.key, refresh_ttl=op.refresh_ttl)
            if item is None:
                return None
            return Item(
                namespace=item.namespace,
                key=item.key,
                value=item.value,
                created_at=item.created_at,
                updated_at=item.updated_at,
            )
        if isinstance(op, SearchOp):
            found = self._items.search(
                op.namespace_prefix,
                query=op.query,
                filter=op.filter,
                limit=op.limit,
                offset=op.offset,
                refresh_ttl=op.refresh_ttl,
            )
            return [SearchItem(**vars(item)) for item in found]
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        return None

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        prefix = next((condition.path for condition in conditions if condition.match_type == "prefix"), ())
        found = {
            labels[: op.max_depth]
            for labels in self._items.namespaces(list(takewhile(lambda label: label != "*", prefix)))
            if all(_matches(labels, condition) for condition in conditions)
        }
        offset, limit = checked_count(op.offset, "offset"), checked_count(op.limit, "limit")
        return sorted(found)[offset : offset + limit]

    def _write_for(self, op: PutOp) -> ItemWrite:
        if op.value is None:
            return ItemWrite(op.namespace, op.key, None)
        value = dict(op.value)
        fields = self._fields if op.index is None else op.index or ()
        searched = [value if field == "$" else get_text_at_path(value, field) for field in fields]
        return ItemWrite(op.namespace, op.key, value, searched, ttl=None if op.ttl is None else op.ttl * 60)


def _matches(labels: Sequence[str], condition: MatchCondition) -> bool:
    """Say whether a namespace starts or ends with a condition's labels, in which "*" stands for any."""
    size = len(condition.path)
    if len(labels) < size:
        return False
    end = labels[:size] if condition.match_type == "prefix" else labels[len(labels) - size :]
    return all(wanted in ("*", label) for wanted, label in zip(condition.path, end, strict=True))
