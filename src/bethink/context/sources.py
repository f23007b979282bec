"""Where one prompt's memory comes from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from bethink.context.facts import FactSection, Item
from bethink.context.history import Layers
from bethink.context.summaries import SummarySection
from bethink.recall.results import Budget
from bethink.recall.retriever import Outcome, Recaller
from bethink.recall.search import SearchRequest
from bethink.recall.view import ScopeView
from bethink.records.filters import RecallFilters
from bethink.settings import Settings

# Passages below this score would mostly spend tokens to distract the model.
_LEAST_SCORE = 0.002


@dataclass(frozen=True)
class Sources:
    layers: Layers | None
    recaller: Recaller
    mask: Callable[[str], str]
    settings: Settings
    view: ScopeView
    session: str
    rerank: bool

    @cached_property
    def standing(self) -> list[Item]:
        return self._briefing.standing()

    @cached_property
    def recap(self) -> SummarySection:
        return SummarySection(self.layers, self.view, self.session, self.settings)

    def related(self, query: str, speaker: str | None) -> list[Item]:
        view = self.view
        asked = (query, speaker, self.session, view.now)
        if not view.index or view.filters == RecallFilters():
            return self._briefing.for_question(*asked, None)
        with view.index.lock:
            passing = view.index.allowed(view.place.namespace, view.filters)
        return self._briefing.for_question(*asked, lambda seq: bool(seq < len(passing) and passing[seq]))

    def recall(self, query: str, recent: Sequence[str], budget: Budget, shown: Sequence[int]) -> Outcome:
        """Recall for the question in hand, leaving out the messages that are `shown` already.

        The turns at hand are unmasked, and may go to an embedder that is not the caller's chat model.
        """
        request = SearchRequest(
            self.view,
            query=self.mask(query),
            budget=budget,
            recent=[self.mask(text) for text in recent],
            rerank=self.rerank,
            threshold=max(self.settings.threshold, _LEAST_SCORE),
            order=self.settings.order,
            relatedness=self.settings.relatedness,
            shown=shown,
            current=True,
        )
        return self.recaller.recall(request)

    @cached_property
    def _briefing(self) -> FactSection:
        return FactSection(self.view.fact_state, self.view.place.zone)
