"""Shortens a command's start and end, which take far longer than most commands' work."""

import atexit
import contextlib
import gc
from collections.abc import Iterator

_OBJECTS_BETWEEN_COLLECTIONS = 500_000
_LONG_RUNNING = ("serve", "mcp", "chat", "demo", "worker")


@contextlib.contextmanager
def collecting_seldom(command: str | None) -> Iterator[None]:
    """Spare a command the garbage collector's passes over the modules that it imports, as it starts and ends."""
    if command in _LONG_RUNNING:
        yield
        return
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
