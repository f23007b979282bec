"""Chooses the sentences of the profile that stand in the front of every prompt, and the standing instructions."""

from collections.abc import Callable, Hashable, Iterable, Set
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


_Choices = dict[Hashable, list[Item]]
_CHOSEN: WeakKeyDictionary[FactState, _Choices] = WeakKeyDictionary()


class ProfileSection:
    """The profile as one speaker's prompt shows it."""

    def __init__(self, view: ScopeView, speaker: str | None) -> None:
        self._view = view
        self._fact_state = view.fact_state
        # An application may give every message of its one user a name, or only some of them.
        speakers = self._fact_state.profile_speakers
        is_group = len(speakers) > 1 or (speaker is not None and not speakers <= {name_key(speaker)})
        self._speaker = name_key(speaker or "") if is_group else None

    def instructions(self) -> list[Item]:
        """Return the speaker's own standing instructions for this namespace, the latest first."""
        return self._once("instructions", self._instructions)

    def standing(self, verbatim: Set[int]) -> list[Item]:
        """Return the weightiest sentences, each after any later one that may have ended it.

        Those of the `verbatim` messages are left out.
        """
        weightiest = self._fact_state.profile[:_MOST_CONSIDERED] if verbatim else ()
        left_out = frozenset(entry.statement.seq for entry in weightiest if entry.statement.seq in verbatim)
        return self._once(left_out, lambda: self._standing(left_out))

    def _once(self, key: Hashable, choose: Callable[[], list[Item]]) -> list[Item]:
        """Choose only once for each state of the facts."""
        known = _CHOSEN.setdefault(self._fact_state, {})
        key = key, self._speaker, self._view.place.zone
        if key not in known:
            known[key] = choose()
        return known[key]

    def _instructions(self) -> list[Item]:
        entries = [entry for entry in self._own() if entry.statement.slot == "instruction"]
        entries.sort(key=lambda entry: (entry.statement.at, entry.statement.seq, entry.statement.part), reverse=True)
        return self._items(entries[:_MOST_CONSIDERED])

    def _standing(self, left_out: Set[int]) -> list[Item]:
        own = (entry for entry in self._own() if entry.statement.seq not in left_out)
        candidates = [entry for entry in own if entry.statement.slot not in ("instruction", "record")]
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
                items.append(Item(entry.id, dated_line(said, self._fact_state, self._view.place.zone), sentence=said))
        return items
