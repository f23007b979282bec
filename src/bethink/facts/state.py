"""One user's log of statements, and the facts, cases and corrections that each scope derives from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, tzinfo
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from bethink.cases import Reported, cases_from
from bethink.extract.slots import NOTE
from bethink.extract.values import ComparableValue, name_key, value_of
from bethink.facts.corrections import Amended
from bethink.facts.entities import Files, Names, names_in, oldest_first, weighed_with
from bethink.facts.hidden import Hidden
from bethink.facts.profile import covered_sentences, last_judged, without_doubles
from bethink.facts.reconcile import UNCLEAR, FactVersion, Policy
from bethink.facts.redact import redacted
from bethink.facts.scenes import out_of_character
from bethink.records.cases import Case
from bethink.records.facts import Fact
from bethink.records.names import CASE, FACT, record_id, within
from bethink.records.statements import FORGOTTEN, PARTLY, PROFILE, Key, Statement
from bethink.records.times import from_micros, passed

_LATEST_REPORTS = 150
_IN_TIME = attrgetter("at", "seq", "part")


@dataclass(frozen=True)
class FactOwner:
    """Whose statements they are."""

    user: int
    name: str | None
    policy: Policy


@dataclass
class Workings:
    """The latest results for one namespace. The next are made from them, and reuse only what has the same inputs."""

    files: Files = field(default_factory=Files)
    amended: Amended = field(default_factory=Amended)
    cases: dict[bool, tuple[list[Statement], list[Case]]] = field(default_factory=dict)
    """From all the reports, and from the latest."""


class ProfileEntry(NamedTuple):
    """A sentence of the profile."""

    id: str
    """Of its fact, or of the first that was read from it."""
    statement: Statement
    readings: tuple[Statement, ...]
    """The facts that were read from it, and that are listed in its place."""

    @property
    def importance(self) -> float:
        return (self.statement.weight or 0) * self.statement.confidence


class FactState:
    """Each part is worked out when it is first needed, and is not to be changed."""

    def __init__(self, holder: FactOwner, statements: Sequence[Statement], workings: Workings | None = None) -> None:
        self.holder = holder
        self.statements = statements
        self._workings = workings or Workings()

    @cached_property
    def files(self) -> Files:
        made = self._workings.files.updated(self._facts, self._amendments, self.names, self.holder.policy)
        self._workings.files = made
        return made

    @cached_property
    def names(self) -> Names:
        return names_in(self._facts, self.holder.name, self.holder.policy.threshold)

    @cached_property
    def _stated(self) -> list[Statement]:
        return out_of_character(last_judged(self._of("fact"), self.holder.policy.threshold), self._scenes)

    @cached_property
    def _scenes(self) -> list[Statement]:
        return sorted(self._of("scene"), key=_IN_TIME)

    @cached_property
    def news(self) -> list[Statement]:
        """The sentences that may have changed a value, in order."""
        heard = [said for said in self._of("news") if said.seq not in self.muted]
        return sorted(out_of_character(heard, self._scenes), key=_IN_TIME)

    @cached_property
    def _facts(self) -> list[Statement]:
        stated = without_doubles(self._stated, self._covered, self.muted)
        return list(redacted(stated, [said for said in stated if said.state == "withdrawn"]))

    @cached_property
    def _covered(self) -> dict[Key, list[Statement]]:
        return covered_sentences(self._stated)

    @cached_property
    def profile(self) -> list[ProfileEntry]:
        """The sentences that hold and will matter, the weightiest and then the latest first."""
        entries: dict[str, ProfileEntry] = {}
        for said in self._stated:
            if said.origin != PROFILE or said.seq in self.muted:
                continue
            readings = self._covered.get(said.key, [])
            versions = [self.by_key.get(one.key) for one in readings or [said] if not one.negated]
            if versions and all(version and version.status == "active" for version in versions) and versions[0]:
                # Of a sentence that was said twice, the later stands.
                entries[name_key(said.value)] = ProfileEntry(self.id_of(versions[0]), said, tuple(readings))
        return sorted(entries.values(), key=lambda entry: (entry.importance, entry.statement.at), reverse=True)

    @cached_property
    def profile_speakers(self) -> set[str]:
        """The keys of the names under which the profile's sentences were said."""
        return {name_key(entry.statement.speaker) for entry in self.profile if entry.statement.speaker}

    @cached_property
    def _amendments(self) -> list[Statement]:
        self._workings.amended = amended = self._workings.amended.updated(self._of("correction"), self._facts)
        return list(amended.made)

    @cached_property
    def beliefs(self) -> list[FactVersion]:
        return oldest_first(belief for entity_facts in self.files.by_entity.values() for belief in entity_facts.beliefs)

    def about(self, subject: str) -> list[FactVersion]:
        """Oldest first, as every list of beliefs is."""
        return self.files.on(name_key(self.entity(subject))).beliefs

    @property
    def active(self) -> dict[str, list[FactVersion]]:
        """By the key of their subject. The subjects are in no fixed order."""
        return self.files.active

    @property
    def by_key(self) -> dict[Key, FactVersion]:
        return self.files.by_key

    @property
    def by_message(self) -> dict[int, list[FactVersion]]:
        return self.files.by_message

    @cached_property
    def pinned(self) -> list[FactVersion]:
        return oldest_first(self.files.pinned)

    @cached_property
    def speakers(self) -> set[str]:
        """The keys of those who have stated facts under a name."""
        return {name_key(said.speaker) for said in self._facts if said.speaker and said.source == "user"}

    @cached_property
    def questions(self) -> list[FactVersion]:
        return oldest_first(b for b in self.files.inactive if b.status == "disputed" and b.reason == UNCLEAR)

    @cached_property
    def muted(self) -> frozenset[int]:
        """The messages that state a forgotten fact or ask to forget one. They stay stored, but are not recalled."""
        stated = (said.seq for said in self.statements if said.state in FORGOTTEN)
        asked = (said.seq if said.also is None else said.also for said in self._requests if said.subject != PARTLY)
        return frozenset([*stated, *asked])

    @cached_property
    def hidden(self) -> Hidden:
        """What is taken out of the messages and summaries that are recalled."""
        declined = [b for b in self.files.inactive if b.status in ("withdrawn", "rejected")]
        holding = (name_key(b.support[0].value) for beliefs in self.active.values() for b in beliefs)
        return Hidden(declined, set(holding) if declined else set(), self._requests)

    @cached_property
    def _requests(self) -> list[Statement]:
        return sorted(self._of("forgetting"))

    @cached_property
    def returned(self) -> set[FactVersion]:
        """Beliefs that are not active, but whose value is: the city that somebody has moved back to."""

        def key(belief: FactVersion) -> tuple[str, ComparableValue]:
            return self.names.key(belief.support[0]), belief.value

        former = {belief: key(belief) for belief in self.files.inactive}
        subjects = {subject for subject, _ in former.values()}
        holding = {(subject, belief.value) for subject in subjects for belief in self.active.get(subject, ())}
        return {belief for belief in former if former[belief] in holding}

    @cached_property
    def untrue(self) -> set[str]:
        """The keys of the values that are superseded, doubted or forgotten."""
        return {name_key(belief.support[0].value) for belief in self.files.inactive - self.returned}

    @cached_property
    def untrue_text(self) -> str:
        """One search of this shows that a word is in none of them."""
        return "\n".join(self.untrue)

    @cached_property
    def outdated(self) -> dict[int, int]:
        """The messages whose facts are all superseded, each with the length of the words that state them."""
        past = {belief for belief in self.files.inactive - self.returned if belief.status == "superseded"}
        return {
            seq: sum(map(len, {s.quote for belief in self.by_message[seq] for s in belief.support if s.seq == seq}))
            for seq in {seq for belief in past for seq in belief.messages}
            if past.issuperset(self.by_message[seq])
        }

    @cached_property
    def held_notes(self) -> list[int]:
        """The notes that wait for review or were turned down."""
        notes = {said.seq for said in self.statements if said.origin == "note"}
        held = {belief for belief in self.files.inactive if belief.status in ("pending", "rejected", "reverted")}
        doubted = (notes - self.by_message.keys()) | notes.intersection(seq for b in held for seq in b.messages)
        return [seq for seq in doubted if held.issuperset(self.by_message.get(seq, ()))]

    @cached_property
    def corrections(self) -> list[Statement]:
        return sorted((s for s in self._of("correction") if s.seq not in self.muted), key=_IN_TIME)

    @cached_property
    def reports(self) -> list[Statement]:
        return sorted(self._of("case"), key=_IN_TIME)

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
        heard, whole = [s for s in reports if self.muted.isdisjoint((s.seq, s.also))], reports is self.reports
        known = self._workings.cases.get(whole)
        if not known or known[0] != heard:
            known = self._workings.cases[whole] = heard, cases_from(list(map(self._reported, heard)))
        return known[1]

    def fact_of(self, note: Statement, zone: tzinfo) -> Fact:
        """Return a note's first fact, from only the statements that bear on it. There may be thousands of others."""
        names, policy = self.names, self.holder.policy
        own = [said for said in self._facts if said.seq == note.seq]
        subjects, slots = set(map(names.key, own)), {slot for said in own for slot in weighed_with(said.slot)}
        bearing = [s for s in (*self._facts, *self._amendments) if s.slot in slots and names.key(s) in subjects]
        if NOTE not in policy.single_slots:
            topics = {value_of(NOTE, said.value).topic for said in own}
            bearing = [s for s in bearing if s.slot != NOTE or s.change or value_of(NOTE, s.value).topic in topics]
        return self.fact(Files().updated(bearing, [], names, policy).by_message[note.seq][0], zone)

    def subject(self, said: Statement) -> str:
        return self.names.subject(said)

    def entity(self, name: str) -> str:
        return self.names.entity(name)

    def id_of(self, belief: FactVersion) -> str:
        return record_id(self.holder.user, *belief.first.key, FACT)

    def message_id(self, said: Statement) -> str:
        return said.message_key or record_id(self.holder.user, said.seq)

    def fact(self, belief: FactVersion, zone: tzinfo) -> Fact:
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
        return Reported.of(said, record_id(self.holder.user, *said.key, CASE), self.message_id(said))


