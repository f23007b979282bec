"""Runs one kind of job in batches, on a thread of its own."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol

from bethink._process import ForkAware
from bethink.errors import BethinkError, ModelUnavailableError, reason_for
from bethink.records.results import Backlog
from bethink.settings import Settings
from bethink.store import jobs
from bethink.store.jobs import Queue, Task

log = logging.getLogger("bethink")
_IDLE_SECONDS = 5.0
_POLL_SECONDS = 0.2
_OUTAGE_PAUSES = (2.0, 8.0, 32.0, 120.0)
_LONGEST_RETRY_AFTER = 900.0
"""If a server asks for longer, its jobs are shown as failed, so that nobody's `flush` waits for hours."""


class Handler(Protocol):
    """Does one kind of job, which a `Worker` takes from `queue`."""

    queue: Queue

    def catch_up(self) -> None:
        """Queue the work that was never queued, because another configuration took the messages."""

    def run(self, tasks: Sequence[Task]) -> Mapping[Task, Exception]:
        """Finish the tasks that can be finished, and return what stopped the others."""


class Worker(ForkAware):
    """Claims jobs from one handler's queue, runs them, and records their failures."""

    def __init__(self, handler: Handler, settings: Settings) -> None:
        self.handler = handler
        self._queue = handler.queue
        self._settings = settings
        self._last_call = math.inf
        self._stopped = False
        self._after_outage = True
        self._outages_in_a_row = 0
        self._paused_until = -math.inf
        self.after_fork_in_child()
        super().__init__()

    def after_fork_in_child(self) -> None:
        """Start with fresh locks and state, since the parent's threads are not in this process."""
        self._wake = threading.Event()
        self._lock = threading.Lock()
        self._batch_done = threading.Condition()
        self._thread: threading.Thread | None = None
        self._flushing = 0
        self._unseen = 0

    def notice(self, count: int = 0) -> None:
        """Count `count` newly queued jobs, and start the thread if this process has none yet."""
        self._unseen += count
        if self._settings.background and not self._thread:
            self._start()
        if self._unseen >= self._settings.batch_size:
            self._wake.set()

    def flush(self, deadline: float, progress: Callable[[int], object]) -> Backlog:
        """Wait until the jobs queued so far are done or have failed for good."""
        self._catch_up()
        since = jobs.now()
        with self._lock:
            self._flushing += 1
        try:
            self._start()
            while (backlog := self._queue.backlog(since)).pending and time.monotonic() < deadline:
                progress(backlog.pending)
                with self._batch_done:
                    self._wake.set()
                    self._batch_done.wait(min(_POLL_SECONDS, deadline - time.monotonic()))
                # Counting a long queue after every batch would cost more than the batches.
                time.sleep(min(backlog.pending / 50_000, 1.0))
            return backlog
        finally:
            with self._lock:
                self._flushing -= 1

    def take_no_more(self) -> None:
        """Let the batch in hand finish, and claim no other."""
        self._last_call = -math.inf
        self._wake.set()

    def stop(self, seconds: float, *, finish: bool) -> None:
        """Stop the thread. With `finish`, it first runs what is due.

        A batch that outlasts `seconds` is run again when its lease ends.
        """
        self._last_call = min(self._last_call, time.monotonic() + (seconds / 2 if finish else 0))
        self._wake.set()
        if self._thread:
            self._thread.join(seconds)
        self._stopped = True

    def _start(self) -> None:
        with self._lock:
            if not self._thread:
                self._thread = threading.Thread(target=self._loop, name=f"bethink {self._queue.kind}", daemon=True)
                self._thread.start()

    def _loop(self) -> None:
        wait, catch_up = self._settings.batch_seconds, -math.inf
        while True:
            self._wake.wait(wait)
            self._wake.clear()
            self._unseen, wait, closing = 0, self._settings.batch_seconds, self._last_call < math.inf
            if time.monotonic() >= self._last_call:
                return
            try:
                # Again and again, because a worker that runs for months sees outages end and other processes add.
                if self._settings.background and time.monotonic() >= catch_up:
                    self._catch_up()
                    catch_up = time.monotonic() + self._settings.sweep_seconds
                if (self._settings.background or self._flushing) and self._step():
                    wait = 0
            except Exception as error:  # the store is away or full; the jobs are rows, and will keep
                if self._stopped:
                    return
                log.warning("background work is paused: %s", error)
                time.sleep(_POLL_SECONDS)
                wait = _IDLE_SECONDS
            if closing and wait:
                return

    def _catch_up(self) -> None:
        self.handler.catch_up()
        self._queue.revive(only_outages=True)

    def _step(self) -> bool:
        """Run one batch, and say whether more are probably ready."""
        if time.monotonic() < self._paused_until or (due := self._queue.next_due()) is None:
            return False
        if due > jobs.now():
            if self._flushing:
                time.sleep(_POLL_SECONDS)
                self._queue.hurry()
            return False
        began = jobs.now()
        if tasks := self._queue.claim(self._settings.batch_size):
            self._run(tasks)
        with self._batch_done:
            self._batch_done.notify_all()
        return bool(self._flushing) or (bool(tasks) and self._queue.has_due(began))

    def _run(self, tasks: list[Task]) -> None:
        try:
            with self._renewing(tasks):
                failures = self.handler.run(tasks)
        except ModelUnavailableError as error:
            self._meet_outage(tasks, error)
            return
        except Exception as error:
            failures = dict.fromkeys(tasks, error)
        for task, failure in failures.items():
            self._queue.fail(task, _worded(failure))
        if self._after_outage and len(failures) < len(tasks):
            self._end_outage()

    def _meet_outage(self, tasks: list[Task], error: ModelUnavailableError) -> None:
        """Put off all jobs, and pause for a time that even `flush` does not cut short."""
        if self._queue.any_finished(tasks):  # a rate limit that lets work through never uses up the attempts
            self._end_outage()
        too_long = error.retry_after > _LONGEST_RETRY_AFTER
        pause = 0.0 if too_long else error.retry_after
        self._queue.fail_all(tasks, _worded(error), wait=pause, final=too_long)
        if error.lasting or self._queue.next_due() is None:
            self._outages_in_a_row = 0
        else:
            pause = max(pause, _OUTAGE_PAUSES[min(self._outages_in_a_row, len(_OUTAGE_PAUSES) - 1)])
            self._outages_in_a_row += 1
        if pause:
            log.warning("background work waits %.0f seconds for its model: %s", pause, error)
        elif not self._after_outage:
            log.warning("background work will be retried: %s", error)
        self._after_outage = True
        self._paused_until = time.monotonic() + pause

    def _end_outage(self) -> None:
        self._after_outage = False
        self._outages_in_a_row = 0
        self._queue.end_outage()

    @contextlib.contextmanager
    def _renewing(self, tasks: list[Task]) -> Iterator[None]:
        done = threading.Event()

        def renew() -> None:
            while not done.wait(jobs.LEASE_SECONDS / 4) and not self._stopped:
                with contextlib.suppress(BethinkError):  # at worst the work is done twice, to the same effect
                    self._queue.renew(tasks)

        thread = threading.Thread(target=renew, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


def _worded(error: Exception) -> str:
    return reason_for(error)[:500].encode(errors="replace").decode().replace("\0", "")
