"""The entry point: a store, its models and its background work."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from bethink.admin import migrate
from bethink.admin.doctor import Check
from bethink.admin.reindex import Reindexed
from bethink.admin.stats import Stats
from bethink.errors import InputError
from bethink.extract.protocol import Extractor
from bethink.hosting import Hosting
from bethink.ingest.validation import as_chat
from bethink.items.store import ItemStore
from bethink.jobs.verification import Authority
from bethink.knowledge.base import KnowledgeBase
from bethink.models.embedders import AUTO_EMBEDDER, Embedder
from bethink.models.endpoint import Endpoint
from bethink.models.llms import LLM
from bethink.models.rerankers import DEFAULT_RERANKER, Reranker
from bethink.records.defaults import (
    DEFAULT_JOBS,
    DEFAULT_STORE,
    DEFAULT_TENANT,
    DEFAULT_TIMEZONE,
    DEFAULT_TURNS,
    DEFAULT_USER,
)
from bethink.records.knowledge import ListedBase
from bethink.records.listings import ListedUser
from bethink.records.names import (
    Actor,
    ScopeKey,
    UserKey,
    checked_base,
    checked_bases,
    checked_count,
    checked_name,
    checked_namespace,
)
from bethink.records.quality import Quality, RecallSet, Selection, Sorting, Turn
from bethink.records.receipts import Receipt
from bethink.records.results import Backlog, Context, Job
from bethink.records.times import When, zone_named
from bethink.scope import Scope
from bethink.services import Choices, Clock, Services
from bethink.settings import Settings
from bethink.store.listing import RowRange
from bethink.transfer.results import Backup, Imported, Migrated, Progress

Location = str | os.PathLike[str]


class Memory:
    """Safe to share between threads, and to open from several processes at once."""

    def __init__(
        self,
        store: Location = DEFAULT_STORE,
        *,
        llm: Endpoint | LLM | None = None,
        embedder: Location | Endpoint | Embedder | None = AUTO_EMBEDDER,
        reranker: Location | Endpoint | Reranker = DEFAULT_RERANKER,
        tokenizer: Location | Callable[[str], int] | None = None,
        extractors: Iterable[Extractor] = (),
        authorities: Mapping[str, Authority] | None = None,
        clock: Clock | None = None,
        settings: Settings | Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(settings, Settings | Mapping | None):
            raise InputError("settings must be a Settings or a dict")
        self.settings = settings if isinstance(settings, Settings) else Settings(**(settings or {}))
        choices = Choices(llm, embedder, reranker, tokenizer, extractors, authorities)
        self._services = Services(store, choices, clock, self.settings)

    @property
    def hosting(self) -> Hosting:
        """What a server needs beyond these methods: API keys, idempotency records and rate limits."""
        return Hosting(self._services)

    def user(
        self,
        id: str,
        *,
        tenant: str = DEFAULT_TENANT,
        namespace: str | None = None,
        timezone: str = DEFAULT_TIMEZONE,
        private: bool = False,
        knowledge: Sequence[str] = (),
    ) -> Scope:
        """Return one user's memory. `timezone` is where their days begin. A `private` scope records nothing.

        Its `recall` and `context` also read the tenant's knowledge bases that `knowledge` names.
        """
        place = _place(id, tenant, namespace, timezone, private)
        return Scope(self._services, replace(place, knowledge=checked_bases(knowledge)))

    def knowledge_base(self, name: str, *, tenant: str = DEFAULT_TENANT) -> KnowledgeBase:
        """Return one of a tenant's knowledge bases: documents and fixes that its users can share."""
        return KnowledgeBase(self._services.knowledge, checked_name(tenant, "tenant"), checked_base(name))

    def knowledge_bases(self, *, tenant: str = DEFAULT_TENANT) -> list[ListedBase]:
        """Return a tenant's knowledge bases by name, with how much each holds."""
        return self._services.knowledge.bases(checked_name(tenant, "tenant"))

    def users(self, *, tenant: str = DEFAULT_TENANT) -> list[str]:
        """Return the ids of a tenant's users, oldest first."""
        return self._services.stats.user_names(checked_name(tenant, "tenant"))

    def directory(
        self,
        *,
        tenant: str = DEFAULT_TENANT,
        containing: str | None = None,
        in_review: bool = False,
        after: int | None = None,
        before: int | None = None,
        first: int | None = None,
        last: int | None = None,
    ) -> list[ListedUser]:
        """Return a tenant's users, oldest first: the `first` or `last` so many between two numbers.

        Args:
            containing: Only those whose name holds this.
            in_review: Only those with a fact that waits for a decision.
        """
        text = None if containing is None else checked_name(containing, "containing")
        span = RowRange.checked(after=after, before=before, first=first, last=last)
        return self._services.stats.directory(checked_name(tenant, "tenant"), text, bool(in_review), span)

    def items(self, *, user_at: int, tenant: str = "default") -> ItemStore:
        """Return a tenant's key-value store. In each of its namespaces, the label at `user_at` names the user."""
        services = self._services
        return ItemStore(
            database=services.database,
            embedder=services.embedder,
            space=services.space,
            mask=services.mask,
            clock=services.micros,
            settings=self.settings,
            tenant=tenant,
            user_at=user_at,
        )

    def observe(self, context: Context, prompt_tokens: int) -> None:
        """Learn from the size that the provider reported for a prompt, in its usage or in a refusal."""
        if checked_count(prompt_tokens, "prompt_tokens"):
            self._services.counter.observe(as_chat(context.messages, context.system), context.tools, prompt_tokens)

    def flush(self, timeout: float | None = None, *, progress: Callable[[int], object] | None = None) -> Backlog:
        """Wait for the background work queued so far. `progress` is told how many jobs are left."""
        return self._services.background.flush(timeout, progress or (lambda left: None))

    def jobs(self, most: int = DEFAULT_JOBS) -> list[Job]:
        """Return unfinished background jobs, the failed ones first."""
        return self._services.background.jobs(checked_count(most, "most"), self._services.micros())

    def retry(self) -> int:
        """Queue the failed jobs again, and return how many there were."""
        return self._services.background.retry()

    def erase(self, *, tenant: str | None = None, actor: Actor = "application", dry_run: bool = False) -> Receipt:
        """Erase a tenant's users and knowledge bases for good. It must be named. `actor` is for the audit trail."""
        if tenant is None:
            raise InputError("name what to erase: erase(tenant=...) here, or erase() on one user's scope")
        return self._services.retention.erase_tenant(tenant, actor, dry_run=dry_run)

    def sweep(self, *, dry_run: bool = False) -> Receipt:
        """Delete what has expired or can no longer be undone, and finish any scrub. The background does it too."""
        return self._services.retention.sweep(dry_run=dry_run)

    def archive(self, to: Location | None = None, *, days: float | None = None, dry_run: bool = False) -> Receipt:
        """Move messages that have gone unused for `days` to Parquet files, in a folder or an s3:// location.

        Args:
            days: How long a message must have gone unused. By default, the setting `archive_days`.
        """
        location = self.settings.archive if to is None else to
        idle_days = self.settings.archive_days if days is None else days
        return self._services.archive.archive(location, idle_days, dry_run=dry_run)

    def import_file(
        self,
        path: Location,
        *,
        user: str = DEFAULT_USER,
        tenant: str = DEFAULT_TENANT,
        namespace: str | None = None,
        timezone: str = DEFAULT_TIMEZONE,
        format: str | None = None,
        encoding: str | None = None,
        day_first: bool | None = None,
        year_first: bool = False,
        columns: Mapping[str, str | None] | None = None,
        roles: Mapping[str, str] | None = None,
        revive: bool | None = None,
        parallel: bool = True,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Imported:
        """Like `Scope.import_file`, but each record goes to the user of `tenant` that it names, or else to `user`."""
        from bethink.transfer.importer import Importer
        from bethink.transfer.reader import read

        place = _place(user, tenant, namespace, timezone)
        importer = Importer(self._services.import_target, place, revive, dry_run, everyone=True)
        reader = functools.partial(
            read,
            format=format,
            encoding=encoding,
            day_first=day_first,
            year_first=year_first,
            columns=columns,
            roles=roles,
            progress=progress,
        )
        return importer.run(path, reader)

    def backup(self, path: Location) -> Backup:
        """Copy the store as it is now, archived messages included, to one verified file. Others may go on writing."""
        return self._services.backups.backup(path)

    def restore(self, path: Location) -> Backup:
        """Replace all that the store holds with a backup. Other processes see the change at their next call."""
        return self._services.backups.restore(path)

    def migrate(self, to: str, *, progress: Progress | None = None) -> Migrated:
        """Copy this SQLite store, as it is now, into an empty PostgreSQL, and verify the copy. This one is kept."""
        self._services.usage.save()
        self._services.tracer.save()
        return migrate.migrate(self._services.database, to, progress)

    def reindex(self, *, all_vectors: bool = False, progress: Progress | None = None) -> Reindexed:
        """Analyse every message again, and queue the vectors that are missing or out of date.

        Args:
            all_vectors: Queue every vector.
        """
        return self._services.reindexer.run(all_vectors, progress)

    def stats(self) -> Stats:
        """Return how much the whole store holds of each kind of record."""
        return self._services.stats.stats(None)

    def quality(
        self,
        *,
        tenant: str = DEFAULT_TENANT,
        timezone: str = DEFAULT_TIMEZONE,
        since: When | None = None,
        until: When | None = None,
    ) -> Quality:
        """Like `Scope.quality`, over all of a tenant's users. `timezone` is where its days begin."""
        return self._services.quality.measure(checked_name(tenant, "tenant"), zone_named(timezone), since, until)

    def turns(
        self,
        count: int = DEFAULT_TURNS,
        *,
        tenant: str = DEFAULT_TENANT,
        timezone: str = DEFAULT_TIMEZONE,
        order: Sorting = "sample",
        only: Selection = "ungraded",
        since: When | None = None,
        until: When | None = None,
    ) -> list[Turn]:
        """Like `Scope.turns`, from all of a tenant's users. Each is graded through its user's scope."""
        return self._services.quality.turns(
            checked_name(tenant, "tenant"),
            zone_named(timezone),
            count,
            order=order,
            only=only,
            since=since,
            until=until,
        )

    def export_graded(self, path: Location, *, tenant: str = DEFAULT_TENANT) -> RecallSet:
        """Like `Scope.export_graded`, with a conversation for each of a tenant's users."""
        return self._services.quality.export_graded(checked_name(tenant, "tenant"), path)

    def doctor(self, *, chat: Endpoint | None = None, upstream: Endpoint | None = None) -> list[Check]:
        """Check the store, the archive, the jobs and each model. The LLM and `chat` are sent one short prompt.

        `upstream` is the API behind a proxy. Its model may be "", since each request to a proxy names its own.
        """
        return self._services.doctor.examine(chat, upstream)

    def close(self) -> None:
        """Stop the background work and close the store. Waiting jobs resume when it is next opened."""
        self._services.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _place(user: str, tenant: str, namespace: str | None, timezone: str, private: bool = False) -> ScopeKey:
    owner = UserKey(checked_name(tenant, "tenant"), checked_name(user, "user"))
    path = "" if namespace in (None, "") else checked_namespace(namespace)
    return ScopeKey(owner, path, zone_named(timezone), bool(private))
