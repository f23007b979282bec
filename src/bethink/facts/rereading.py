"""Puts a better reading of some messages in the place of an earlier one. What a person decided stays as it is."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bethink.extract.rules.extractor import RuleExtractor, TurnReading
from bethink.extract.slots import NOTE, PROPER_NOUNS, SLOTS, USER, slot_of
from bethink.extract.values import name_key, overlap, value_of
from bethink.facts.state import StatementLog
from bethink.facts.turns import words_of
from bethink.facts.withdraw import facts_to_withdraw
from bethink.facts.writer import FactChange
from bethink.records.claims import SURE, Claim
from bethink.records.messages import Source
from bethink.records.statements import BY_STATES, BY_WORDS, PROFILE, TOPIC, Kind, Statement
from bethink.records.times import earliest, passed
from bethink.store import messages, statements

_FIRST_PART, _LAST_PART = 500, 999
"""A range of its own, so that it need not wait for the others who add statements to a message."""
_DECIDED = ("approved", "rejected", "reverted", "withdrawn", "erased")
# Most wrong readings were in these slots. In the others, a value that is not found again is more likely right.
_OFTEN_MISREAD = ("name", "city", "employer", "occupation", "likes", "dislikes", NOTE)


class Reread(NamedTuple):
    message: Source
    reading: TurnReading


class Revision:
    """One change to a user's statements. `origin` names the reader."""

    def __init__(self, change: FactChange, extractor: RuleExtractor, origin: str) -> None:
        self._change, self._extractor, self._origin = change, extractor, origin
        self._log, self._now = change.statement_log, change.statement_factory.now
        self._stated: defaultdict[int, list[Statement]] = defaultdict(list)
        self._settled: set[int | None] = set()
        self._decided: list[Statement] = []
        self._requests: list[Statement] = []
        for said in self._log.statements.values():
            self._stated[said.seq].append(said)
            is_decided = said.state in _DECIDED or said.pinned
            # An edit, a slip or an answer depends on the reading of another message, so both are left alone.
            depends = said.kind == "fact" and said.also is not None and said.origin in ("note", "rules")
            if is_decided or depends or said.kind == "forgetting" or said.origin == "authority":
                self._settled.update((said.seq, said.also))
            if is_decided and said.kind == "fact":
                self._decided.append(said)
            if said.kind == "forgetting" and said.slot in ("", TOPIC):
                self._requests.append(said)

    def apply(self, rereads: Sequence[Reread]) -> list[Statement]:
        """Revise the log, and return the statements that are new."""
        rereads = [one for one in rereads if one.message.seq not in self._settled and self._is_better(one.message)]
        seqs = [one.message.seq for one in rereads]
        parts = dict.fromkeys(seqs, _FIRST_PART)
        for seq, part, *_ in statements.of_messages(self._change.connection, self._change.head.id, seqs):
            parts[seq] = max(parts[seq], part + 1) if part < _LAST_PART else parts[seq]
        added: list[Statement] = []
        for reread in rereads:
            seq = reread.message.seq
            new = [said._replace(part=parts[seq] + number) for number, said in enumerate(self._revise(reread))]
            added += [said for said in new if said.part <= _LAST_PART]
        self._log.put(added)
        self._withdraw_again(added)
        self._change.appends_only = True
        return added

    def _is_better(self, message: Source) -> bool:
        return self._origin == BY_STATES or all(said.origin != BY_STATES for said in self._stated[message.seq])

    def _revise(self, reread: Reread) -> list[Statement]:
        """Remove a message's misread statements, and return those that it lacks."""
        message, reading = reread
        found = [said for said in self._statements(reread) if not passed(said.expires, self._now)]
        meanings = {_meaning(said): said for said in found}
        kept = set()
        for old in self._stated[message.seq]:
            again = meanings.get(_meaning(old))
            is_replaceable = old.kind == "fact" and old.origin in ("rules", BY_WORDS)
            if is_replaceable and (_is_better_judged(old, again) if again else _is_misread(old, reading)):
                self._change.remove(old, "a closer reading of its message does not bear it out")
            else:
                kept.add(_meaning(old))
        return [said for meaning, said in meanings.items() if meaning not in kept and not self._overrules(said)]

    def _statements(self, reread: Reread) -> Iterator[Statement]:
        """Yield a reading as statements, which expire as if they had been learned with the message's others."""
        message, reading = reread
        factory = self._change.statement_factory
        learned = min((said.learned for said in self._stated[message.seq]), default=message.at)
        end = factory.lifetimes.expiry("facts", message.namespace, learned)
        by_kind: dict[Kind, list[Claim]] = {"fact": reading.claims, "news": reading.news, "scene": reading.scenes}
        for kind, claims in by_kind.items():
            for claim in claims:
                origin = self._origin if claim.slot in SLOTS else "rules"
                said = factory.statement(message, 0, claim, origin, kind=kind)
                yield said if kind == "scene" else said._replace(expires=earliest(said.expires, end))

    def _overrules(self, new: Statement) -> bool:
        """Say whether a statement would bring back a value that was turned down, or end one that was approved."""
        for decided in self._decided if new.kind == "fact" else ():
            is_same = name_key(decided.value) == name_key(new.value)
            if decided.state in (None, "approved"):
                displaces = is_same if new.negated and new.value else slot_of(new.slot).single and not is_same
                if displaces and (decided.subject, decided.slot) == (new.subject, new.slot):
                    return True
            elif is_same and new.value and decided.negated == new.negated and decided.origin != PROFILE:
                return True
        return False

    def _withdraw_again(self, added: Sequence[Statement]) -> None:
        """Carry out the later requests to forget, which could not reach what had not been read."""
        first = min((said.seq for said in added if said.kind == "fact"), default=None)
        seqs = sorted({said.seq for said in self._requests if first is not None and said.seq > first})
        keys = {said.key for said in added}
        for asking in messages.sources_at(self._change.connection, self._change.head.id, seqs):
            if request := self._extractor.forget_request(words_of(asking)):
                earlier = (said for said in self._log.statements.values() if said.seq < asking.seq)
                # The request is read as it was then, before it had withdrawn anything.
                then = [said._replace(state=None) if said.state == "withdrawn" else said for said in earlier]
                facts = facts_to_withdraw(
                    request,
                    speaker=asking.name or USER,
                    fact_state=StatementLog(self._log.holder, then).fact_state(asking.namespace, self._now),
                    just_stated=(),
                    states_value=self._extractor.states_value(request),
                )
                asked = [said for fact in facts for said in fact.support if said.key in keys]
                self._log.put([said._replace(state="withdrawn", expires=None) for said in asked])


def _meaning(said: Statement) -> tuple[object, ...]:
    return said.kind, name_key(said.subject), said.slot, value_of(said.slot, said.value), said.negated


def _is_better_judged(old: Statement, again: Statement) -> bool:
    """Say whether a second reading of the same value is surer, or takes back the first one's right to displace."""
    is_demoted = old.origin == BY_WORDS and old.slot in PROPER_NOUNS and old.confidence == SURE > again.confidence
    return again.confidence > old.confidence or is_demoted


def _is_misread(old: Statement, reading: TurnReading) -> bool:
    """Say whether a reading, which does not hold an earlier statement, speaks against it."""
    if old.slot not in (*SLOTS, NOTE) or not old.value:
        return False
    if any(overlap(old.value, claim.value) for claim in reading.claims if claim.slot not in (NOTE, "commitment")):
        return old.slot not in (NOTE, "commitment")
    is_possible = any(slot == old.slot and overlap(old.value, value) for slot, value in reading.possible)
    return not is_possible and (old.slot in _OFTEN_MISREAD or old.origin == BY_WORDS)
