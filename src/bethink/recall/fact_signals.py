"""How what has been learned bears on a search: what it hides, and what it points to."""

from typing import NamedTuple

import numpy as np

from bethink.extract.slots import slot_of
from bethink.facts.reconcile import FactVersion
from bethink.facts.search import relevant, unsettled
from bethink.facts.state import FactState
from bethink.index.arrays import Array
from bethink.index.index import NONE, USER, Index
from bethink.recall.query import Query
from bethink.text.intents import Intent

_SLACK_CHARACTERS, _MOSTLY = 8, 1.7
_SEQUEL, _MOST_OF_A_CASE = 3, 16


class Leads(NamedTuple):
    """The messages behind the facts that a question bears on."""

    linked: Array
    hinted: Array


def hidden(index: Index, fact_state: FactState) -> Array:
    """Return the messages that no recall shows: what was to be forgotten, and notes that are not accepted."""
    muted = _inside(index, list(fact_state.muted))
    return np.concatenate([muted, _replies(index, muted), _inside(index, fact_state.held_notes)])


def outdated(index: Index, fact_state: FactState, question: Query) -> Array:
    """Return the messages that say little but a superseded value, unless the question looks back."""
    if not fact_state.outdated or question.periods or question.intent & (Intent.PAST | Intent.EARLIEST | Intent.LIST):
        return np.zeros(0, np.intp)
    seqs, quoted = np.array(list(fact_state.outdated.items())).T
    seqs, quoted = seqs[seqs < len(index.messages)], quoted[seqs < len(index.messages)]
    m = index.messages
    lengths = index.rows.end[m.first_row[seqs] + m.parts[seqs] - 1] if len(index.rows) else quoted
    return np.asarray(seqs[lengths <= quoted * _MOSTLY + _SLACK_CHARACTERS])


def leads(index: Index, fact_state: FactState, question: Query) -> Leads:
    found = relevant(question.plain, None, fact_state)
    current = [] if question.speakers else [b for b in found.own if slot_of(b.support[0].slot).single]

    def seqs(beliefs: list[FactVersion]) -> Array:
        return _inside(index, [belief.support[-1].seq for belief in beliefs])

    return Leads(
        np.concatenate([seqs(found.linked), _sequels(index, unsettled(question.plain, fact_state))]),
        seqs([*current, *(() if question.speakers else found.nearby)]),
    )


def _sequels(index: Index, seqs: list[int]) -> Array:
    """Return messages with the few that follow each in its session."""
    found = [_inside(index, seqs)]
    for _ in range(_SEQUEL):
        after = index.messages.after[found[-1]]
        found.append(after[after != NONE])
    return np.unique(np.concatenate(found))[-_MOST_OF_A_CASE:]


def _inside(index: Index, seqs: list[int]) -> Array:
    """The knowledge may be a write ahead of the index."""
    found = np.array(seqs, np.intp)
    return np.asarray(found[found < len(index.messages)])


def _replies(index: Index, seqs: Array) -> Array:
    """A reply runs up to the user's next message, through any tool calls."""
    m, found = index.messages, [seqs[:0]]
    while len(seqs):
        after = m.after[seqs]
        found.append(seqs := after[(after != NONE) & (m.role[after] != USER)])
    return np.concatenate(found)
