"""Finds the last conversation, for a user who wants to pick it up."""

import numpy as np

from bethink.index.arrays import Array
from bethink.index.index import USER, Index

_LEAST_TOKENS = 25
"""A session with fewer, such as a greeting or an earlier "where were we?", is shown with the one before it."""
_MOST_SESSIONS = 3
_TOKENS_AROUND = 4


def last_session_rows(index: Index, allowed: Array, session: int | None, budget: float) -> list[int]:
    """Return the passages that best stand for the latest session but `session`: its opening, and then its end.

    `allowed` says which messages may be recalled. The most telling come first.
    """
    m = index.messages
    seqs = np.flatnonzero(allowed & ~m.note[: len(allowed)] & (m.parts[: len(allowed)] > 0))
    seqs = seqs[m.session[seqs] != session] if session is not None and (m.session[seqs] != session).any() else seqs
    rows: list[int] = []
    spent = 0
    for _ in range(_MOST_SESSIONS):
        if not len(seqs) or spent >= _LEAST_TOKENS:
            break
        is_latest = m.session[seqs] == m.session[seqs[np.lexsort((seqs, m.at[seqs]))[-1]]]
        for row in _most_telling(index, seqs[is_latest]):
            size = int(index.rows.tokens[row])
            if spent + size + _TOKENS_AROUND * len(rows) > budget:
                break
            rows.append(row)
            spent += size
        seqs = seqs[~is_latest]
    return rows


def _most_telling(index: Index, seqs: Array) -> list[int]:
    """Order one session's passages: its first question, then its messages from the last, each by its start and end."""
    m = index.messages
    opening = seqs[m.role[seqs] == USER][:1].tolist()
    rows = []
    for number, seq in enumerate([*opening, *seqs[::-1].tolist()]):
        first, parts = int(m.first_row[seq]), int(m.parts[seq])
        rows += [first, first + parts - 1] if 0 < number <= 2 else [first]
    return list(dict.fromkeys(rows))
