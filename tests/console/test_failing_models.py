"""An embedder and an LLM that go wrong: the pages go on, and say what failed and what to do."""

from browsing import follow, press, section, visit
from playwright.sync_api import expect

from bethink import Endpoint

FAULTS = [
    lambda out, body: out.whole(500, {"error": {"message": "Out of memory"}}),
    lambda out, body: out.is_hung_up_on(),
    lambda out, body: out.whole(400, {"error": {"message": "I will not"}}),
    lambda out, body: out.say("", reasoning_content="Let me think"),
]


def test_each_fault_of_a_model_is_told_in_plain_words(page, serve, opened, file, upstream, clock, monkeypatch):
    monkeypatch.setattr("bethink.serve.handlers._PROBE_SECONDS", 0.2)
    endpoint = Endpoint("small", upstream.url, "key", timeout=0.2)
    server = serve(opened(file, embedder=endpoint, llm=endpoint, settings={"job_attempts": 1}))
    for number, fault in enumerate(FAULTS):
        upstream.script, name = fault, f"user{number}"
        clock.advance(hours=1)
        server.user(name).add("I have been learning the cello. The shed key is under the blue pot.")
        server.memory.flush(timeout=20)
        visit(page, server, f"users/{name}/inspector", q="Where is the shed key?")
        expect(page.locator(".prompt")).to_contain_text("blue pot")
        follow(page, "Jobs and storage")
        own = page.locator("tr", has_text=name)
        expect(own.filter(has_text="The embedder failed")).to_be_visible()
        expect(own.filter(has_text="The LLM gave no usable answer")).to_be_visible()
        press(page, "Run the checks")
        for model in ("Embedder", "LLM"):
            check = section(page, "Health").locator(".stack > div", has_text=f"failed{model}")
            expect(check).to_contain_text("Check ")
    press(page, "Retry the failed jobs")
    expect(page.locator("tbody .badge.bad")).to_have_count(0)
