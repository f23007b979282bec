"""From a request to its pool of candidates."""

import functools
import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from bethink.errors import ModelError
from bethink.index.ann import OutsideVectors, Partial
from bethink.index.arrays import Array, top
from bethink.index.index import Index
from bethink.index.vectors import Meaning
from bethink.models.classifiers import Classifiers, Intent
from bethink.models.embedders import Embedder, LocalEmbedder, checked_vectors, quantised
from bethink.recall import candidates, fact_signals, lexical
from bethink.recall.lexical import Literal
from bethink.recall.pool import Pool
from bethink.recall.query import Query
from bethink.recall.results import Budget
from bethink.recall.view import ScopeView
from bethink.store import messages, sentences
from bethink.store.database import Database
from bethink.store.hnsw.protocol import VectorIndexError

T = TypeVar("T")
_EMBEDDED_AT_ONCE = 16
_HEAD_START_SECONDS = 0.0003
_CANDIDATES, _TOKENS_PER_CANDIDATE, _MOST_CANDIDATES = 180, 25, 4000
_SETTLED = 3
"""How many times the number of candidates have their vectors fetched for their words' sake, if those are outside."""


@dataclass(frozen=True, slots=True)
class PromptRequest:
    """What a prompt holds apart from its recalled memory."""

    session: str
    shown: Sequence[int] = ()
    """The messages that it has in full, and that are therefore not recalled."""
    standing: Sequence[tuple[int, int]] = ()
    """The seq and the length of each sentence that it has."""
    stated: Sequence[int] = ()
    """The messages of which it has a fact."""
    turns: int = 0
    """How many earlier turns of the conversation it has."""


@dataclass(frozen=True, slots=True)
class SearchRequest:
    view: ScopeView
    query: str
    budget: Budget
    recent: Sequence[str] = ()
    rerank: bool = False
    threshold: float = 0.0
    order: str = "time"
    prompt: PromptRequest | None = None
    """Set when the result is to go into a prompt, and so is to spend only what the request is worth."""
    memo: dict[Hashable, Any] = field(default_factory=dict, compare=False)
    """What has been worked out from the query. A copy of the request for another index shares it."""

    def once(self, key: Hashable, work: Callable[[], T]) -> T:
        """Return what `work` gives, which is run only the first time that this query has this key."""
        key = (key, self.query, *self.recent)
        if key not in self.memo:
            self.memo[key] = work()
        return cast(T, self.memo[key])


class SearchParts(NamedTuple):
    """What every search of one Memory works with."""

    database: Database
    embedder: Embedder | None
    classifiers: Classifiers
    space: int | None
    """The embedder's vector space."""


