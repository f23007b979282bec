"""Checks a store and its models, and says what to do about each problem. It repairs nothing."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

from bethink.errors import (
    ArchiveError,
    BethinkError,
    InputError,
    ModelError,
    ModelUnavailableError,
    StoreError,
    reason_for,
)
from bethink.jobs.background import Background
from bethink.models.chat import stream_reply
from bethink.models.counters import Counter
from bethink.models.embedders import DEFAULT_EMBEDDER, FORMER_EMBEDDER, Embedder, checked_vectors
from bethink.models.endpoint import Endpoint, status_of
from bethink.models.llms import LLM
from bethink.settings import Settings, unknown_variables
from bethink.store import backup, parquet, redis_purges, stats, vectors
from bethink.store.database import Database
from bethink.store.object_store import check_writable, checked_location, object_store_at
from bethink.store.redis import Shared
from bethink.store.schema import FORMAT

_PROBE = "Reply with the word: ok 好"
_ENDPOINT = "Check the model's name, the base URL and the API key, and that the server is running."
_NO_SUCH_ROUTE = (404, 405, 501)
ADVICE = {
    "settings": "Correct the name, or unset the variable.",
    "store": "Check --db and the file's permissions. If it is damaged, run `bethink restore` with your last backup.",
    "scrub": "Run `bethink sweep`. If that does not finish it, close the programs that have long reads open.",
    "archive": (
        "Mount the folder or set the AWS_ variables, with the right to write and delete. "
        "Put back a missing or damaged file, or restore a backup."
    ),
    "redis": "Check the `redis` setting, and that the server runs and has room. Then run `bethink sweep`.",
    "embedder": "Check --embedder, and the network or --embedder-url. With `--embedder none`, recall uses keywords.",
    "tokenizer": "Check --tokenizer, or leave it out to count by estimate.",
    "llm": _ENDPOINT,
    "chat": _ENDPOINT,
    "upstream": "Check --upstream and BETHINK_UPSTREAM_KEY, and that the server is running.",
    "jobs": "Mend the cause, then queue them again with `Memory.retry()`. `Memory.jobs()` lists them.",
}


@dataclass(frozen=True, slots=True)
class Check:
    """The result of one check: what it found and, if it failed, what to do."""

    name: str
    """What was checked."""
    ok: bool
    """Whether it passed."""
    detail: str
    """What was found."""
    advice: str | None = None
    """What to do, if it failed."""


def failed(name: str, error: Exception) -> Check:
    """Return the failed check for an error, with the advice for that check."""
    detail = reason_for(error)
    return Check(name, False, detail[:500], ADVICE[name])


@dataclass(frozen=True, kw_only=True)
class Doctor:
    """Runs the checks. Each private method is one check: it returns what it found, or raises the problem."""

    database: Database
    settings: Settings
    redis: Shared | None
    background: Background
    embedder: Embedder | None
    space: int | None
    counter: Counter
    llm: LLM | None
    micros: Callable[[], int]

    def examine(self, chat: Endpoint | None, upstream: Endpoint | None) -> list[Check]:
        """Return the result of every check, with one for each endpoint that is given."""
        probes: dict[str, Callable[[], str]] = {
            "store": self._store,
            "scrub": self._scrub,
            "archive": self._archive,
            "redis": self._redis,
            "jobs": self._jobs,
            "embedder": self._embedder,
            "tokenizer": self._tokenizer,
            "llm": self._llm,
            "settings": _settings,
        }
        if chat:
            probes["chat"] = functools.partial(_chat, chat)
        if upstream:
            probes["upstream"] = functools.partial(_upstream, upstream)
        return [_checked(name, probe) for name, probe in probes.items()]

    def _store(self) -> str:
        with self.database.connection() as connection:
            if faults := backup.faults(connection):
                raise StoreError("; ".join(" ".join(fault.split()) for fault in faults))
            users, messages = backup.totals(connection)
        return f"{self.database.dialect.name} has format {FORMAT}; users: {users:,}, messages: {messages:,}"

    def _scrub(self) -> str:
        with self.database.connection() as connection:
            if stats.scrubs_owed(connection):
                raise StoreError("deleted text may still be in the database's files or in the archive")
        return "nothing deleted is waiting to leave the files"

    def _archive(self) -> str:
        with self.database.connection() as connection:
            files, unlisted = stats.files(connection, None), stats.unlisted(connection)
        if unlisted:
            raise ArchiveError(f"{unlisted:,} archived messages are in no archive file")
        for file in files:
            with object_store_at(file.location) as objects:
                data = objects.get(file.name)
            if parquet.checksum(data) != file.checksum:
                raise ArchiveError(f"{file.name} in the archive at {file.location} is damaged")
            if file is files[0]:  # which shows that the package that reads them is installed
                parquet.decoded(data)
        locations = {file.location for file in files}
        if self.settings.archive:
            locations.add(checked_location(self.settings.archive))
        for location in sorted(locations):
            check_writable(location)
        return f"files that match their checksums: {len(files):,}" if files else "nothing is archived"

    def _redis(self) -> str:
        if shared := self.redis:
            shared.check()
        with self.database.connection() as connection:
            if redis_purges.owed(connection):
                raise StoreError("Redis may still hold copies of what was deleted")
        return (
            f"{shared.link.name} takes entries"
            if shared
            else "none, so each process has its own caches and rate limits"
        )

    def _jobs(self) -> str:
        backlogs = self.background.backlogs()
        failures = sum(backlog.failed for backlog in backlogs)
        examples = self.background.jobs(1, self.micros()) if failures else []
        if examples:
            raise BethinkError(f"failed jobs: {failures:,}. One says: {examples[0].error}")
        return f"none has failed; waiting: {sum(backlog.pending for backlog in backlogs):,}"

    def _embedder(self) -> str:
        embedder, space = self.embedder, self.space
        if not embedder or not space:
            return "none, so recall uses keywords only"
        size = checked_vectors(embedder.embed([_PROBE], query=False), 1).shape[1]
        self.database.write(lambda connection: vectors.check_dimensions(connection, space, size))
        found = f"{embedder.name} gives {size} dimensions"
        if embedder.name == FORMER_EMBEDDER:
            return f"{found}. To move to the newer default, run `bethink reindex --embedder {DEFAULT_EMBEDDER}`"
        return found

    def _tokenizer(self) -> str:
        if self.counter.exact(_PROBE) < 1:
            raise BethinkError(f"{self.counter.name} counts no tokens in a sentence")
        self.counter.prompt([{"role": "user", "content": _PROBE}], [])
        return self.counter.name

    def _llm(self) -> str:
        if not self.llm:
            return "none, so only the built-in reader finds facts"
        self.llm([{"role": "user", "content": _PROBE}])
        return "it answers"


def _checked(name: str, probe: Callable[[], str]) -> Check:
    try:
        return Check(name, True, probe())
    except Exception as error:  # an application's own embedder, tokenizer or LLM may raise anything
        return failed(name, error)


def _settings() -> str:
    if unknown := unknown_variables():
        raise InputError(" ".join(unknown))
    return "every BETHINK_ variable is known"


def _upstream(endpoint: Endpoint) -> str:
    """Chat with the model that is named, or with the only one. Among many, one picked blindly may be dear to try."""
    if endpoint.model:
        return _chat(endpoint)
    endpoint = replace(endpoint, model="upstream")
    try:
        with endpoint.calling():
            models = [model.id for model in endpoint.client.models.list().data]
    except ModelError as error:
        if status_of(error) not in _NO_SUCH_ROUTE:
            raise
        return _unlisted_upstream(endpoint)
    if len(models) == 1:
        return _chat(replace(endpoint, model=models[0]))
    return f"{endpoint.host} lists {len(models):,} models; name one with --model to try a chat"


def _unlisted_upstream(endpoint: Endpoint) -> str:
    """An API with no list of models shows that it works by answering a made-up model, or by refusing it."""
    try:
        _chat(endpoint)
    except ModelUnavailableError:
        raise
    except ModelError:
        pass
    return f"{endpoint.host} answers; name a model with --model to try a chat"


def _chat(endpoint: Endpoint) -> str:
    next(stream_reply(endpoint, [{"role": "user", "content": _PROBE}]), None)
    return f"{endpoint.model} at {endpoint.host} answers"
