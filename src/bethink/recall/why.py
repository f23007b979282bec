"""Answers "why did it forget?" for one message and one recall."""

import numpy as np

from bethink.index.index import Index
from bethink.recall.fact_signals import hidden
from bethink.recall.retriever import Outcome
from bethink.recall.search import SearchRequest
from bethink.records.messages import Message
from bethink.records.results import Verdict


def judge(index: Index, seq: int, message: Message, request: SearchRequest, outcome: Outcome) -> Verdict:
    """Call this under the index's lock."""
    rows = index.rows_of(np.array([seq]))
    has_vector = bool(index.vectors and len(rows) and index.vectors.rows.scale[rows].all())
    if message.retracted:
        return Verdict("retracted", "It is stored, but was retracted or replaced by a regenerated reply.")
    if seq in hidden(index, request.view.fact_state):
        return Verdict("forgotten", "It is stored, but what it says was withdrawn or is not accepted as a fact.")
    if not len(rows):
        return Verdict("not indexed", "It is stored, but holds no text to search.")
    if not index.allowed(request.view.place.namespace, request.view.filters)[seq]:
        about = f"role {message.role}, session {message.session!r}, said {message.at:%Y-%m-%d %H:%M}"
        return Verdict("filtered", f"The filters exclude it ({about}).", has_vector=has_vector)
    finding = outcome.finding
    mine = np.flatnonzero(finding.ranking.pool.seqs == seq) if finding else rows[:0]
    if not finding or not len(mine):
        return _never_ranked(index, seq, outcome, has_vector)
    odds, scores = finding.ranking.odds, finding.ranking.scores()
    best = max(mine.tolist(), key=lambda i: (i in outcome.chosen, odds[i]))
    if not finding.visible([best]):
        return Verdict("forgotten", "It is stored, but only repeats what was withdrawn, rejected or said in private.")
    rank, (hit,) = int((odds > odds[best]).sum()) + 1, finding.hits([best], scores)
    place = f"It ranked {rank} of {len(odds)}, with a score of {hit.score:.3f}"
    if best in outcome.chosen:
        return Verdict("recalled", f"{place}, and was recalled: {hit.why}.", rank, hit, has_vector)
    if not outcome.eligible[best]:
        return Verdict("outranked", f"{place}, which is too low to be shown.", rank, hit, has_vector)
    budget = f"the budget of {request.budget.tokens} tokens"
    if rank <= 2 * len(outcome.chosen) + 3:
        size = request.budget.count(hit.text)
        return Verdict("cut", f"{place}, but {budget} had no room for its {size}.", rank, hit, has_vector)
    return Verdict("outranked", f"{place}; {len(outcome.chosen)} hits filled {budget}.", rank, hit, has_vector)


def _never_ranked(index: Index, seq: int, outcome: Outcome, has_vector: bool) -> Verdict:
    if outcome.finding:
        pool, rows = outcome.finding.ranking.pool, index.rows_of(np.array([seq]))
        speakers = index.messages.speaker
        if np.isin(index.rows.gist[pool.rows[speakers[pool.seqs] == speakers[seq]]], index.rows.gist[rows]).any():
            return Verdict(
                "outranked",
                "It was said again later, and the newer copy stands for it.",
                None,
                None,
                has_vector,
            )
        if rough := pool.found.rough[rows].max():
            ahead = int((pool.found.rough > rough).sum())
            return Verdict("outranked", f"{ahead} passages match better.", ahead + 1, None, has_vector)
    if has_vector and not outcome.recalled.degraded:
        return Verdict("no match", "It shares neither words nor meaning with the query.", has_vector=True)
    why = outcome.recalled.degraded or "it has no vector"
    return Verdict("no match", f"It shares no words with the query, and {why}.", has_vector=has_vector)
