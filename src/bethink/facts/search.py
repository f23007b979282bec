"""Finds the facts that a question bears on."""

from typing import NamedTuple

from bethink import cases
from bethink.extract.slots import NOTE, SLOTS, USER, speaks_of
from bethink.extract.values import mentions, name_key
from bethink.facts.entities import oldest_first
from bethink.facts.graph import reached
from bethink.facts.reconcile import FactVersion
from bethink.facts.state import FactState

_MOST_OF_A_KIND = 6


class Relevant(NamedTuple):
    """The facts that bear on a question, by how they do."""

    linked: list[FactVersion]
    """The relations that lead to whom the question is about, and what it asks about them."""
    nearby: list[FactVersion]
    """Other facts of those whom it names or leads to."""
    own: list[FactVersion]
    """The asker's, where it speaks of their slot or value."""


def relevant(plain: str, speaker: str | None, fact_state: FactState) -> Relevant:
    """Return the active facts that bear on the folded question `plain`, which `speaker` asks."""
    found = Relevant([], [], [])
    if not fact_state.active:
        return found
    spoken: dict[str, bool] = {}

    def asked(subject: str) -> list[FactVersion]:
        entity_facts = fact_state.files.on(subject)
        for slot in entity_facts.by_slot.keys() - spoken.keys():
            label = slot.replace("_", " ")
            spoken[slot] = speaks_of(slot, plain) if slot in SLOTS else slot != NOTE and mentions(plain, label)
        in_slot = oldest_first(
            b for slot, held in entity_facts.by_slot.items() if spoken[slot] for b in held[-_MOST_OF_A_KIND:]
        )
        return list(dict.fromkeys(entity_facts.named_in(plain)[::-1] + in_slot[::-1]))[:_MOST_OF_A_KIND]

    for path in reached(plain, speaker or USER, fact_state).values():
        theirs = fact_state.active.get(path.name, [])
        wanted = asked(path.name)
        hopped = path.links or "." in path.name
        group = found.linked if hopped and wanted else found.nearby
        group.extend([*path.links, *wanted])
        found.nearby.extend(belief for belief in theirs[::-1][:_MOST_OF_A_KIND] if belief not in wanted)
    for key in dict.fromkeys([name_key(speaker or USER), USER]):
        found.own.extend(asked(key))
    return found


def unsettled(plain: str, fact_state: FactState) -> list[int]:
    """Return the messages of a problem that the question is about, where the rules could not tell how it ended.

    What was said after them goes into the prompt, so that the model can read an outcome that the rules missed.
    """
    ids = (b for b in fact_state.active.get(USER, ()) if _is_reference(b))
    if found := cases.relevant(fact_state.cases_for(plain), plain, ""):
        unclear = [c for c in found if c.status == "open" or any(step.outcome == "proposed" for step in c.steps)]
        sources, references = {id for c in unclear for id in c.sources}, {c.reference for c in unclear}
        seqs = (
            [statement.seq for statement in fact_state.reports if fact_state.message_id(statement) in sources]
            if sources
            else []
        )
        return seqs + [statement.seq for b in ids if b.support[0].value in references for statement in b.support]
    pointed = USER in fact_state.active and cases.points_back(plain)
    if pointed and (latest := max(ids, key=lambda belief: belief.support[-1].at, default=None)):
        return [statement.seq for statement in latest.support]
    return []


def _is_reference(belief: FactVersion) -> bool:
    statement = belief.support[0]
    return (
        statement.origin == "rules" and statement.slot not in (*SLOTS, NOTE) and any(map(str.isdigit, statement.value))
    )
