"""Facts that are kept up to date one subject at a time must be those that are worked out afresh."""

import random
from datetime import UTC

import pytest
from knowing import tell, values

from bethink.facts import entities
from bethink.facts.state import FactState

pytestmark = pytest.mark.slow

SAYINGS = [
    *(f"I live in {city}" for city in ("Ely", "Hull")),
    *(f"My {kin} is called {name}" for kin in ("mother", "sister") for name in ("Ines", "Rosa")),
    *(f"{who} is allergic to {food}" for who in ("Ines", "My mother") for food in ("kiwi", "sesame")),
    *("I like jazz", "I hate jazz", "Make it York, not Ely", "Forget where I live", "My name is Ines"),
    *("Make it Ely, not Hull", "My printer is jammed", "It works now", "Forget the printer"),
]


def shown(fact_state):
    def facts(beliefs):
        return [fact_state.fact(belief, UTC) for belief in beliefs]

    lists = [facts(beliefs) for beliefs in (fact_state.beliefs, fact_state.pinned, fact_state.questions)]
    indexes = [{key: facts(found) for key, found in one.items()} for one in (fact_state.active, fact_state.by_message)]
    return lists, indexes, fact_state.cases, {key: facts([belief]) for key, belief in fact_state.by_key.items()}


@pytest.mark.parametrize("seed", range(6))
def test_facts_do_not_depend_on_when_they_were_last_worked_out(plain, seed):
    pick = random.Random(seed)
    for step in range(40):
        at = f"2026-01-{pick.randint(1, 28) if seed % 2 else 1 + step // 2:02}"
        if pick.random() < 0.6:
            tell(plain, pick.choice(SAYINGS), at=at, **pick.choice([{}, {"name": "Ines"}]))
        else:
            slot, value = pick.choice(["alias", "city", "son", "spouse", None]), pick.choice(["Ines", "Bo", "Ely"])
            fact = plain.remember(subject=pick.choice(["user", "Bo", "Rosa"]), slot=slot, value=value, at=at, pin=True)
            assert fact in plain.facts(status="all")
            if pick.random() < 0.3:
                plain.reject(fact.id)
        kept = plain._services.facts.state(plain._place)
        assert shown(kept) == shown(FactState(kept.holder, kept.statements))


def test_a_new_fact_leaves_the_other_subjects_alone(plain, monkeypatch):
    for number in range(60):
        plain.remember(subject=f"Guard {number}", slot="city", value="Ely")
    plain.facts()
    folded, named, fold, key = [], [], entities.reconciled, entities.Names.key
    monkeypatch.setattr(entities, "reconciled", lambda group, policy: folded.append(group) or fold(group, policy))
    monkeypatch.setattr(entities.Names, "key", lambda names, said: named.append(said) or key(names, said))
    plain.remember(subject="Guard 7", slot="eyes", value="grey")
    assert values(plain, subject="Guard 7") == ["Ely", "grey"]
    assert {said.subject for said in (*named, *sum(folded, ()))} == {"Guard 7"}


def test_a_turn_or_a_decision_works_out_only_the_slot_that_it_touches(plain, monkeypatch):
    tell(plain, "I live in Ely", "Make it York, not Ely", "I like jazz", "My printer is jammed")
    assert plain.audit() and plain.cases() and plain.facts()
    folded, fold = [], entities.reconciled
    monkeypatch.setattr(entities, "reconciled", lambda group, policy: folded.extend(group) or fold(group, policy))
    monkeypatch.setattr("bethink.facts.state.cases_from", lambda _: pytest.fail("the cases were worked out again"))
    tell(plain, "I am allergic to kiwi")
    assert plain.pin(plain.facts(slot="allergy")[0].id).pinned and plain.cases()
    assert {said.slot for said in folded} == {"allergy"}


def test_a_correction_stays_in_force_however_many_facts_follow(plain):
    tell(plain, "My address is 4 Mill Lane", "Change the address to 9 High Street")
    assert values(plain, subject="user") == ["9 High Street"]
    for number in range(25):
        plain.remember(subject=f"Guard {number}", slot="address", value="The keep")
    assert values(plain, subject="user") == ["9 High Street"]
