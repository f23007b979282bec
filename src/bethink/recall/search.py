"""From a request to its pool of candidates."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass

import numpy as np

from bethink.errors import ModelError
from bethink.index.ann import OutsideVectors, Partial
from bethink.index.arrays import Array, top
from bethink.index.index import Index
from bethink.index.vectors import Meaning
from bethink.models.embedders import Embedder, LocalEmbedder, checked_vectors, quantised
from bethink.recall import candidates, fact_signals, lexical
from bethink.recall.lexical import Literal
from bethink.recall.pool import Pool
from bethink.recall.query import Query
from bethink.recall.results import Budget
from bethink.recall.view import ScopeView
from bethink.store import messages
from bethink.store.database import Database
from bethink.store.hnsw.protocol import VectorIndexError

_EMBEDDED_AT_ONCE = 16
_HEAD_START_SECONDS = 0.0003
_CANDIDATES, _TOKENS_PER_CANDIDATE, _MOST_CANDIDATES = 180, 25, 4000
_SETTLED = 3
"""How many times the number of candidates have their vectors fetched for their words' sake, if those are outside."""


@dataclass(frozen=True, slots=True)
class SearchRequest:
    view: ScopeView
    query: str
    budget: Budget
    recent: Sequence[str] = ()
    rerank: bool = False
    threshold: float = 0.0
    order: str = "time"
    relatedness: float = 0.0
    """Nothing is recalled for a question less related than this."""
    shown: Sequence[int] = ()
    """Messages that the reader has already, and that are therefore not recalled."""
    current: bool = False
    """Leave out what only states a superseded value, where otherwise it is shown with a remark."""


class CandidateSearch:
    """`match` takes the index's lock only briefly, and never while a model runs. `pool` needs it held."""

    def __init__(self, database: Database, embedder: Embedder | None, index: Index, request: SearchRequest) -> None:
        self._database, self._embedder, self._index, self._request = database, embedder, index, request
        self.problems = [index.missing] if index.missing else []
        self._count = min(max(_CANDIDATES, request.budget.tokens // _TOKENS_PER_CANDIDATE), _MOST_CANDIDATES)
        self._meaning: Meaning | None = None
        self._words: Literal | None = None
        with index.lock:
            self.question = Query(request.query, request.view.now, index.speakers.codes, request.recent)
            self._allowed = index.allowed(request.view.place.namespace, request.view.filters)
            self._allowed[[seq for seq in request.shown if seq < len(self._allowed)]] = False
            self._allowed[fact_signals.hidden(index, request.view.fact_state)] = False
            if request.current:
                self._allowed[fact_signals.outdated(index, request.view.fact_state, self.question)] = False
            if request.view.filters.only("fact"):
                self._allowed &= np.isin(np.arange(len(self._allowed)), list(request.view.fact_state.by_message))
            self.lacking = index.lacking_vectors(self._allowed) if embedder else np.zeros(0, np.intp)

    def match(self) -> None:
        if not self._allowed.any() or not len(self._index.rows):
            return
        meaning: Future[Meaning | None] = Future()
        if self._embedder:
            threading.Thread(target=self._embed, args=(self._embedder, meaning), daemon=True).start()
            # The model takes longest, so its thread has the interpreter until it has handed the question over.
            wait([meaning], _HEAD_START_SECONDS)
        with self._index.lock:
            self._words = self._by_words()
            self._leads = fact_signals.leads(self._index, self._request.view.fact_state, self.question)
            worded = self._worded(self._words)
        if not self._embedder:
            return
        try:
            vectors = self._index.vectors
            fetched = vectors.fetch(worded) if isinstance(vectors, OutsideVectors) else None
        except VectorIndexError:
            fetched = None  # the other thread meets the same fault, and reports it
        if error := meaning.exception():
            self._without_meaning(error)
        else:
            self._meaning = meaning.result()
            if fetched and isinstance(self._meaning, Partial):
                self._meaning.take(*fetched)

    def pool(self) -> Pool | None:
        index, words = self._index, self._words
        if not words:
            return None
        if (len(words.allowed), len(words.voice)) != (len(index.rows), len(index.messages)):
            words = self._by_words()
        try:
            return self._pool(words, self._meaning)
        except VectorIndexError as error:
            self._without_meaning(error)
            return self._pool(words, None)

    def _pool(self, words: Literal, meaning: Meaning | None) -> Pool | None:
        index, question = self._index, self.question
        found = candidates.scan(index, question, words, meaning)
        rows = candidates.choose(index, question, found, self._count, np.concatenate(self._leads))
        if isinstance(meaning, Partial):
            settled = meaning.settle(np.concatenate([rows, index.rows_before(rows)]))
            found.semantic[settled] = meaning.similarity[settled] * words.allowed[settled]
            found.rough[settled] = candidates.blended(index, question, words, found.semantic[settled], settled)
        return Pool(index, question, found, rows, self._leads) if len(rows) else None

    def _worded(self, words: Literal) -> Array:
        """Return the rows whose vectors are worth fetching while the question is being embedded."""
        if not isinstance(self._index.vectors, OutsideVectors):
            return np.zeros(0, np.intp)
        return top(candidates.blended(self._index, self.question, words), _SETTLED * self._count)

    def _without_meaning(self, error: BaseException) -> None:
        culprit = "vector index" if isinstance(error, VectorIndexError) else "embedder"
        self.problems.append(f"keywords only, because the {culprit} failed: {error}")

    def _by_words(self) -> Literal:
        """Another thread may have caught the index up. What it added came after this search began."""
        allowed = np.zeros(len(self._index.messages), bool)
        allowed[: len(self._allowed)] = self._allowed
        return lexical.by_words(self._index, self.question, allowed)

    def _embed(self, embedder: Embedder, result: "Future[Meaning | None]") -> None:
        index = self._index
        try:
            (unit,) = checked_vectors(embedder.embed([self.question.embedded], query=True), 1)
            if index.vectors and index.vectors.dimensions != len(unit):
                raise ModelError(f"it gives {len(unit)} dimensions, but {index.vectors.dimensions} are stored")
            if isinstance(embedder, LocalEmbedder) and 0 < len(self.lacking) <= _EMBEDDED_AT_ONCE:
                self._embed_now(embedder, self.lacking)
                self.lacking = self.lacking[:0]
            result.set_result(index.vectors.meet(unit, self._allowed) if index.vectors else None)
        except BaseException as error:
            result.set_exception(error)

    def _embed_now(self, embedder: LocalEmbedder, rows: Array) -> None:
        """Let the last few messages be found by meaning before their job has run."""
        index = self._index
        seqs = np.unique(index.rows.seq[rows])
        with self._database.connection() as connection:
            sources = messages.passage_texts(connection, index.user, seqs.tolist())
        if len(sources) < len(seqs):  # erased meanwhile
            return
        texts = [text for _, passages in sources for text in passages]
        wanted = [texts[at] for at in index.rows_of(seqs).searchsorted(rows)]
        vectors = quantised(checked_vectors(embedder.embed(wanted, urgent=True), len(rows)))
        with index.lock:
            index.put_vectors(rows, vectors)
