"""Reads each message against the case in hand, and keeps track of where a problem is under discussion."""

from collections import defaultdict, deque
from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from bethink.cases.clauses import quote
from bethink.cases.grouping import OUTCOMES, Docket, Reported
from bethink.cases.history import CaseHistory
from bethink.cases.matching import bearing, kinds_in, size, terms_of
from bethink.cases.proposals import proposes_a_step, steps_in
from bethink.cases.references import labelled_ids, names, reference_key
from bethink.cases.reports import LEAST_OWN_PROBLEM, READ, odds_of, reports_in
from bethink.models.classifiers.support.features import Setting
from bethink.records.claims import CaseEvent
from bethink.records.messages import Source
from bethink.records.statements import Statement
from bethink.records.times import from_micros
from bethink.text.patterns import aligned

_KEPT_REPORTS = 150
_AWAITED_FOR, _FRESH_FOR = timedelta(days=30), timedelta(days=10)
_CHANGE_OF_SUBJECT, _SURE_STEP, _LIKELY = 0.8, 0.7, 0.5


class Turn(NamedTuple):
    """A user's turn, and where it stands in its session."""

    message: Source
    text: str
    ids: list[str]
    """The orders and tickets that it names."""
    live: bool
    """Whether the user's turn before it was about a case."""
    opens: bool
    """Whether nothing else has been talked about yet."""


class CaseTracker:
    """Follows the recent cases in each namespace, starting from a user's statements."""

    def __init__(self, statements: Iterable[Statement]) -> None:
        self._kept: dict[str, deque[Statement]] = defaultdict(lambda: deque(maxlen=_KEPT_REPORTS))
        self._dockets: dict[str, Docket] = {}
        self.note(sorted(said for said in statements if said.kind == "case"))

    def note(self, statements: Iterable[Statement]) -> None:
        """Take in the case statements among `statements`."""
        for said in statements:
            if said.kind != "case":
                continue
            self._kept[said.namespace].append(said)
            if said.slot == "misread":
                self._dockets.pop(said.namespace, None)
            elif said.namespace in self._dockets:
                self._dockets[said.namespace].file(_reported(said))

    def has_news(self, message: Source) -> bool:
        """Return whether any case was spoken of lately."""
        kept = self._kept[message.namespace]
        return bool(kept) and from_micros(message.at) - from_micros(kept[-1].at) <= _AWAITED_FOR

    def last_turn(self, message: Source) -> Statement | None:
        """Return the last statement before a message, in its session, of what a user said about a case."""
        for said in reversed(self._kept[message.namespace]):
            # The assistant's advice alone does not keep a problem alive.
            turn = said.seq if said.source == "user" else said.also
            if turn is not None and turn < message.seq and said.session == message.session:
                return said
        return None

    def user_events(self, turn: Turn) -> list[CaseEvent]:
        """Return the events in a user's turn."""
        return _events_in(turn, self._docket(turn.message.namespace), "")

    def may_be_a_report(self, message: Source, text: str) -> bool:
        """Return whether a reply could change what was read in a turn."""
        return self.has_news(message) or odds_of(text, Setting()).problem >= LEAST_OWN_PROBLEM

    def second_reading(self, turn: Turn, reply: str) -> list[CaseEvent]:
        """Return what a user's turn reported after all, in the light of the assistant's reply to it."""
        seq, namespace = turn.message.seq, turn.message.namespace
        first = [said for said in self._kept[namespace] if seq in (said.seq, said.also)]
        if any(said.slot == "problem" and said.quote for said in first):
            return []
        outcomes = [(said.slot, said.value) for said in first if said.slot in OUTCOMES]
        earlier = [said for said in self._kept[namespace] if said.seq < seq]
        docket = Docket(list(map(_reported, earlier))) if outcomes else self._docket(namespace)
        events = [event for event in _events_in(turn, docket, reply) if event.quote or not first]
        if outcomes and [(event.kind, event.step) for event in events] == outcomes:
            return []
        return [CaseEvent("misread", ""), *events] if outcomes else events

    def assistant_events(self, message: Source, text: str, ids: list[str]) -> list[CaseEvent]:
        """Return the steps in a reply to a turn that was about a case, or else its mention of the case's id."""
        ids = ids or _ids_in(text[:READ], self._docket(message.namespace))
        events = [CaseEvent("step", step, step) for step in steps_in(text)]
        return [_filed(event, ids) for event in events or ([CaseEvent("problem", "")] if ids else [])]

    def _docket(self, namespace: str) -> Docket:
        if namespace not in self._dockets:
            self._dockets[namespace] = Docket(list(map(_reported, self._kept[namespace])))
        return self._dockets[namespace]


