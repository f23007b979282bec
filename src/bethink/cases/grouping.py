"""Decides which case each reported event belongs to."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from bethink.cases.corrections import correct
from bethink.cases.history import CaseHistory
from bethink.cases.matching import case_meant, is_same_problem, terms_of
from bethink.cases.references import reference_key
from bethink.records.cases import Case
from bethink.records.claims import CaseEvent
from bethink.records.statements import Key, Statement
from bethink.records.times import from_micros

# Each event is compared with a bounded number of cases, which keeps the fold linear.
_SHORTLIST = 16
_EARLIER = "\N{OBJECT REPLACEMENT CHARACTER}"
OUTCOMES = ("failed", "verified", "cleared", "recurs")


class Reported(NamedTuple):
    """A case event, with the message, the session and the time in which it was reported."""

    id: str
    message_id: str
    session: str
    at: datetime
    event: CaseEvent
    key: Key
    also: int | None
    """The seq of the turn that a reply sheds light on or, for a correction, of the message that opened its case."""

    @classmethod
    def of(cls, said: Statement, id: str, message_id: str) -> "Reported":
        """Return a case's statement as a report."""
        event = CaseEvent._make((said.slot, said.quote, said.value, said.subject))
        return cls(id, message_id, said.session, from_micros(said.at), event, said.key, said.also)


def cases_from(reports: Iterable[Reported]) -> list[Case]:
    """Fold reports, oldest first, into cases, in the order in which they were opened."""
    return [history.case() for history in Docket(list(reports)).histories]


def main_case(reports: Sequence[Reported]) -> Case | None:
    """Return the case that a stretch of reports spends most on. Its problem may have been stated before them."""
    if reports and not (reports[0].event.kind == "problem" and reports[0].event.quote):
        reports = [reports[0]._replace(event=CaseEvent("problem", _EARLIER)), *reports]
    return max(cases_from(reports), key=lambda case: len(case.sources), default=None)


class Docket:
    """The cases so far.

    A problem with no quote only mentions a case: by its id, or by the words that stand in place of its step.
    """

    def __init__(self, reports: Sequence[Reported]) -> None:
        self.histories: list[CaseHistory] = []
        self.recent: list[CaseHistory] = []
        """The latest first."""
        self._by_reference: dict[str, CaseHistory] = {}
        self._by_session: dict[str, CaseHistory] = {}
        self._by_opening: dict[tuple[int | None, str], CaseHistory] = {}
        misread = {report.also for report in reports if report.event.kind == "misread"}
        for report in reports:
            if report.key[0] in misread and report.event.kind in OUTCOMES:
                mention = report.event._replace(kind="problem", quote="", step=report.event.quote)
                self.file(report._replace(event=mention))
            else:
                self.file(report)

    def current(self, session: str) -> CaseHistory | None:
        """Return the case that was last spoken of in a session."""
        return self._by_session.get(session)

    def meant(self, text: str, reference: str, session: str) -> CaseHistory | None:
        """Return the case that some words most likely go on with."""
        first = [self.current(session), self._by_reference.get(reference_key(reference))]
        cases = [*filter(None, first), *self.recent]
        return case_meant(cases, text, reference, session) or self._by_reference.get(reference_key(reference))

    def file(self, report: Reported) -> None:
        """Add an event to its case. Only a problem opens one."""
        event, history = report.event, self._case_of(report)
        if not history:
            return
        self._index(history, report)
        if event.kind == "corrected":
            correct(history, event, report.message_id)
        elif event.kind == "step":
            history.propose(event.step or event.quote, report.message_id)
        elif event.kind == "failed":
            history.fail(event.quote, event.step, report.message_id)
        elif event.kind == "verified":
            history.verify(event.quote, event.step, report.message_id)
        elif event.kind == "cleared":
            history.solve(report.message_id)
        elif event.kind == "recurs":
            history.recur()
        elif event.quote:
            history.reopen()

    def _case_of(self, report: Reported) -> CaseHistory | None:
        event, current = report.event, self.current(report.session)
        named = self._by_reference.get(reference_key(event.reference))
        if event.kind == "corrected":
            return self._by_opening.get((report.also, event.step.partition(" ")[0]))
        if event.kind == "step" or not (event.quote or event.step):
            history = named or current
            # Advice that follows a solution is about something else.
            return None if history and event.kind == "step" and history.status == "solved" else history
        if event.kind != "problem" or not event.quote:
            if current and report.message_id in current.sources and not named:
                return current
            return self.meant(event.quote or event.step, event.reference, report.session)
        history = self.meant(event.quote, event.reference, report.session)
        if history and is_same_problem(event.quote, history.problem):
            return history
        # One order can go wrong in two ways.
        if named and (terms_of(event.quote) - terms_of(event.reference)) & terms_of(named.problem):
            return named
        history = CaseHistory(report.id, event.quote, report.at, report.at)
        self._by_opening[report.key[0], str(report.key[1])] = history
        self.histories.append(history)
        return history

    def _index(self, history: CaseHistory, report: Reported) -> None:
        history.updated = report.at
        history.sources[report.message_id] = None
        if report.event.kind == "corrected":
            return
        history.sessions.add(report.session)
        self._by_session[report.session] = history
        if key := reference_key(report.event.reference):
            history.reference = history.reference or report.event.reference
            self._by_reference[key] = history
        self.recent = [history, *(other for other in self.recent if other is not history)][:_SHORTLIST]
