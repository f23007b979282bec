"""Entities and their relations, and how they are written for other tools."""

import re
from collections import defaultdict
from dataclasses import dataclass
from xml.etree import ElementTree

from bethink.records.facts import Fact

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_CYPHER_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t", "\0": ""})


@dataclass(frozen=True, slots=True)
class Entity:
    """A person or thing, with its other names and the facts about it."""

    name: str
    """Its fullest name. The user is 'user'."""
    kind: str
    """A person, place, organisation, animal or thing."""
    aliases: list[str]
    """Its other names."""
    facts: list[Fact]
    """The facts that hold of it."""


@dataclass(frozen=True, slots=True)
class Relation:
    """A link from one entity to another, with the id of the fact that states it."""

    subject: str
    slot: str
    object: str
    """The entity that it leads to."""
    fact: str
    """The id of the fact that states it."""


@dataclass(frozen=True, slots=True)
class Graph:
    """The entities that a scope's facts name, and the relations between them."""

    entities: list[Entity]
    """The people, places and things."""
    relations: list[Relation]
    """The links between them."""

    def entity(self, name: str) -> Entity | None:
        """Return the entity with this name or alias, in any case, or None."""
        wanted = name.casefold()
        return next((e for e in self.entities if wanted in map(str.casefold, [e.name, *e.aliases])), None)

    def around(self, name: str, hops: int = 1) -> "Graph":
        """Return the part within some hops of an entity, in either direction."""
        near = {start.name} if (start := self.entity(name)) else set()
        for _ in range(min(hops, len(self.entities))):
            near |= {end for r in self.relations if {r.subject, r.object} & near for end in (r.subject, r.object)}
        relations = [relation for relation in self.relations if {relation.subject, relation.object} <= near]
        return Graph([entity for entity in self.entities if entity.name in near], relations)

    def follow(self, name: str, *slots: str) -> list[Fact]:
        """Return the facts reached from an entity along slots, as in `follow("user", "sister", "allergy")`."""
        here, facts = [self.entity(name)], []
        for slot in slots:
            starts = [entity for entity in here if entity]
            facts = [fact for entity in starts for fact in entity.facts if fact.slot == slot]
            names = {entity.name for entity in starts}
            here = [self.entity(r.object) for r in self.relations if r.slot == slot and r.subject in names]
        return facts

    def graphml(self) -> str:
        """Return the graph as a GraphML document."""
        root = ElementTree.Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
        properties = {entity.name: _properties(entity) for entity in self.entities}
        names = dict.fromkeys(name for found in properties.values() for name in found)
        keys = {("node", name): f"d{at}" for at, name in enumerate(names)} | {("edge", "slot"): "slot"}
        for (owner, name), key in keys.items():
            described = {"id": key, "for": owner, "attr.name": _NOT_XML.sub("", name), "attr.type": "string"}
            ElementTree.SubElement(root, "key", described)
        graph = ElementTree.SubElement(root, "graph", edgedefault="directed")
        ids = {name: f"n{at}" for at, name in enumerate(properties)}
        for name, found in properties.items():
            node = ElementTree.SubElement(graph, "node", id=ids[name])
            for field, text in found.items():
                ElementTree.SubElement(node, "data", key=keys["node", field]).text = _NOT_XML.sub("", text)
        for relation in self.relations:
            edge = ElementTree.SubElement(graph, "edge", source=ids[relation.subject], target=ids[relation.object])
            ElementTree.SubElement(edge, "data", key="slot").text = _NOT_XML.sub("", relation.slot)
        ElementTree.indent(root)
        return ElementTree.tostring(root, "unicode") + "\n"

    def cypher(self) -> str:
        """Return Cypher statements that merge the graph into a graph database."""
        lines = []
        for entity in self.entities:
            fields = ", ".join(f"{_identifier(name)}: {_literal(text)}" for name, text in _properties(entity).items())
            lines.append(f"MERGE (e:Entity {{id: {_literal(entity.name)}}}) SET e += {{{fields}}};")
        for r in self.relations:
            ends = f"(a:Entity {{id: {_literal(r.subject)}}}), (b:Entity {{id: {_literal(r.object)}}})"
            lines.append(f"MATCH {ends} MERGE (a)-[:{_identifier(r.slot.upper())}]->(b);")
        return "".join(f"{line}\n" for line in lines)


def _properties(entity: Entity) -> dict[str, str]:
    values = defaultdict(list)
    for fact in entity.facts:
        values[fact.slot].append(fact.value)
    return {slot: "; ".join(found) for slot, found in values.items()} | {
        "id": entity.name,
        "label": entity.name,
        "kind": entity.kind,
    }


def _literal(text: str) -> str:
    return f"'{text.translate(_CYPHER_ESCAPES)}'"


def _identifier(name: str) -> str:
    return "`" + re.sub(r"\W", "_", name) + "`"
