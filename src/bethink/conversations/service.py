"""Gathers, for each scope, what its exchanges and conversations need."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field

from bethink.conversations.erase_guard import ErasureWatch
from bethink.conversations.history import SessionHistory
from bethink.conversations.references import References
from bethink.conversations.scope_parts import ScopeParts
from bethink.conversations.transcripts import RecentTranscripts
from bethink.ingest.service import MessageService
from bethink.models.counters import Counter
from bethink.quality.tracer import Tracer
from bethink.records.names import ScopeKey
from bethink.records.results import Context
from bethink.settings import Settings
from bethink.store.database import Database


@dataclass(frozen=True)
class ConversationService:
    """Holds what all exchanges and conversations of one Memory share."""

    database: Database
    messages: MessageService
    tracer: Tracer
    counter: Counter
    settings: Settings
    now: Callable[[], int]
    recorded: RecentTranscripts = field(default_factory=RecentTranscripts)
    answered: RecentTranscripts = field(default_factory=RecentTranscripts)
    refused: RecentTranscripts = field(default_factory=RecentTranscripts)

    def parts(self, place: ScopeKey, context: Callable[..., Context]) -> ScopeParts:
        """Return the parts for one scope, whose prompts `context` builds."""
        return ScopeParts(
            place=place,
            settings=self.settings,
            counter=self.counter,
            history=SessionHistory(self.database, place, self.now),
            erasures=ErasureWatch(self.database, place, self.now),
            recorded=self.recorded,
            answered=self.answered,
            refused=self.refused,
            references=References(self.database, place),
            parse=functools.partial(self.messages.parse, place),
            write=self.messages.write,
            untrace=functools.partial(self.tracer.withdraw, place.owner),
            context=context,
        )
