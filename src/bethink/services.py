"""The parts behind one Memory, which all of its scopes share."""

import math
import time
from collections.abc import Callable
from datetime import UTC, datetime, tzinfo

from bethink.errors import InputError
from bethink.intake.writing import Writer
from bethink.models.counters import counter_from
from bethink.models.embedders import LocalEmbedder, embedder_from
from bethink.models.rerankers import reranker_from
from bethink.recall.cache import Indexes
from bethink.recall.recaller import Recaller
from bethink.records.results import Backlog
from bethink.records.times import moment, to_micros
from bethink.settings import Settings
from bethink.store.database import Database
from bethink.upkeep.embedding import Embedding
from bethink.upkeep.usage import Usage
from bethink.upkeep.worker import Worker

Clock = Callable[[], datetime]
_CLOSING_SECONDS = 2.0


class Services:
    def __init__(
        self,
        store: object,
        embedder: object,
        reranker: object,
        tokenizer: object,
        clock: Clock | None,
        settings: Settings,
    ) -> None:
        if clock is not None and not callable(clock):
            raise InputError("clock must be a function that returns a datetime")
        self.settings = settings
        self._clock = clock or (lambda: datetime.now(UTC))
        self.embedder = embedder_from(embedder, settings.cache_dir)
        self.counter = counter_from(tokenizer, settings.attachment_tokens)
        scorer = reranker_from(reranker, settings.cache_dir)
        self.database = Database(store)
        embedding = Embedding(self.database, self.embedder, settings.job_attempts) if self.embedder else None
        space = embedding.space if embedding else None
        self.workers = [Worker(embedding, settings)] if embedding else []
        self.writer = Writer(self.database, space, [worker.handler.queue for worker in self.workers])
        self.indexes = Indexes(self.database, space, settings.index_bytes)
        self.recaller = Recaller(self.database, self.embedder, scorer, settings)
        self.usage = Usage(self.database, lambda: to_micros(self.now()))
        self._closed = False
        self.notice()

    def now(self, zone: tzinfo = UTC) -> datetime:
        return moment(self._clock(), UTC, "the clock's time").astimezone(zone)

    def notice(self, count: int = 0) -> None:
        for worker in self.workers:
            worker.notice(count)

    def flush(self, timeout: float | None, progress: Callable[[int], object]) -> Backlog:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        self.usage.save()
        left = [worker.flush(deadline, progress) for worker in self.workers]
        return Backlog(sum(backlog.pending for backlog in left), sum(backlog.failed for backlog in left))

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        # A short script would otherwise end before its jobs ever ran. It is not made to load a model, though.
        ready = not isinstance(self.embedder, LocalEmbedder) or self.embedder.loaded
        try:
            for worker in self.workers:
                worker.stop(_CLOSING_SECONDS, finish=ready and self.settings.background)
            self.usage.save()
        finally:
            self.database.close()
