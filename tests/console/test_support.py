"""What the console needs of the library and of REST, without a browser."""

import pytest
from talk import assistant, user


@pytest.mark.parametrize("decision", ["approve", "reject"])
def test_reverting_a_decision_puts_a_fact_back_in_review(opened, file, decision):
    memory = opened(file, embedder=None, authorities={"tier": {}})
    mei = memory.user("mei")
    mei.remember(slot="plan", value="Basic", source="system")
    mei.remember(slot="plan", value="Gold", source="user")
    mei.remember(slot="diet", value="vegan", source="user", confidence=0.4)
    mei.add("I'm a Platinum member.")
    memory.flush()
    before = mei.facts(status="all")
    assert [fact.status for fact in mei.review()] == ["disputed", "pending", "pending"]
    for fact in mei.review():
        assert getattr(mei, decision)(fact.id).status != fact.status
        mei.revert(fact.id)
    assert mei.facts(status="all") == before


def test_the_audit_trail_says_who_edited_and_where(plain, opened, location):
    work = opened(location, embedder=None).user("mei", namespace="work")
    work.add("I live in Leeds.")
    work.acting_as("operator").update(work.facts()[0].id, "York")
    work.reset()
    assert [(entry.action, entry.actor, entry.namespace) for entry in plain.audit()[1:]] == [
        ("superseded", "operator", "work"),
        ("edited", "operator", "work"),
        ("reset", "application", "work"),
    ]


def test_old_chats_have_titles_and_do_not_age_their_user(memory, mei, clock):
    mei.add("Good morning", session="today")
    mei.add(user("Which primer?", at="2021-05-04", metadata={"title": "Paint"}), session="a1")
    assert [session.title for session in mei.sessions()] == [None, "Paint"]
    assert [listed.active for listed in memory.directory()] == [clock()]


@pytest.mark.parametrize(
    "replies", [["Done."] * 3, ["Sure, sorted! Anything else?", "All sorted."] * 2, ["已完成。"] * 3]
)
def test_a_stock_reply_is_no_failed_recall(plain, replies):
    questions = ["Rename the branch", "Mute the alerts", "Book a taxi", "Dim the lights"]
    for question, reply in zip(questions, replies, strict=False):
        plain.context(question, session=question, window=90, reserve=0)
        plain.add([user(question), assistant(reply)], session=question)
    total = plain.quality().total
    assert (total.replies, total.mentions) == (len(replies), 0)


def test_a_turn_to_grade_has_all_of_its_recent_turns(plain):
    said = [message for number in range(6) for message in (user(f"Step {number}?"), assistant(f"Go to {number}."))]
    plain.add(said)
    context = plain.context("And then?")
    plain.add([user("And then?"), assistant("Stop.")])
    (turn,) = plain.turns()
    assert len(turn.recent) == 2 * context.report.turns > 6


@pytest.mark.parametrize(("name", "body"), [("erase", {"containing": "kayak"}), ("reset", {})])
def test_a_change_is_refused_once_its_preview_is_outdated(serve, name, body):
    server = serve()
    mei = server.memory.user("mei")

    def preview():
        tag = server.post(f"/v1/memory/{name}", {"user": "mei", "dry_run": True, **body}).headers["X-Bethink-Preview"]
        return {"X-Bethink-Preview": tag, "Idempotency-Key": "once"}

    mei.add("The kayak is teal.")
    outdated = preview()
    mei.add("The kayak has a hole.")
    assert server.call(name, status=409, headers=outdated, **body) == "preview_outdated"
    assert len(mei.messages()) == 2
    current = preview()
    receipt = server.call(name, headers=current, **body)
    mei.add("A new kayak came.")
    assert server.call(name, headers=current, **body)["id"] == receipt["id"]
    assert [message.body["content"] for message in mei.messages()] == ["A new kayak came."]
    assert server.call("facts", status=400, headers=current) == "invalid_request"


def test_a_grade_can_be_taken_away(plain):
    context = plain.context("Hello")
    plain.add([user("Hello"), assistant("Hi.")])
    plain.grade(context, "unneeded")
    for _ in range(2):
        plain.ungrade(context)
    assert [turn.grade for turn in plain.turns()] == [None]


def test_why_is_about_the_part_of_a_long_message_that_is_meant(opened, file):
    mei = opened(file, embedder=None, settings={"recall_tokens": 200}).user("mei")
    filler = " ".join(f"Crate {number} held rope, nails and tar for the voyage." for number in range(60))
    mei.add(assistant(f"The lighthouse <b>keeper</b> is Oswin. {filler} The anchor weighs nine stone.", id="log"))
    question = "Who is the lighthouse keeper?"
    assert "Oswin" in (prompt := str(mei.context(question, session="new").messages)) and "nine stone" not in prompt
    assert mei.why(question, "log").explanation.startswith("A part of it")
    assert mei.why(question, "log", words="keeper Oswin").stage == "recalled"
    assert mei.why(question, "log", words="anchors").stage in ("no match", "outranked", "cut")
    crowded = mei.why(question, "log", system="Be brief. " * 60, window=280, reserve=0)
    assert crowded.stage == "cut" and "window" in crowded.explanation


def test_a_report_says_why_each_fact_is_stated(plain):
    plain.add([user("From now on, always answer in metric units."), user("I live in Leeds. My sister Ana is a vet.")])
    plain.remember("The gate sticks in winter.", pin=True)
    context = plain.context("What does Ana do?", session="new")
    why = {
        word: line.why
        for line in context.report.stated
        for word in ("metric", "Leeds", "vet", "gate")
        if word in line.text
    }
    assert why == {"metric": "instruction", "Leeds": "core", "vet": "related", "gate": "pinned"}
    assert all(line.text in "".join(m["content"] for m in context.messages) for line in context.report.stated)


def test_a_session_is_read_and_erased_without_its_namesakes(memory, mei):
    for namespace in (None, "math", "math/sums"):
        memory.user("mei", namespace=namespace).add(f"Said in {namespace}")
    math = memory.user("mei", namespace="math")
    assert [message.namespace for message in math.messages(session="default", nested=False)] == ["math"]
    assert math.erase(session="default", nested=False).messages == 1
    assert mei.erase(session="default", nested=False).messages == 1
    assert [message.namespace for message in mei.messages()] == ["math/sums"]


def test_an_undo_names_its_reset(plain):
    plain.add("Hello")
    reset = plain.reset()
    dry = plain.undo(dry_run=True)
    assert (dry.id, dry.namespace) == (reset.id, "")


@pytest.mark.parametrize("is_written", [False, True])
def test_a_prompt_that_the_upstream_fails_counts_as_no_turn(serve, upstream, is_written):
    server = serve()
    mei = server.user("mei")
    server.chat(user("The kayak is teal."))

    def fail(out, body):
        if is_written:
            mei.quality()
        out.whole(500, {})

    before, upstream.script = mei.quality().total, fail
    for _ in range(3):
        body = {"model": "small", "user": "mei", "messages": [user("What colour is the kayak?")]}
        assert server.post("/v1/chat/completions", body).status_code == 500
    assert before.turns == 1 and mei.quality().total == before


def test_a_prompt_that_is_fitted_again_counts_once(plain):
    plain.add("Hello")
    exchange = plain.exchange({"model": "small", "messages": [user("Hello again")]})
    assert exchange.refit(400, "This model's maximum context length is 4096 tokens.")
    assert plain.quality().total.turns == 1
