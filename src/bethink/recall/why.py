"""Answers "why did it forget?" for one message and one recall. Call each function under the index's lock."""

from dataclasses import replace

import numpy as np

from bethink.index.arrays import Array
from bethink.index.index import Index
from bethink.recall.fact_signals import hidden
from bethink.recall.retriever import Outcome
from bethink.recall.search import SearchRequest
from bethink.recall.view import ScopeView
from bethink.records.messages import Message
from bethink.records.results import Verdict


def judge_recall(index: Index, seq: int, message: Message, request: SearchRequest, outcome: Outcome) -> Verdict:
    """Return how far a message got in a plain recall."""
    if verdict := judge_stored(request.view, index, seq, message):
        return verdict
    verdict = judge_ranked(index, seq, outcome)
    if verdict.stage != "cut" or not (verdict.hit and verdict.rank):
        return verdict
    budget = f"the budget of {request.budget.tokens} tokens"
    if verdict.rank <= 2 * len(outcome.chosen) + 3:
        size = request.budget.count(verdict.hit.text)
        return replace(verdict, explanation=f"{verdict.explanation}, but {budget} had no room for its {size}.")
    filled = f"{verdict.explanation}; {len(outcome.chosen)} hits filled {budget}."
    return replace(verdict, stage="outranked", explanation=filled)


def judge_stored(view: ScopeView, index: Index, seq: int, message: Message) -> Verdict | None:
    """Return what keeps a message out of any search of this scope, if anything does."""
    if message.retracted:
        return Verdict("retracted", "It is stored, but was retracted or replaced by a regenerated reply.")
    if seq in hidden(index, view.fact_state):
        return Verdict("forgotten", "It is stored, but was withdrawn, said in private, or not accepted as a fact.")
    if not index.messages.parts[seq]:
        return Verdict("not indexed", "It is stored, but holds no text to search.")
    if not index.allowed(view.place.namespace, view.filters)[seq]:
        about = f"role {message.role}, session {message.session!r}, said {message.at:%Y-%m-%d %H:%M}"
        return Verdict("filtered", f"The filters exclude it ({about}).", has_vector=index.has_vectors(seq))
    return None


def rows_asked(index: Index, seq: int, part: int | None) -> Array:
    """Return the rows of a message's passages, or of only one."""
    rows = index.rows_of(np.array([seq]))
    return rows if part is None else rows[part : part + 1]


def judge_ranked(index: Index, seq: int, outcome: Outcome, part: int | None = None) -> Verdict:
    """Return where one passage of a message ranked, or its best. If it is `cut`, the explanation is left to finish."""
    passages, has_vector, rows = outcome.passages, index.has_vectors(seq), rows_asked(index, seq, part)
    mine = np.flatnonzero(np.isin(passages.ranking.pool.rows, rows)).tolist() if passages else []
    if not passages or not mine:
        return _never_ranked(index, seq, rows, outcome, has_vector)
    odds = passages.ranking.odds
    best = max(mine, key=lambda i: (i in outcome.chosen, odds[i]))
    if not passages.visible([best]):
        return Verdict("forgotten", "It is stored, but only repeats what was withdrawn, rejected or said in private.")
    rank, (hit,) = int((odds > odds[best]).sum()) + 1, passages.hits([best], passages.ranking.scores())
    place = f"It ranked {rank} of {len(odds)}, with a score of {hit.score:.3f}"
    if best in outcome.chosen:
        return Verdict("recalled", f"{place}, and was recalled: {hit.why}.", rank, hit, has_vector)
    if not outcome.eligible[best]:
        return Verdict("outranked", f"{place}, which is too low to be shown.", rank, hit, has_vector)
    return Verdict("cut", place, rank, hit, has_vector)


def _never_ranked(index: Index, seq: int, rows: Array, outcome: Outcome, has_vector: bool) -> Verdict:
    if outcome.passages:
        pool = outcome.passages.ranking.pool
        speakers = index.messages.speaker
        if np.isin(index.rows.gist[pool.rows[speakers[pool.seqs] == speakers[seq]]], index.rows.gist[rows]).any():
            reason = "It was said again later, and the newer copy stands for it."
            return Verdict("outranked", reason, has_vector=has_vector)
        if rough := pool.found.rough[rows].max():
            ahead = int((pool.found.rough > rough).sum())
            return Verdict("outranked", f"{ahead} passages match better.", ahead + 1, has_vector=has_vector)
    if has_vector and not outcome.recalled.degraded:
        return Verdict("no match", "It shares neither words nor meaning with the query.", has_vector=True)
    why = outcome.recalled.degraded or "it has no vector"
    return Verdict("no match", f"It shares no words with the query, and {why}.", has_vector=has_vector)
