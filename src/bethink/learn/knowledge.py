"""All that one scope knows at one moment: the facts, cases and corrections that its statements come to."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, tzinfo
from functools import cached_property

from bethink.learn.amending import amendments
from bethink.learn.cases import Reported, cases_from
from bethink.learn.reconciling import UNCLEAR, Belief, Policy, reconciled
from bethink.learn.redacting import redacted
from bethink.learn.slots import NOTE, USER
from bethink.learn.values import Value, family, name_key, value_of
from bethink.records.cases import Case
from bethink.records.claims import CaseEvent
from bethink.records.facts import Fact
from bethink.records.names import CASE, FACT, record_id
from bethink.records.statements import Key, Statement
from bethink.records.times import from_micros

Folds = dict[tuple[Statement, ...], list[Belief]]

# "My mother" is one person. "My sister" may be another than the one who was named.
_ONLY_ONE = ("mother", "father", "spouse")
_ROLES = {"son": "child", "daughter": "child"} | {
    role: role for role in ("child", "mother", "father", "spouse", "sister", "brother", "cousin", "pet")
}
_OLDEST = 150
_LATEST_REPORTS = 150


@dataclass(frozen=True)
class Holder:
    """Whose statements they are."""

    user: int
    name: str | None
    policy: Policy


class Knowledge:
    """Each part is worked out when it is first needed, and is not to be changed."""

    def __init__(self, holder: Holder, statements: Sequence[Statement], earlier: Folds) -> None:
        self.holder = holder
        self.statements = statements
        self.folds = earlier
        """The result for each subject and slot, which the next Knowledge reuses where nothing has changed."""

    @cached_property
    def beliefs(self) -> list[Belief]:
        """Oldest first."""
        groups: defaultdict[tuple[str, str], list[Statement]] = defaultdict(list)
        stated = self._of("fact")
        facts = list(redacted(stated, (said for said in stated if said.state == "withdrawn")))
        for said in (*facts, *amendments(self._of("correction"), facts)):
            groups[name_key(self.subject(said)), family(said.slot)].append(said)
        known, policy = self.folds, self.holder.policy
        self.folds = {group: known.get(group) or reconciled(group, policy) for group in map(tuple, groups.values())}
        found = [belief for fold in self.folds.values() for belief in fold if belief.support[0].state != "erased"]
        found.sort(key=lambda belief: (belief.support[0].at, belief.support[0].key))
        return self._constrained(found)

    @cached_property
    def active(self) -> dict[str, list[Belief]]:
        """By the key of their subject."""
        found: dict[str, list[Belief]] = {}
        for belief in self.beliefs:
            if belief.status == "active":
                found.setdefault(name_key(self.subject(belief.support[0])), []).append(belief)
        return found

    @cached_property
    def pinned(self) -> list[Belief]:
        return [belief for belief in self.beliefs if belief.status == "active" and belief.pinned]

    @cached_property
    def speakers(self) -> set[str]:
        """The keys of those who have stated facts under a name."""
        return {name_key(said.speaker) for said in self._of("fact") if said.speaker and said.source == "user"}

    @cached_property
    def questions(self) -> list[Belief]:
        return [belief for belief in self.beliefs if belief.status == "disputed" and belief.reason == UNCLEAR]

    @cached_property
    def by_key(self) -> dict[Key, Belief]:
        return {said.key: belief for belief in self.beliefs for said in belief.support}

    @cached_property
    def by_message(self) -> dict[int, list[Belief]]:
        found: dict[int, list[Belief]] = {}
        for belief in self.beliefs:
            for seq in {seq for said in belief.support for seq in (said.seq, said.also) if seq is not None}:
                found.setdefault(seq, []).append(belief)
        return found

    @cached_property
    def muted(self) -> frozenset[int]:
        """The messages that state a forgotten fact or ask to forget one. They stay stored, but are not recalled."""
        return frozenset(s.seq for s in self.statements if s.state in ("withdrawn", "erased") or s.kind == "forgetting")

    @cached_property
    def returned(self) -> set[Belief]:
        """Beliefs that are not active, but whose value is: the city that somebody has moved back to."""

        def key(belief: Belief) -> tuple[str, Value]:
            return name_key(self.subject(belief.support[0])), belief.value

        holding = {key(belief) for belief in self.beliefs if belief.status == "active"}
        return {belief for belief in self.beliefs if belief.status != "active" and key(belief) in holding}

    @cached_property
    def untrue(self) -> set[str]:
        """The keys of the values that are superseded, doubted or forgotten."""
        doubted = (belief for belief in self.beliefs if belief.status != "active" and belief not in self.returned)
        return {name_key(belief.support[0].value) for belief in doubted}

    @cached_property
    def outdated(self) -> dict[int, int]:
        """The messages whose facts are all superseded, each with the length of the words that state them."""
        return {
            seq: sum(map(len, {said.quote for belief in beliefs for said in belief.support if said.seq == seq}))
            for seq, beliefs in self.by_message.items()
            if all(belief.status == "superseded" and belief not in self.returned for belief in beliefs)
        }

    @cached_property
    def held_notes(self) -> list[int]:
        """The notes that wait for review or were turned down."""
        notes = {said.seq for said in self.statements if said.origin == "note"}
        held = ("pending", "rejected", "reverted")
        return [seq for seq in notes if all(belief.status in held for belief in self.by_message.get(seq, ()))]

    @cached_property
    def corrections(self) -> list[Statement]:
        return sorted((s for s in self._of("correction") if s.seq not in self.muted), key=lambda s: (s.at, s.key))

    @cached_property
    def reports(self) -> list[Statement]:
        return sorted(self._of("case"), key=lambda said: (said.at, said.key))

    @cached_property
    def cases(self) -> list[Case]:
        return self._folded(self.reports)

    def cases_for(self, plain: str) -> list[Case]:
        """Working out very many cases is slow, so a question gets the latest unless it names an older one's id."""
        if len(self.reports) <= _LATEST_REPORTS or any(reference in plain for reference in self._older_references):
            return self.cases
        return self._latest_cases

    @cached_property
    def _latest_cases(self) -> list[Case]:
        return self._folded(self.reports[-_LATEST_REPORTS:])

    @cached_property
    def _older_references(self) -> set[str]:
        return {name_key(said.subject) for said in self.reports[:-_LATEST_REPORTS] if said.subject}

    def _folded(self, reports: list[Statement]) -> list[Case]:
        return cases_from([self._reported(said) for said in reports if self.muted.isdisjoint((said.seq, said.also))])

    @cached_property
    def aliases(self) -> dict[str, str]:
        """From the key of each other name that a subject goes by, to the subject."""
        sure = self.holder.policy.threshold
        usable = [s for s in self._of("fact") if s.state in (None, "approved") and s.confidence >= sure]
        found = {name_key(s.value): s.subject for s in usable if s.slot == "alias" and not s.negated}
        named: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for said in usable:
            if said.slot in _ONLY_ONE and not said.negated:
                named[name_key(f"{said.subject}.{said.slot}")][name_key(said.value)] = said.value
        found |= {unnamed: next(iter(names.values())) for unnamed, names in named.items() if len(names) == 1}
        return {key: subject for key, subject in found.items() if key != USER and name_key(subject) not in found}

    @cached_property
    def _own_names(self) -> set[str]:
        stated = [said.value for said in self._of("fact") if (said.subject, said.slot) == (USER, "name")]
        return set(map(name_key, [*stated, self.holder.name or USER]))

    def fact_of(self, note: Statement, zone: tzinfo) -> Fact:
        """Return a note's first fact. Free notes on other topics have no bearing on it, and there may be thousands."""
        if NOTE in self.holder.policy.single_slots:
            return self.fact(self.by_message[note.seq][0], zone)
        topic = value_of(NOTE, note.value).topic
        bearing = [
            said
            for said in self.statements
            if said.slot != NOTE or said.change or said.seq == note.seq or value_of(NOTE, said.value).topic == topic
        ]
        near = Knowledge(self.holder, bearing, self.folds)
        belief = near.by_message[note.seq][0]
        self.folds = near.folds
        return near.fact(belief, zone)

    def subject(self, said: Statement) -> str:
        """Speakers with a name speak of themselves under it, unless it is the user's own."""
        if said.speaker:
            person, dot, relation = said.subject.partition(".")
            if person == said.speaker and name_key(person) in self._own_names:
                return self.entity(f"{USER}{dot}{relation}")
        return self.entity(said.subject)

    def entity(self, name: str) -> str:
        return self.aliases.get(name_key(name), name)

    def id_of(self, belief: Belief) -> str:
        return record_id(self.holder.user, *belief.first.key, FACT)

    def message_id(self, said: Statement) -> str:
        return said.message_key or record_id(self.holder.user, said.seq)

    def fact(self, belief: Belief, zone: tzinfo) -> Fact:
        said, ends = belief.support[0], [statement.expires for statement in belief.support]
        last = None if None in ends else max(filter(None, ends))
        return Fact(
            self.id_of(belief),
            self.subject(said),
            said.slot,
            said.value,
            said.quote,
            belief.confidence,
            list(dict.fromkeys(map(self.message_id, belief.support))),
            belief.source,
            said.speaker,
            belief.status,
            belief.reason,
            belief.pinned,
            _took_effect(said, zone),
            belief.closer and max(_took_effect(belief.closer, zone), _took_effect(said, zone)),
            from_micros(belief.first.learned, zone),
            date.fromordinal(said.day) if said.day else None,
            from_micros(last, zone) if last else None,
            said.namespace,
            [self.id_of(rival) for rival in belief.rivals if not rival.forgotten],
        )

    def _of(self, kind: str) -> list[Statement]:
        return [said for said in self.statements if said.kind == kind]

    def _reported(self, said: Statement) -> Reported:
        event = CaseEvent._make((said.slot, said.quote, said.value, said.subject))
        identifier = record_id(self.holder.user, *said.key, CASE)
        return Reported(identifier, self.message_id(said), said.session, from_micros(said.at), event)

    def _constrained(self, beliefs: list[Belief]) -> list[Belief]:
        """Hold back what the graph cannot contain. The folds are shared, so a belief is copied to be changed."""
        roles: dict[tuple[str, str], str] = {}
        for at, belief in enumerate(beliefs):
            said = belief.support[0]
            if belief.status != "active" or (said.slot not in _ROLES and said.slot != "age"):
                continue
            ends, reason = (name_key(self.subject(said)), name_key(self.entity(said.value))), None
            if said.slot == "age":
                years = re.match(r"\d{1,9}(?! ?(?:days?|weeks?|天|周))\b", said.value, re.ASCII)
                reason = "nobody is that old" if years and int(years[0]) > _OLDEST else None
            elif ends[0] == ends[1]:
                reason = "it relates a subject to itself"
            elif roles.setdefault(ends, _ROLES[said.slot]) != _ROLES[said.slot]:
                reason = "the same two are already related in another way"
            if reason and belief.source in ("user", "assistant") and belief.confidence < 1:
                beliefs[at] = replace(belief, status="pending", reason=reason)
        return beliefs


def _took_effect(said: Statement, zone: tzinfo) -> datetime:
    """ "I moved on Friday" holds from Friday. A day still to come, or of a birth, is not when it began to hold."""
    spoken = from_micros(said.at, zone)
    if said.day and said.change and said.day < spoken.toordinal():
        return datetime.combine(date.fromordinal(said.day), time(), zone)
    return spoken