def _took_effect(said: Statement, zone: tzinfo) -> datetime:
    """ "I moved on Friday" holds from Friday. A day still to come, or of a birth, is not when it began to hold."""
    spoken = from_micros(said.at, zone)
    if said.day and said.change and said.day < spoken.toordinal():
        return datetime.combine(date.fromordinal(said.day), time(), zone)
    return spoken


class StatementLog:
    """One user's statements, with the fact state of each namespace kept until they change or one expires."""

    def __init__(self, holder: FactOwner, statements: Iterable[Statement] = ()) -> None:
        self.holder = holder
        self.statements = {said.key: said for said in statements}
        self._views: dict[str, tuple[FactState, int | None]] = {}
        self.workings: dict[str, Workings] = {}

    def put(self, statements: Sequence[Statement]) -> None:
        if any(self.statements.get(said.key) != said for said in statements):
            self.statements.update((said.key, said) for said in statements)
            self._views = {}

    def remove(self, key: Key) -> None:
        del self.statements[key]
        self._views = {}

    def copy(self) -> "StatementLog":
        twin = StatementLog(self.holder)
        twin.statements, twin._views, twin.workings = dict(self.statements), self._views, self.workings
        return twin

    def fact_state(self, namespace: str, now: int) -> FactState:
        """A namespace knows what was said within it, and in those that contain it."""
        view = self._views.get(namespace)
        if not view or passed(view[1], now):
            every = self.statements.values()
            spaces = {n for n in {said.namespace for said in every} if within(n, namespace) or within(namespace, n)}
            seen = [s for s in every if s.namespace in spaces and (s.expires is None or s.expires > now)]
            made = FactState(self.holder, seen, self.workings.setdefault(namespace, Workings()))
            view = self._views[namespace] = made, min([said.expires for said in seen if said.expires], default=None)
        return view[0]
