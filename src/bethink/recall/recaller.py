"""One recall from start to end: the question, its vector, the ranking and the result."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from bethink.errors import ModelError
from bethink.models.embedders import Embedder, LocalEmbedder, checked_vectors, quantised
from bethink.models.rerankers import Reranker
from bethink.recall import ranking
from bethink.recall.columns import Array
from bethink.recall.finding import Budget, Finding
from bethink.recall.index import Index
from bethink.recall.question import Intent, read_question
from bethink.records.filters import Filters
from bethink.records.messages import Message
from bethink.records.names import Place
from bethink.records.results import Recalled
from bethink.settings import Settings
from bethink.store import messages
from bethink.store.database import Database
from bethink.text.analysis import texts_of
from bethink.text.content import searchable

_RERANKED = 20
_LIKELY = 0.5
_EMBEDDED_AT_ONCE = 16
_TOKENS_PER_CANDIDATE, _MOST_CANDIDATES = 25, 4000


@dataclass(frozen=True, slots=True)
class Request:
    place: Place
    query: str
    now: datetime
    budget: Budget
    filters: Filters = field(default_factory=Filters)
    recent: Sequence[str] = ()
    rerank: bool = False
    threshold: float = 0.0
    order: str = "time"
    relatedness: float = 0.0
    """Nothing is recalled for a question less related than this."""
    shown: Sequence[int] = ()
    """Messages that the reader has already, and that are therefore not recalled."""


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
        likely = [at for at, hit in zip(self.chosen, self.recalled.hits, strict=True) if hit.score >= _LIKELY]
        return set(self.finding.ranking.pool.seqs[[*self.chosen[:1], *likely]].tolist()) if self.finding else set()


@dataclass(frozen=True)
class Recaller:
    database: Database
    embedder: Embedder | None
    reranker: Reranker
    settings: Settings

    def recall(self, index: Index | None, request: Request) -> Outcome:
        if not index or not request.query.strip():
            return Outcome(Recalled("", 0, []))
        problems: list[str] = []
        search = self.prepare(index, request, problems)
        with index.lock:
            pool = search.gather() if search else None
            ranked = ranking.rank(pool, self.settings.recency_boost) if pool else None
        pending = search.pending if search else 0
        if not ranked:
            return Outcome(Recalled("", 0, [], 0.0, "; ".join(problems) or None, pending))

        def fetch(seqs: Sequence[int]) -> dict[int, Message]:
            with self.database.connection() as connection:
                return messages.fetch(connection, index.user, seqs, request.place.zone)

        finding = Finding(ranked, fetch, whole=request.filters.kinds == frozenset(["message"]))
        related = ranked.relatedness >= request.relatedness
        if request.rerank and related:
            self._rerank(finding, request.query, problems)
        scores = ranked.scores()
        eligible = (scores >= request.threshold) & ranked.worth_showing() & related
        chosen, text, tokens = finding.pack(eligible, request.budget, by_time=request.order == "time")
        hits = finding.hits(chosen, scores)
        recalled = Recalled(text, tokens, hits, round(ranked.relatedness, 4), "; ".join(problems) or None, pending)
        return Outcome(recalled, finding, chosen, eligible)

    def prepare(self, index: Index, request: Request, problems: list[str]) -> ranking.Search | None:
        """Read and embed the question. No lock is held while a model runs."""
        with index.lock:
            question = read_question(request.query, request.now, index.speakers.codes, request.recent)
            allowed = index.allowed(request.place.namespace, request.filters)
            allowed[list(request.shown)] = False
            lacking = index.lacking_vectors(allowed) if self.embedder else np.zeros(0, np.intp)
        if not allowed.any() or (request.relatedness and Intent.SMALL_TALK in question.intent):
            return None
        vector = None
        if self.embedder:
            try:
                vector = checked_vectors(self.embedder.embed([question.text], query=True), 1)[0]
                if index.vectors and index.vectors.dimensions != len(vector):
                    raise ModelError(f"it gives {len(vector)} dimensions, but {index.vectors.dimensions} are stored")
                if isinstance(self.embedder, LocalEmbedder) and 0 < len(lacking) <= _EMBEDDED_AT_ONCE:
                    self._embed_now(self.embedder, index, lacking)
                    lacking = lacking[:0]
            except Exception as error:
                vector = None
                problems.append(f"keywords only, because the embedder failed: {error}")
        count = min(max(ranking.CANDIDATES, request.budget.tokens // _TOKENS_PER_CANDIDATE), _MOST_CANDIDATES)
        return ranking.Search(index, question, vector, allowed, count, len(lacking))

    def _embed_now(self, embedder: LocalEmbedder, index: Index, rows: Array) -> None:
        """Let the last few messages be found by meaning before their job has run."""
        seqs = np.unique(index.rows.seq[rows])
        with self.database.connection() as connection:
            sources = sorted(messages.sources(connection, index.user, seqs.tolist()))
        texts = [text for _, body, packed in sources for text in texts_of(searchable(json.loads(body)), packed)]
        wanted = [texts[at] for at in index.rows_of(seqs).searchsorted(rows)]
        vectors = quantised(checked_vectors(embedder.embed(wanted, urgent=True), len(rows)))
        with index.lock:
            index.put_vectors(rows, vectors)

    def _rerank(self, finding: Finding, query: str, problems: list[str]) -> None:
        leaders = np.argsort(-finding.ranking.odds)[:_RERANKED]
        texts = [f"{line.name}: {line.text}" if line.name else line.text for line in finding.lines(leaders.tolist())]
        try:
            scores = np.asarray(self.reranker.score(query[:1000], texts), np.float32).reshape(len(texts))
            finding.ranking.blend(leaders, np.nan_to_num(scores))
        except Exception as error:
            problems.append(f"not reranked, because the reranker failed: {error}")
