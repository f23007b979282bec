"""What a server needs beyond the methods of `Memory` and `Scope`. Get a `Hosting` from `Memory.hosting`."""

import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bethink.admin.default_embedder import default_embedder
from bethink.ingest.validation import as_chat, parse_messages, parse_tools
from bethink.models.counters import Counter, counter_from
from bethink.models.embedders import AUTO_EMBEDDER, DEFAULT_EMBEDDER, RemoteEmbedder
from bethink.models.encoder import TokenStates
from bethink.models.windows import window_at_server
from bethink.records.facts import Fact
from bethink.records.results import Backlog
from bethink.records.times import zone_named
from bethink.scope import Scope
from bethink.services import Services
from bethink.store import idempotency, keys
from bethink.store.database import Database
from bethink.store.idempotency import EarlierRequest
from bethink.store.keys import RIGHTS, Key, Role
from bethink.store.redis import Shared
from bethink.text.content import text_field
from bethink.text.quoting import quoted
from bethink.transfer.parsing.columns import parse_pairs

__all__ = [
    "AUTO_EMBEDDER",
    "DEFAULT_EMBEDDER",
    "RIGHTS",
    "ApiKeys",
    "Counter",
    "Hosting",
    "IdempotencyRecords",
    "Key",
    "RateLimits",
    "RemoteEmbedder",
    "Role",
    "TokenStates",
    "counter_from",
    "default_embedder_of",
    "parse_pairs",
    "quoted",
    "text_field",
    "window_at_server",
]


def default_embedder_of(store: str | os.PathLike[str]) -> str:
    """Return the name of the model that `Memory` uses for a store when no embedder is named."""
    with contextlib.closing(Database(store)) as database:
        return default_embedder(database)


class ApiKeys:
    """The store's API keys. Only a hash of each secret is stored."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def create(
        self,
        tenant: str,
        user: str | None,
        right: Role,
        *,
        store_wide: bool = False,
        label: str = "",
        knowledge: Sequence[str] = (),
        knowledge_write: Sequence[str] = (),
    ) -> tuple[Key, str]:
        """Make a key, bound to `user` if one is given. Return it and its secret, which cannot be read again.

        It reads the knowledge bases in `knowledge`, and may change those in `knowledge_write`.
        """
        return keys.create(
            self._database,
            tenant,
            user,
            right,
            store_wide=store_wide,
            label=label,
            knowledge=knowledge,
            knowledge_write=knowledge_write,
        )

    def find(self, secret: str) -> Key | None:
        """Return the key that has this secret, or None if there is none or it is revoked."""
        return keys.find(self._database, keys.hashed(secret))

    def all(self) -> list[Key]:
        """Return every key, oldest first, including the revoked ones."""
        return keys.listing(self._database)

    def revoke(self, id: str) -> None:
        """Revoke a key, or raise `NotFoundError`."""
        keys.revoke(self._database, id)


class IdempotencyRecords:
    """The outcomes of requests, kept for a day so that a retry is not carried out again.

    No erasure reaches these records, so a key and a request must be hashes, and an outcome must hold no user's text.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def claim(self, key: str, request: str) -> EarlierRequest | None:
        """Take `key` for ten minutes and return None, or return the `request` and `outcome` that it already has.

        The outcome is None while the earlier request is still running.
        """
        return idempotency.claim(self._database, key, request)

    def finish(self, key: str, outcome: str) -> None:
        """Record the outcome of the request that claimed `key`."""
        idempotency.finish(self._database, key, outcome)

    def release(self, key: str) -> None:
        """Free the key of a request that failed, so that it can be tried again."""
        idempotency.release(self._database, key)


class RateLimits:
    """Request allowances that all of a store's processes share through Redis."""

    def __init__(self, redis: Shared | None) -> None:
        self._redis = redis

    @property
    def available(self) -> bool:
        """Whether Redis is configured and was last seen up. It does no I/O."""
        return self._redis is not None and self._redis.link.up

    def spend(self, name: str, per_second: float, burst: float) -> float | None:
        """Take one request from an allowance. Return the seconds to wait for it, or None without Redis."""
        return self._redis.spend(name, per_second, burst) if self._redis else None


class Hosting:
    """One Memory's keys, idempotency records, rate limits and background work."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self.keys = ApiKeys(services.database)
        self.idempotency = IdempotencyRecords(services.database)
        self.rate_limits = RateLimits(services.redis)
        self.database_name = services.database.dialect.name

    def backlog(self) -> Backlog:
        """Count the pending and failed jobs, without waiting for any."""
        backlogs = [queue.backlog() for queue in self._services.background.queues]
        return Backlog(sum(one.pending for one in backlogs), sum(one.failed for one in backlogs))

    def wind_down(self, seconds: float) -> None:
        """Take no more jobs, and give those that are running `seconds` to finish."""
        self._services.background.wind_down(seconds)

    def fact(self, scope: Scope, id: str) -> Fact:
        """Return a fact that was written through `scope` as it now stands, or raise `NotFoundError`."""
        return self._services.facts.get(scope._place, id)

    def observe(
        self,
        counter: Counter,
        messages: list[dict[str, Any]],
        tools: Iterable[Mapping[str, Any]] | None,
        prompt_tokens: int,
    ) -> None:
        """Like `Memory.observe`, for one model's counter and a prompt that a client sent back, which it checks."""
        max_bytes = self._services.settings.max_message_bytes
        messages = as_chat(messages)
        parse_messages(messages, zone_named("UTC"), max_bytes, str)
        copies = parse_tools(messages, max_bytes)  # unlike parsed messages, these keep their memory blocks
        counter.observe(copies, parse_tools(tools, max_bytes), prompt_tokens)
