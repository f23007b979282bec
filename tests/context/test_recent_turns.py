"""A session's own turns show nothing that was forgotten, and only the present wording of an edited question."""

from itertools import pairwise

import pytest
from talk import assert_valid_tool_sequence, assistant, calls, result, small_talk, text_of, user


def assert_well_formed(context):
    assert_valid_tool_sequence(context.messages)
    roles = [message["role"] for message in context.messages if message["role"] != "system"]
    assert roles[0] == "user" and all(one != other for one, other in pairwise(roles))


def each_way(scope, transcript, question):
    """Return the prompts for a question alone, after its transcript, and after a copy in another session."""
    whole = [*transcript, user(question)]
    return [
        scope.context(question, session="s"),
        scope.context(whole, session="s"),
        scope.context(whole[2:], session="s"),
        scope.context(whole, session="s", transcript=True),
        scope.context(whole, session="another"),
    ]


@pytest.mark.parametrize("way", ["ask", "forget"])
@pytest.mark.parametrize(
    ("said", "value", "echo", "request_"),
    [
        ("I live in Tarnwick", "Tarnwick", "Pack a coat. Tarnwick is windy.", "Please forget that I live in Tarnwick"),
        ("我住在澄迈", "澄迈", "Pack a coat. 澄迈风很大。", "请忘掉我住在哪里"),
    ],
)
def test_a_forgotten_fact_leaves_its_own_session(mei, way, said, value, echo, request_):
    transcript = [user("The canoe is red"), assistant("Nice."), user(said), calls("a"), result("a", "by the estuary")]
    transcript += [assistant("A fine estuary."), user("What should I pack?")]
    transcript += [calls("b", arguments=f'{{"town": "{value}"}}'), result("b", f"{value}: gales")]
    transcript += [assistant(echo, reasoning_content=f"They are in {value}.")]
    mei.add(transcript, session="s")
    assert value in text_of(mei.context("Go on", session="s"))
    if way == "ask":
        transcript += [user(request_), assistant(f"{value} is forgotten.")]
        mei.add(transcript, session="s")
    else:
        mei.forget(mei.facts()[0].id)
    for context in each_way(mei, transcript, "Go on"):
        shown = text_of(context)
        assert value not in shown and "estuary" not in shown and "Pack a coat." in shown
        assert_well_formed(context)
    assert value in mei.context(f"Is {value} far?", session="s").messages[-1]["content"]


def test_a_forgotten_case_leaves_its_own_session(mei):
    transcript = [user("The canoe is red"), assistant("Nice."), user("My router keeps dropping the connection")]
    transcript += [assistant("Try restarting the router."), user("That worked, thanks"), assistant("Good to hear.")]
    mei.add(transcript, session="s")
    mei.forget(mei.cases()[0].id)
    for context in each_way(mei, transcript, "Go on"):
        assert "router" not in text_of(context) and "canoe" in text_of(context)
        assert_well_formed(context)


def test_a_forgotten_turn_goes_with_its_tool_blocks(plain):
    call = assistant([{"type": "tool_use", "id": "t", "name": "map", "input": {}}])
    found = user([{"type": "tool_result", "tool_use_id": "t", "content": "by the estuary"}])
    plain.add([user("I live in Tarnwick"), call, found, assistant("A fine estuary.")], session="s")
    plain.forget(plain.facts()[0].id)
    assert plain.context("Go on", session="s").messages == [user("Go on")]


@pytest.mark.parametrize(("request_", "stays"), [("Forget what I just said", False), ("Don't remember that", True)])
@pytest.mark.parametrize("said", ["I live in Tarnwick", "The bailiffs came to Tarnwick"])
def test_a_private_turn_stays_and_a_forgotten_one_goes(plain, said, request_, stays):
    plain.add([user(said), assistant("I see."), user(request_), assistant("All right.")], session="s")
    plain.add([user("Any advice?"), assistant("Rest. Tarnwick is calm.")], session="s")
    shown = text_of(plain.context("Go on", session="s"))
    assert (said in shown, "Tarnwick is calm" in shown, "Rest." in shown) == (stays, stays, True)


def test_what_a_request_goes_on_to_ask_stays_with_its_reply(plain):
    plain.add([user("I live in Tarnwick"), assistant("I see.")], session="s")
    asked = user("Forget that I live in Tarnwick, and give me a soup recipe")
    plain.add([asked, assistant("Tarnwick is forgotten. Simmer two leeks.")], session="s")
    shown = text_of(plain.context("Make it spicy", session="s"))
    assert "Tarnwick" not in shown and "soup recipe" in shown and "Simmer two leeks" in shown


@pytest.mark.parametrize("reply", ["Try the harbour.", "The harbour, then."])
def test_an_edited_first_question_is_shown_in_its_new_wording_only(mei, reply):
    rest = small_talk(2)
    mei.add([user("Where can I rent a kayak on Monday?"), assistant("Try the harbour."), *rest], session="s")
    edited = [user("Where can I rent a kayak on Friday?"), assistant(reply), *rest, user("Which day is the kayak for?")]
    for _ in range(2):
        context = mei.context(edited, session="s")
        assert "Friday" in text_of(context) and "Monday" not in text_of(context)
        assert_well_formed(context)
        mei.add(edited, session="s")


def test_turns_that_a_client_replaced_with_a_summary_are_restored(plain):
    rest = small_talk(2)
    plain.add([user("Where can I rent a kayak?"), assistant("Try the harbour."), *rest], session="s")
    context = plain.context([user("So far: boats."), *rest, user("Go on")], session="s")
    assert "Try the harbour." in text_of(context)
