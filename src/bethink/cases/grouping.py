"""Decides which case each reported event belongs to."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from bethink.cases.clauses import clauses_of
from bethink.cases.effects import BY_ITSELF, NOT_TAKEN
from bethink.cases.history import CaseHistory
from bethink.cases.implied import confirms, is_relapse
from bethink.cases.remedies import REPAIR
from bethink.cases.resuming import resumed
from bethink.cases.similarity import Wording, problem_wording, reference_key, step_wording
from bethink.cases.symptoms import symptom_in
from bethink.records.cases import Case
from bethink.records.claims import CaseEvent
from bethink.text.patterns import aligned, compiled

# Each event is compared with a bounded number of cases, which keeps the fold linear.
_SHORTLIST = 8
AWAITED_FOR = timedelta(days=30)
_DETAIL = (
    r"(?:it|it'?s|this|that|now|i (?:just |only )?(?:get|got|see)|the (?:error|message|screen|page))\b|它|就是|一直"
    r"|页面|提示|显示|报错|错误"
)


class Reported(NamedTuple):
    """A case event, with the message, the session and the time in which it was reported."""

    id: str
    message_id: str
    session: str
    at: datetime
    event: CaseEvent


def cases_from(reports: Sequence[Reported]) -> list[Case]:
    """Fold reports, oldest first, into cases, in the order in which they were opened.

    A problem with no quote only mentions a case: by its id, or by the words that stand in place of its step.
    """
    docket = _Docket()
    for report in reports:
        docket.file(report)
    return [history.case() for history in docket.histories]


class _Docket:
    def __init__(self) -> None:
        self.histories: list[CaseHistory] = []
        self._by_reference: dict[str, CaseHistory] = {}
        # Further ids that came up in a case, such as the ticket opened for its order.
        self._by_mention: dict[str, CaseHistory] = {}
        # Each of these lists has its latest case first.
        self._by_session: dict[str, list[CaseHistory]] = defaultdict(list)
        self._by_term: dict[str | int, list[CaseHistory]] = defaultdict(list)
        self._recent: list[CaseHistory] = []

    def file(self, report: Reported) -> None:
        event = report.event
        key = reference_key(event.reference)
        if event.kind == "step" or not event.quote:
            history = self._by_reference.get(key) or next(iter(self._by_session[report.session]), None)
            if event.kind == "problem" and event.step and key not in self._by_reference:
                history = self._resumed(event.step)
            # Advice that follows a solution is about something else.
            if history is None or (event.kind == "step" and history.status == "solved"):
                return
        else:
            problem = event.quote if event.kind == "problem" else _stated_problem(event)
            history = self._find(report, key, problem)
            if history is None:
                if not problem:
                    return
                history = CaseHistory(report.id, problem, report.at, report.at)
                self.histories.append(history)
            if event.kind == "verified" and is_relapse(event.quote, history.problem):
                event = event._replace(kind="recurs")
            if event.kind == "verified" and not confirms(event.quote, history.problem):
                return
        self._index(history, report, key)
        if event.kind == "step":
            history.propose(event.step or event.quote, report.message_id, report.at)
        elif event.kind == "failed":
            history.fail(_step_tried(event.step, history), report.message_id, report.at)
        elif event.kind == "verified" and _took_no_step(event):
            history.clear_up(report.message_id)
        elif event.kind == "verified":
            history.verify(event.step, report.message_id, report.at)
        elif event.kind == "recurs":
            history.recur(report.message_id, report.at)
        elif event.quote:
            history.reopen()

    def _resumed(self, words: str) -> CaseHistory | None:
        cases = [history.case() for history in self._recent]
        case = resumed(cases, words)
        return self._recent[cases.index(case)] if case else None

    def _find(self, report: Reported, key: str, problem: str) -> CaseHistory | None:
        event = report.event
        wording = problem_wording(problem or event.quote.replace(event.step, "", 1))
        if known := self._by_reference.get(key):
            topics = problem_wording(known.problem).kinds
            is_another = problem and topics and wording.kinds and topics.isdisjoint(wording.kinds)
            return None if is_another and known.status == "solved" else known
        if not problem and key in self._by_mention:
            return self._by_mention[key]

        def eligible(histories: list[CaseHistory]) -> list[CaseHistory]:
            return [history for history in histories if not (key and history.reference)]

        here = eligible(self._by_session[report.session])
        if here and report.message_id in here[0].sources:
            return here[0]
        if alike := _most_alike(wording, here, 0.3):
            return alike
        if here and not problem:
            return _with_step(event.step, here) or here[0]
        if here and _adds_detail(event, wording) and (here[0].status != "solved" or not wording.terms):
            return here[0]
        sharing = {history: None for term in wording.terms for history in self._by_term.get(term, ())}
        elsewhere = sorted(eligible(list(sharing)), key=lambda history: (history.updated, history.id), reverse=True)
        if key and event.kind == "problem":
            elsewhere = [history for history in elsewhere if history.status != "solved"]
        if alike := _most_alike(wording, elsewhere, 0.5):
            return alike
        if event.kind == "problem" or (problem and wording.terms):
            return None
        return _latest(report, eligible(self._recent))

    def _index(self, history: CaseHistory, report: Reported, key: str) -> None:
        history.updated = report.at
        history.sources[report.message_id] = None
        history.sessions.add(report.session)
        if key and history.reference is None:
            history.reference = report.event.reference
            self._by_reference[key] = history
        elif key:
            self._by_mention[key] = history
        by_term = (self._by_term[term] for term in problem_wording(history.problem).terms)
        for latest in (self._recent, self._by_session[report.session], *by_term):
            if not latest or latest[0] is not history:
                latest[:] = [history, *(other for other in latest if other is not history)][:_SHORTLIST]


def _stated_problem(event: CaseEvent) -> str:
    """The problem that an outcome spells out, as "the printer is jammed again" does."""
    states = any(symptom_in(clause.plain) for clause in clauses_of(aligned(event.quote)))
    return event.quote if states else ""


def _step_tried(step: str, history: CaseHistory) -> str:
    """In "the update is still failing", updating is the problem and no step."""
    if history.likeness(step) or compiled(REPAIR).search(aligned(step)):
        return step
    return "" if step_wording(step).terms <= step_wording(history.problem).terms else step


def _took_no_step(event: CaseEvent) -> bool:
    return bool(compiled(BY_ITSELF).search(aligned(event.quote)) or compiled(NOT_TAKEN).match(aligned(event.step)))


def _adds_detail(event: CaseEvent, wording: Wording) -> bool:
    """Whether it goes on about the problem in hand, and brings up no other."""
    if not wording.terms or event.kind == "failed":
        return True
    return not wording.kinds and bool(compiled(_DETAIL).match(aligned(event.quote)))


def _most_alike(wording: Wording, histories: list[CaseHistory], least: float) -> CaseHistory | None:
    def likeness(history: CaseHistory) -> float:
        other = problem_wording(history.problem)
        return wording.overlap(other) + 0.25 * bool(wording.kinds & other.kinds)

    best = max(histories, key=likeness, default=None)
    return best if best and likeness(best) > least else None


def _with_step(step: str, histories: list[CaseHistory]) -> CaseHistory | None:
    return next((history for history in histories if step and history.likeness(step)), None)


def _latest(report: Reported, recent: list[CaseHistory]) -> CaseHistory | None:
    """The case that an outcome is most likely about, when it names none."""
    if report.event.kind == "recurs":
        return next((history for history in recent if history.status != "open"), next(iter(recent), None))
    recent = [history for history in recent if report.at - history.updated <= AWAITED_FOR]
    if report.event.kind == "verified":
        recent.sort(key=lambda history: history.status == "solved")
    return _with_step(report.event.step, recent) or next(iter(recent), None)
