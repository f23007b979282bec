"""The running process: how many cores it may use, and keeping threads and connections sound after a fork."""

import functools
import os
import weakref


class ForkAware:
    """A subclass is told of each fork while it lives."""

    def __init__(self) -> None:
        _watching.add(self)

    def before_fork(self) -> None:
        """Finish with whatever a child must not inherit."""

    def after_fork_in_parent(self) -> None:
        """Undo `before_fork`."""

    def after_fork_in_child(self) -> None:
        """Replace locks and threads: only the forking thread exists here."""


_watching: weakref.WeakSet[ForkAware] = weakref.WeakSet()


def _tell(event: str) -> None:
    for watcher in list(_watching):
        getattr(watcher, event)()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=functools.partial(_tell, "before_fork"),
        after_in_parent=functools.partial(_tell, "after_fork_in_parent"),
        after_in_child=functools.partial(_tell, "after_fork_in_child"),
    )


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
