"""Reads messages in order, and puts what they state into a statement log.

The background pass saves what this finds. A reader runs the same on the few messages that the pass has not
reached and saves nothing, so a fact can be used as soon as its message is acknowledged.
"""

from collections.abc import Callable

from bethink.extract.profile import KeywordProfile
from bethink.extract.rules.extractor import RuleExtractor, TurnReading
from bethink.extract.sentences import LONGEST_READ
from bethink.extract.slots import USER, slot_of
from bethink.extract.values import name_key, value_of
from bethink.facts.answers import answered
from bethink.facts.case_reader import CaseReader
from bethink.facts.editing import notes_replaced_by, with_day
from bethink.facts.privacy_reader import PrivacyReader
from bethink.facts.profile import profile_claim
from bethink.facts.reconcile import FactVersion
from bethink.facts.state import StatementLog
from bethink.facts.statement_factory import Draft, StatementFactory
from bethink.facts.triggers import Trigger
from bethink.facts.turns import LONGEST_ANSWER, FindBefore, TurnHistory, said_in, words_of
from bethink.records.claims import Claim
from bethink.records.messages import NOTE, Source
from bethink.records.statements import PROFILE, Key, Statement
from bethink.text.intents import is_small_talk

# A longer turn is not read as a reply, a slip or small talk.
_LONGEST_REPLY = 300