def _reported(said: Statement) -> Reported:
    return Reported.of(said, "", str(said.seq))


def _events_in(turn: Turn, docket: Docket, reply: str) -> list[CaseEvent]:
    text, session = turn.text[:READ], turn.message.session
    ids = turn.ids or _ids_in(text, docket)
    current = docket.current(session) if turn.live else None
    case = docket.meant(text, ids[0] if ids else "", session) or current
    is_answered = proposes_a_step(reply, _SURE_STEP)
    events = []
    if case and (case is current or _takes_up(case, turn._replace(text=text, ids=ids), reply)):
        setting = Setting(case.problem, case.awaited, live=case is current)
        if ids and case.reference and reference_key(ids[0]) != reference_key(case.reference):
            setting = Setting()
        may_be_back = case.status == "solved" and (is_answered or bearing(text, case) > 0)
        expects_problem = may_be_back or not setting.problem
        events = reports_in(text, setting, reply, expects_problem=expects_problem)
        says_nothing_new = size(terms_of(text) - terms_of(case.problem)) < 1
        is_back = _is_relapse(case, turn) or (may_be_back and says_nothing_new)
        if is_back and [event.kind for event in events] == ["problem"]:
            events = [CaseEvent("recurs", quote(text))]
        if not events and setting.problem and _stays_on(case, text, setting, named=bool(ids)):
            events = [CaseEvent("problem", "", "" if setting.live else quote(text))]
    else:
        events = reports_in(text, Setting(), reply, expects_problem=bool(ids) or is_answered)
    return [_filed(event, ids) for event in events]


def _ids_in(text: str, docket: Docket) -> list[str]:
    """Once an id is known, people drop the word "order" before it."""
    known = [case.reference for case in docket.recent if case.reference and names(aligned(text), case.reference)]
    return known or labelled_ids(text)


def _takes_up(case: CaseHistory, turn: Turn, reply: str) -> bool:
    """Return whether a turn could be going back to a case that is not the one in hand."""
    shared, words = bearing(turn.text, case), size(terms_of(turn.text))
    if turn.ids:
        return reference_key(turn.ids[0]) == reference_key(case.reference or "") or shared >= 1
    setting = Setting(case.problem, case.awaited)
    odds = odds_of(turn.text, setting)
    points_back = odds.kinds["again"] + odds.kinds["back"] > _LIKELY
    age = from_micros(turn.message.at) - case.updated
    if not points_back and age > _AWAITED_FOR:
        return False
    if shared >= min(1, max(words / 4, 0.5)) or _is_relapse(case, turn):
        return True
    if words < 1 and (points_back or (case.status == "solved" and turn.message.session in case.sessions)):
        return True
    if not turn.opens or points_back:
        return turn.opens and odds.kinds["back"] > _LIKELY and case.status != "solved" and words < 2.5
    # Somebody who went off to try a step often comes back with just the result.
    is_expected = case.status != "solved" and bool(case.awaited) and age <= _FRESH_FOR
    is_a_result = odds.success + odds.failure >= _LIKELY and odds_of(turn.text, setting, reply).problem < 0.1
    return words < 2.5 or (is_expected and is_a_result)


def _is_relapse(case: CaseHistory, turn: Turn) -> bool:
    """Return whether somebody opens with "again", soon after a fix. Other words may then tell of the same symptom."""
    is_fresh = case.status == "solved" and from_micros(turn.message.at) - case.updated <= _FRESH_FOR
    kinds = kinds_in(turn.text[:READ])
    return is_fresh and turn.opens and "again" in kinds and not kinds & {"also", "other"}


def _stays_on(case: CaseHistory, text: str, setting: Setting, *, named: bool) -> bool:
    """Return whether a turn that reports nothing is about the case all the same."""
    kinds, shared = odds_of(text, setting).kinds, bearing(text, case)
    if case.status == "solved":
        return False
    if setting.live:
        return named or kinds["none"] < _CHANGE_OF_SUBJECT or shared >= 1
    return named or (kinds["none"] + kinds["problem"] < _LIKELY and (shared > 0 or kinds["back"] > _LIKELY))


def _filed(event: CaseEvent, ids: list[str]) -> CaseEvent:
    return event._replace(reference=next((name for name in ids if name in event.quote), ids[0] if ids else ""))
