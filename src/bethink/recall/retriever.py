"""One recall from start to end: the question, its vector, the ranking and the result."""

import functools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from bethink.index.arrays import Array
from bethink.index.index import Index
from bethink.models.rerankers import Reranker
from bethink.recall import derived, ranker
from bethink.recall.excerpts import find_excerpts
from bethink.recall.lines import LineReader
from bethink.recall.query import Query
from bethink.recall.results import RankedPassages
from bethink.recall.search import CandidateSearch, SearchParts, SearchRequest
from bethink.recall.spending import Composer, passage_share
from bethink.records.filters import RecallFilters
from bethink.records.names import ScopeKey
from bethink.records.results import Hit, Recalled
from bethink.settings import Settings
from bethink.store import messages
from bethink.store.messages import Stored
from bethink.text.intents import Intent

_RERANKED = 20
_LIKELY = 0.5


@dataclass
class Outcome:
    """A result, with the working that `context` and `why` report."""

    recalled: Recalled = field(default_factory=lambda: Recalled("", 0, []))
    query: Query | None = None
    passages: RankedPassages | None = None
    chosen: Sequence[int] = ()
    """The passages that are shown, by their positions in the pool. They are the first of the hits."""
    eligible: Array = field(default_factory=lambda: np.zeros(0, bool))
    passage_tokens: int = 0
    """What passages were allowed to take."""
    excerpt_tokens: int = 0
    """What a prompt's single sentences and the like took before them."""

    @property
    def used(self) -> set[int]:
        """The messages that the result stands on: its best, and any other that is likely to be needed."""
        likely = [at for at, hit in zip(self.chosen, self.recalled.hits, strict=False) if hit.score >= _LIKELY]
        return set(self.passages.ranking.pool.seqs[[*self.chosen[:1], *likely]].tolist()) if self.passages else set()


@dataclass(frozen=True)
class Recaller:
    parts: SearchParts
    reranker: Reranker
    settings: Settings

    def recall(self, request: SearchRequest) -> Outcome:
        """Search a scope, and pack the best of what is found into the request's budget."""
        view, index = request.view, request.view.index
        if not index or not request.query.strip():
            return Outcome()
        search = CandidateSearch(self.parts, index, request)
        is_idle = Intent.SMALL_TALK in search.question.intent and not self.settings.min_recall_tokens
        if not (request.prompt and is_idle):
            search.match()
        with index.lock:
            pool = search.pool()
            ranked = ranker.rank(pool, self.settings) if pool else None
        reader = LineReader(index, functools.partial(self._fetch, index, request), view.fact_state, view.place.zone)
        outcome = Outcome(query=search.question, passage_tokens=request.budget.tokens)
        relatedness = ranked.relatedness if ranked else 0.0
        is_related = not request.prompt or relatedness >= self.settings.relatedness
        scores = np.zeros(0, np.float32)
        if ranked:
            outcome.passages = RankedPassages(ranked, reader, whole=view.filters.only("message"))
            if request.rerank and is_related:
                self._rerank(outcome.passages, request.query, search.problems)
            scores = ranked.scores()
            outcome.eligible = (scores >= request.threshold) & ranked.worth_showing() & is_related
        if view.filters.only("fact") or view.filters.only("summary"):
            hits, text, tokens = self._derived(outcome.passages, outcome.eligible, scores, request)
        elif request.prompt:
            hits, text, tokens = self._spend(outcome, scores, search, reader, request, is_related=is_related)
        else:
            hits, text, tokens = self._pack(outcome, scores, request)
        degraded = "; ".join(search.problems) or None
        outcome.recalled = Recalled(text, tokens, hits, round(relatedness, 4), degraded, len(search.lacking))
        return outcome

    def shared_state(self, place: ScopeKey) -> Hashable:
        """Return a value that changes when anything goes that a scope recalls from outside its own memory."""
        return ()

    def _pack(self, outcome: Outcome, scores: Array, request: SearchRequest) -> tuple[list[Hit], str, int]:
        """Fill the budget with passages."""
        passages, eligible = outcome.passages, outcome.eligible
        if not passages:
            return [], "", 0
        outcome.chosen, text, tokens = passages.pack(eligible, request.budget, by_time=request.order == "time")
        if not outcome.chosen and request.view.filters == RecallFilters() and eligible.any():
            # Even the best passage is too long, so its summary stands in.
            odds = passages.ranking.odds
            return self._derived(passages, eligible & (odds == odds.max()), scores, request)
        return passages.hits(outcome.chosen, scores), text, tokens

    def _spend(
        self,
        outcome: Outcome,
        scores: Array,
        search: CandidateSearch,
        reader: LineReader,
        request: SearchRequest,
        *,
        is_related: bool,
    ) -> tuple[list[Hit], str, int]:
        """Spend what the request is worth, on single sentences and on passages."""
        assert request.view.index and request.prompt
        passages = outcome.passages
        excerpts = find_excerpts(search, request, self.settings.confidence) if is_related else []
        share = (
            passage_share(passages, outcome.eligible, request.budget.tokens, request.prompt.turns) if passages else 0.0
        )
        composer = Composer(request.view.index, reader, request.budget, by_time=request.order == "time")
        spending = composer.compose(excerpts, passages, outcome.eligible, share, self.settings.min_recall_tokens)
        outcome.chosen = spending.chosen
        outcome.passage_tokens, outcome.excerpt_tokens = spending.passage_tokens, spending.excerpt_tokens
        hits = passages.hits(spending.chosen, scores) if passages and spending.chosen else []
        return [*hits, *spending.excerpts], spending.text, spending.tokens

    def _fetch(self, index: Index, request: SearchRequest, seqs: Sequence[int]) -> dict[int, Stored]:
        with self.parts.database.connection() as connection:
            return messages.fetch_stored(connection, index.user, seqs, request.view.place.zone)

    def _derived(
        self, passages: RankedPassages | None, eligible: Array, scores: Array, request: SearchRequest
    ) -> tuple[list[Hit], str, int]:
        if not passages:
            return [], "", 0
        view, leaders = request.view, derived.leaders(passages, eligible, scores)
        if view.filters.only("fact"):
            return derived.packed(derived.as_facts(leaders, view.fact_state), request.budget)
        with self.parts.database.connection() as connection:
            hits = derived.as_summaries(leaders, view.fact_state, connection, view.clock, view.place.zone)
            return derived.packed(hits, request.budget)

    def _rerank(self, passages: RankedPassages, query: str, problems: list[str]) -> None:
        leaders = np.argsort(-passages.ranking.odds)[:_RERANKED]
        texts = [f"{line.name}: {line.text}" if line.name else line.text for line in passages.lines(leaders.tolist())]
        try:
            scores = np.asarray(self.reranker.score(query[:1000], texts), np.float32).reshape(len(texts))
            passages.ranking.blend(leaders, np.nan_to_num(scores))
        except Exception as error:
            problems.append(f"not reranked, because the reranker failed: {error}")
