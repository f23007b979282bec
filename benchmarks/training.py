"""Turns recall sets into what the fit needs: each question's candidates, signals and labels."""

import functools
import random
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from corpus import unrelated

from bethink import LocalEmbedder, Memory
from bethink.evaluate.sets import Conversation, Evidence, Question
from bethink.facts.state import FactState
from bethink.index.index import Index
from bethink.recall.excerpts import sentence_pool
from bethink.recall.features import Signals, first_signals
from bethink.recall.lines import LineReader
from bethink.recall.pool import Pool
from bethink.recall.results import Budget
from bethink.recall.search import CandidateSearch, SearchRequest
from bethink.recall.sentences import SentencePool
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
    """asked, request, unrelated or stranger's; with "small " before it when the store holds only a few messages."""
    question: Question
    pool: Pool | None
    reader: LineReader
    sentences: SentencePool | None = None
    needs: list[np.ndarray] = field(default_factory=list)
    """For each need, the candidates that meet it."""
    needed_sentences: np.ndarray | None = None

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


class Refusing:
    """The default embedder during an outage: the store has its sentences, but a question gets no vector."""

    name = LocalEmbedder().name

    def embed(self, texts, *, query=False):
        raise ConnectionError


def examples(memory: Memory, sets: dict[str, list[Conversation]], folds: int) -> Iterator[Example]:
    services, chance = memory._services, random.Random(0)

    def fetch(user: int, seqs) -> dict:
        with services.database.connection() as connection:
            return messages.fetch_stored(connection, user, seqs, UTC)

    def example(index: Index, kind: str, question: Question) -> Example:
        # The facts and the sentences point into the whole store, and not into a small part of it.
        is_small = kind.startswith("small")
        facts = FactState(known.holder, []) if is_small else known
        view = ScopeView(place, None, index, facts, moment(question.at, UTC, "at"), 0, RecallFilters())
        parts = services.recaller.parts._replace(space=None) if is_small else services.recaller.parts
        search = CandidateSearch(parts, index, SearchRequest(view, question.text, Budget(2000, count_tokens)))
        search.match()
        reader = LineReader(index, functools.partial(fetch, index.user), facts, UTC)
        return Example(name, fold, kind, question, search.pool(), reader, sentence_pool(search, view, 1.0))

    for name, conversations in sets.items():
        for number, conversation in enumerate(conversations):
            place = ScopeKey(UserKey(name, conversation.id), "", UTC)
            index = services.indexes.current(place.owner, 0)
            known = services.fact_cache.fact_state(place, 0)
            with services.database.connection() as connection:
                rows = sorted(messages.changed(connection, index.user, 0))
            first, fold = conversation.questions[0], number % folds
            seqs = {message["id"]: seq for seq, message in enumerate(conversation.messages)}
            for question in conversation.questions:
                is_request = name.startswith("remarks") or question.type == "recommending"
                yield _labelled(example(index, "request" if is_request else "asked", question), conversation, seqs)
            # Each fold has unrelated questions of its own, so that none is both fitted and tested.
            texts = unrelated(conversation)[fold::folds]
            others = [first.model_copy(update={"text": text, "evidence": []}) for text in texts]
            if name.startswith("remarks"):
                others = others[number % 3 :: 3]
            yield from (_labelled(example(index, "unrelated", question), conversation, seqs) for question in others)
            if name.startswith(("remarks", "memora")):
                continue
            strangers = [q for other in conversations if other is not conversation for q in other.questions]
            for question in chance.sample(strangers, 15):
                yield example(index, "stranger's", question.model_copy(update={"at": first.at}))
            for question in chance.sample(conversation.questions, 20):
                chosen = {seqs[need[0].id] for need in question.evidence}
                chosen.update(chance.sample(range(len(rows)), chance.choice([0, 1, 3, 10, 30])))
                small = _part_of(index, rows, sorted(chosen))
                yield example(small, "small asked", question)
                yield example(small, "small unrelated", chance.choice(others))


def _labelled(example: Example, conversation: Conversation, seqs: dict[str, int]) -> Example:
    """Mark the candidates and the sentences that overlap the evidence."""

    def meet(need: list[Evidence], owners: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        found = np.zeros(len(owners), bool)
        for evidence in need:
            seq, text = seqs[evidence.id], evidence.text.strip()
            start = max(conversation.messages[seq]["content"].find(text), 0)
            found |= (owners == seq) & (starts < start + len(text)) & (ends > start)
        return found

    needs = example.question.evidence
    if pool := example.pool:
        bounds = pool.seqs, pool.index.starts_of(pool.rows), pool.index.rows.end[pool.rows]
        example.needs = [meet(need, *bounds) for need in needs]
    if sentences := example.sentences:
        table, rows = sentences.sentences.rows, sentences.rows
        met = [meet(need, table.seq[rows], table.start[rows], table.end[rows]) for need in needs]
        example.needed_sentences = np.any([np.zeros(len(rows), bool), *met], axis=0)
    return example


def _part_of(index: Index, rows: list, seqs: list[int]) -> Index:
    """Index just a few of a user's messages, as a new user's store would."""
    small = Index(index.user)
    small.apply_messages([(new, *rows[seq][1:]) for new, seq in enumerate(seqs)])
    if index.vectors:
        small.put_vectors(np.arange(len(small.rows)), index.vectors.rows.vector[index.rows_of(np.array(seqs))])
    return small
