"""Resolves names to entities, and indexes facts by entity, statement and message."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from bethink.extract.slots import USER
from bethink.extract.values import family, mentions, name_key
from bethink.facts.editing import renamings
from bethink.facts.reconcile import FactVersion, Policy, reconciled
from bethink.facts.relatives import NAMING_SLOTS, relatives_meant
from bethink.records.statements import Key, Statement

_NAMING = frozenset(("name", "alias", *NAMING_SLOTS))


class Names(NamedTuple):
    """Resolves the names by which subjects are mentioned."""

    aliases: dict[str, str]
    """From the key of each other name that a subject goes by, to the subject."""
    own: set[str]
    """The keys of the user's names."""

    def entity(self, name: str) -> str:
        """Return the subject that `name` is an alias of, or else `name`."""
        return self.aliases.get(name_key(name), name)

    def subject(self, statement: Statement) -> str:
        """Return whom a statement is about. A speaker who has one of the user's names is the user."""
        if statement.speaker:
            person, dot, relation = statement.subject.partition(".")
            if person == statement.speaker and name_key(person) in self.own:
                return self.entity(f"{USER}{dot}{relation}")
        return self.entity(statement.subject)

    def key(self, statement: Statement) -> str:
        """Return a key that is the same for all statements about one subject."""
        return name_key(self.subject(statement))


def names_in(facts: Sequence[Statement], user: str | None, threshold: float) -> Names:
    """Return the aliases and the user's own names that facts give. An alias needs a confidence of `threshold`."""
    renamed = renamings(facts)
    naming = [statement for statement in facts if statement.slot in _NAMING]
    usable = [s for s in naming if s.state in (None, "approved") and s.confidence >= threshold and not s.negated]
    found = {name_key(statement.value): statement.subject for statement in usable if statement.slot == "alias"}
    present = [statement for statement in usable if name_key(statement.value) not in renamed]
    found |= relatives_meant(present, {statement.subject for statement in facts if "_" in statement.subject})
    found = {key: renamed.get(name_key(subject), subject) for key, subject in found.items()} | renamed
    own = [statement.value for statement in naming if (statement.subject, statement.slot) == (USER, "name")]
    return Names(
        {key: subject for key, subject in found.items() if key != USER and name_key(subject) not in found},
        set(map(name_key, [*own, user or USER])),
    )


_ROLES = {"son": "child", "daughter": "child"} | {
    role: role for role in ("child", "mother", "father", "spouse", "sister", "brother", "cousin", "pet")
}
_OLDEST = 150


@dataclass(frozen=True)
class EntityFacts:
    """All that was said about one subject, and what it comes to. A prompt reads its indexes, not every belief."""

    statements: list[Statement]
    folds: dict[tuple[Statement, ...], list[FactVersion]]
    """The result for each family of slots."""
    beliefs: list[FactVersion]

    @cached_property
    def active(self) -> list[FactVersion]:
        """The active facts, oldest first."""
        return [belief for belief in self.beliefs if belief.status == "active"]

    @cached_property
    def by_slot(self) -> dict[str, list[FactVersion]]:
        """The active facts in each slot."""
        found: dict[str, list[FactVersion]] = {}
        for belief in self.active:
            found.setdefault(belief.support[0].slot, []).append(belief)
        return found

    @cached_property
    def on_record(self) -> list[FactVersion]:
        """The active facts that a system of record stated."""
        recorded = any(statement.source == "system" for statement in self.statements)
        return [belief for belief in self.active if belief.source == "system"] if recorded else []

    def named_in(self, plain: str) -> list[FactVersion]:
        """Return the active facts whose value the folded text mentions."""
        likely = [belief for key, belief in zip(self._values, self.active, strict=True) if key in plain]
        return [b for b in likely if len(b.support[0].value) > 1 and mentions(plain, b.support[0].value)]

    @cached_property
    def _values(self) -> list[str]:
        return [name_key(belief.support[0].value) for belief in self.active]


_BLANK = EntityFacts([], {}, [])


