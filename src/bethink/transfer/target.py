"""What an import writes through."""

from collections.abc import Callable
from dataclasses import dataclass

from bethink.ingest.writer import Writer
from bethink.jobs.learning import Learner
from bethink.store.database import Database
from bethink.store.jobs import Queue
from bethink.text.masking import Masker


@dataclass(frozen=True, kw_only=True)
class ImportTarget:
    """The store that an import goes into, with the rules that apply to what is added to it."""

    database: Database
    writer: Writer
    learner: Learner
    verify_queue: Queue
    mask: Masker
    max_message_bytes: int
    space: int | None
    """The id of this process's embedding space, if it has an embedder."""
    trace_lifetime: int
    """How long feedback is kept, in microseconds."""
    micros: Callable[[], int]
    notice: Callable[[int], None]
    """Tells the background work how many messages were stored."""
