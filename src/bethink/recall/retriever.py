"""One recall from start to end: the question, its vector, the ranking and the result."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bethink.index.arrays import Array
from bethink.models.embedders import Embedder
from bethink.models.rerankers import Reranker
from bethink.recall import derived, ranker
from bethink.recall.results import Finding
from bethink.recall.search import CandidateSearch, SearchRequest
from bethink.records.filters import RecallFilters
from bethink.records.results import Hit, Recalled
from bethink.settings import Settings
from bethink.store import messages
from bethink.store.database import Database
from bethink.store.messages import Stored
from bethink.text.intents import Intent

_RERANKED = 20
_LIKELY = 0.5


@dataclass
class Outcome:
    """A result, with the working that `context` and `why` report."""

    recalled: Recalled
    finding: Finding | None = None
    chosen: Sequence[int] = ()
    eligible: Array = field(default_factory=lambda: np.zeros(0, bool))

    @property
    def used(self) -> set[int]:
        """The messages that the result stands on: its best, and any other that is likely to be needed."""
        likely = [at for at, hit in zip(self.chosen, self.recalled.hits, strict=False) if hit.score >= _LIKELY]
        return set(self.finding.ranking.pool.seqs[[*self.chosen[:1], *likely]].tolist()) if self.finding else set()


@dataclass(frozen=True)
class Recaller:
    database: Database
    embedder: Embedder | None
    reranker: Reranker
    settings: Settings

    def recall(self, request: SearchRequest) -> Outcome:
        index = request.view.index
        if not index or not request.query.strip():
            return Outcome(Recalled("", 0, []))
        search = CandidateSearch(self.database, self.embedder, index, request)
        if not (request.relatedness and Intent.SMALL_TALK in search.question.intent):
            search.match()
        with index.lock:
            pool = search.pool()
            ranked = ranker.rank(pool, self.settings) if pool else None
        problems, pending = search.problems, len(search.lacking)
        if not ranked:
            return Outcome(Recalled("", 0, [], 0.0, "; ".join(problems) or None, pending))

        def fetch(seqs: Sequence[int]) -> dict[int, Stored]:
            with self.database.connection() as connection:
                return messages.fetch_stored(connection, index.user, seqs, request.view.place.zone)

        finding = Finding(ranked, fetch, request.view.fact_state, whole=request.view.filters.only("message"))
        related = ranked.relatedness >= request.relatedness
        if request.rerank and related:
            self._rerank(finding, request.query, problems)
        scores = ranked.scores()
        eligible = (scores >= request.threshold) & ranked.worth_showing() & related
        chosen: list[int] = []
        if request.view.filters.only("fact") or request.view.filters.only("summary"):
            hits, text, tokens = self._derived(finding, eligible, scores, request)
        else:
            chosen, text, tokens = finding.pack(eligible, request.budget, by_time=request.order == "time")
            hits = finding.hits(chosen, scores)
        if not hits and request.view.filters == RecallFilters() and eligible.any():  # even the best passage is too long
            hits, text, tokens = self._derived(finding, eligible & (ranked.odds == ranked.odds.max()), scores, request)
        recalled = Recalled(text, tokens, hits, round(ranked.relatedness, 4), "; ".join(problems) or None, pending)
        return Outcome(recalled, finding, chosen, eligible)

    def _derived(
        self, finding: Finding, eligible: Array, scores: Array, request: SearchRequest
    ) -> tuple[list[Hit], str, int]:
        leaders = derived.leaders(finding, eligible, scores)
        if request.view.filters.only("fact"):
            return derived.packed(derived.as_facts(leaders, request.view.fact_state), request.budget)
        with self.database.connection() as connection:
            hits = derived.as_summaries(
                leaders, request.view.fact_state, connection, request.view.clock, request.view.place.zone
            )
            return derived.packed(hits, request.budget)

    def _rerank(self, finding: Finding, query: str, problems: list[str]) -> None:
        leaders = np.argsort(-finding.ranking.odds)[:_RERANKED]
        texts = [f"{line.name}: {line.text}" if line.name else line.text for line in finding.lines(leaders.tolist())]
        try:
            scores = np.asarray(self.reranker.score(query[:1000], texts), np.float32).reshape(len(texts))
            finding.ranking.blend(leaders, np.nan_to_num(scores))
        except Exception as error:
            problems.append(f"not reranked, because the reranker failed: {error}")
