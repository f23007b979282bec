"""Keeps track, as messages are read, of where a problem is under discussion and which could be taken up again."""

from collections import defaultdict, deque
from collections.abc import Iterable
from datetime import UTC

from bethink.cases.clauses import quote
from bethink.cases.complaints import fault_in, labelled_ids
from bethink.cases.events import case_events
from bethink.cases.grouping import AWAITED_FOR, Reported, cases_from
from bethink.cases.implied import confirms, implied_outcome
from bethink.cases.relevance import names
from bethink.cases.resuming import resumed
from bethink.cases.similarity import problem_wording, reference_key
from bethink.records.cases import Case
from bethink.records.claims import CaseEvent
from bethink.records.messages import Source
from bethink.records.statements import Statement
from bethink.records.times import from_micros
from bethink.text.patterns import aligned

_LIVE_FOR, _READ = 30, 600
_KEPT_REPORTS, _KEPT_CASES = 60, 8


class CaseTracker:
    """Follows the recent cases in each namespace, starting from a user's statements."""

    def __init__(self, statements: Iterable[Statement]) -> None:
        self._last_report: dict[tuple[str, str], int] = {}
        self._reports: dict[str, deque[Statement]] = defaultdict(lambda: deque(maxlen=_KEPT_REPORTS))
        self._cases: dict[str, list[Case]] = {}
        self.note(sorted(said for said in statements if said.kind == "case"))

    def note(self, statements: Iterable[Statement]) -> None:
        """Take in the case statements among `statements`."""
        for said in statements:
            if said.kind != "case":
                continue
            self._reports[said.namespace].append(said)
            self._cases.pop(said.namespace, None)
            # The assistant's advice alone does not keep a problem alive.
            if said.source == "user" or said.also is not None:
                self._last_report[said.namespace, said.session] = said.seq

    def is_live(self, message: Source) -> bool:
        """Return whether a problem was reported in this message's session shortly before it."""
        last = self._last_report.get((message.namespace, message.session))
        return last is not None and message.seq - last <= _LIVE_FOR

    def events_in(self, message: Source, text: str, ids: list[str], *, troubled: bool) -> list[CaseEvent]:
        """Return a message's events. `ids` are those that it names; `troubled`, whether a case is live."""
        mention, ids = [], ids or labelled_ids(text)
        cases = self._recent(message) if troubled or message.role == "user" else []
        if cases and not ids:
            # Once an id is known, people drop the word "order" before it.
            plain = aligned(text[:_READ])
            ids = [case.reference for case in cases if case.reference and names(plain, case.reference)]
        if cases and not troubled:
            waiting = {reference_key(case.reference or "") for case in cases if case.status != "solved"}
            troubled = any(reference_key(name) in waiting for name in ids)
            if not ids and resumed(cases, text):
                troubled, mention = True, [CaseEvent("problem", "", text)]
        events = case_events(text, message.role, troubled=troubled)
        if message.role == "user" and (case := self._awaiting(message, cases)):
            events = _with_implied(events, text, case)
        if ids and not events and troubled:
            events = [CaseEvent("problem", "")]
        elif ids and not events and message.role == "user" and (fault := fault_in(text)):
            events = [CaseEvent("problem", fault)]
        return mention + [event._replace(reference=_id_of(event, ids)) for event in events]

    def _awaiting(self, message: Source, cases: list[Case]) -> Case | None:
        """The case for which the message just before proposed a step."""
        last = self._reports[message.namespace][-1] if cases else None
        if not last or (last.slot, last.session, last.seq) != ("step", message.session, message.seq - 1):
            return None
        return next((case for case in cases if str(last.seq) in case.sources), None)

    def _recent(self, message: Source) -> list[Case]:
        """Latest first."""
        if not (reports := self._reports.get(message.namespace)):
            return []
        if message.namespace not in self._cases:
            cases = cases_from([_reported(said) for said in reports])
            self._cases[message.namespace] = sorted(cases, key=lambda case: case.updated)[::-1][:_KEPT_CASES]
        since = from_micros(message.at, UTC) - AWAITED_FOR
        return [case for case in self._cases[message.namespace] if case.updated >= since]


def _with_implied(events: list[CaseEvent], text: str, case: Case) -> list[CaseEvent]:
    """An outcome that is stated stands."""
    problem, steps = case.problem, " ".join(step.text for step in case.steps if step.outcome == "proposed")
    stated = (e.kind != "problem" and (e.kind != "verified" or confirms(e.quote, problem)) for e in events)
    if any(stated) or not (outcome := implied_outcome(text, problem, steps)):
        return events
    # A symptom that has nothing to do with the problem is another problem.
    wording = problem_wording(problem)
    if any(e.kind == "problem" and not wording.overlap(problem_wording(e.quote)) for e in events):
        return events
    return [CaseEvent(outcome, quote(text, 0, len(text)))]


def _id_of(event: CaseEvent, ids: list[str]) -> str:
    return next((name for name in ids if name in event.quote), ids[0] if ids else "")


def _reported(said: Statement) -> Reported:
    event = CaseEvent._make((said.slot, said.quote, said.value, said.subject))
    return Reported(f"{said.seq}.{said.part}", str(said.seq), said.session, from_micros(said.at, UTC), event)
