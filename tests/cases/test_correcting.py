"""An operator puts right what was read of a case."""

import asyncio

import pytest
from talk import assistant, text_of, user

from bethink import AsyncMemory, ForbiddenError, InputError, NotFoundError

STORY = [
    user("Order QX-20931: my payment failed"),
    assistant("Please restart the app."),
    user("no luck"),
    assistant("Please rebind the card."),
]


def reported(scope):
    scope.add(STORY, session="monday")
    (case,) = scope.cases()
    return case.id


def standing(case):
    return case.status, [(step.text, step.outcome) for step in case.steps]


def test_a_verified_step_solves_the_case_and_reaches_the_prompt(opened, store):
    mei = opened(store, embedder=None).user("mei")
    case = mei.correct_case(reported(mei), step="REBIND", outcome="verified", by="ann")
    assert standing(case) == ("solved", [("restart the app", "failed"), ("rebind the card", "verified")])
    assert opened(store, embedder=None).user("mei").cases() == [case]
    assert "verified: rebind the card" in text_of(mei.context("What about QX-20931?", session="new"))
    assert ("case corrected", "ann") in [(entry.action, entry.actor) for entry in mei.audit()]
    assert [fact.slot for fact in mei.facts()] == ["order"]


@pytest.mark.parametrize(
    ("correction", "expected"),
    [
        ({"step": "rebind", "outcome": "failed"}, ("open", ["failed", "failed"])),
        ({"step": "rebind", "outcome": "removed"}, ("open", ["failed"])),
        ({"status": "open"}, ("open", ["failed", "proposed"])),
        ({"step": "call the bank", "outcome": "failed"}, ("solved", ["failed", "verified", "failed"])),
    ],
)
def test_a_false_fix_is_taken_back(plain, correction, expected):
    id = reported(plain)
    plain.add(user("that worked, thanks"), session="monday")
    case = plain.correct_case(id, **correction)
    assert (case.status, [step.outcome for step in case.steps]) == expected


def test_later_messages_still_move_a_corrected_case_on(plain, clock):
    case = plain.correct_case(reported(plain), problem="The card is declined", status="solved")
    assert (case.problem, case.status) == ("The card is declined", "solved")
    clock.advance(days=1)
    plain.add(user("Order QX-20931: the card is declined again"), session="tuesday")
    assert [case.status for case in plain.cases()] == ["reopened"]


@pytest.mark.parametrize(
    ("correction", "cause"),
    [
        ({}, "give a step"),
        ({"step": "rebind"}, "give a step"),
        ({"step": "rebind", "outcome": "fine"}, "outcome must be"),
        ({"step": "the", "outcome": "failed"}, "2 steps"),
        ({"step": "pray", "outcome": "removed"}, "no step"),
        ({"step": "rebind", "outcome": "verified", "status": "open"}, "cannot be open"),
        ({"problem": "x" * 200}, "160"),
    ],
)
def test_a_bad_correction_names_its_cause(plain, correction, cause):
    with pytest.raises(InputError, match=cause):
        plain.correct_case(reported(plain), **correction)


def test_only_the_application_corrects_and_only_that_users_case(opened, file):
    memory = opened(file, embedder=None)
    mei = memory.user("mei")
    id = reported(mei)
    with pytest.raises(NotFoundError):
        memory.user("ivo").correct_case(id, status="solved")
    with pytest.raises(ForbiddenError):
        mei.acting_as("user").correct_case(id, status="solved")


def test_a_correction_goes_with_its_case(plain):
    id = reported(plain)
    plain.correct_case(id, step="phone Zephyr Bank", outcome="verified")
    plain.forget(id)
    assert plain.cases() == []
    assert "Zephyr" not in plain.recall("phone the bank").text + repr(plain.messages())


def test_a_case_is_corrected_over_rest(serve, opened, location):
    server = serve(opened(location, embedder=None))
    id = reported(server.memory.user("mei"))
    assert server.call("correct_case", server.key(user="mei"), 403, id=id, problem="None") == "forbidden"
    assert server.call("correct_case", id=id, step="rebind", outcome="verified")["status"] == "solved"


def test_a_case_is_corrected_asynchronously(file):
    async def correct():
        async with AsyncMemory(file, embedder=None) as memory:
            mei = memory.user("mei")
            await mei.add(STORY, session="monday")
            (case,) = await mei.cases()
            return await mei.correct_case(case.id, status="solved")

    assert asyncio.run(correct()).status == "solved"
