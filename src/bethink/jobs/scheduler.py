"""The thread that learns from new messages, and now and then deletes what has expired."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable

from bethink._process import ForkAware
from bethink.errors import BethinkError
from bethink.settings import Settings

log = logging.getLogger("bethink")
_IDLE_SECONDS = 5.0
# Learning competes with `add` for the interpreter, so it waits for a pause in the adding, though not for ever.
_QUIET_SECONDS, _LONGEST_WAIT = 0.5, 5.0


class Scheduler(ForkAware):
    """Calls `learn` when adding pauses, and `tidy` at intervals, on one thread."""

    def __init__(self, learn: Callable[[float], object], tidy: Callable[[bool], object], settings: Settings) -> None:
        """`learn` takes a deadline, and says whether more is left. `tidy` is told whether a full sweep is due."""
        self._learn, self._tidy, self._settings = learn, tidy, settings
        self._stopped = False
        self.after_fork_in_child()
        super().__init__()

    def after_fork_in_child(self) -> None:
        """Start with fresh locks and state, since the parent's threads are not in this process."""
        self._wake = threading.Event()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._last_add = -math.inf

    def notice(self, count: int = 0) -> None:
        """Start the thread if it is not running, and wake it if `count` messages were stored."""
        if self._settings.background and not self._thread:
            with self._lock:
                if not self._thread:
                    self._thread = threading.Thread(target=self._loop, name="bethink learn", daemon=True)
                    self._thread.start()
        if count:
            self._last_add = time.monotonic()
            if not self._wake.is_set():
                self._wake.set()

    def stop(self, seconds: float) -> None:
        """Tell the thread to stop, and wait for it for at most so many seconds."""
        self._stopped = True
        self._wake.set()
        if self._thread:
            self._thread.join(seconds)

    def finish(self, seconds: float) -> None:
        """Do what is waiting, as far as there is time."""
        with contextlib.suppress(BethinkError):
            deadline = time.monotonic() + seconds
            while self._learn(deadline) and time.monotonic() < deadline:
                pass
            self._tidy(False)

    def _loop(self) -> None:
        sweep = time.monotonic() + min(self._settings.sweep_seconds, _IDLE_SECONDS)
        tidy = sweep
        while not self._stopped:
            # Nothing tells this process of another's messages, so it looks for them as often as it does for jobs.
            self._wake.wait(min(_IDLE_SECONDS, self._settings.batch_seconds, self._settings.sweep_seconds))
            latest = time.monotonic() + _LONGEST_WAIT
            while time.monotonic() < min(self._last_add + _QUIET_SECONDS, latest) and not self._stopped:
                time.sleep(_QUIET_SECONDS / 10)
            self._wake.clear()
            try:
                if not self._stopped and self._learn(time.monotonic() + 1):
                    self._wake.set()  # more is left, but adding comes first again
                if due := time.monotonic() >= sweep:
                    sweep = time.monotonic() + self._settings.sweep_seconds
                if not self._stopped and (due or time.monotonic() >= tidy):
                    tidy = time.monotonic() + _IDLE_SECONDS
                    self._tidy(due)
            except Exception as error:  # the store is away or full; the cursors are stored, and will keep
                if not self._stopped:
                    log.warning("learning and sweeping are paused: %s", error)
                    time.sleep(1)
