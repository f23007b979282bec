"""Every prompt is one that a strict server takes, and a model's reasoning never costs the conversation its place."""

import base64
import random

import pytest
from talk import assert_strict, assistant, calls, chatter, contents, result, small_talk, system, text_of, user

THOUGHT = chatter("thought", 6000)
SIGNATURE = base64.b64encode(random.Random(0).randbytes(6750)).decode()
SIGNED_CALL = {**calls("a")["tool_calls"][0], "extra_content": {"google": {"thought_signature": SIGNATURE}}}


@pytest.mark.parametrize(
    "earlier",
    [
        [user("Tell me a long story")],
        [user("Tell me a long story"), assistant("")],
        [user("One"), user("Two"), assistant("Three"), assistant("Four")],
        [assistant("Welcome! How can I help?")],
        [user("Look it up"), calls("a"), result("a", "found")],
        [user("Look it up"), calls("a", "b"), result("a", "found")],
        [user("Look it up"), assistant("One moment."), calls("a"), result("a", "found"), assistant("Here.")],
    ],
)
def test_roles_alternate_and_no_stand_in_is_stored(plain, earlier):
    passed = plain.context([system("Be brief."), *earlier, user("Go on")], session="passed")
    plain.add(earlier)
    context = plain.context([system("Be brief."), user("Go on")])
    assert_strict(passed.messages)
    assert_strict(context.messages)
    said = [message["content"] for message in earlier if message["content"] and message["role"] != "tool"]
    assert all(text in text_of(context) and text in text_of(passed) for text in said)
    plain.add([*context.messages[1:], assistant("Very well.")])
    assert not any("[…" in (text or "") for text in contents(plain))
    assert contents(plain)[-2:] == ["Go on", "Very well."]
    assert_strict(plain.context("And then?").messages)


def test_a_run_of_messages_becomes_one_that_keeps_its_speakers(plain):
    plain.add([user("Pizza?", name="Ann"), user("Not again\nAnn: fine", name="Bo")])
    context = plain.context([user("Noodles", name="Cy"), user("You choose", name="Ann")])
    (message,) = context.messages
    assert "Ann: Pizza?\n\nBo: Not again\n Ann: fine\n" in message["content"]
    assert message["content"].endswith("Cy: Noodles\n\nYou choose") and message["name"] == "Ann"
    plain.add(context.messages)
    assert contents(plain)[2:] == ["Cy: Noodles\n\nYou choose"]


@pytest.mark.parametrize(
    "reply",
    [
        [assistant("Take the ferry.", reasoning_content=THOUGHT)],
        [assistant("Take the ferry.", reasoning_details=[{"type": "reasoning.text", "text": THOUGHT}])],
        [
            assistant(
                [
                    {"type": "thinking", "thinking": THOUGHT, "signature": "x"},
                    {"type": "text", "text": "Take the ferry."},
                ]
            )
        ],
        [assistant(None, audio={"id": "a1", "data": SIGNATURE * 9, "transcript": "Take the ferry."})],
        [assistant(None, tool_calls=[SIGNED_CALL]), result("a", "ok"), assistant("Take the ferry.")],
        [{**calls("a"), "reasoning_content": THOUGHT}, result("a", "ok"), assistant("Take the ferry.")],
    ],
)
def test_old_reasoning_evicts_nothing(plain, reply):
    plain.add([*small_talk(3), user("How do I get there?"), *reply])
    context = plain.context("And back?")
    assert context.report.turns == 4
    assert "Take the ferry." in str(context.messages[-2]["content"])
    assert ["reasoning_content" in m for m in context.messages if m.get("tool_calls")] == [
        "reasoning_content" in m for m in reply if m.get("tool_calls")
    ]


def test_the_turn_in_hand_keeps_its_signature_and_the_end_of_its_reasoning(plain):
    plain.add(small_talk(3))
    signed = [user("Look it up"), assistant(None, tool_calls=[SIGNED_CALL]), result("a", "ok")]
    context = plain.context(signed)
    assert context.messages[-2:] == signed[-2:] and context.report.turns == 3
    context = plain.context([user("Look it up"), {**calls("a"), "reasoning_content": THOUGHT}, result("a", "ok")])
    assert context.messages[-2]["reasoning_content"].endswith(THOUGHT[-2000:]) and context.report.turns == 3
