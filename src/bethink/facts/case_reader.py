"""Reads what each message says about a support case: the problem, the steps tried, and their outcomes."""

from functools import cached_property
from itertools import islice

from bethink.cases import CaseTracker, Turn
from bethink.cases.proposals import proposes_a_step
from bethink.cases.references import ids_given
from bethink.cases.reports import READ
from bethink.extract.rules.extractor import RuleExtractor
from bethink.extract.sentences import LONGEST_READ
from bethink.facts.state import StatementLog
from bethink.facts.statement_factory import Draft
from bethink.facts.turns import LONGEST_ANSWER, TurnHistory, words_of
from bethink.records.claims import CaseEvent, Claim
from bethink.records.messages import Source
from bethink.records.times import DAY
from bethink.text.intents import is_small_talk

_LIVE_FOR, _MOST_BETWEEN_TURNS = 30, 8
_MOST_QUESTIONS, _SURE_STEP = 2, 0.9
_A_BREAK = DAY // 4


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
        message, text = draft.message, draft.said.text
        turn = self._turn(message, text, ids)
        if turn.live and not ids and len(text) <= LONGEST_ANSWER and (before := self._history.before(message)):
            turn = turn._replace(ids=ids_given(words_of(before)[:LONGEST_READ], text))
        return self._add(draft, self._tracker.user_events(turn))

    def read_assistant_turn(self, draft: Draft) -> None:
        """Add the events in an assistant's turn, and those that it shows to be in the turn that it answers."""
        message, reply = draft.message, draft.said.text
        asked = self._history.before(message)
        if asked and asked.role == "user" and reply.strip() and not self._read_again(draft, asked):
            self._read_before_questions(draft, asked)
        if self._is_live(message):
            self._add(draft, self._tracker.assistant_events(message, reply, self._ids_in(reply)))

    def read_correction(self, draft: Draft) -> None:
        """Add the change in an operator's note on a case."""
        body = draft.message.body
        opening = self._log.statements.get(tuple(body.get("replaces", ())))
        if opening and opening.kind == "case":
            claim = Claim("", "corrected", f"{opening.part} {body['case']}", body.get("value", ""))
            draft.add_noted(claim, kind="case", depends_on=opening)
            self._tracker.note(draft.statements)

    def _read_again(self, draft: Draft, message: Source) -> list[CaseEvent]:
        """Read a user's turn in the light of the draft's reply."""
        text = words_of(message)[:READ]
        if not self._tracker.may_be_a_report(message, text):
            return []
        turn = self._turn(message, text, self._ids_in(text))
        return self._add(draft, self._tracker.second_reading(turn, draft.said.text), depends_on=message)

    def _read_before_questions(self, draft: Draft, answer: Source) -> None:
        """A repair may come only after a question or two, and show that the turn before those was a complaint."""
        reply = draft.message
        if len(words_of(answer)) > LONGEST_ANSWER or self._is_live(reply):
            return
        if not proposes_a_step(draft.said.text[:300], _SURE_STEP):
            return
        last = self._tracker.last_turn(reply)
        for turn in islice(self._history.earlier_own_turns(reply), 1, 1 + _MOST_QUESTIONS):
            if (last and last.seq >= turn.seq) or self._read_again(draft, turn):
                return

    def _turn(self, message: Source, text: str, ids: list[str]) -> Turn:
        if not self._tracker.has_news(message):
            return Turn(message, text, ids, live=False, opens=False)
        previous = self._history.previous_own_turn(message)
        is_greeting = previous is not None and is_small_talk(words_of(previous)[:LONGEST_ANSWER].lower())
        opens = not previous or previous.at < message.at - _A_BREAK or is_greeting
        return Turn(message, text, ids, self._is_live(message), opens)

    def _is_live(self, message: Source) -> bool:
        """Return whether the user's latest turn before a message was about a case."""
        last = self._tracker.last_turn(message)
        if not last or message.seq - last.seq > _LIVE_FOR:
            return False
        turn = self._history.previous_own_turn(message)
        return turn.seq <= last.seq if turn else message.seq - last.seq <= _MOST_BETWEEN_TURNS

    def _add(self, draft: Draft, events: list[CaseEvent], depends_on: Source | None = None) -> list[CaseEvent]:
        known = len(draft.statements)
        for event in events:
            draft.add(Claim(event.reference, event.kind, event.step, event.quote), kind="case", depends_on=depends_on)
        self._tracker.note(draft.statements[known:])
        return events

    def _ids_in(self, text: str) -> list[str]:
        return [claim.value for claim in self._extractor.references(text)]
