"""Pairs a fact or a sentence with the later one that may have changed it, so that a prompt can show both."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import tzinfo
from itertools import islice
from weakref import WeakKeyDictionary

from bethink.extract.slots import slot_of, speaks_of
from bethink.extract.values import mentions, name_key
from bethink.facts.entities import EntityFacts, oldest_first
from bethink.facts.hidden import Origin, content_terms
from bethink.facts.reconcile import FactVersion
from bethink.facts.state import FactState
from bethink.records.statements import Statement
from bethink.records.times import from_micros

_LEAST_FOR_SLOT = 0.2
"""How likely a change has to be to bear on a value that the sentence does not mention."""
_LEAST_FOR_SENTENCE = 0.3
"""And to bear on a sentence from which no value was read."""
_CHANGING_KINDS = ("constraint", "preference", "circumstance")
_MOST_UNMENTIONED, _MOST_USES = 3, 3
_TASTES = ("likes", "dislikes")
"""A change of taste names what it is about, so it bears on nothing that it does not mention."""
_LATEST = 200
# A change in one of these slots often tells of one in another.
_NEIGHBOURS = (
    {"city", "address"},
    {"employer", "occupation", "school"},
    {"likes", "dislikes", "diet", "allergy"},
    {"condition", "medication"},
    {"family", "spouse", "partner"},
    {"name", "alias"},
    {"plan", "tier"},
)


class News:
    """What may have changed in one state of the facts."""

    def __init__(self, fact_state: FactState) -> None:
        heard = [said for said in fact_state.news[-_LATEST:] if said.confidence and _is_shown(said, fact_state)]
        best: dict[FactVersion, tuple[float, Statement]] = {}
        held_by = functools.cache(lambda person: _Held(fact_state.files.on(person)))
        for said in heard:
            for belief, strength in held_by(fact_state.names.key(said)).borne_on(said).items():
                if belief not in best or strength >= best[belief][0]:
                    best[belief] = strength, said
        ranked = sorted(oldest_first(best), key=lambda belief: -best[belief][0])
        self.by_fact = {belief: best[belief][1] for belief in ranked}
        """The speakers' own active facts that a later sentence may have changed, the likeliest changed first."""
        self._by_message = fact_state.by_message
        self._likely = [said for said in heard if said.confidence >= _LEAST_FOR_SENTENCE]
        # The sentences that may hold a value although none was read from them.
        self._unread: defaultdict[int, list[Statement]] = defaultdict(list)
        lasting = (entry.statement for entry in fact_state.profile if entry.statement.slot in _CHANGING_KINDS)
        for said in (*fact_state.news, *lasting) if self._likely else ():
            self._unread[said.seq].append(said)
        quotes = {said.quote for some in self._unread.values() for said in some}
        uses = Counter(term for quote in quotes for term in content_terms(quote))
        self._habitual = {term for term, count in uses.items() if count > _MOST_USES}

    def after(self, text: str, seq: int) -> Statement | None:
        """Return the later sentence that may have changed what some of a message's text says."""
        for belief in self._by_message.get(seq, ()):
            if belief in self.by_fact and mentions(name_key(text), belief.support[0].value):
                return self.by_fact[belief]
        earlier = [said for said in self._unread.get(seq, ()) if said.quote in text]
        bearing = [later for said in earlier for later in self._likely if self._bears_on(later, said)]
        return max(bearing, key=lambda later: (later.confidence, later.at), default=None)

    def _bears_on(self, later: Statement, earlier: Statement) -> bool:
        """Say whether news is on the subject of an earlier sentence of its speaker's."""
        if (later.at, later.seq) <= (earlier.at, earlier.seq) or later.speaker != earlier.speaker:
            return False
        if earlier.kind == "news":
            is_on_slot = earlier.slot in _related(later.slot)
        else:
            is_on_slot = speaks_of(later.slot, name_key(earlier.quote))
        # In a slot with many values, being on the slot is not enough.
        shared = content_terms(later.quote) & content_terms(earlier.quote) - self._habitual
        return is_on_slot and (slot_of(later.slot).single or bool(shared))


_KNOWN: WeakKeyDictionary[FactState, News] = WeakKeyDictionary()


def news_in(fact_state: FactState) -> News:
    """Return the news, which is worked out once for each state of the facts."""
    if fact_state not in _KNOWN:
        _KNOWN[fact_state] = News(fact_state)
    return _KNOWN[fact_state]


def reported(later: Statement, zone: tzinfo) -> str:
    """Return the words that set a later sentence beside what it may have changed."""
    return f"but on {from_micros(later.at, zone).date()} they said: {later.quote}"


def _related(slot: str) -> set[str]:
    return next((group for group in _NEIGHBOURS if slot in group), {slot})


class _Held:
    """One person's facts, indexed so that a sentence is compared only with those that it may bear on."""

    def __init__(self, theirs: EntityFacts) -> None:
        self._by_slot = {slot: held for slot, held in theirs.by_slot.items() if slot != "commitment"}
        self._by_term: defaultdict[object, list[tuple[str, FactVersion]]] = defaultdict(list)
        for slot, held in self._by_slot.items():
            for belief in held:
                for term in content_terms(belief.support[0].value):
                    self._by_term[term].append((slot, belief))
        self._ended_by: defaultdict[int, set[str]] = defaultdict(set)
        for belief in theirs.beliefs:
            if belief.closer:
                self._ended_by[belief.closer.seq].add(belief.support[0].slot)

    def borne_on(self, said: Statement) -> dict[FactVersion, float]:
        """Return the earlier facts that some news may have changed, and how strongly it bears on each."""

        def is_earlier(belief: FactVersion) -> bool:
            return (belief.support[-1].at, belief.support[-1].seq) < (said.at, said.seq)

        related = _related(said.slot)
        found: dict[FactVersion, float] = {}
        for slot in sorted(related & self._by_slot.keys()) if said.slot not in _TASTES else ():
            strength = said.confidence if slot == said.slot else said.confidence / 3
            # A sentence that has ended a fact in a slot is accounted for there.
            is_settled = self._ended_by[said.seq] & {slot, *_many(related)}
            if strength >= _LEAST_FOR_SLOT and slot not in _TASTES and not is_settled:
                earlier = list(islice(filter(is_earlier, self._by_slot[slot]), _MOST_UNMENTIONED + 1))
                found |= dict.fromkeys(earlier if len(earlier) <= _MOST_UNMENTIONED else (), strength)
        for term in content_terms(said.quote):
            for slot, belief in self._by_term.get(term, ())[-_LATEST:]:
                if (slot in related or slot_of(slot).personal) and is_earlier(belief):
                    found[belief] = 1 + said.confidence
        return {belief: strength for belief, strength in found.items() if belief.source != "system"}


def _many(slots: Iterable[str]) -> set[str]:
    return {slot for slot in slots if not slot_of(slot).single}


def _is_shown(said: Statement, fact_state: FactState) -> bool:
    hidden, origin = fact_state.hidden, Origin(said.seq, "user", said.session, said.at)
    return not hidden or hidden.redact(said.quote, origin) == said.quote
