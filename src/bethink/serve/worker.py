"""Runs a store's background work as a program of its own, with the server's settings."""

import contextlib
import signal
import time
from collections.abc import Callable

from bethink.serve.backend import Backend
from bethink.serve.config import Config
from bethink.serve.logs import log_as_json

_POLL_SECONDS = 0.25
"""Nothing tells a worker of a server's writes, so it polls more often than a process that also adds."""


def work(config: Config, tell: Callable[[str], object]) -> None:
    """Do background work until SIGTERM or Ctrl-C. `tell` is given a line once it has started."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    log_as_json()
    config = config.model_copy(update={"memory": {"batch_seconds": _POLL_SECONDS} | config.memory})
    with contextlib.suppress(KeyboardInterrupt), contextlib.closing(Backend(config)) as backend:
        with contextlib.suppress(KeyboardInterrupt):
            tell(f"Working on {backend.hosting.database_name}")
            while True:
                time.sleep(60)
        # A second signal cuts this short.
        backend.hosting.wind_down(config.shutdown_seconds)
