"""Edits, reversals and notes that update one another."""

from datetime import date

import pytest
from knowing import prompt, tell, triples, values

from bethink import InputError


def test_rewording_an_appointment_keeps_its_day_unless_another_is_named(plain):
    tell(plain, "I have a dentist appointment on 14 July")
    (booked,) = plain.facts(slot="commitment")
    reworded = plain.update(booked.id, "dental check-up")
    assert reworded.on == booked.on == date(2026, 7, 14)
    assert plain.update(reworded.id, "dental check-up on 20 July").on == date(2026, 7, 20)


def relative(scope, slot, name):
    scope.remember(subject=name, slot="city", value="Ghent")
    return scope.remember(slot=slot, value=name)


def cities(scope, slot):
    return [fact.value for fact in scope.graph().follow("user", slot, "city")]


@pytest.mark.parametrize("slot", ["sister", "mother", "pet"])
def test_a_renamed_relative_keeps_her_facts(plain, slot):
    link = relative(plain, slot, "Oda")
    for name in ("Ida", "伊达", "Oda", "Edda"):
        link = plain.update(link.id, name)
        assert (cities(plain, slot), triples(plain.facts(slot="city"))) == (["Ghent"], [(name, "city", "Ghent")])
    plain.revert(link.id)
    assert triples(plain.facts(slot="city")) == [("Oda", "city", "Ghent")]


@pytest.mark.parametrize(("name", "kept"), [("Katherine", ["Ghent"]), ("Yusuf", [])])
def test_a_new_boss_is_somebody_else_unless_the_name_is_respelt(plain, name, kept):
    plain.update(relative(plain, "boss", "Catherine").id, name)
    assert cities(plain, "boss") == kept


@pytest.mark.parametrize("slot", ["city", "allergy", "locker"])
def test_reverting_twice_brings_the_edit_back(plain, slot):
    first = plain.remember(slot=slot, value="A1")
    third = plain.update(plain.update(first.id, "B2").id, "C3")
    for undone, left in [(third, "B2"), (third, "C3"), (first, "A1"), (third, "C3")]:
        plain.revert(undone.id)
        assert values(plain) == [left]


def test_approving_a_value_that_was_replaced_since_is_refused(plain):
    doubt = plain.remember(slot="city", value="Hull", confidence=0.5, at="2026-01-01")
    plain.remember(slot="city", value="York", at="2026-02-01")
    with pytest.raises(InputError, match="use `update`"):
        plain.approve(doubt.id)
    assert plain.review() == [doubt]
    plain.update(doubt.id, "Hull")
    assert values(plain) == ["Hull"]


@pytest.mark.parametrize(
    "notes",
    [
        ("The staging port is 5000", "staging port is now 5050", "Staging port changed to 6060."),
        ("Default branch is master", "Default branch is main now"),
        ("Standup is at 9:30", "Standup is now at 10:15"),
        ("测试环境端口是5000", "测试环境端口改成5050", "测试环境端口现在是6060"),
    ],
)
def test_a_note_that_plainly_updates_another_replaces_it(plain, notes):
    plain.remember(notes[0], pin=True)
    latest = [plain.remember(note) for note in notes[1:]][-1]
    assert (plain.facts(), latest.pinned) == ([latest], True)
    plain.revert(latest.id)
    assert values(plain) == [notes[-2]]


@pytest.mark.parametrize(
    "notes",
    [
        ("The staging port is 5000", "The admin port is now 5050"),
        ("The staging port is 5000", "The staging port is now behind the firewall"),
        ("The build is flaky", "The build is now cached"),
    ],
)
def test_notes_that_may_both_be_true_both_stand_with_their_dates(plain, notes):
    for month, note in enumerate(notes, 1):
        plain.remember(note, at=f"2026-0{month}-01")
    shown = prompt(plain, " ".join(notes))
    assert len(plain.facts()) == 2
    assert all(part in shown for part in (*notes, "2026-01-01", "2026-02-01"))