class ExtractionPass:
    """Reads one user's messages, batch after batch, into `statement_log`."""

    def __init__(self, statement_log: StatementLog, extractor: RuleExtractor, profile: KeywordProfile) -> None:
        self.statement_log = statement_log
        self.hidden: Callable[[], list[Statement]] = list
        """Returns the statements that resets hide, for requests to forget. A pass that is to be saved sets it."""
        self.new: list[Key] = []
        """The statements that have been added to the log."""
        self.triggers: dict[int, Trigger] = {}
        """Why each message is worth learning from, by seq."""
        self.errors: dict[int, Exception] = {}
        """What reading a message raised, by seq."""
        self._extractor = extractor
        self._profile = profile
        self._history = TurnHistory()
        self._privacy = PrivacyReader(statement_log, extractor, self._history, self._hidden_by_resets)
        self._cases = CaseReader(statement_log, extractor, self._history)
        self._open_questions: dict[str, list[FactVersion]] = {}
        self._entities: list[str] | None = None

    @property
    def withdrawn_unseen(self) -> list[Key]:
        """The statements that were withdrawn while a reset hid them."""
        return self._privacy.withdrawn_unseen

    def take(self, batch: list[Source], statement_factory: StatementFactory, before: FindBefore) -> None:
        """Read the next messages. `before` finds the stored message that precedes one in its session."""
        self._history.start_batch(before)
        for message in batch:
            if message.gone:
                continue
            try:
                self.triggers[message.seq], found = self._read(message, statement_factory)
            except Exception as error:  # one message must not stop all learning
                self.triggers[message.seq] = Trigger.FAILED
                self.errors[message.seq] = error
                found = []
            self.statement_log.put(found)
            self.new += [statement.key for statement in found]
            if any(_may_raise_a_question(statement) for statement in found):
                self._open_questions.clear()
            self._history.record(message)

    def _hidden_by_resets(self) -> list[Statement]:
        return self.hidden()

    def _read(self, message: Source, statement_factory: StatementFactory) -> tuple[Trigger, list[Statement]]:
        if message.role not in ("user", "assistant", NOTE):
            return Trigger(0), []
        said = said_in(message)
        draft = Draft(message, said._replace(text=said.text[:LONGEST_READ]), statement_factory)
        fired = Trigger(0)
        if message.role == NOTE and "case" in message.body:
            self._cases.read_correction(draft)
        elif message.role == NOTE:
            self._read_note(draft)
            fired = Trigger.REMEMBER
        elif self._privacy.is_in_private_session(message):
            self._privacy.hide_message(draft)
            if message.role == "user":
                fired = Trigger.TURN | Trigger.FORGET
        elif message.role == "assistant":
            self._cases.read_assistant_turn(draft)
        else:
            fired = Trigger.TURN | self._read_user_turn(draft)
        return fired, draft.statements

    def _read_note(self, draft: Draft) -> None:
        body = draft.message.body
        old = self.statement_log.statements.get(tuple(body.get("replaces", ())))
        if old:
            # The denial repeats the old value, so it depends on that value's message too.
            denial = Claim(old.subject, old.slot, old.value, draft.said.text, confidence=1.0, negated=True)
            draft.add_noted(denial, depends_on=old)
        for claim in self._extractor.note_claims(body, draft.said.at.date()):
            replaced = list(notes_replaced_by(claim, draft.message, self.statement_log.statements.values()))
            for note in replaced:
                denial = Claim(note.subject, note.slot, note.value, draft.said.text, claim.confidence, negated=True)
                draft.add_noted(denial, depends_on=note)
            pinned = body["pin"] or any(note.pinned for note in replaced)
            draft.add_noted(with_day(claim, old, draft.said.at.date()) if old else claim, pinned=pinned)

    def _read_user_turn(self, draft: Draft) -> Trigger:
        text = draft.said.text
        if any(span.kind == "private" for span in draft.message.spans):
            self._open_questions.clear()
            self._privacy.read_private_spans(draft)
            if not text.strip():
                return Trigger.FORGET
        request = self._extractor.forget_request(text)
        if request:
            self._open_questions.clear()
            self._privacy.forget(draft, request)
            self._read_corrections(draft)
            return Trigger.FORGET
        fired = self._read_statements(draft)
        for judged in self._profile.lasting_in(draft.message):
            draft.add_sentence(profile_claim(judged), judged.weight)
        return fired

    def _read_statements(self, draft: Draft) -> Trigger:
        text = draft.said.text
        short_text = name_key(text) if len(text) < _LONGEST_REPLY else ""
        reading = self._extractor.read(draft.said)
        for claim in reading.claims:
            draft.add_read(claim)
        fired = _triggers_of(reading)
        events = self._cases.read_user_turn(draft, [claim.value for claim in reading.references])
        if any(event.kind == "verified" for event in events):
            fired |= Trigger.SOLUTION
        if short_text:
            fired |= self._read_reply(draft)
        self._read_corrections(draft)
        if short_text and not draft.statements and self._extractor.is_slip(text):
            fired |= self._read_slip(draft)
        for claim in reading.news:
            draft.add_read(claim, kind="news")
        for claim in reading.scenes:
            draft.add_read(claim, kind="scene")
        if reading.references or any(name in short_text for name in self._known_entities(draft.message)):
            fired |= Trigger.ENTITY
        if not fired and (not text.strip() or (short_text and is_small_talk(short_text))):
            return Trigger.SMALL_TALK
        return fired

    def _read_corrections(self, draft: Draft) -> None:
        for correction in self._extractor.corrections(draft.said.text):
            draft.add(Claim(correction.old, "", correction.new, correction.quote), kind="correction")

    def _read_reply(self, draft: Draft) -> Trigger:
        """Read what means something only after the assistant's turn: an option taken, or a question answered."""
        offer = self._history.before(draft.message)
        if not offer or offer.role != "assistant":
            return Trigger(0)
        offered = words_of(offer)[:LONGEST_READ]
        claims: list[Claim] = []
        if len(draft.said.text) <= LONGEST_ANSWER:
            claims = self._settled_questions(draft, offered)
            if not claims and not draft.statements:
                claims = self._extractor.answer_claims(offered, draft.said)
        if not claims:
            claims = self._extractor.choice_claims(offered, draft.said)
        for claim in claims:
            draft.add(claim, depends_on=offer)
        return Trigger.STATEMENT if claims else Trigger(0)

    def _settled_questions(self, draft: Draft, offered: str) -> list[Claim]:
        """Return the values that a turn picks, where the assistant has asked which of two is right."""
        if "?" not in offered and "？" not in offered:
            return []
        namespace, text = draft.message.namespace, draft.said.text
        if namespace not in self._open_questions:
            self._open_questions[namespace] = self.statement_log.fact_state(namespace, draft.now).questions
        stated = {(s.slot, value_of(s.slot, s.value)) for s in draft.statements if s.kind == "fact"}
        claims = []
        for question in self._open_questions[namespace]:
            chosen = answered(offered, text, [side.support[0] for side in (question, *question.rivals)])
            if chosen and (chosen.slot, value_of(chosen.slot, chosen.value)) not in stated:
                claims.append(Claim(chosen.subject, chosen.slot, chosen.value, text.strip()))
        return claims

    def _read_slip(self, draft: Draft) -> Trigger:
        """Replace the one fact of the speaker's previous turn with the value that they meant."""
        earlier = self._history.just_stated(draft.message, self.statement_log.statements.values())
        if len(earlier) != 1:
            return Trigger(0)
        old = earlier[0]
        if old.subject != (draft.message.name or USER) or old.negated:
            return Trigger(0)
        claims = self._extractor.slip_claims(old.slot, draft.said)
        if not claims:
            return Trigger(0)
        for claim in [Claim(USER, old.slot, old.value, draft.said.text, negated=True), *claims]:
            draft.add(claim, depends_on=old)
        return Trigger.SELF

    def _known_entities(self, message: Source) -> list[str]:
        if self._entities is None:
            subjects = {
                s.subject for s in self.statement_log.statements.values() if s.kind == "fact" and s.origin != PROFILE
            }
            self._entities = [name_key(name) for name in subjects - {USER, message.name} if len(name) > 1]
        return self._entities


def _triggers_of(reading: TurnReading) -> Trigger:
    fired = Trigger(0)
    if reading.about_self:
        fired = Trigger.SELF
    elif reading.states_fact:
        fired = Trigger.STATEMENT
    if reading.asks_to_remember:
        fired |= Trigger.REMEMBER
    return fired


def _may_raise_a_question(statement: Statement) -> bool:
    is_about_another = statement.subject not in (USER, statement.speaker) and statement.origin != PROFILE
    return statement.kind == "fact" and (is_about_another or slot_of(statement.slot).fixed)