class CandidateSearch:
    """`match` takes the index's lock only briefly, and never while a model runs. `pool` needs it held."""

    def __init__(self, parts: SearchParts, index: Index, request: SearchRequest) -> None:
        database, embedder, self._classifiers, self._space = parts
        self.sentence_meaning: Meaning | None = None
        """How the user's own sentences meet the query."""
        self.unit: Array | None = None
        """The query's vector, once it has one."""
        self._database, self._embedder, self._index, self._request = database, embedder, index, request
        self.problems = [index.missing] if index.missing else []
        self._count = min(max(_CANDIDATES, request.budget.tokens // _TOKENS_PER_CANDIDATE), _MOST_CANDIDATES)
        self.meaning: Meaning | None = None
        """How the passages meet it."""
        self.words: Literal | None = None
        with index.lock:
            self._load_sentences()
            speakers = index.speakers.codes
            self.question = request.once(
                tuple((code, name) for code, (_, name) in enumerate(speakers) if name),
                lambda: Query(request.query, request.view.now, speakers, request.recent),
            )
            self.allowed = index.allowed(request.view.place.namespace, request.view.filters)
            self.allowed[fact_signals.hidden(index, request.view.fact_state)] = False
            if request.prompt:
                self.allowed[[seq for seq in request.prompt.shown if seq < len(self.allowed)]] = False
                self.allowed[fact_signals.outdated(index, request.view.fact_state, self.question)] = False
            if request.view.filters.only("fact"):
                self.allowed &= np.isin(np.arange(len(self.allowed)), list(request.view.fact_state.by_message))
            self.lacking = index.lacking_vectors(self.allowed) if embedder else np.zeros(0, np.intp)

    @functools.cached_property
    def intents(self) -> dict[Intent, float]:
        """How likely the query is to be each kind of request. Read it after `match`."""
        vectors = None if self.unit is None else self.unit[None]
        predict = functools.partial(self._classifiers.requests.predict, [self.question.text], vectors)
        return self._request.once(("intents", self.question.embedded, vectors is None), predict)[0].intents

    def needed_meaning(self) -> Meaning | None:
        """Return how the user's sentences meet what requests like this one have needed. Call it under the lock."""
        vectors = self._index.sentences.vectors
        if not vectors or self.unit is None or not self.sentence_meaning:
            return None
        direction = self._classifiers.sentences.needed_by(self.unit)
        # Until the classifier is fitted to the embedder, the request's own meaning is the best guess.
        return self.sentence_meaning if direction is None else vectors.along(direction)

    def match(self) -> None:
        if not (self.allowed.any() or self._request.prompt) or not len(self._index.rows):
            return
        meaning: Future[Meaning | None] = Future()
        if self._embedder:
            threading.Thread(target=self._embed, args=(self._embedder, meaning), daemon=True).start()
            # The model takes longest, so its thread has the interpreter until it has handed the question over.
            wait([meaning], _HEAD_START_SECONDS)
        with self._index.lock:
            self.words = self._by_words()
            self._leads = fact_signals.leads(self._index, self._request.view.fact_state, self.question)
            worded = self._worded(self.words)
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
            self.meaning = meaning.result()
            if fetched and isinstance(self.meaning, Partial):
                self.meaning.take(*fetched)

    def pool(self) -> Pool | None:
        index, words = self._index, self.words
        if not words or not self.allowed.any():
            return None
        if (len(words.allowed), len(words.voice)) != (len(index.rows), len(index.messages)):
            words = self._by_words()
        try:
            return self._pool(words, self.meaning)
        except VectorIndexError as error:
            self._without_meaning(error)
            return self._pool(words, None)

    def _load_sentences(self) -> None:
        index, found = self._index, self._index.sentences
        if self._space is not None and found.version < index.version:
            with self._database.connection() as connection:
                new = sentences.changed(connection, index.user, self._space, found.version, index.version)
            new = [sentence for sentence in new if sentence.seq < len(index.messages)]
            seqs, starts = np.array([[one.seq for one in new], [one.start for one in new]], np.intp)
            found.extend(new, index.rows_at(seqs, starts))
            found.version = index.version

    def _pool(self, words: Literal, meaning: Meaning | None) -> Pool | None:
        index, question = self._index, self.question
        found = candidates.scan(index, question, words, meaning)
        rows = candidates.choose(index, question, found, self._count, np.concatenate(self._leads))
        if isinstance(meaning, Partial):
            settled = meaning.settle(np.concatenate([rows, index.rows_before(rows)]))
            found.semantic[settled] = meaning.similarity[settled] * words.allowed[settled]
            found.rough[settled] = candidates.blended(index, question, words, found.semantic[settled], settled)
        return (
            Pool(index, question, found, rows, self._leads, self.intents, self.sentence_meaning) if len(rows) else None
        )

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
        allowed[: len(self.allowed)] = self.allowed
        return lexical.by_words(self._index, self.question, allowed)

    def _embed(self, embedder: Embedder, result: "Future[Meaning | None]") -> None:
        index = self._index
        try:
            text = self.question.embedded
            (unit,) = self._request.once(text, lambda: checked_vectors(embedder.embed([text], query=True), 1))
            if index.vectors and index.vectors.dimensions != len(unit):
                raise ModelError(f"it gives {len(unit)} dimensions, but {index.vectors.dimensions} are stored")
            if isinstance(embedder, LocalEmbedder) and 0 < len(self.lacking) <= _EMBEDDED_AT_ONCE:
                self._embed_now(embedder, self.lacking)
                self.lacking = self.lacking[:0]
            self.unit = unit
            mean = self._classifiers.sentences.mean_vector
            for vectors in (index.vectors, index.sentences.vectors):
                if vectors and mean is not None:
                    vectors.prior = mean
            if index.sentences.vectors:
                self.sentence_meaning = index.sentences.vectors.meet(unit, self.allowed)
            result.set_result(index.vectors.meet(unit, self.allowed) if index.vectors else None)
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
