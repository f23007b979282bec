"""Reviewing, editing and grading: one act for each decision, its true outcome, and a way back."""

import re

import pytest
from browsing import button, follow, press, values, visit
from playwright.sync_api import expect
from talk import assistant, user


@pytest.fixture
def mei(empty):
    return empty.user("mei")


def test_a_decision_is_made_once_can_be_undone_and_overrules_nobody(page, empty, mei):
    for slot, value in [("diet", "vegan"), ("employer", "Acme"), ("city", "York")]:
        mei.remember(slot=slot, value=value, source="user", confidence=0.4)
    cards, outcome = page.locator(".decision"), page.locator(".outcome")
    visit(page, empty, "users/mei/review")
    button(cards.first, "Approve").dblclick(delay=60)
    expect(outcome).to_contain_text("Approved. “vegan” now holds.")
    expect(cards).to_have_count(2)
    assert values(mei) == ["vegan"]
    press(page, "Undo")
    expect(cards).to_have_count(3)
    assert values(mei) == []

    mei.approve(mei.review()[0].id, by="another operator")
    press(cards.first, "Reject")
    expect(outcome).to_contain_text("has changed since it was shown, so nothing was done. “vegan” now holds.")
    expect(cards).to_have_count(2)
    assert values(mei) == ["vegan"]

    press(cards.first, "Edit")
    page.get_by_role("dialog").get_by_role("textbox").fill("Acre")
    press(page, "Save")
    expect(outcome).to_contain_text("Edited. “Acre” now holds.")
    press(page, "Undo")
    expect(outcome).to_contain_text("Undone")
    assert (values(mei), [fact.value for fact in mei.review()]) == (["vegan"], ["Acme", "York"])


def test_an_edit_shows_its_outcome_and_who_made_it(page, empty, mei):
    mei.remember(slot="plan", value="Basic", source="system")
    mei.remember(slot="city", value="Leeds", source="user")
    mei.remember(slot="city", value="Hull", source="user", confidence=0.4)
    visit(page, empty, "users/mei/facts")
    for old, new, outcome in [("Basic", "Gold", "does not hold (disputed)"), ("Leeds", "York", "now holds")]:
        page.locator(".fact", has_text=old).click()
        press(page, "Edit")
        page.keyboard.type(f"{new}\n")
        expect(page.locator(".toast").last).to_contain_text(f"“{new}” {outcome}")
    follow(page, "Audit trail")
    expect(page.locator("tr", has_text="edited").first).to_contain_text(re.compile("York.*operator"))
    page.locator("nav").get_by_role("link", name="Review").click()
    expect(page.locator(".decision", has_text="Gold")).to_contain_text(re.compile("Believed now.*Basic"))


def answer(scope, question, session):
    context = scope.context(question, session=session)
    scope.add([user(question), assistant("Noted.")], session=session)
    return context


def test_a_grade_is_given_once_with_visible_marks_and_can_be_undone(page, empty, mei):
    mei.add(user("The ferry leaves from pier nine.", id="pier", at="2026-06-01"), session="old")
    for number in range(2):
        answer(mei, f"What is {number} squared?", f"sums {number}")
    outcome, marked = page.locator(".outcome"), page.locator(".quotation:has(:checked)")
    visit(page, empty, "users/mei/grading")
    button(page, "Yes").dblclick(delay=60)
    expect(outcome).to_contain_text("With no message marked as needed, it stays out of the recall set")
    expect(page.get_by_role("heading", name="Turn 2 of 2")).to_be_visible()
    press(page, "Export as a recall set")
    expect(page.locator(".toast")).to_contain_text("Graded turns: 1, but none has a message marked as needed")
    press(page, "Undo")
    expect(page.get_by_role("heading", name="Turn 1 of 2")).to_be_visible()
    assert mei.turns(only="graded") == []

    search = page.get_by_label("Find another earlier message")
    search.fill("ferry pier")
    page.locator(".search + .stack .quotation", has_text="pier nine").get_by_label("Needed").check()
    search.fill("")
    expect(page.locator(".search + .stack .quotation")).to_have_count(0)
    expect(marked).to_be_visible()
    press(page, "No")
    expect(page.get_by_role("heading", name="Turn 2 of 2")).to_be_visible()
    assert [turn.grade.needed for turn in mei.turns(only="graded")] == [["pier"]]

    mei.grade(mei.turns()[0].id, "unneeded")
    press(page, "Yes")
    expect(outcome).to_contain_text("has changed since it was shown, so nothing was done")
    assert mei.quality().grades.unneeded == 1


def test_another_sample_has_other_turns(page, empty, mei):
    for number in range(52):
        answer(mei, f"Question {number}?", str(number))
    visit(page, empty, "users/mei/grading")
    expect(page.get_by_role("heading", name="Turn 1 of 50")).to_be_visible()
    skip_all = """async () => {
        const seen = [];
        for (let skip; (skip = document.querySelector("[aria-keyshortcuts=s]")); ) {
            seen.push(document.querySelector(".bubble .said").textContent);
            skip.click();
            await new Promise(setTimeout);
        }
        return seen;
    }"""
    first = page.evaluate(skip_all)
    press(page, "Take another sample")
    expect(page.get_by_role("heading", name="Turn 1 of 2")).to_be_visible()
    assert len({*first, *page.evaluate(skip_all)}) == 52
