"""What a scope hands to each of its exchanges and conversations."""

from collections.abc import Callable
from dataclasses import dataclass

from bethink.conversations.erase_guard import ErasureWatch
from bethink.conversations.history import SessionHistory
from bethink.conversations.references import References
from bethink.conversations.transcripts import RecentTranscripts
from bethink.ingest.validation import Messages
from bethink.ingest.writer import Batch
from bethink.models.counters import Counter
from bethink.records.messages import Incoming
from bethink.records.names import ScopeKey
from bethink.records.results import Added, Context
from bethink.settings import Settings


@dataclass(frozen=True)
class ScopeParts:
    """The operations of one scope that fitting and recording need."""

    place: ScopeKey
    settings: Settings
    counter: Counter
    history: SessionHistory
    erasures: ErasureWatch
    recorded: RecentTranscripts
    """Transcripts of which only the end need be read when they come again."""
    answered: RecentTranscripts
    """Lone questions that were answered, whose reply a retry replaces."""
    refused: RecentTranscripts
    """Steps of a tool loop whose reasoning the provider would not take back, and so is not offered again."""
    references: References
    parse: Callable[[Messages], list[Incoming]]
    write: Callable[[Batch], Added]
    untrace: Callable[[str], None]
    """Takes back the trace of a turn."""
    context: Callable[..., Context]
    """Takes chat messages and the keywords of `ContextOptions`, and returns a prompt of chat messages."""
