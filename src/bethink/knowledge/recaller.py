"""Recalls from a scope's knowledge bases beside its own memory, within the one budget."""

import functools
import logging
from collections.abc import Hashable
from dataclasses import dataclass, replace

from bethink.knowledge import lines
from bethink.knowledge.entries import base_key, base_name
from bethink.knowledge.search import BaseSearcher, Findings
from bethink.recall.results import Budget
from bethink.recall.retriever import Outcome, Recaller
from bethink.recall.search import SearchRequest
from bethink.recall.view import ScopeView, ViewReader
from bethink.records.filters import RecallFilters
from bethink.records.names import ScopeKey
from bethink.store import users
from bethink.text.intents import is_small_talk
from bethink.text.terms import folded
from bethink.text.tokens import count_tokens

log = logging.getLogger("bethink")

_LEAST_CHANCE = 0.03
"""What is less likely than this to be needed stays out of a user's recall or prompt."""
_LEAST_IN_A_SEARCH = 0.0005
_LEAST_OF_THE_BEST = 0.1
_TOKENS_FOR_CERTAINTY = 2000
"""A match earns tokens in proportion to its chance, so a weak one costs a line or two."""
_SHORT_BYTES = 36


@dataclass(frozen=True)
class KnowledgeRecaller(Recaller):
    """A Recaller that also reads the bases which a scope names, or the base that it stands for."""

    views: ViewReader
    searcher: BaseSearcher

    def recall(self, request: SearchRequest) -> Outcome:
        """Return a scope's own memory, followed by what its bases have for the request."""
        place, budget = request.view.place, request.budget
        if not request.query.strip() or not (place.knowledge or base_name(place)):
            return super().recall(request)
        if base_name(place):
            return _joined(Outcome(), self.searcher.search(request, _LEAST_IN_A_SEARCH), budget)
        if request.view.filters.kinds is not None or is_small_talk(folded(request.query[:200])):
            return super().recall(request)

        found = self._search(request)
        if not found.entries and request.recent and len(request.query.encode()) <= _SHORT_BYTES:
            # "Still no luck" is about what was asked before it.
            found = self._search(replace(request, query=f"{request.recent[0]}\n{request.query}", recent=()))
        if not found.entries:
            return _joined(super().recall(request), found, budget)
        # The bases get what they need of half the budget, and then whatever the user's own memory leaves.
        reserved = lines.fitting(_best_first(found), Budget(budget.tokens // 2, budget.count))[2]
        left = Budget(budget.tokens - reserved - 2 * bool(reserved), budget.count)
        return _joined(super().recall(replace(request, budget=left)), found, budget)

    def shared_state(self, place: ScopeKey) -> Hashable:
        """Return a value that changes when anything in one of a scope's bases is replaced or deleted."""
        if not place.knowledge:
            return ()
        with self.parts.database.connection() as connection:
            heads = [users.head(connection, base_key(place.owner.tenant, name).owner) for name in place.knowledge]
        return tuple(head and head.state for head in heads)

    def _search(self, request: SearchRequest) -> Findings:
        """Search each of the scope's bases, and keep what is worth showing."""
        place, least = request.view.place, max(_LEAST_CHANCE, request.threshold)
        filters = RecallFilters(metadata=request.view.filters.metadata)

        def search(view: ScopeView) -> Findings:
            if not view.head:
                _warn_once(place.owner.tenant, base_name(view.place))
            view = replace(view, now=request.view.now, filters=filters)
            return self.searcher.search(replace(request, view=view, prompt=None), least)

        results = [self.views.read(base_key(place.owner.tenant, name), None, {}, search) for name in place.knowledge]
        return Findings(
            _worth_showing([entry for result in results for entry in result.entries]),
            [problem for result in results for problem in result.problems],
            sum(result.pending for result in results),
        )


def _worth_showing(entries: list[lines.Entry]) -> list[lines.Entry]:
    best = max((entry.hit.score for entry in entries), default=0)
    room, kept = best * _TOKENS_FOR_CERTAINTY, []
    for entry in sorted(entries, key=lambda entry: -entry.rank):
        if room > 0 and entry.hit.score >= _LEAST_OF_THE_BEST * best:
            kept.append(entry)
            room -= count_tokens(f"{entry.place} {entry.hit.text}")
    return kept


def _best_first(found: Findings) -> list[lines.Entry]:
    return sorted(found.entries, key=lambda entry: -entry.rank)


def _joined(outcome: Outcome, found: Findings, budget: Budget) -> Outcome:
    own = outcome.recalled
    taken, text, tokens = (
        lines.fitting(_best_first(found), budget, own.text) if found.entries else ([], own.text, own.tokens)
    )
    outcome.recalled = replace(
        own,
        text=text,
        tokens=tokens,
        hits=[*own.hits, *(entry.hit for entry in taken)],
        relatedness=max([own.relatedness, *(entry.hit.score for entry in taken)]),
        degraded=own.degraded or "; ".join(dict.fromkeys(found.problems)) or None,
        pending=own.pending + found.pending,
    )
    return outcome


@functools.lru_cache(maxsize=1024)
def _warn_once(tenant: str, name: str | None) -> None:
    log.warning("the tenant %r has no knowledge base %r yet, so nothing is read from it", tenant, name)
