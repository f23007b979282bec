"""Where one prompt's memory comes from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from bethink.context.briefing import Briefing, Item
from bethink.context.layers import Layers
from bethink.context.recap import Recap
from bethink.recall.index import Index
from bethink.recall.recaller import Outcome, Recaller
from bethink.recall.searching import Request
from bethink.records.filters import Filters
from bethink.settings import Settings


@dataclass(frozen=True)
class Sources:
    layers: Layers | None
    recaller: Recaller
    mask: Callable[[str], str]
    settings: Settings
    index: Index | None
    request: Request
    """A request for this scope and moment, to be given its query and budget."""
    session: str

    @cached_property
    def standing(self) -> list[Item]:
        return self._briefing.standing()

    @cached_property
    def recap(self) -> Recap:
        return Recap(self.layers, self.index, self.request, self.session, self.settings)

    def related(self, query: str, speaker: str | None) -> list[Item]:
        request = self.request
        asked = (query, speaker, self.session, request.now)
        if not self.index or request.filters == Filters():
            return self._briefing.for_question(*asked, None)
        with self.index.lock:
            passing = self.index.allowed(request.place.namespace, request.filters)
        return self._briefing.for_question(*asked, lambda seq: bool(seq < len(passing) and passing[seq]))

    def recall(self, request: Request) -> Outcome:
        """The turns at hand are unmasked, and may go to an embedder that is not the caller's chat model."""
        safe = replace(request, query=self.mask(request.query), recent=list(map(self.mask, request.recent)))
        return self.recaller.recall(self.index, safe)

    @cached_property
    def _briefing(self) -> Briefing:
        return Briefing(self.request.knowledge, self.request.place.zone)
