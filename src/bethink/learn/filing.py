"""Files beliefs by subject, statement and message, so that a new fact costs no more than its own subject's."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

from bethink.learn.naming import Names
from bethink.learn.reconciling import Belief, Policy, reconciled
from bethink.learn.values import family, mentions, name_key
from bethink.records.statements import Key, Statement

_ROLES = {"son": "child", "daughter": "child"} | {
    role: role for role in ("child", "mother", "father", "spouse", "sister", "brother", "cousin", "pet")
}
_OLDEST = 150


@dataclass(frozen=True)
class Dossier:
    """All that was said about one subject, and what it comes to. A prompt reads its indexes, not every belief."""

    statements: list[Statement]
    folds: dict[tuple[Statement, ...], list[Belief]]
    """The result for each family of slots."""
    beliefs: list[Belief]

    @cached_property
    def active(self) -> list[Belief]:
        return [belief for belief in self.beliefs if belief.status == "active"]

    @cached_property
    def by_slot(self) -> dict[str, list[Belief]]:
        """The active beliefs, as are the rest."""
        found: dict[str, list[Belief]] = {}
        for belief in self.active:
            found.setdefault(belief.support[0].slot, []).append(belief)
        return found

    @cached_property
    def on_record(self) -> list[Belief]:
        recorded = any(said.source == "system" for said in self.statements)
        return [belief for belief in self.active if belief.source == "system"] if recorded else []

    def named_in(self, plain: str) -> list[Belief]:
        likely = [belief for key, belief in zip(self._values, self.active, strict=True) if key in plain]
        return [b for b in likely if len(b.support[0].value) > 1 and mentions(plain, b.support[0].value)]

    @cached_property
    def _values(self) -> list[str]:
        return [name_key(belief.support[0].value) for belief in self.active]


_BLANK = Dossier([], {}, [])


@dataclass(frozen=True)
class Files:
    """Each is made from an earlier one, with which it shares all that is the same. None is changed afterwards."""

    names: Names | None = None
    facts: list[Statement] = field(default_factory=list)
    amendments: list[Statement] = field(default_factory=list)
    dossiers: dict[str, Dossier] = field(default_factory=dict)
    active: dict[str, list[Belief]] = field(default_factory=dict)
    by_key: dict[Key, Belief] = field(default_factory=dict)
    by_message: dict[int, list[Belief]] = field(default_factory=dict)
    inactive: set[Belief] = field(default_factory=set)
    pinned: set[Belief] = field(default_factory=set)

    def on(self, subject: str) -> Dossier:
        return self.dossiers.get(subject, _BLANK)

    def updated(self, facts: list[Statement], amendments: list[Statement], names: Names, policy: Policy) -> "Files":
        count = len(self.facts)
        if (names, amendments, facts[:count]) == (self.names, self.amendments, self.facts):
            added = _by_subject(facts[count:], names)
            stated = {key: [*self.on(key).statements, *new] for key, new in added.items()}
        else:
            stated = {key: [] for key in self.dossiers} | _by_subject([*facts, *amendments], names)
        indexes = (self.dossiers.copy(), self.active.copy(), self.by_key.copy(), self.by_message.copy())
        files = Files(names, facts, amendments, *indexes, self.inactive.copy(), self.pinned.copy())
        renamed, gone, come = names != self.names, set[Belief](), set[Belief]()
        for key, said in stated.items():
            old = self.on(key)
            if renamed or said != old.statements:
                files._put(key, new := _dossier(said, old, names, policy))
                gone.update(old.beliefs)
                come.update(new.beliefs)
        # All go before any is filed, because a new name moves statements from one subject to another.
        for belief in gone - come:
            files._remove(belief)
        for belief in come - gone:
            files._file(belief)
        return files

    def _put(self, subject: str, dossier: Dossier) -> None:
        self.dossiers[subject], self.active[subject] = dossier, dossier.active
        if not dossier.statements:
            del self.dossiers[subject]
        if not dossier.active:
            del self.active[subject]

    def _remove(self, belief: Belief) -> None:
        self.inactive.discard(belief)
        self.pinned.discard(belief)
        for said in belief.support:
            self.by_key.pop(said.key, None)
        for seq in belief.messages:
            if others := [other for other in self.by_message.pop(seq) if other is not belief]:
                self.by_message[seq] = others

    def _file(self, belief: Belief) -> None:
        if belief.status != "active":
            self.inactive.add(belief)
        elif belief.pinned:
            self.pinned.add(belief)
        for said in belief.support:
            self.by_key[said.key] = belief
        for seq in belief.messages:
            others = self.by_message.get(seq)
            self.by_message[seq] = oldest_first([*others, belief]) if others else [belief]


def oldest_first(beliefs: Iterable[Belief]) -> list[Belief]:
    return sorted(beliefs, key=lambda belief: ((said := belief.support[0]).at, said.seq, said.part))


def weighed_with(slot: str) -> set[str]:
    """The slots on which a subject's beliefs in this one depend."""
    return set(_ROLES) if slot in _ROLES else {"likes", "dislikes"} if family(slot) == "likes" else {slot}


def _by_subject(statements: Iterable[Statement], names: Names) -> dict[str, list[Statement]]:
    found = defaultdict(list)
    for said in statements:
        found[names.key(said)].append(said)
    return found


def _dossier(statements: list[Statement], earlier: Dossier, names: Names, policy: Policy) -> Dossier:
    families = defaultdict(list)
    for said in statements:
        families[family(said.slot)].append(said)
    folds = {group: earlier.folds.get(group) or reconciled(group, policy) for group in map(tuple, families.values())}
    beliefs = oldest_first(belief for belief in chain(*folds.values()) if belief.support[0].state != "erased")
    return Dossier(statements, folds, list(_constrained(beliefs, names)))


def _constrained(beliefs: list[Belief], names: Names) -> Iterator[Belief]:
    """Hold back what the graph cannot contain. The folds are shared, so a belief is copied to be changed."""
    roles: dict[str, str] = {}
    for belief in beliefs:
        said, reason = belief.support[0], ""
        if belief.status == "active" and said.slot == "age":
            years = re.match(r"\d{1,9}(?! ?(?:days?|weeks?|天|周))\b", said.value, re.ASCII)
            reason = "nobody is that old" if years and int(years[0]) > _OLDEST else ""
        elif belief.status == "active" and said.slot in _ROLES:
            if (other := name_key(names.entity(said.value))) == names.key(said):
                reason = "it relates a subject to itself"
            elif roles.setdefault(other, _ROLES[said.slot]) != _ROLES[said.slot]:
                reason = "the same two are already related in another way"
        held = reason and belief.source in ("user", "assistant") and belief.confidence < 1
        yield replace(belief, status="pending", reason=reason) if held else belief
