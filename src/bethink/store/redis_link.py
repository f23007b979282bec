"""A connection to Redis or Valkey that never holds a request up for long, and mends itself."""

import logging
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlsplit

from bethink._process import ForkAware
from bethink.errors import BethinkError, InputError, StoreError, needing

if TYPE_CHECKING:
    from redis import Redis

log = logging.getLogger("bethink")
T = TypeVar("T")
_PROMPT_SECONDS, _PATIENT_SECONDS = 0.1, 1.0
_FIRST_REST, _LONGEST_REST = 0.25, 5.0
_MOST_WAITING = 256


class Link(ForkAware):
    """Two clients for one server: one with a short timeout for requests, and a patient one for the background."""

    def __init__(self, url: str) -> None:
        self.name = _named(url)
        self._prompt, self._patient = (_client(url, seconds) for seconds in (_PROMPT_SECONDS, _PATIENT_SECONDS))
        self._rest = 0.0
        self._rested = 0.0
        self._closed = False
        self.after_fork_in_child()
        super().__init__()

    def after_fork_in_child(self) -> None:
        """Start with fresh locks and state, since the parent's threads are not in this process."""
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "bethink redis")
        self._waiting: set[Future[None]] = set()

    @property
    def up(self) -> bool:
        """Whether the server is thought to be up. After a failure only the background tries it again."""
        if self._rest and time.monotonic() >= self._rested:
            self._rested = time.monotonic() + _PATIENT_SECONDS + self._rest
            self.later(lambda: self.insist(lambda client: client.ping()))
        return not self._rest

    def ask(self, work: Callable[["Redis"], T]) -> T | None:
        """Run a command with the short timeout, and return its result, or None if there is no prompt answer."""
        try:
            return self._run(self._prompt, work) if self.up else None
        except StoreError:
            return None

    def insist(self, work: Callable[["Redis"], T]) -> T:
        """Run a command even during an outage, and return its result. Raises if it fails."""
        result = self._run(self._patient, work)
        if self._rest:
            self._rest = 0.0
            log.info("Redis at %s is back", self.name)
        return result

    def later(self, work: Callable[[], object]) -> None:
        """Do something on another thread, unless that is far behind."""

        def run() -> None:
            try:
                work()
            except BethinkError:
                pass  # an outage is logged where it is met
            except Exception:
                log.exception("an entry for Redis could not be made")

        with self._lock:
            self._waiting = {task for task in self._waiting if not task.done()}
            if not self._closed and len(self._waiting) < _MOST_WAITING:
                self._waiting.add(self._thread.submit(run))

    def wait(self, seconds: float | None = None) -> None:
        """Wait for the work given to `later`, for at most so many seconds."""
        wait(list(self._waiting), seconds)

    def close(self) -> None:
        """Wait a moment for the background work, and close both clients."""
        self.wait(_PATIENT_SECONDS)
        with self._lock:
            self._closed = True
        self._thread.shutdown(cancel_futures=True)
        self._prompt.close()
        self._patient.close()

    def _run(self, client: "Redis", work: Callable[["Redis"], T]) -> T:
        from redis import RedisError

        try:
            return work(client)
        except (RedisError, OSError) as error:
            reason = f"Redis at {self.name} failed: {error}"
            if not isinstance(error, OSError) and (secret := client.get_connection_kwargs().get("password")):
                reason = reason.replace(secret, "***")  # a server that does not know a command quotes its arguments
            if not self._rest:
                log.warning("going on without the shared cache, because %s", reason)
            self._rest = min(self._rest * 2 or _FIRST_REST, _LONGEST_REST)
            self._rested = time.monotonic() + self._rest
            raise StoreError(reason) from None


def _named(url: str) -> str:
    """A password that is not percent-encoded would be read as the host or the path, so such a URL is refused."""
    try:
        parts = urlsplit(url)
        address = parts.path if parts.scheme == "unix" else parts.hostname and f"{parts.hostname}:{parts.port or 6379}"
        numbered = parts.scheme == "unix" or re.fullmatch(r"/?\d*", parts.path)
        if address and numbered and "@" not in parts.query + parts.fragment:
            return address
    except ValueError:
        pass
    raise _refusal()


def _client(url: str, seconds: float) -> "Redis":
    with needing("Redis", "redis"):
        from redis import ConnectionPool, Redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry
    limits = {"socket_timeout": seconds, "socket_connect_timeout": seconds, "retry": Retry(NoBackoff(), 0)}
    try:
        pool = ConnectionPool.from_url(url, protocol=2, max_connections=2**31, socket_read_size=2**18, **limits)
        pool.connection_class(**pool.connection_kwargs)  # which finds an unknown option now, without connecting
    except (ValueError, TypeError):
        raise _refusal() from None
    return Redis.from_pool(pool)


def _refusal() -> InputError:
    return InputError("bad setting: redis: give a URL such as redis://:password@host:6379/0, percent-encoded")
