"""`recall` and `why` for one scope: checks the arguments, and runs the search on a current view."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from bethink.errors import InputError
from bethink.ingest.writer import locate
from bethink.models.counters import Counter
from bethink.recall.results import Budget
from bethink.recall.retriever import Recaller
from bethink.recall.search import SearchRequest
from bethink.recall.view import ScopeView, ViewReader
from bethink.recall.why import judge_recall
from bethink.records.messages import Message
from bethink.records.names import ScopeKey, checked_count, checked_name
from bethink.records.results import Recalled, Verdict
from bethink.records.times import When
from bethink.settings import Settings
from bethink.store import messages
from bethink.store.database import Database
from bethink.store.users import Outdated
from bethink.text.content import repaired

Order = Literal["time", "relevance"]


@dataclass(frozen=True, kw_only=True)
class RecallOptions:
    """The keywords of `Scope.recall`, not yet checked."""

    budget: int
    now: When | None
    rerank: bool
    filters: Mapping[str, Any]
    recent: Sequence[str] = ()
    threshold: float | None = None
    order: Order | None = None


@dataclass(frozen=True)
class RecallService:
    database: Database
    views: ViewReader
    recaller: Recaller
    counter: Counter
    mask: Callable[[str], str]
    settings: Settings

    def recall(self, place: ScopeKey, query: str, options: RecallOptions) -> Recalled:
        """Return what best answers a query, within the budget."""

        def search(view: ScopeView) -> Recalled:
            return self.recaller.recall(self._request(view, query, options)).recalled

        return self.views.read(place, options.now, options.filters, search)

    def why(self, place: ScopeKey, query: str, id: str, options: RecallOptions) -> Verdict:
        """Return how far one message gets in the recall of a query."""
        identifier = checked_name(id, "id")

        def explain(view: ScopeView) -> Verdict:
            request, index = self._request(view, query, options), view.index
            if not (index and (found := find_message(self.database, view, identifier))):
                return not_stored(identifier)
            outcome = self.recaller.recall(request)
            with index.lock:
                return judge_recall(index, *found, request, outcome)

        return self.views.read(place, options.now, options.filters, explain)

    def _request(self, view: ScopeView, query: str, options: RecallOptions) -> SearchRequest:
        recent = [options.recent] if isinstance(options.recent, str) else list(options.recent)
        threshold, order = options.threshold, options.order
        if not all(isinstance(text, str) for text in (query, *recent)):
            raise InputError("query and recent must be strings")
        if threshold is not None and not (isinstance(threshold, int | float) and 0 <= threshold <= 1):
            raise InputError(f"threshold must be from 0 to 1, not {threshold!r}")
        if order not in (None, "time", "relevance"):
            raise InputError(f"order must be 'time' or 'relevance', not {order!r}")
        return SearchRequest(
            view,
            query=self.mask(repaired(query)),
            budget=Budget(checked_count(options.budget, "budget"), self.counter.exact),
            recent=[self.mask(repaired(text)) for text in recent],
            rerank=options.rerank,
            threshold=self.settings.threshold if threshold is None else threshold,
            order=order or self.settings.order,
        )


def find_message(database: Database, view: ScopeView, identifier: str) -> tuple[int, Message] | None:
    """Return the seq and the message that an id names in a scope."""
    index = view.index
    with database.connection() as connection:
        seq = locate(connection, index.user, view.place, identifier, view.clock) if index else None
        if not index or seq is None:
            return None
        message = messages.fetch(connection, index.user, [seq], view.place.zone).get(seq)
    if not message or seq >= len(index.messages):
        raise Outdated
    return seq, message


def not_stored(identifier: str) -> Verdict:
    return Verdict("not stored", f"This scope has no message {identifier!r}.")
