"""The inspector and the profile: what a prompt holds, and the one reason for each line that is there or is not."""

import re

import pytest
from browsing import follow, press, section, visit
from playwright.sync_api import expect
from talk import assistant, user


def inspect(page, server, name="mei", **query):
    """Open the inspector, and return the texts of the prompt that it shows."""
    page.evaluate("() => document.querySelector('main')?.remove()")
    visit(page, server, f"users/{name}/inspector", **query)
    expect(page.locator(".prompt")).to_be_visible()
    return page.locator(".prompt pre").all_text_contents()


def why_not(page, words):
    page.get_by_label("Words in the message").fill(words)
    page.locator(".quotation", has=page.get_by_role("button"), has_text=words).get_by_role("button").first.click()
    return page.locator(".verdict")


def test_the_inspector_shows_what_the_proxy_sends_and_leaves_no_trace(page, server):
    mei, asked = server.user("mei"), "Where is the shed key?"
    server.memory.knowledge_base("home", tenant=server.tenant).add_document("# Shed\nThe shed key has a red tag.")
    title = "Generate a short title for this conversation about the shed key"
    for question, model, chosen, sign in [
        (asked, "small", {"session": "tue"}, "Where the tokens went"),
        (asked, "small", {"timezone": "Pacific/Kiritimati"}, "2026-06-16"),
        (asked, "small", {"knowledge": "home"}, "Knowledge base: home"),
        (asked, "narrow", {}, "The window is 600"),
        (asked, "plain", {}, "Memory is off for this model"),
        (title, "small", {}, "a chat client's own task"),
    ]:
        shown = inspect(page, server, q=question, model=model, system="Be brief.", **chosen)
        expect(page.locator("main")).to_contain_text(sign)
        assert server.upstream.requests == []
        client = server.sdk(memory=None if sign.startswith(("Memory", "a chat")) else "read", **chosen)
        client.chat.completions.create(
            model=model, messages=[{"role": "system", "content": "Be brief."}, user(question)]
        )
        assert shown == [message["content"] for message in server.upstream.requests.pop()["messages"]]
    assert mei.quality().total.turns == 0 and len(mei.messages(retracted=True)) == 4


def test_a_miss_has_one_reason(page, server):
    mei, question = server.user("mei"), "Who is the lighthouse keeper?"
    mei.retract(mei.messages(words="kayak")[0].id)
    mei.remember("The gate sticks in winter.", pin=True)
    filler = " ".join(f"Crate {number} held rope, nails and tar for the voyage." for number in range(400))
    mei.add(assistant(f"The lighthouse keeper is Oswin. {filler}"), session="log")
    server.memory.flush()
    shown = "".join(inspect(page, server, q=question))
    left_out = next(str(number) for number in range(100, 400) if f"Crate {number}" not in shown)
    expect(section(page, "Recalled").locator(".hit").first).to_contain_text("Oswin")
    for words, verdict in [
        ("kayak", "^retracted It is stored, but was retracted"),
        ("Oswin", "^recalled A part of it is in the prompt"),
        (left_out, "^(no match|outranked|cut) "),
        ("gate", "^recalled What it states is in every prompt"),
    ]:
        expect(why_not(page, words)).to_have_text(re.compile(verdict))

    crowded = inspect(page, server, q=question, system="Be brief. " * 40, window=240, reserve=1)
    assert "Oswin" not in "".join(crowded)
    expect(why_not(page, "Oswin")).to_have_text(re.compile("^cut .*window"))
    visit(page, server, "users/mei/inspector", q=question, window=10, language="zh")
    expect(page.get_by_role("alert")).to_contain_text("提示词至少需要")


@pytest.mark.parametrize(
    ("language", "outdated", "recent"),
    [("en", "outdated It states only", "recent turns"), ("zh", "已过时 它只陈述", "最近的轮次")],
)
def test_the_inspector_explains_the_prompt_of_its_session(page, empty, language, outdated, recent):
    bo = empty.user("bo")
    bo.add(user("I live in Leeds.", id="old", at="2026-01-05"), session="jan")
    bo.add(user("I moved to York.", id="new"), session="june")
    empty.memory.flush()
    for message, expected in (("old", outdated), ("new", recent)):
        inspect(page, empty, "bo", language=language, q="Where do I live?", session="june", why=message)
        expect(page.locator(".verdict")).to_contain_text(expected)


def test_the_profile_and_each_line_that_arrives_unasked_are_shown(page, server):
    mei = server.user("mei")
    mei.add([user("From now on, always answer in metric units."), user("I really love spicy food.")], session="wed")
    mei.remember("The gate sticks in winter.", pin=True)
    server.memory.flush()
    inspect(page, server, q="Where does Ana live?")
    lines = section(page, "Arrived unasked").locator("li")
    reasons = {"metric": "A standing instruction", "gate": "Pinned", "Bristol": "core", "Porto": "request bears on it"}
    for word, reason in reasons.items():
        expect(lines.filter(has_text=word).first).to_contain_text(reason)

    follow(page, "Profile")
    expect(section(page, "In every prompt")).to_contain_text("Bristol")
    instruction = section(page, "Standing instructions").locator("li")
    expect(instruction).to_have_text(re.compile("metric units.*In every prompt"))
    instruction.get_by_role("link").click()
    press(page, "Revert")
    press(page.get_by_role("dialog"), "Revert")
    expect(page.locator(".toast")).to_contain_text("does not hold")
    follow(page, "Profile")
    expect(section(page, "Standing instructions")).to_contain_text("None yet")
