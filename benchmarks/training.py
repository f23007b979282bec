"""Turns recall sets into what the fit needs: each question's candidates, signals and labels."""

import functools
import random
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from corpus import unrelated

from bethink import LocalEmbedder, Memory
from bethink.evaluate.sets import Conversation, Question
from bethink.facts.state import FactState
from bethink.index.index import Index
from bethink.recall.features import Signals, first_signals
from bethink.recall.pool import Pool
from bethink.recall.results import Budget, Fetch
from bethink.recall.search import CandidateSearch, SearchRequest
from bethink.recall.view import ScopeView
from bethink.records.filters import RecallFilters
from bethink.records.names import ScopeKey, UserKey
from bethink.records.times import moment, zone_named
from bethink.store import messages
from bethink.text.tokens import count_tokens

UTC = zone_named("UTC")


@dataclass
class Example:
    set: str
    fold: int
    kind: str
    """asked, unrelated or stranger's; with "small " before it when the store holds only a few messages."""
    question: Question
    pool: Pool | None
    fetch: Fetch
    fact_state: FactState
    needs: list[np.ndarray] = field(default_factory=list)
    """For each need, the candidates that meet it."""

    @functools.cached_property
    def signals(self) -> Signals:
        return first_signals(self.pool)


class Remembering:
    """The default embedder, asked each question once."""

    def __init__(self) -> None:
        embedder = LocalEmbedder()
        self.name = embedder.name
        self._one = functools.cache(lambda text: embedder.embed([text], query=True))

    def embed(self, texts, *, query=False):
        return self._one(texts[0])


def examples(memory: Memory, sets: dict[str, list[Conversation]], folds: int) -> Iterator[Example]:
    services, chance = memory._services, random.Random(0)

    def fetcher(user: int) -> Fetch:
        def fetch(seqs):
            with services.database.connection() as connection:
                return messages.fetch_stored(connection, user, seqs, UTC)

        return fetch

    def example(base: Example, index: Index, kind: str, question: Question) -> Example:
        # The facts point into the whole store, and not into a small part of it.
        known = base.fact_state if not kind.startswith("small") else FactState(base.fact_state.holder, [])
        view = ScopeView(place, None, index, known, moment(question.at, UTC, "at"), 0, RecallFilters())
        request = SearchRequest(view, question.text, Budget(2000, count_tokens))
        search = CandidateSearch(services.database, services.embedder, index, request)
        search.match()
        return replace(base, kind=kind, question=question, pool=search.pool())

    for name, conversations in sets.items():
        for number, conversation in enumerate(conversations):
            place = ScopeKey(UserKey(name, conversation.id), "", UTC)
            index = services.indexes.current(place.owner, 0)
            known = services.fact_cache.fact_state(place, 0)
            with services.database.connection() as connection:
                rows = sorted(messages.changed(connection, index.user, 0))
            first, fold = conversation.questions[0], number % folds
            base = Example(name, fold, "", first, None, fetcher(index.user), known)
            seqs = {message["id"]: seq for seq, message in enumerate(conversation.messages)}
            for question in conversation.questions:
                asked = example(base, index, "asked", question)
                yield replace(asked, needs=_needs(asked, conversation, seqs))
            # Each fold has unrelated questions of its own, so that none is both fitted and tested.
            texts = unrelated(conversation)[fold::folds]
            others = [first.model_copy(update={"text": text, "evidence": []}) for text in texts]
            yield from (example(base, index, "unrelated", question) for question in others)
            strangers = [q for other in conversations if other is not conversation for q in other.questions]
            for question in chance.sample(strangers, 15):
                yield example(base, index, "stranger's", question.model_copy(update={"at": first.at}))
            for question in chance.sample(conversation.questions, 20):
                chosen = {seqs[need[0].id] for need in question.evidence}
                chosen.update(chance.sample(range(len(rows)), chance.choice([0, 1, 3, 10, 30])))
                small = _part_of(index, rows, sorted(chosen))
                yield example(base, small, "small asked", question)
                yield example(base, small, "small unrelated", chance.choice(others))


def _needs(example: Example, conversation: Conversation, seqs: dict[str, int]) -> list[np.ndarray]:
    if not (pool := example.pool):
        return []
    ends = pool.index.rows.end[pool.rows]
    starts = np.where(pool.rows == pool.index.messages.first_row[pool.seqs], 0, pool.index.rows.end[pool.rows - 1])

    def meets(passage) -> np.ndarray:
        start = max(conversation.messages[seqs[passage.id]]["content"].find(passage.text.strip()), 0)
        return (pool.seqs == seqs[passage.id]) & (starts < start + len(passage.text.strip())) & (ends > start)

    return [np.any([meets(passage) for passage in need], axis=0) for need in example.question.evidence]


def _part_of(index: Index, rows: list, seqs: list[int]) -> Index:
    """Index just a few of a user's messages, as a new user's store would."""
    small = Index(index.user)
    small.apply_messages([(new, *rows[seq][1:]) for new, seq in enumerate(seqs)])
    if index.vectors:
        small.put_vectors(np.arange(len(small.rows)), index.vectors.rows.vector[index.rows_of(np.array(seqs))])
    return small
