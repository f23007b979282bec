"""Chooses the sentences of the profile that stand in the front of every prompt, and the standing instructions."""

from collections.abc import Callable, Iterable
from datetime import tzinfo
from typing import NamedTuple
from weakref import WeakKeyDictionary

from bethink.context.facts import Item, dated_line
from bethink.extract.slots import CORE, NOTE
from bethink.extract.values import name_key
from bethink.facts.hidden import Origin, content_terms
from bethink.facts.state import FactState, ProfileEntry
from bethink.recall.view import ScopeView
from bethink.records.names import within
from bethink.records.statements import Statement
from bethink.text.tokens import count_tokens

_STANDING_TOKENS = 130
_LEAST_STANDING = 1.75
"""Of a sentence's weight times its confidence. A likely constraint reaches it, and a passing taste does not."""
_MOST_CONSIDERED = 300
_SHARED_TERMS = 0.5


class Front(NamedTuple):
    instructions: list[Item]
    """The speaker's own standing instructions for this namespace, the latest first."""
    sentences: list[Item]
    """The weightiest sentences, each after any later one that may have ended it."""


_FRONTS: WeakKeyDictionary[FactState, dict[tuple[str | None, tzinfo], Front]] = WeakKeyDictionary()


class ProfileSection:
    """The profile as one speaker's prompt shows it."""

    def __init__(self, view: ScopeView, speaker: str | None) -> None:
        self._view = view
        self._fact_state = view.fact_state
        # An application may give every message of its one user a name, or only some of them.
        speakers = self._fact_state.profile_speakers
        is_group = len(speakers) > 1 or (speaker is not None and not speakers <= {name_key(speaker)})
        self._speaker = name_key(speaker or "") if is_group else None

    def front(self) -> Front:
        """Return what stands in every prompt. It is worked out once for each state of the facts."""
        known = _FRONTS.setdefault(self._fact_state, {})
        key = self._speaker, self._view.place.zone
        if key not in known:
            known[key] = Front(self._instructions(), self._standing())
        return known[key]

    def _instructions(self) -> list[Item]:
        entries = [entry for entry in self._own() if entry.statement.slot == "instruction"]
        entries.sort(key=lambda entry: (entry.statement.at, entry.statement.seq, entry.statement.part), reverse=True)
        return self._items(entries[:_MOST_CONSIDERED])

    def _standing(self) -> list[Item]:
        candidates = [entry for entry in self._own() if entry.statement.slot not in ("instruction", "record")]
        chosen: dict[ProfileEntry, None] = {}
        room = _STANDING_TOKENS
        for entry in candidates[:_MOST_CONSIDERED]:
            if entry.importance < _LEAST_STANDING or room <= 0:
                break
            if not any(reading.slot in (*CORE, NOTE) for reading in entry.readings):  # which stand there already
                new = [one for one in (self._successor(entry, candidates), entry) if one and one not in chosen]
                size = sum(count_tokens(one.statement.value) + 10 for one in new)
                if size <= room:
                    chosen |= dict.fromkeys(new)
                room -= size if size <= room else 10
        return self._items(chosen)

    def unindexed(self, query: str, is_allowed: Callable[[Statement], bool]) -> list[Item]:
        """Return the sentences that have no vector to be ranked by: those that share words with the query first."""
        entries = [entry for entry in self._fact_state.profile if is_allowed(entry.statement)][:_MOST_CONSIDERED]
        asked = content_terms(query) if entries else frozenset()
        entries.sort(key=lambda entry: asked.isdisjoint(content_terms(entry.statement.value)))
        paired = (one for entry in entries[:30] for one in (self._successor(entry, entries), entry) if one)
        return self._items(dict.fromkeys(paired))

    def _own(self) -> list[ProfileEntry]:
        """Return the speaker's sentences that were said in this namespace or one that contains it."""
        namespace = self._view.place.namespace
        return [
            entry
            for entry in self._fact_state.profile
            if (self._speaker is None or name_key(entry.statement.speaker or "") == self._speaker)
            and within(namespace, entry.statement.namespace)
        ]

    def _successor(self, entry: ProfileEntry, others: list[ProfileEntry]) -> ProfileEntry | None:
        """Return the latest later sentence with much of an entry's wording. Recall adds those with its meaning."""
        terms, said = content_terms(entry.statement.value), entry.statement
        later = [
            other
            for other in others[:_MOST_CONSIDERED]
            if (other.statement.at, other.statement.seq) > (said.at, said.seq)
            and (shared := terms & (theirs := content_terms(other.statement.value)))
            and len(shared) >= _SHARED_TERMS * min(len(terms), len(theirs))
        ]
        return max(later, key=lambda other: (other.statement.at, other.statement.seq), default=None)

    def _items(self, entries: Iterable[ProfileEntry]) -> list[Item]:
        items, hidden = [], self._fact_state.hidden
        for entry in entries:
            said = entry.statement
            if not hidden or hidden.redact(said.value, Origin(said.seq, "user", said.session, said.at)) == said.value:
                items.append(Item(entry.id, dated_line(said, self._view.place.zone), sentence=said))
        return items
