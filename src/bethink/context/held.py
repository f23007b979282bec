"""Holds what was recalled for a question while an agent works on it.

Each stored step shifts the ranking a little. Recalling again would then rewrite the question's message, and cost the
provider's cache every step that follows it.
"""

import threading
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import LRUCache

from bethink._process import ForkAware
from bethink.context.facts import Item
from bethink.index.index import USER, Index
from bethink.recall.retriever import Outcome
from bethink.recall.view import ScopeView

_TURNS_PER_USER = 16


class TurnMemory(NamedTuple):
    """What stands beside a question, and the tokens that it was allowed and that its facts took."""

    related: list[Item]
    outcome: Outcome
    memory_tokens: int
    related_tokens: int


class HeldMemories(ForkAware):
    """Each user's entries hang on their index, so they go when it does, as on an erasure."""

    def __init__(self) -> None:
        self.after_fork_in_child()
        super().__init__()

    def after_fork_in_child(self) -> None:
        self._lock = threading.Lock()
        self._held: WeakKeyDictionary[Index, LRUCache[Hashable, TurnMemory]] = WeakKeyDictionary()

    def get(self, view: ScopeView, request: Hashable) -> TurnMemory | None:
        """Return what was put for a request, unless anything but replies and tool results has changed since."""
        if not view.index:
            return None
        key = (request, _state_of(view, view.index))
        with self._lock:
            turns = self._held.get(view.index)
            return turns.get(key) if turns else None

    def put(self, view: ScopeView, request: Hashable, memory: TurnMemory) -> None:
        """Hold a request's memory, unless its recall was degraded."""
        if not view.index or memory.outcome.recalled.degraded:
            return
        key = (request, _state_of(view, view.index))
        # The ranking refers to the index, and would keep it alive.
        memory = memory._replace(outcome=replace(memory.outcome, query=None, passages=None))
        with self._lock:
            self._held.setdefault(view.index, LRUCache(_TURNS_PER_USER))[key] = memory


def _state_of(view: ScopeView, index: Index) -> Hashable:
    with index.lock:
        said, gone = np.count_nonzero(index.messages.role == USER), np.count_nonzero(~index.messages.live)
    revision = view.head.revision if view.head else 0
    return view.place, view.filters, view.now.date(), revision, said, gone, len(view.fact_state.statements)
