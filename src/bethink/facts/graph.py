"""The facts as a graph: subjects are its entities, and a fact whose value is one is a relation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo

from bethink.extract.kin import relation_of
from bethink.extract.slots import NOTE, RELATING, SLOTS, USER, speaks_of
from bethink.extract.values import mentions, name_key
from bethink.facts.entities import oldest_first
from bethink.facts.reconcile import FactVersion
from bethink.facts.state import FactState
from bethink.records.graphs import Entity, Graph, Relation
from bethink.records.statements import PROFILE

_THINGS = {"city": "place", "employer": "organisation", "pet": "animal"}
_POSSESSIVE = re.compile(r"\b(?:my|our|mine)\b|[我咱俺]")


@dataclass(frozen=True, slots=True)
class Path:
    """How a text leads to an entity. One that it names outright has no links."""

    name: str
    links: tuple[FactVersion, ...]


def reached(plain: str, speaker: str, fact_state: FactState) -> dict[str, Path]:
    """Return the entities that folded text names, and those that its words for relations lead to in two hops."""
    own = list(dict.fromkeys([name_key(speaker), USER]))
    aliases = fact_state.names.aliases
    named = sorted((plain.index(key), key) for key in (*fact_state.active, *aliases) if key in plain)
    found = {
        subject: Path(subject, ())
        for _, key in named
        if len(key) > 1 and (subject := name_key(aliases.get(key, key))) not in own and mentions(plain, key)
    }
    relations = [slot for slot in RELATING if speaks_of(slot, plain)]
    # Chinese often leaves the "my" out.
    from_speaker = _POSSESSIVE.search(plain) or not (found or plain.isascii())
    frontier = [*found.values(), *(Path(key, ()) for key in own if from_speaker)]
    for _ in range(2):
        frontier = [path for start in frontier for path in _next(start, relations, plain, fact_state)]
        frontier = [found.setdefault(path.name, path) for path in frontier if path.name not in (*found, *own)]
    return found


def _next(start: Path, relations: list[str], plain: str, fact_state: FactState) -> Iterator[Path]:
    for subject in fact_state.active if relations else ():
        person, _, label = subject.rpartition(".")
        if person == start.name and relation_of(label) in relations:
            yield Path(subject, start.links)
    for belief in fact_state.active.get(start.name, ()):
        statement = belief.support[0]
        is_open = statement.slot not in SLOTS and statement.origin not in ("rules", PROFILE)
        if statement.slot in relations or (is_open and mentions(plain, statement.slot.replace("_", " "))):
            key = name_key(fact_state.entity(statement.value))
            if statement.slot in relations or key in fact_state.active:
                yield Path(key, (*start.links, belief))


def graph_of(fact_state: FactState, zone: tzinfo) -> Graph:
    """Return the entities and relations in the active facts, with their times in `zone`."""
    entities: dict[str, Entity] = {}
    relations = []

    def entity(name: str, kind: str) -> Entity:
        found = entities.setdefault(name_key(name), Entity(name, kind, [], []))
        if found.kind == "thing" and kind != "thing":
            found = entities[name_key(name)] = Entity(found.name, kind, found.aliases, found.facts)
        return found

    for first in oldest_first(beliefs[0] for beliefs in fact_state.active.values()):
        for fact in (
            fact_state.fact(belief, zone) for belief in fact_state.active[fact_state.names.key(first.support[0])]
        ):
            person, _, label = fact.subject.rpartition(".")
            relation = relation_of(label) if label in RELATING or person == USER or "_" in label else ""
            start = entity(fact.subject, "person" if fact.subject == USER else "thing")
            if person and relation in RELATING and not start.facts:
                entity(fact.subject, _THINGS.get(relation, "person"))
                relations.append(Relation(entity(person, "person").name, relation, start.name, fact.id))
            start.facts.append(fact)
            target = fact_state.entity(fact.value)
            if fact.slot == "alias":
                start.aliases.append(fact.value)
            elif fact.slot in (*RELATING, *_THINGS):
                end = entity(target, _THINGS.get(fact.slot, "person"))
                relations.append(Relation(start.name, fact.slot, end.name, fact.id))
            elif fact.slot not in (NOTE, "name") and name_key(target) in fact_state.active:
                relations.append(Relation(start.name, fact.slot, entity(target, "thing").name, fact.id))
    return Graph(list(entities.values()), relations)
