"""Counts how often messages reach a prompt, without making a reader wait for a write."""

import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from sqlalchemy import Connection

from bethink._process import ForkAware
from bethink.errors import StoreError
from bethink.store import messages, usage, users
from bethink.store.database import Database

log = logging.getLogger("bethink")
_SAVE_SECONDS = 10.0


class Usage(ForkAware):
    """A crash loses the last few seconds of counts, which only nudge the ranking."""

    def __init__(self, database: Database, now: Callable[[], int]) -> None:
        self._database = database
        self._now = now
        self.after_fork_in_child()
        super().__init__()

    def after_fork_in_child(self) -> None:
        self._lock = threading.Lock()
        self._counts: defaultdict[int, Counter[int]] = defaultdict(Counter)
        self._timer: threading.Timer | None = None

    def count(self, user: int, seqs: Iterable[int]) -> None:
        with self._lock:
            for seq in seqs:
                self._counts[user][seq] += 1
            if self._counts and not self._timer:
                self._timer = threading.Timer(_SAVE_SECONDS, self.save)
                self._timer.daemon = True
                self._timer.start()

    def save(self) -> None:
        with self._lock:
            counts, self._counts = self._counts, defaultdict(Counter)
            if self._timer:
                self._timer.cancel()
                self._timer = None

        def write(connection: Connection) -> None:
            for user in sorted(counts):
                head = users.advance(connection, user)
                if head and (
                    stored := {seq: counts[user][seq] for seq in messages.stored(connection, user, counts[user])}
                ):
                    usage.add(self._database, connection, user, head.version, stored, self._now())

        try:
            if counts:
                self._database.write(write)
        except StoreError as error:
            log.warning("use counts were not saved: %s", error)
