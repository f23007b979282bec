"""The entry point: a store, its models and its background work."""

import os
from collections.abc import Callable, Mapping
from typing import Any, Self

from bethink.errors import InputError
from bethink.models.embedders import DEFAULT_EMBEDDER, Embedder
from bethink.models.endpoint import Endpoint
from bethink.models.rerankers import DEFAULT_RERANKER, Reranker
from bethink.records.names import Owner, Place, checked_count, checked_name, checked_namespace
from bethink.records.results import Backlog, Context, Job
from bethink.records.times import zone_named
from bethink.scope import Scope
from bethink.services import Clock, Services
from bethink.settings import Settings

Location = str | os.PathLike[str]


class Memory:
    """Safe to share between threads, and to open from several processes at once."""

    def __init__(
        self,
        store: Location = "memory.db",
        *,
        embedder: Location | Endpoint | Embedder | None = DEFAULT_EMBEDDER,
        reranker: Location | Endpoint | Reranker = DEFAULT_RERANKER,
        tokenizer: Location | Callable[[str], int] | None = None,
        clock: Clock | None = None,
        settings: Settings | Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(settings, Settings | Mapping | None):
            raise InputError("settings must be a Settings or a dict")
        self.settings = settings if isinstance(settings, Settings) else Settings(**(settings or {}))
        self._services = Services(store, embedder, reranker, tokenizer, clock, self.settings)

    def user(self, id: str, *, tenant: str = "default", namespace: str | None = None, timezone: str = "UTC") -> Scope:
        """Return one user's memory. `timezone` is where their days begin, and where times with no offset are."""
        owner = Owner(checked_name(tenant, "tenant"), checked_name(id, "user"))
        path = "" if namespace in (None, "") else checked_namespace(namespace)
        return Scope(self._services, Place(owner, path, zone_named(timezone)))

    def observe(self, context: Context, prompt_tokens: int) -> None:
        """Learn from the size that the provider reported for a prompt, in its usage or in a refusal."""
        if checked_count(prompt_tokens, "prompt_tokens"):
            self._services.counter.observe(context.messages, context.tools, prompt_tokens)

    def flush(self, timeout: float | None = None, *, progress: Callable[[int], object] | None = None) -> Backlog:
        """Wait for the background work queued so far. `progress` is told how many jobs are left."""
        return self._services.flush(timeout, progress or (lambda left: None))

    def jobs(self, most: int = 100) -> list[Job]:
        """Return unfinished background jobs, the failed ones first."""
        queues = self._services.writer.queues
        found = [job for queue in queues for job in queue.listing(checked_count(most, "most"))]
        return sorted(found, key=lambda job: job.status)[:most]

    def retry(self) -> int:
        """Queue the failed jobs again, and return how many there were."""
        return sum(queue.revive(only_outages=False) for queue in self._services.writer.queues)

    def close(self) -> None:
        """Jobs that are still waiting stay in the store, and resume when it is next opened."""
        self._services.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
