"""Where one prompt's memory comes from."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bethink.context.facts import FactSection, Item
from bethink.context.history import Layers
from bethink.context.profile import ProfileSection
from bethink.context.summaries import SummarySection
from bethink.extract.values import name_key
from bethink.recall.results import Budget
from bethink.recall.retriever import Outcome, Recaller
from bethink.recall.search import PromptRequest, SearchRequest
from bethink.recall.view import ScopeView
from bethink.records.filters import RecallFilters
from bethink.records.statements import Statement
from bethink.settings import Settings
from bethink.text.intents import is_small_talk


@dataclass(frozen=True)
class Sources:
    layers: Layers | None
    recaller: Recaller
    mask: Callable[[str], str]
    settings: Settings
    view: ScopeView
    session: str
    speaker: str | None
    rerank: bool

    def standing(self, verbatim: Set[int] = frozenset()) -> list[Item]:
        """Return the facts and sentences for the front of the prompt, in the order in which they get room.

        What was first said in a `verbatim` message is left out, unless it is pinned.
        """
        facts = self._briefing.standing(verbatim)
        first = [item for item in facts if item.pinned or " allergy: " in item.text]
        sentences = [item for item in self._profile.standing(verbatim) if item.id not in {one.id for one in first}]
        if passes := self._filter:
            sentences = [item for item in sentences if item.sentence and passes(item.sentence.seq)]
        return [*first, *sentences, *(item for item in facts if item not in first)]

    @cached_property
    def instructions(self) -> list[Item]:
        return self._profile.instructions()

    @cached_property
    def recap(self) -> SummarySection:
        return SummarySection(self.layers, self.view, self.session, self.settings)

    def related(self, query: str) -> list[Item]:
        """Return the facts and cases that a request bears on."""
        return self._briefing.for_question(query, self.speaker, self.session, self.view.now, self._filter)

    def unranked(self, query: str) -> list[Item]:
        """Return the sentences of the profile that recall cannot rank, because they have no vector."""
        index, passes = self.view.index, self._filter
        if not index or is_small_talk(name_key(query[:200])):
            return []
        with index.lock:
            is_unembedded = np.ones(len(index.messages), bool)
            if index.vectors:
                is_unembedded = index.vectors.rows.scale.take(index.messages.first_row, mode="clip") == 0
            if not (is_unembedded & (index.messages.parts > 0)).any():
                return []

        def is_allowed(said: Statement) -> bool:
            lacks_vector = said.seq >= len(is_unembedded) or is_unembedded[said.seq]
            return bool(lacks_vector) and (passes is None or passes(said.seq))

        return self._profile.unindexed(query, is_allowed)

    @cached_property
    def _filter(self) -> Callable[[int], bool] | None:
        """Says whether the request's filters let a message through, if it has any."""
        view = self.view
        if not view.index or view.filters == RecallFilters():
            return None
        with view.index.lock:
            passing = view.index.allowed(view.place.namespace, view.filters)
        return lambda seq: bool(seq < len(passing) and passing[seq])

    @cached_property
    def _profile(self) -> ProfileSection:
        return ProfileSection(self.view, self.speaker)

    def recall(
        self, query: str, recent: Sequence[str], budget: Budget, shown: Sequence[int], items: Sequence[Item], turns: int
    ) -> Outcome:
        """Recall for the question in hand, leaving out the messages that are `shown` and the `items` that are there.

        `turns` is how many earlier turns the prompt has. They are unmasked, and may go to an embedder that is not the
        caller's chat model.
        """
        sentences = [item.sentence for item in items if item.sentence]
        stated = [item.stated_in for item in items if item.stated_in is not None]
        standing = [(said.seq, len(said.value)) for said in sentences]
        request = SearchRequest(
            self.view,
            query=self.mask(query),
            budget=budget,
            recent=[self.mask(text) for text in recent],
            rerank=self.rerank,
            threshold=self.settings.threshold,
            order=self.settings.order,
            prompt=PromptRequest(self.session, shown, standing, stated, turns),
        )
        return self.recaller.recall(request)

    @cached_property
    def _briefing(self) -> FactSection:
        return FactSection(self.view.fact_state, self.view.place.zone)
