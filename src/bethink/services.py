"""The parts behind one Memory, which all of its scopes share."""

import functools
import math
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, tzinfo
from typing import Any, NamedTuple

from bethink.context.service import ContextService
from bethink.errors import InputError
from bethink.extract.llm.extractor import LLMExtractor, reply_tokens
from bethink.extract.protocol import Extractor
from bethink.extract.rules.extractor import RuleExtractor
from bethink.facts.cache import FactCache
from bethink.facts.service import FactService
from bethink.facts.writer import FactWriter
from bethink.index.cache import Indexes
from bethink.index.paging import Pager
from bethink.index.snapshot import SnapshotSharing
from bethink.ingest.notes import NoteService
from bethink.ingest.service import MessageService
from bethink.ingest.writer import Writer
from bethink.jobs.embedding import Embedding
from bethink.jobs.extraction import Extraction
from bethink.jobs.learning import Learner
from bethink.jobs.paging import Paging
from bethink.jobs.scheduler import Scheduler
from bethink.jobs.verification import Verifying, checked_authorities
from bethink.jobs.worker import Handler, Worker
from bethink.models.counters import counter_from
from bethink.models.embedders import LocalEmbedder, embedder_from
from bethink.models.llms import llm_from
from bethink.models.rerankers import reranker_from
from bethink.recall.retriever import Recaller
from bethink.recall.service import RecallService
from bethink.recall.usage import Usage
from bethink.recall.view import ViewReader
from bethink.records.lifetimes import checked_layer, micros_in
from bethink.records.results import Backlog
from bethink.records.times import moment, to_micros
from bethink.retention.erase import Eraser
from bethink.retention.expire import Expirer
from bethink.retention.service import RetentionService
from bethink.retention.vacuum import Scrubber
from bethink.settings import Settings
from bethink.store import hnsw, jobs, statements
from bethink.store.database import Database
from bethink.store.jobs import Queue
from bethink.store.redis import Shared
from bethink.store.redis_link import Link
from bethink.summaries.service import SummaryService
from bethink.text.masking import Masker
from bethink.tracing.tracer import Tracer

Clock = Callable[[], datetime]
_CLOSING_SECONDS = 2.0
# Of `index_bytes`. The rest is for the gaps that the allocator leaves as users come and go.
_INDEX_SHARE, _FACT_SHARE = 0.6, 0.1


class Choices(NamedTuple):
    """What the caller asked for, not yet checked."""

    llm: object
    embedder: object
    reranker: object
    tokenizer: object
    extractors: object
    authorities: object


