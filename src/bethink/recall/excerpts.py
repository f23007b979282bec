"""Finds what a prompt shows beside ranked passages: the user's own sentences, and the last conversation."""

import numpy as np

from bethink.extract.profile import confidence_of
from bethink.index.arrays import Array
from bethink.index.index import Index
from bethink.recall import fact_signals, ranker
from bethink.recall.search import CandidateSearch, PromptRequest, SearchRequest
from bethink.recall.sentences import SentencePool
from bethink.recall.spending import Excerpt, resumed_excerpts, sentence_excerpts
from bethink.recall.view import ScopeView
from bethink.records.filters import RecallFilters
from bethink.records.names import within


def find_excerpts(search: CandidateSearch, request: SearchRequest, confidence: float) -> list[Excerpt]:
    """Return the excerpts for a prompt, the most valuable first.

    A sentence that is as likely to matter as `confidence` is a fact, and so is known in the namespaces within its own.
    """
    index, prompt, budget = request.view.index, request.prompt, request.budget.tokens
    assert index and prompt
    with index.lock:
        session = index.session_names.codes.get((request.view.place.namespace, prompt.session))
        chance = search.intents["resume"] if search.words else 0.0
        resumed = resumed_excerpts(index, search.allowed, session, chance, budget)
        pool = sentence_pool(search, request.view, confidence)
        if not pool:
            return resumed
        fit = ranker.fitted()["hybrid" if pool.meaning else "keywords"]
        chances = pool.chances(fit.sentences) if search.words else np.zeros(len(pool.rows))
        standing, stated = _in_prompt(index, pool.rows, prompt)
        return resumed + sentence_excerpts(pool, chances, request, standing, stated)


def sentence_pool(search: CandidateSearch, view: ScopeView, confidence: float) -> SentencePool | None:
    """Return the sentences that a search may show. Call it under the index's lock."""
    index = view.index
    if not index or not index.sentences.vectors or view.filters.only("message"):
        return None
    seqs = index.sentences.rows.seq
    allowed = search.allowed.take(seqs, mode="clip")
    if view.place.namespace and view.filters == RecallFilters():
        allowed |= _inherited(index, search, view)[seqs] & (
            confidence_of(index.sentences.rows.probability) >= confidence
        )
    rows = np.flatnonzero(allowed & (seqs < len(search.allowed)))
    meanings = search.sentence_meaning, search.needed_meaning()
    return SentencePool(index, index.sentences, rows, *meanings, search.words, search.intents)


def _inherited(index: Index, search: CandidateSearch, view: ScopeView) -> Array:
    """Say which messages were said in the namespaces that contain the scope's, and still stand."""
    m, namespace = index.messages, view.place.namespace
    above = np.array([name != namespace and within(namespace, name) for name in index.namespaces.codes], bool)
    inherited: Array = m.live & above[m.namespace]
    inherited[fact_signals.hidden(index, view.fact_state)] = False
    inherited[fact_signals.outdated(index, view.fact_state, search.question)] = False
    return inherited


def _in_prompt(index: Index, rows: Array, prompt: PromptRequest) -> tuple[Array, Array]:
    """Return those of some sentences that a prompt has already, and those of which it has a fact."""
    table = index.sentences.rows
    seqs, lengths = table.seq[rows].astype(np.int64), table.end[rows] - table.start[rows]
    keys = [seq << 32 | length for seq, length in prompt.standing]
    is_there = np.isin(seqs << 32 | lengths, keys)
    # A fact was most likely read from the sentence of its message that matters most.
    stating = rows[np.isin(seqs, prompt.stated)]
    stating = stating[np.argsort(-table.probability[stating], kind="stable")]
    return rows[is_there], np.union1d(rows[is_there], stating[np.unique(table.seq[stating], return_index=True)[1]])
