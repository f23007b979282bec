"""Reads what each message says about a support case: the problem, the steps tried, and their outcomes."""

from functools import cached_property

from bethink.cases import CaseTracker, id_given, problem_answered
from bethink.extract.rules.extractor import RuleExtractor
from bethink.extract.sentences import LONGEST_READ
from bethink.facts.state import StatementLog
from bethink.facts.statement_factory import Draft
from bethink.facts.turns import LONGEST_ANSWER, TurnHistory, words_of
from bethink.records.claims import CaseEvent, Claim


class CaseReader:
    """Adds "case" statements to drafts. It must be given the messages in order."""

    def __init__(self, statement_log: StatementLog, extractor: RuleExtractor, history: TurnHistory) -> None:
        self._log = statement_log
        self._extractor = extractor
        self._history = history

    @cached_property
    def _tracker(self) -> CaseTracker:
        return CaseTracker(self._log.statements.values())

    def read_user_turn(self, draft: Draft, ids: list[str]) -> list[CaseEvent]:
        """Add and return the events in a user's turn. `ids` are the orders and tickets that it names."""
        in_case = self._tracker.is_live(draft.message)
        if in_case and not ids:
            ids = self._ids_asked_for(draft)
        return self._add_events(draft, ids, in_case=in_case)

    def read_assistant_turn(self, draft: Draft) -> None:
        """Add the events in an assistant's turn."""
        in_case = self._tracker.is_live(draft.message) or self._add_implied_problem(draft)
        self._add_events(draft, self._ids_in(draft.said.text) if in_case else [], in_case=in_case)

    def _add_events(self, draft: Draft, ids: list[str], *, in_case: bool) -> list[CaseEvent]:
        events = self._tracker.events_in(draft.message, draft.said.text, ids, troubled=in_case)
        for event in events:
            draft.add(Claim(event.reference, event.kind, event.step, event.quote), kind="case")
        self._tracker.note(draft.statements)
        return events

    def _ids_in(self, text: str) -> list[str]:
        return [claim.value for claim in self._extractor.references(text)]

    def _ids_asked_for(self, draft: Draft) -> list[str]:
        """Return the bare id with which a short turn answers a request for one."""
        if len(draft.said.text) > LONGEST_ANSWER:
            return []
        question = self._history.before(draft.message)
        if not question:
            return []
        given = id_given(words_of(question)[:LONGEST_READ], draft.said.text)
        return [given] if given else []

    def _add_implied_problem(self, draft: Draft) -> bool:
        """Add the problem that a reply proposes a repair for, and return whether there is one.

        No list holds every symptom, but such a reply shows that one was reported.
        """
        complaint = self._history.before(draft.message)
        if not complaint or complaint.role != "user":
            return False
        words = words_of(complaint)
        problem = problem_answered(words, draft.said.text)
        if not problem:
            return False
        ids = self._ids_in(words)
        draft.add(Claim(ids[0] if ids else "", "problem", "", problem), kind="case", depends_on=complaint)
        return True