class Services:
    def __init__(self, store: object, choices: Choices, clock: Clock | None, settings: Settings) -> None:
        if clock is not None and not callable(clock):
            raise InputError("clock must be a function that returns a datetime")
        self.settings = settings
        self._clock = clock or (lambda: datetime.now(UTC))
        self.mask = Masker(settings.mask, settings.mask_patterns)
        self.embedder = embedder_from(choices.embedder, settings.cache_dir)
        self.counter = counter_from(choices.tokenizer, settings.attachment_tokens)
        self.llm = llm_from(choices.llm, reply_tokens(settings.llm_window))
        ttls = {checked_layer(layer): micros_in(ttl) for layer, ttl in settings.ttl.items()}
        scorer = reranker_from(choices.reranker, settings.cache_dir)
        extractors = self._extractors(choices.extractors)
        authorities = None if choices.authorities is None else checked_authorities(choices.authorities)
        link = Link(settings.redis.get_secret_value()) if settings.redis else None

        self.database = database = Database(store)
        self.redis = Shared(database, link, settings) if link else None
        attempts = settings.job_attempts
        embeddings = [Embedding(database, self.embedder, attempts)] if self.embedder else []
        self.space = embeddings[0].space if embeddings else None
        self.writer = Writer(database, self.space, [embedding.queue for embedding in embeddings], ttls)
        self.vector_indexes = hnsw.indexes_for(database.dialect, settings)
        pager = Pager(database, self.space, self.vector_indexes, settings.large_passages)
        paging = Paging(pager, attempts)
        sharing = SnapshotSharing(database, self.redis, self.space) if self.redis else None
        self.indexes = Indexes(pager, int(settings.index_bytes * _INDEX_SHARE), paging.ask, sharing)
        self.recaller = Recaller(database, self.embedder, scorer, settings)
        self.usage = Usage(database, self.micros)
        self.tracer = Tracer(database, self.indexes, self.micros, settings.trace_days)

        self.fact_cache = FactCache(
            database, RuleExtractor(settings.entity_patterns), settings, ttls, int(settings.index_bytes * _FACT_SHARE)
        )
        views = ViewReader(database, self.indexes, self.fact_cache, self.micros)
        self.recall = RecallService(database, views, self.recaller, self.counter, self.mask, settings)
        self.context = ContextService(
            database, self.redis, views, self.recaller, self.usage, self.tracer, self.mask, settings
        )
        self.fact_writer = FactWriter(database, self.fact_cache, self.micros)
        checks = Queue(database, "verify", attempts)
        extractions = [Extraction(self.fact_writer, one, name, checks, attempts) for name, one in extractors.items()]
        self.learner = Learner(self.fact_writer, settings, checks, [extraction.queue for extraction in extractions])
        scrubber = Scrubber(database, self.vector_indexes, self.redis)
        self.eraser = Eraser(self.fact_writer, self.learner, scrubber, self.tracer, self._evict)
        self.expirer = Expirer(self.eraser, ttls, settings.undo_days)
        catch_up = self.learner.catch_up_user
        self.messages = MessageService(database, self.writer, self.mask, settings, self.micros, self.notice)
        self.facts = FactService(database, self.fact_cache, self.fact_writer, self.micros, catch_up, self.notice)
        self.notes = NoteService(
            database, self.writer, self.facts, self.mask, settings, self.micros, catch_up, self.notice
        )
        self.summaries = SummaryService(database, self.fact_cache, self.micros, catch_up)
        self.retention = RetentionService(
            database, self.fact_cache, self.learner, self.eraser, self.expirer, self.micros
        )
        verifying = [Verifying(self.fact_writer, checks, authorities)] if authorities else []
        if authorities is not None:
            self._guard(authorities.keys())

        self._embedding = [Worker(embedding, settings) for embedding in embeddings]
        slower: list[Handler] = [*extractions, *verifying, *[paging] * pager.possible]
        self.workers = self._embedding + [Worker(handler, settings) for handler in slower]
        self.queues = list({q.kind: q for q in (*(worker.handler.queue for worker in self.workers), checks)}.values())
        self._housekeeper = Scheduler(self.learner.share, self._tidy, settings)
        self._closed = False
        self.notice()

    def now(self, zone: tzinfo = UTC) -> datetime:
        return moment(self._clock(), UTC, "the clock's time").astimezone(zone)

    def micros(self) -> int:
        return to_micros(self.now())

    def notice(self, count: int = 0) -> None:
        """Hear that messages were stored, or just that this process is in use."""
        self._housekeeper.notice(count)
        for worker in self.workers:
            worker.notice(count if worker in self._embedding else 0)

    def stored_queues(self) -> list[Queue]:
        """Return a queue for each kind of job in the store, whichever process runs it, but not other embedders'."""
        with self.database.connection() as connection:
            kinds = jobs.kinds(connection, self.space)
        return [Queue(self.database, kind, self.settings.job_attempts) for kind in kinds]

    def flush(self, timeout: float | None, progress: Callable[[int], object], *, sweep: bool = True) -> Backlog:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        self.usage.save()
        if self.redis:
            self.redis.link.wait(timeout)
        if not self.embedder:  # the jobs that still wait may belong to a process that runs beside this one
            self.eraser.scrubber.run()  # without the rest that the background takes between rewrites
            jobs.drop_other_embedders(self.database, None, only_failed=True)
        for worker in self._embedding:  # it can get on while this thread learns
            worker.notice(self.settings.batch_size)
        unread = self.learner.run(deadline)
        left = [worker.flush(deadline, progress) for worker in self.workers]
        if not unread:
            self.learner.run(deadline)  # a model's summaries roll up
            self._tidy(sweep)
        return Backlog(unread + sum(backlog.pending for backlog in left), sum(backlog.failed for backlog in left))

    def wind_down(self, seconds: float) -> None:
        """Let the work in hand finish, and leave the rest to other processes."""
        deadline = time.monotonic() + seconds
        for worker in self.workers:
            worker.take_no_more()
        self._housekeeper.stop(seconds)
        for worker in self.workers:
            worker.stop(max(deadline - time.monotonic(), 0), finish=False)

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        # A short script would otherwise end before its jobs ever ran. It is not made to load a model, though.
        ready = not isinstance(self.embedder, LocalEmbedder) or self.embedder.loaded
        background = self.settings.background
        try:
            self._housekeeper.stop(_CLOSING_SECONDS)
            if background:
                self._housekeeper.finish(_CLOSING_SECONDS / 2)
            for worker in self.workers:
                worker.stop(_CLOSING_SECONDS, finish=background and (ready or worker not in self._embedding))
            self.usage.save()
            self.tracer.close()
        finally:
            if self.redis:
                self.redis.link.close()
            self.database.close()
            for home in self.vector_indexes:
                home.close()

    def _tidy(self, sweep: bool) -> None:
        if sweep:
            self.expirer.sweep()
        self.eraser.scrubber.run(patient=not self._closed)

    def _evict(self, user: int) -> None:
        self.indexes.drop(user)
        self.fact_cache.drop(user)

    def _extractors(self, given: object) -> dict[str, Extractor]:
        """Each is named for its class, which is how its jobs find it again after a restart."""
        listed: list[Any] = list(given) if isinstance(given, Iterable) else [given]
        if not all(isinstance(one, Extractor) for one in listed):
            raise InputError("extractors must be a list of objects that have `extract(messages)`")
        named: dict[str, Extractor] = {"llm": LLMExtractor(self.llm, self.settings.llm_window)} if self.llm else {}
        for one in listed:
            name = type(one).__name__
            named[name if name not in named else f"{name} {len(named)}"] = one
        return named

    def _guard(self, slots: Iterable[str]) -> None:
        with self.database.connection() as connection:
            same = statements.guarded_slots(connection) == set(slots)
        if not same:
            self.database.write(functools.partial(statements.guard, slots=slots))
