"""Reads messages by rule, in order, into a ledger.

The background pass saves what this finds. A reader runs the same on the few messages that the pass has not
reached and saves nothing, so a fact can be used as soon as its message is acknowledged.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from bethink.cases import Troubles, id_given, problem_answered
from bethink.extract import rules
from bethink.extract.slots import NOTE, USER, slot_named, slot_of
from bethink.extract.values import name_key, value_of
from bethink.facts.answers import answered
from bethink.facts.notes import note_claims
from bethink.facts.reconcile import FactVersion
from bethink.facts.state import StatementLog
from bethink.facts.triggers import Trigger
from bethink.facts.withdraw import is_about_last_turn, meant
from bethink.records import messages
from bethink.records.claims import Claim, Said
from bethink.records.lifetimes import Lifetimes
from bethink.records.messages import Source
from bethink.records.statements import LAYER_OF, PARTLY, PRIVATE, PRIVATE_SESSION, TOPIC, Key, Statement
from bethink.records.times import DAY, earliest, from_micros, zone_named
from bethink.text.content import own_words, spoken
from bethink.text.intents import is_small_talk
from bethink.text.privacy import find_private_request

_LONGEST_READ, _LONGEST_REPLY, _LONGEST_ANSWER, _LONGEST_VALUE = 20_000, 300, 80, 500
_TAG = re.compile(r"</?[\w-]{1,40}>")
_MOST_IDS, _MOST_PRIVATE_MESSAGES = 20, 400


@dataclass(frozen=True)
class StatementFactory:
    """Turns what is read into statements."""

    lifetimes: Lifetimes
    guarded: frozenset[str]
    now: int

    def statement(self, message: Source, part: int, claim: Claim, origin: str, **more: Any) -> Statement:
        kind, slot = more.get("kind", "fact"), claim.slot
        source = more.pop("source", "user" if message.role == "user" else "assistant")
        speaker = message.name if message.role == "user" else None
        person, dot, relation = claim.subject.partition(".")
        layer = LAYER_OF.get(kind) if message.role != messages.NOTE else None
        made = Statement(
            message.seq,
            part,
            "fact",
            f"{speaker}{dot}{relation}" if speaker and person == USER and kind == "fact" else claim.subject,
            slot,
            claim.value.replace("\0", ""),
            claim.quote.replace("\0", ""),
            claim.confidence,
            claim.negated,
            claim.change,
            claim.on.toordinal() if claim.on else None,
            source,
            origin,
            None,
            "unchecked" if kind == "fact" and slot in self.guarded and source in ("user", "assistant") else None,
            False,
            self.now,
            earliest(message.expires, self.lifetimes.expiry(layer, message.namespace, self.now) if layer else None),
            message.at,
            message.key,
            message.session,
            message.namespace,
            message.name,
        )
        return made._replace(**more)


def words_of(message: Source) -> str:
    return own_words(message.body, message.spans)


def said_in(message: Source) -> Said:
    at = from_micros(message.at, zone_named(message.zone))
    return Said(message.seq, message.role, message.name, words_of(message), at)


class ExtractionPass:
    def __init__(self, statement_log: StatementLog, patterns: Mapping[str, re.Pattern[str]]) -> None:
        self.statement_log = statement_log
        self.new: list[Key] = []
        self.hidden: Callable[[], list[Statement]] = list
        """Finds the statements that resets hide. A request to forget reaches them too, or `undo` would defeat it."""
        self.withdrawn_unseen: list[Key] = []
        self.triggers: dict[int, Trigger] = {}
        self.errors: dict[int, Exception] = {}
        self._patterns = patterns
        self._latest: dict[tuple[str, str], Source] = {}
        self._troubles: Troubles | None = None
        self._questions: dict[str, list[FactVersion]] = {}
        self._entities: list[str] | None = None
        self._private_sessions: list[Statement] | None = None

    def take(
        self, batch: list[Source], statement_factory: StatementFactory, before: Callable[[Source], Source | None]
    ) -> None:
        """`before` finds the message that precedes one in its session."""
        self._statement_factory = statement_factory
        self._stored_before = before
        for message in batch:
            if message.gone:
                continue
            self._found: list[Statement] = []
            try:
                self.triggers[message.seq] = self._read(message)
            except Exception as error:  # one message must not stop all learning
                self.triggers[message.seq], self.errors[message.seq], self._found = Trigger.FAILED, error, []
            self.statement_log.put(self._found)
            self.new += [said.key for said in self._found]
            if any(_may_raise_a_question(said) for said in self._found):
                self._questions.clear()
            if message.role in ("user", "assistant"):
                self._latest[message.namespace, message.session] = message

    def _before(self, message: Source) -> Source | None:
        return self._latest.get((message.namespace, message.session)) or self._stored_before(message)

    def _add(self, message: Source, claim: Claim, origin: str = "rules", **more: Any) -> None:
        self._found.append(self._statement_factory.statement(message, len(self._found), claim, origin, **more))

    def _read(self, message: Source) -> Trigger:
        if message.role not in ("user", "assistant", messages.NOTE):
            return Trigger(0)
        said = said_in(message)
        text, today = said.text[:_LONGEST_READ], said.at.date()
        if message.role == messages.NOTE:
            if old := self.statement_log.statements.get(tuple(message.body.get("replaces", ()))):
                # The denial repeats the old value, so it depends on that value's message too.
                denial, ends = Claim(old.subject, old.slot, old.value, text, 1.0, True), (old.expires, message.expires)
                self._add(message, denial, "note", source=message.body["source"], also=old.seq, expires=earliest(*ends))
            for claim in note_claims(message.body, today):
                self._add(message, claim, "note", source=message.body["source"], pinned=message.body["pin"])
            return Trigger.REMEMBER
        if self._is_in_private_session(message):
            self._hide(message, PRIVATE, text if message.role == "user" else "")
            return Trigger.TURN | Trigger.FORGET if message.role == "user" else Trigger(0)
        if message.role == "assistant":
            self._read_case(message, text, [])
            return Trigger(0)
        if any(span.kind == "private" for span in message.spans):
            self._read_private(message, has_other_words=bool(text.strip()))
            if not text.strip():
                return Trigger.TURN | Trigger.FORGET
        if request := rules.to_forget(text):
            self._forget(message, request, today)
            self._read_corrections(message, text)
            return Trigger.TURN | Trigger.FORGET
        plain, references = name_key(text) if len(text) < _LONGEST_REPLY else "", self._references(text)
        fired = Trigger.TURN | self._read_facts(message, text, today, references)
        fired |= self._read_case(message, text, [claim.value for claim in references])
        if plain and (offer := self._before(message)) and offer.role == "assistant":
            fired |= self._read_reply(message, text, offer, today)
        self._read_corrections(message, text)
        if plain and not self._found and rules.is_slip(text):
            fired |= self._read_slip(message, text, today)
        if references or any(name in plain for name in self._known_entities(message)):
            fired |= Trigger.ENTITY
        if fired == Trigger.TURN and (not text.strip() or (plain and is_small_talk(plain))):
            fired |= Trigger.SMALL_TALK
        return fired

    def _read_facts(self, message: Source, text: str, today: date, references: list[Claim]) -> Trigger:
        claims = rules.claims_in(text, today)
        fired = Trigger.STATEMENT if claims else Trigger(0)
        if any(claim.subject == USER for claim in claims) or rules.about_self(text):
            fired = Trigger.SELF
        if wanted := rules.to_remember(text):
            fired |= Trigger.REMEMBER
            body = {"content": wanted[:_LONGEST_VALUE], "confidence": 0.95}
            told = note_claims(body, today)
            claims += [claim for claim in told if claim.slot == NOTE or not claims]
        named = {claim.slot for claim in claims if claim.negated}
        endings = [claim for claim in rules.endings_in(text) if claim.slot not in named]
        for claim in [*endings, *claims, *references]:
            self._add(message, claim)
        return fired

    def _read_corrections(self, message: Source, text: str) -> None:
        for correction in rules.corrections_in(text):
            self._add(message, Claim(correction.old, "", correction.new, correction.quote), kind="correction")

    def _references(self, text: str) -> list[Claim]:
        found = {claim.value: claim for claim in rules.references_in(text)}
        for kind, pattern in self._patterns.items():
            for match in pattern.finditer(text):
                if match[0].strip():
                    found[match[0]] = Claim(USER, slot_named(kind), match[0], _sentence_around(text, match))
        return list(found.values())[:_MOST_IDS]

    def _read_case(self, message: Source, text: str, ids: list[str]) -> Trigger:
        self._troubles = troubles = self._troubles or Troubles(self.statement_log.statements.values())
        troubled = troubles.is_live(message)
        if message.role == "assistant":
            troubled = troubled or self._read_complaint(message, text)
            ids = [claim.value for claim in self._references(text)] if troubled else []
        elif troubled and not ids and len(text) <= _LONGEST_ANSWER and (asked := self._before(message)):
            ids = [given] if (given := id_given(words_of(asked)[:_LONGEST_READ], text)) else []
        events = troubles.events_in(message, text, ids, troubled=troubled)
        for event in events:
            self._add(message, Claim(event.reference, event.kind, event.step, event.quote), kind="case")
        troubles.note(self._found)
        return Trigger.SOLUTION if any(event.kind == "verified" for event in events) else Trigger(0)

    def _read_complaint(self, reply: Source, text: str) -> bool:
        """No list holds every symptom, but a reply that proposes a repair shows that one was reported."""
        if not (asked := self._before(reply)) or asked.role != "user":
            return False
        if not (problem := problem_answered(words := words_of(asked), text)):
            return False
        reference = next((claim.value for claim in self._references(words)), "")
        lasting = self._statement_factory.lifetimes.expiry("cases", reply.namespace, self._statement_factory.now)
        ends = earliest(asked.expires, reply.expires, lasting)
        self._add(reply, Claim(reference, "problem", "", problem), kind="case", also=asked.seq, expires=ends)
        return True

    def _read_reply(self, message: Source, text: str, offer: Source, today: date) -> Trigger:
        """Read what means something only after the assistant's turn: an option taken, or a question answered."""
        offered = words_of(offer)[:_LONGEST_READ]
        claims = list(self._answers(message, text, offered))
        if not claims and not self._found and len(text) <= _LONGEST_ANSWER:
            claims = rules.answer_to(offered, text, today)
        if not claims and (choice := rules.accepted_choice(offered, text)):
            name, words = choice
            claims = [Claim(USER, "choice", name, words if name in words else f"{words} → {name}")]
        for claim in claims:
            self._add(message, claim, also=offer.seq, expires=earliest(offer.expires, message.expires))
        return Trigger.STATEMENT if claims else Trigger(0)

    def _read_slip(self, message: Source, text: str, today: date) -> Trigger:
        earlier = self._just_stated(message)
        if len(earlier) != 1 or (old := earlier[0]).subject != (message.name or USER) or old.negated:
            return Trigger(0)
        claims = rules.slip_in(old.slot, text, today)
        for claim in [Claim(USER, old.slot, old.value, text, negated=True), *claims] if claims else []:
            self._add(message, claim, also=old.seq, expires=earliest(old.expires, message.expires))
        return Trigger.SELF if claims else Trigger(0)

    def _just_stated(self, message: Source) -> list[Statement]:
        """The facts in the same speaker's previous turn."""
        if not (turn := self._previous_turn(message)):
            return []
        return [said for said in self.statement_log.statements.values() if (said.seq, said.kind) == (turn.seq, "fact")]

    def _previous_turn(self, message: Source) -> Source | None:
        turn = self._before(message)
        if turn and turn.role != "user":
            turn = self._stored_before(turn)
        return turn if turn and (turn.role, turn.name) == ("user", message.name) else None

    def _read_private(self, message: Source, *, has_other_words: bool) -> None:
        """Note what was said in private, so that its echoes are hidden, and hide what else the request covers."""
        whole = spoken(message.body)
        private = "\n".join(whole[span.start : span.end] for span in message.spans if span.kind == "private")
        request = find_private_request(private)
        extent, words = request or ("message", _TAG.sub(" ", private))
        self._hide(message, PRIVATE_SESSION if extent == "session" else PRIVATE, words, partly=has_other_words)
        if topic := rules.to_forget(private):
            self._forget(message, topic, said_in(message).at.date())
        if extent == "previous" and (turn := self._previous_turn(message)):
            self._hide_earlier(message, [turn])
        elif extent == "session":
            self._private_sessions = None
            self._hide_earlier(message, list(self._earlier_turns(message)))

    def _earlier_turns(self, message: Source) -> Iterator[Source]:
        """Yield the speaker's turns in the same session, as far back as a day."""
        turn = self._before(message)
        for _ in range(_MOST_PRIVATE_MESSAGES):
            if not turn or turn.at < message.at - DAY:
                return
            if (turn.role, turn.name) == ("user", message.name):
                yield turn
            turn = self._stored_before(turn)

    def _hide(self, message: Source, slot: str, words: str, *, partly: bool = False, also: int | None = None) -> None:
        claim = Claim(PARTLY if partly else "", slot, words[:_LONGEST_VALUE], "")
        self._add(message, claim, kind="forgetting", also=also)

    def _hide_earlier(self, message: Source, turns: list[Source]) -> None:
        seqs = {turn.seq for turn in turns}
        stated = [said for said in self.statement_log.statements.values() if said.seq in seqs and said.kind == "fact"]
        self.statement_log.put(
            [said._replace(state="withdrawn") for said in stated if said.source == "user" and said.value]
        )
        self._questions.clear()
        for turn in turns:
            self._hide(message, PRIVATE, words_of(turn), also=turn.seq)

    def _is_in_private_session(self, message: Source) -> bool:
        """A request for a whole conversation holds for a day, since an application may use one session for ever."""
        if self._private_sessions is None:
            self._private_sessions = [s for s in self.statement_log.statements.values() if s.slot == PRIVATE_SESSION]
        return any(
            (asked.kind, asked.namespace, asked.session) == ("forgetting", message.namespace, message.session)
            and (message.role != "user" or asked.speaker == message.name)
            and asked.at <= message.at < asked.at + DAY
            for asked in self._private_sessions
        )

    def _answers(self, message: Source, text: str, offered: str) -> Iterator[Claim]:
        if len(text) > _LONGEST_ANSWER or ("?" not in offered and "？" not in offered):
            return
        if message.namespace not in self._questions:
            self._questions[message.namespace] = self.statement_log.fact_state(
                message.namespace, self._statement_factory.now
            ).questions
        for question in self._questions[message.namespace]:
            sides = [side.support[0] for side in (question, *question.rivals)]
            if chosen := answered(offered, text, sides):
                stated = {(said.slot, value_of(said.slot, said.value)) for said in self._found if said.kind == "fact"}
                if (chosen.slot, value_of(chosen.slot, chosen.value)) not in stated:
                    yield Claim(chosen.subject, chosen.slot, chosen.value, text.strip())

    def _forget(self, message: Source, request: str, today: date) -> None:
        latest = [said.key for said in self._just_stated(message)]

        def meant_in(statement_log: StatementLog) -> list[Statement]:
            fact_state = statement_log.fact_state(message.namespace, self._statement_factory.now)
            beliefs = meant(request, message.name or USER, fact_state, today, latest)
            return [said._replace(state="withdrawn") for belief in beliefs for said in belief.support]

        gone, hidden = meant_in(self.statement_log), self.hidden()
        both = (
            meant_in(StatementLog(self.statement_log.holder, [*self.statement_log.statements.values(), *hidden]))
            if hidden
            else []
        )
        unseen = [said.key for said in both if said.key not in self.statement_log.statements]
        self.statement_log.put(gone)
        self.withdrawn_unseen += unseen
        if gone or unseen:
            self._questions.clear()
            self._hide(message, "", "")
        if is_about_last_turn(request):
            if not gone and (turn := self._previous_turn(message)):
                self._hide(message, "", "")
                self._hide_earlier(message, [turn])
        elif not (gone or unseen):
            self._hide(message, TOPIC, request)

    def _known_entities(self, message: Source) -> list[str]:
        if self._entities is None:
            subjects = {said.subject for said in self.statement_log.statements.values() if said.kind == "fact"}
            self._entities = [name_key(name) for name in subjects - {USER, message.name} if len(name) > 1]
        return self._entities


def _may_raise_a_question(said: Statement) -> bool:
    return said.kind == "fact" and (said.subject not in (USER, said.speaker) or slot_of(said.slot).fixed)


def _sentence_around(text: str, match: re.Match[str]) -> str:
    before = re.split(r"[.!?] |[。！？\n]", text[max(match.start() - 100, 0) : match.start()])[-1]
    after = re.split(r"[.!?] |[。！？\n]", text[match.end() : match.end() + 100])[0]
    return f"{before}{match[0]}{after}".strip()
