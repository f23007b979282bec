"""Runs all of one process's background work: the scheduler, and a worker for each kind of job."""

import math
import time
from collections.abc import Callable, Sequence

from bethink.jobs.learning import Learner
from bethink.jobs.scheduler import Scheduler
from bethink.jobs.worker import Handler, Worker
from bethink.records.results import Backlog, Job
from bethink.settings import Settings
from bethink.store import jobs
from bethink.store.database import Database
from bethink.store.jobs import Queue

_CLOSING_SECONDS = 2.0


class Background:
    """Starts, flushes and stops the background threads, and reports on the stored jobs."""

    def __init__(
        self,
        database: Database,
        settings: Settings,
        learner: Learner,
        *,
        space: int | None,
        embedding: Sequence[Handler],
        others: Sequence[Handler],
        verify_queue: Queue,
        sweep: Callable[[], object],
        scrub: Callable[[bool], object],
        before_flush: Callable[[float | None], object],
    ) -> None:
        """`sweep` deletes what has expired. `scrub` removes deleted data from files, and is told whether it may wait.

        `before_flush` takes a timeout, and writes out what the process holds in memory.
        """
        self._database, self._settings, self._learner, self._space = database, settings, learner, space
        self._sweep, self._scrub, self._before_flush = sweep, scrub, before_flush
        self._embedding_workers = [Worker(handler, settings) for handler in embedding]
        self._workers = self._embedding_workers + [Worker(handler, settings) for handler in others]
        self._scheduler = Scheduler(learner.share, self._tidy, settings)
        self._closing = False
        own = [handler.queue for handler in (*embedding, *others)]
        self.kinds = [queue.kind for queue in own]
        """The kinds of job that this process runs."""
        self.queues = own if verify_queue in own else [*own, verify_queue]
        """The queues that this process adds jobs to."""

    def notice(self, count: int = 0) -> None:
        """Start the threads if they are not running, and tell them that `count` messages were stored."""
        self._scheduler.notice(count)
        for worker in self._workers:
            worker.notice(count if worker in self._embedding_workers else 0)

    def backlogs(self) -> list[Backlog]:
        """Return how many jobs of each stored kind are pending, and how many have failed."""
        return [queue.backlog() for queue in self._stored_queues()]

    def jobs(self, most: int, now: int) -> list[Job]:
        """Return at most so many unfinished jobs, the failed ones first."""
        found = [job for queue in self._stored_queues() for job in queue.listing(most, now)]
        return sorted(found, key=lambda job: job.status)[:most]

    def retry(self) -> int:
        """Queue the failed jobs again, and return how many there were."""
        return sum(queue.revive(only_outages=False) for queue in self._stored_queues())

    def flush(self, timeout: float | None, progress: Callable[[int], object], *, sweep: bool = True) -> Backlog:
        """Do the work queued so far, for at most `timeout` seconds, and return what is left."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        self._before_flush(timeout)
        if not self._embedding_workers:  # the jobs that still wait may belong to a process that runs beside this one
            self._scrub(False)
            jobs.drop_other_embedders(self._database, None, only_failed=True)
        for worker in self._embedding_workers:  # it can get on while this thread learns
            worker.notice(self._settings.batch_size)
        unread = self._learner.run(deadline)
        left = [worker.flush(deadline, progress) for worker in self._workers]
        if not unread:
            self._learner.run(deadline)  # again, to roll up the summaries that a model has just written
            self._tidy(sweep)
        return Backlog(unread + sum(backlog.pending for backlog in left), sum(backlog.failed for backlog in left))

    def wind_down(self, seconds: float) -> None:
        """Let the work in hand finish, and leave the rest to other processes."""
        deadline = time.monotonic() + seconds
        for worker in self._workers:
            worker.take_no_more()
        self._scheduler.stop(seconds)
        for worker in self._workers:
            worker.stop(max(deadline - time.monotonic(), 0), finish=False)

    def close(self, *, embedder_ready: bool) -> None:
        """Stop the threads, after a moment for waiting jobs, which a short script would otherwise never run.

        Embedding jobs get that moment only if the embedder is ready, so that closing never loads a model.
        """
        self._closing = True
        enabled = self._settings.background
        self._scheduler.stop(_CLOSING_SECONDS)
        if enabled:
            self._scheduler.finish(_CLOSING_SECONDS / 2)
        for worker in self._workers:
            can_run = embedder_ready or worker not in self._embedding_workers
            worker.stop(_CLOSING_SECONDS, finish=enabled and can_run)

    def _stored_queues(self) -> list[Queue]:
        """Return a queue for each kind of job in the store, whichever process runs it, but not other embedders'."""
        with self._database.connection() as connection:
            kinds = jobs.kinds(connection, self._space)
        return [Queue(self._database, kind, self._settings.job_attempts) for kind in kinds]

    def _tidy(self, sweep: bool) -> None:
        if sweep:
            self._sweep()
        self._scrub(not self._closing)