@dataclass(frozen=True)
class Files:
    """An index of facts by subject, statement and message.

    Each is made from an earlier one, with which it shares all that is the same. None is changed afterwards.
    """

    names: Names | None = None
    facts: list[Statement] = field(default_factory=list)
    amendments: list[Statement] = field(default_factory=list)
    by_entity: dict[str, EntityFacts] = field(default_factory=dict)
    active: dict[str, list[FactVersion]] = field(default_factory=dict)
    by_key: dict[Key, FactVersion] = field(default_factory=dict)
    by_message: dict[int, list[FactVersion]] = field(default_factory=dict)
    inactive: set[FactVersion] = field(default_factory=set)
    pinned: set[FactVersion] = field(default_factory=set)

    def on(self, subject: str) -> EntityFacts:
        """Return what is known about the subject with this key, which may be nothing."""
        return self.by_entity.get(subject, _BLANK)

    def updated(self, facts: list[Statement], amendments: list[Statement], names: Names, policy: Policy) -> "Files":
        """Return the index for these statements. Only the subjects that have changed are reconciled again."""
        count = len(self.facts)
        if (names, amendments, facts[:count]) == (self.names, self.amendments, self.facts):
            added = _by_subject(facts[count:], names)
            stated = {key: [*self.on(key).statements, *new] for key, new in added.items()}
        else:
            stated = {key: [] for key in self.by_entity} | _by_subject([*facts, *amendments], names)
        indexes = (self.by_entity.copy(), self.active.copy(), self.by_key.copy(), self.by_message.copy())
        files = Files(names, facts, amendments, *indexes, self.inactive.copy(), self.pinned.copy())
        renamed = names != self.names
        old_beliefs: set[FactVersion] = set()
        new_beliefs: set[FactVersion] = set()
        for key, statements in stated.items():
            old = self.on(key)
            if renamed or statements != old.statements:
                new = _entity_facts(statements, old, names, policy)
                files._put(key, new)
                old_beliefs.update(old.beliefs)
                new_beliefs.update(new.beliefs)
        # All go before any is filed, because a new name moves statements from one subject to another.
        for belief in old_beliefs - new_beliefs:
            files._remove(belief)
        for belief in new_beliefs - old_beliefs:
            files._add(belief)
        return files

    def _put(self, subject: str, entity_facts: EntityFacts) -> None:
        self.by_entity[subject], self.active[subject] = entity_facts, entity_facts.active
        if not entity_facts.statements:
            del self.by_entity[subject]
        if not entity_facts.active:
            del self.active[subject]

    def _remove(self, belief: FactVersion) -> None:
        self.inactive.discard(belief)
        self.pinned.discard(belief)
        for statement in belief.support:
            self.by_key.pop(statement.key, None)
        for seq in belief.messages:
            if others := [other for other in self.by_message.pop(seq) if other is not belief]:
                self.by_message[seq] = others

    def _add(self, belief: FactVersion) -> None:
        if belief.status != "active":
            self.inactive.add(belief)
        elif belief.pinned:
            self.pinned.add(belief)
        for statement in belief.support:
            self.by_key[statement.key] = belief
        for seq in belief.messages:
            others = self.by_message.get(seq)
            self.by_message[seq] = oldest_first([*others, belief]) if others else [belief]


def oldest_first(beliefs: Iterable[FactVersion]) -> list[FactVersion]:
    """Return facts in the order in which they were first stated."""
    return sorted(beliefs, key=_when_first_stated)


def _when_first_stated(belief: FactVersion) -> tuple[int, int, int]:
    first = belief.support[0]
    return first.at, first.seq, first.part


def weighed_with(slot: str) -> set[str]:
    """Return the slots on which a subject's facts in `slot` depend."""
    if slot in _ROLES:
        return set(_ROLES)
    return {"likes", "dislikes"} if family(slot) == "likes" else {slot}


def _by_subject(statements: Iterable[Statement], names: Names) -> dict[str, list[Statement]]:
    found = defaultdict(list)
    for statement in statements:
        found[names.key(statement)].append(statement)
    return found


def _entity_facts(statements: list[Statement], earlier: EntityFacts, names: Names, policy: Policy) -> EntityFacts:
    families = defaultdict(list)
    for statement in statements:
        families[family(statement.slot)].append(statement)
    folds = {group: earlier.folds.get(group) or reconciled(group, policy) for group in map(tuple, families.values())}
    beliefs = oldest_first(belief for belief in chain(*folds.values()) if belief.support[0].state != "erased")
    return EntityFacts(statements, folds, list(_constrained(beliefs, names)))


def _constrained(beliefs: list[FactVersion], names: Names) -> Iterator[FactVersion]:
    """Hold back what the graph cannot contain. The folds are shared, so a belief is copied to be changed."""
    roles: dict[str, str] = {}
    for belief in beliefs:
        statement, reason = belief.support[0], ""
        if belief.status == "active" and statement.slot == "age":
            years = re.match(r"\d{1,9}(?! ?(?:days?|weeks?|天|周))\b", statement.value, re.ASCII)
            reason = "nobody is that old" if years and int(years[0]) > _OLDEST else ""
        elif belief.status == "active" and statement.slot in _ROLES:
            if (other := name_key(names.entity(statement.value))) == names.key(statement):
                reason = "it relates a subject to itself"
            elif roles.setdefault(other, _ROLES[statement.slot]) != _ROLES[statement.slot]:
                reason = "the same two are already related in another way"
        held = reason and belief.source in ("user", "assistant") and belief.confidence < 1
        yield replace(belief, status="pending", reason=reason) if held else belief
