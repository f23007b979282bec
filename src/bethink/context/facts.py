"""Chooses the facts, cases and open questions for a prompt, and writes each as a line."""

from collections.abc import Callable, Iterable, Iterator, Set
from datetime import datetime, timedelta, tzinfo
from typing import NamedTuple

from bethink import cases
from bethink.extract.slots import CORE, NOTE, SLOTS, USER
from bethink.extract.values import name_key
from bethink.facts.entities import EntityFacts
from bethink.facts.news import news_in, reported
from bethink.facts.reconcile import FactVersion
from bethink.facts.remarks import correction_of, corrections_after
from bethink.facts.search import relevant
from bethink.facts.state import FactState
from bethink.records.cases import Case
from bethink.records.statements import PROFILE, Statement
from bethink.records.times import from_micros
from bethink.text.dates import find_periods
from bethink.text.intents import is_small_talk
from bethink.text.quoting import quoted, speaker

# What could do harm comes first, in case there is no room for all.
_ORDER = ("allergy", *(slot for slot in CORE if slot != "allergy"))
_MOST_IN_A_SLOT = {"likes": 6, "dislikes": 6, NOTE: 6}
_MOST_ON_RECORD, _MOST_QUESTIONS, _MOST_STEPS = 12, 2, 6
_SOON = timedelta(days=1)
_LONGEST_QUESTION = 1500


class Item(NamedTuple):
    id: str
    text: str
    pinned: bool = False
    note: int | None = None
    """The seq of the note that it repeats in full, which then need not be recalled."""
    sentence: Statement | None = None
    """The sentence of the profile that it is."""
    stated_in: int | None = None
    """The seq of the message that last stated it."""


def fitting(items: Iterable[Item], room: int, count: Callable[[str], int], pinned_room: int = 0) -> list[Item]:
    """Take items in order while they fit. Pinned ones have a room of their own, which the others share."""
    kept: list[Item] = []
    spent = unpinned = 0
    for item in items:
        size = count(item.text) + 1
        if spent + size <= max(room, pinned_room) and (item.pinned or unpinned + size <= room):
            kept.append(item)
            spent, unpinned = spent + size, unpinned + size * (not item.pinned)
    return kept


def leading(items: Iterable[Item], room: int, count: Callable[[str], int]) -> list[Item]:
    """Take items in order until one does not fit. An item may depend on those before it."""
    kept = []
    for item in items:
        room -= count(item.text) + 1
        if room < 0:
            break
        kept.append(item)
    return kept


