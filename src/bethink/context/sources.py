"""Where one prompt's memory comes from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from bethink.context.facts import FactSection, Item
from bethink.context.history import Layers
from bethink.context.summaries import SummarySection
from bethink.index.index import Index
from bethink.recall.retriever import Outcome, Recaller
from bethink.recall.search import SearchRequest
from bethink.records.filters import RecallFilters
from bethink.settings import Settings


@dataclass(frozen=True)
class Sources:
    layers: Layers | None
    recaller: Recaller
    mask: Callable[[str], str]
    settings: Settings
    index: Index | None
    request: SearchRequest
    """A request for this scope and moment, to be given its query and budget."""
    session: str

    @cached_property
    def standing(self) -> list[Item]:
        return self._briefing.standing()

    @cached_property
    def recap(self) -> SummarySection:
        return SummarySection(self.layers, self.index, self.request, self.session, self.settings)

    def related(self, query: str, speaker: str | None) -> list[Item]:
        request = self.request
        asked = (query, speaker, self.session, request.now)
        if not self.index or request.filters == RecallFilters():
            return self._briefing.for_question(*asked, None)
        with self.index.lock:
            passing = self.index.allowed(request.place.namespace, request.filters)
        return self._briefing.for_question(*asked, lambda seq: bool(seq < len(passing) and passing[seq]))

    def recall(self, request: SearchRequest) -> Outcome:
        """The turns at hand are unmasked, and may go to an embedder that is not the caller's chat model."""
        safe = replace(request, query=self.mask(request.query), recent=list(map(self.mask, request.recent)))
        return self.recaller.recall(self.index, safe)

    @cached_property
    def _briefing(self) -> FactSection:
        return FactSection(self.request.knowledge, self.request.place.zone)
