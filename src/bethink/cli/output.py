"""Results go to standard output. Progress and notes go to standard error."""

import contextlib
import dataclasses
import json
import re
import sys
from collections.abc import Callable, Iterator
from datetime import date
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bethink.memory import Memory
    from bethink.records.results import Backlog

# Stored text must not be able to move the cursor or retitle the terminal.
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")


def print_text(text: str = "", end: str = "\n") -> None:
    """Print a result, without control characters."""
    print(_CONTROLS.sub("", text), end=end, flush=True)


def print_note(text: str | None) -> None:
    """Print a note to standard error, unless it is empty."""
    if text:
        print(_CONTROLS.sub("", text), file=sys.stderr)


def print_json(value: Any) -> None:
    """Print a result as one line of JSON. It may hold dataclasses and dates."""

    def encode(item: Any) -> Any:
        return item.isoformat() if isinstance(item, date) else dataclasses.asdict(item)

    print(json.dumps(value, ensure_ascii=False, default=encode), flush=True)


@contextlib.contextmanager
def progress(title: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """Yield a function that takes `completed`, `advance` or `total`. The bar shows only on a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(title, total=total)
        yield lambda **change: bar.update(task, **change)


def flush(memory: "Memory") -> "Backlog":
    """Finish the background work with a progress bar, mention any failure, and return what is left."""
    most = 0
    with progress("Indexing") as update:

        def left(count: int) -> None:
            nonlocal most
            most = max(most, count)
            update(total=most, completed=most - count)

        backlog = memory.flush(progress=left)
    if backlog.failed:
        print_note(f"{backlog.failed} background jobs failed; keyword recall still works. {memory.jobs(1)[0].error}")
    return backlog