class FactSection:
    def __init__(self, fact_state: FactState, zone: tzinfo) -> None:
        self._fact_state, self._zone = fact_state, zone
        self._news = news_in(fact_state).by_fact

    def standing(self, verbatim: Set[int]) -> list[Item]:
        """Return what a prompt holds whatever is asked, without what was first said in a `verbatim` message."""
        own = self._fact_state.files.on(self._own_key())
        on_record = own.on_record[-_MOST_ON_RECORD:]
        asked_for = [belief for belief in own.by_slot.get(NOTE, ()) if belief.support[0].origin == "rules"]
        said = [*_core(own), *asked_for[-_MOST_IN_A_SLOT[NOTE] :]]
        settled = (belief for belief in said if belief.support[0].seq not in verbatim)
        chosen = [*self._fact_state.pinned, *on_record, *settled]
        return [self._item(belief) for belief in dict.fromkeys(chosen)]

    def for_question(
        self, text: str, asker: str | None, session: str, now: datetime, allowed: Callable[[int], bool] | None
    ) -> list[Item]:
        """`allowed` says whether the request's filters let a message through, if it has any."""
        fact_state, plain = self._fact_state, name_key(text[:_LONGEST_QUESTION])
        items = [self._question(belief) for belief in fact_state.questions[-_MOST_QUESTIONS:]]
        beliefs = _core(fact_state.files.on(name_key(asker))) if asker else []
        if fact_state.statements and not is_small_talk(plain):
            known = fact_state.cases_for(plain)
            if allowed:
                open_to_it = {fact_state.message_id(said) for said in fact_state.reports if allowed(said.seq)}
                known = [case for case in known if open_to_it.issuperset(case.sources)]
            items += map(self._case, cases.relevant(known, text[:_LONGEST_QUESTION], session))
            found = relevant(plain, asker, fact_state)
            beliefs = [*found.linked, *beliefs, *self._due(plain, now), *found.own, *found.nearby]
        # The profile's sentences are ranked by recall.
        beliefs = [belief for belief in beliefs if belief.support[0].origin != PROFILE]
        return items + [self._item(b) for b in dict.fromkeys(beliefs) if not allowed or allowed(b.support[-1].seq)]

    def _own_key(self) -> str:
        """An application may give every message of its one user a name."""
        if USER in self._fact_state.active or len(speakers := self._fact_state.speakers) != 1:
            return USER
        return next(iter(speakers))

    def _due(self, plain: str, now: datetime) -> Iterator[FactVersion]:
        """Commitments for today or tomorrow, or for the days that the question names."""
        planned = self._fact_state.files.on(USER).by_slot.get("commitment", [])
        spans = [(now.date(), now.date() + _SOON), *(p[:2] for p in find_periods(plain, now.date()) if planned)]
        days = [range(first.toordinal(), last.toordinal() + 1) for first, last in spans]
        return (belief for belief in planned for span in days if (belief.support[0].day or 0) in span)

    def _item(self, belief: FactVersion) -> Item:
        fact_state, said = self._fact_state, belief.support[0]
        if said.origin == PROFILE:
            line = dated_line(said, fact_state, self._zone)
            return Item(fact_state.id_of(belief), line, belief.pinned, sentence=said)
        # The words around a value may hold another, which may be forgotten or out of date.
        alone = len(fact_state.by_message[said.seq]) == 1 and said.value in said.quote
        in_words = alone and (said.slot not in SLOTS or said.origin == "note") and said.origin != "authority"
        text = said.quote if in_words else said.value
        label = "" if text.startswith(f"{said.slot}:") else f" {said.slot}:"
        marks = ["on record"] * (belief.source == "system")
        if said.slot == "commitment" and (day := fact_state.fact(belief, self._zone).on):
            marks.append(f"for {day}")
        later = self._news.get(belief)
        if said.slot not in CORE or later:
            marks.append(f"said {from_micros(said.at, self._zone).date()}")
        if later:
            marks.append(reported(later, self._zone))
        if said.slot == NOTE and (change := correction_of(text, corrections_after(said.at, said.seq, fact_state))):
            marks.append(f"changed since: {change.quote}")
        line = f"{fact_state.subject(said)}{label} {text}" + (f" ({', '.join(marks)})" if marks else "")
        return Item(
            fact_state.id_of(belief),
            _line(line),
            belief.pinned,
            said.seq if in_words and said.origin == "note" else None,
            stated_in=belief.support[-1].seq,
        )

    def _question(self, belief: FactVersion) -> Item:
        said = belief.support[0]
        values = " or ".join(side.support[0].value for side in (*belief.rivals, belief))
        text = f"Unclear, so ask the user which is right: {self._fact_state.subject(said)} {said.slot}: {values}?"
        return Item(self._fact_state.id_of(belief), _line(text))

    def _case(self, case: Case) -> Item:
        def day(at: datetime) -> str:
            return at.astimezone(self._zone).date().isoformat()

        latest = case.steps[-_MOST_STEPS:]
        steps = [step for step in case.steps if step.outcome == "verified" or step in latest]
        heading = f"Case {case.reference or ''} of {day(case.opened)}, {case.status}: {case.problem}"
        lines = [_line(heading), *(f"  {_line(f'{day(s.at)} {s.outcome}: {s.text}')}" for s in steps)]
        return Item(case.id, "\n".join(lines))


def dated_line(said: Statement, fact_state: FactState, zone: tzinfo) -> str:
    """Return a sentence of the profile in its speaker's own words, with its date and any news that bears on it."""
    later = news_in(fact_state).after(said.value, said.seq)
    since = f" [{reported(later, zone)}]" if later else ""
    return _line(f"{from_micros(said.at, zone).date()} {speaker('user', said.speaker)}: {said.value}{since}")


def _core(entity_facts: EntityFacts) -> list[FactVersion]:
    return [
        belief for slot in _ORDER for belief in entity_facts.by_slot.get(slot, [])[-_MOST_IN_A_SLOT.get(slot, 30) :]
    ]


def _line(text: str) -> str:
    return f"- {quoted(' '.join(text.split()))}"
