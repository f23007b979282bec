"""The chat page: what it records, and what it says when a model or the store goes wrong."""

import json
import re

from browsing import follow, press, visit
from playwright.sync_api import expect
from servers import END, delta, event, until

from bethink import Exchange, StoreError


def send(page, text):
    expect(page.get_by_label("Model")).not_to_have_value("")
    page.get_by_label("Message", exact=True).fill(text)
    press(page, "Send")


def answers(page):
    return page.locator(".bubble:not(.own, [aria-busy])")


def test_only_the_turns_that_are_ticked_are_recorded(page, server, monkeypatch):
    mei, upstream = server.user("mei"), server.upstream
    visit(page, server, "users/mei/chat")
    for number, text in enumerate(["I live in Atlantis.", "What colour is the kayak?", "Where is the shed key?"], 1):
        page.get_by_label("Record it").set_checked(number == 3)
        send(page, text)
        expect(answers(page)).to_have_count(number)
        expect(page.locator(".prompt pre")).to_have_text([m["content"] for m in upstream.requests[-1]["messages"]])
    assert server.sessions()[2:] == [["Where is the shed key?", "Reply 3."]]

    def fail(*arguments):
        raise StoreError("the disk is full")

    monkeypatch.setattr(Exchange, "record", fail)
    send(page, "And the paddle?")
    expect(answers(page).last).to_contain_text("could not be recorded")
    follow(page, "Facts")
    expect(page.locator(".fact", has_text="Bristol")).to_be_visible()
    page.go_back()
    expect(answers(page).locator(".badge")).to_have_text(["Not recorded"] * 2 + ["Recorded", "Not recorded"])
    assert len(mei.messages()) == 6


def streaming(data):
    return lambda out, body: (out.begin(), out.wfile.write(data))


def html(out, body):
    out.begin("text/html")
    out.wfile.write(b"<h1>Sign in to the guest network</h1>")


FAULTS = [
    (lambda out, body: out.whole(200, {"error": {"message": "No credit"}}), "reported an error.*No credit"),
    (html, "not a chat reply.*guest network"),
    (streaming(event({"error": {"message": "Overloaded"}})), "reported an error.*Overloaded"),
    (lambda out, body: out.whole(401, {"error": {"message": "Bad key"}}), r"refused the request \(401\).*UPSTREAM_KEY"),
    (lambda out, body: out.whole(500, {}), r"failed \(500\)"),
    (streaming(delta(content="Half")), "cut off.*Half"),
    (streaming(delta(reasoning_content="Let me think") + END), "only its reasoning.*Let me think"),
    (streaming(delta("content_filter") + b"data: [DONE]\n\n"), "content filter"),
]


def test_each_fault_of_the_upstream_gets_a_plain_account(page, server):
    upstream, alert, hung_up = server.upstream, page.get_by_role("alert"), []
    visit(page, server, "users/mei/chat")
    for script, account in FAULTS:
        upstream.script = script
        send(page, "Anyone there?")
        expect(alert).to_contain_text(re.compile(account))
        expect(page.get_by_label("Message", exact=True)).to_have_value("Anyone there?")
        expect(page.locator(".bubble")).to_have_count(0)

    upstream.script = lambda out, body: hung_up.append(out.is_hung_up_on())
    send(page, "Anyone there?")
    expect(page.get_by_role("timer")).to_have_text(re.compile(r"Waiting for the model: [1-9]\d* s"))
    until(lambda: len(upstream.requests) > len(FAULTS))
    press(page, "Stop")
    expect(alert).to_contain_text("You stopped the reply")
    assert until(lambda: hung_up) == [True]

    upstream.script = streaming(delta(refusal="I cannot help with that.") + END)
    send(page, "Anyone there?")
    expect(answers(page)).to_contain_text("I cannot help with that.")


def test_a_chat_with_llama_cpp_is_shown_and_recorded(page, serve, opened, file, llama, chat_model):
    def with_few_tokens(route):
        route.continue_(post_data=json.dumps(route.request.post_data_json | {"max_tokens": 8}))

    server = serve(opened(file, embedder=None), upstream=llama.url, tokenizer=str(chat_model))
    page.route("**/v1/chat/completions", with_few_tokens)
    visit(page, server, "users/mei/chat")
    page.get_by_label("Record it").check()
    send(page, "Tell me a story.")
    expect(answers(page).locator(".badge")).to_have_text("Recorded")
    reply = answers(page).locator(".said").text_content()
    assert reply.strip() and server.sessions() == [["Tell me a story.", reply]]
