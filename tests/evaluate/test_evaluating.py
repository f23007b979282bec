"""From served turns to grades, a recall set, recommended settings and a report."""

import json
import os
from html.parser import HTMLParser

import pytest
from mock_api import refusal, streamed
from quality.test_quality import BLIND, MENTIONS, tell, turn
from talk import user

from bethink import NotFoundError
from bethink.evaluate import runs
from bethink.evaluate.sets import read_set
from bethink.evaluate.sweep import Trial, recommended
from bethink.text.tokens import count_tokens

pytestmark = pytest.mark.slow

OLD, QUESTION, REPLY = MENTIONS[0]
HOSTILE = "<script>alert(1)</script><img src=x>{{ 7 * 7 }}"


def written(path, messages, *questions):
    """Each question is its text and the id of the message that it needs."""
    asked = [
        {"id": str(at), "text": text, "type": HOSTILE, "evidence": [[{"id": need, "text": messages[need]}]]}
        for at, (text, need) in enumerate(questions)
    ]
    said = [user(text, id=id, session=id, at="2020-01-01") for id, text in messages.items()]
    path.write_text(json.dumps({"id": "c", "messages": said, "questions": asked}))
    return path


def test_a_graded_turn_is_asked_again_as_of_its_time(memory, mei, opened, tmp_path):
    with pytest.raises(NotFoundError):
        mei.export_graded(tmp_path / "set.jsonl")
    tell(mei, OLD, "To be forgotten.")
    mei.remember("备用钥匙是铜的", id="note")
    mei.grade(turn(mei, QUESTION, REPLY, **BLIND), "missing", needed=["old0", "note"])
    mei.add(user("The spare key is in the shed now.", id="later"), session="later")
    mei.grade(turn(mei, "Hello?", "Hello."), "unneeded")
    mei.grade(turn(mei, "Not named?", "No."), "present")
    mei.grade(turn(mei, "Gone?", "Yes."), "present", needed=["old1"])
    mei.forget("old1")
    other = memory.user("mei", tenant="other")
    other.grade(turn(other, "Another tenant's?", "Yes."), "unneeded")

    done = memory.export_graded(tmp_path / "set.jsonl")
    assert (done.conversations, done.questions, done.skipped) == (1, 2, 2)
    assert "forgotten" not in (tmp_path / "set.jsonl").read_text("utf-8")
    (conversation,) = read_set(tmp_path / "set.jsonl")
    moments = runs.replay(opened(":memory:"), conversation)
    scope, question, session = next(moments)
    assert (question.text, session, [need[0].id for need in question.evidence]) == (QUESTION, "now", ["old0", "note"])
    assert {hit.message_id for hit in scope.recall("spare key 钥匙").hits} == {"old0", "note"}
    assert "later" in {hit.message_id for hit in next(moments).scope.recall("spare key").hits}


def test_the_commands(run, opened, file):
    with opened(file, clock=None) as memory:
        tell(memory.user("me"), OLD)
        context = turn(memory.user("me"), QUESTION, REPLY, **BLIND)
    assert context.turn in run("feedback", "-s", "now", "--thumbs", "down", "--not-completed")
    assert f"missed   old0  {OLD}" in run("turns", "--only", "negative", "--all-users")
    run("grade", context.turn, "missing", "--needed", "old0")
    assert "Hit rate      0.0% (0 of 1" in run("quality")
    total = run("quality", "--all-users", "--json")["total"]
    assert (total["negative_rate"], total["completion_rate"]) == (1, 0)
    assert "No turn" in run("quality", "-u", "nobody")
    assert run("export-graded", "set.jsonl", "--json")["questions"] == 1
    assert "recommended   1.000 covered" in run("eval", "set.jsonl", "--budget", 100)


def test_a_proxy_client_names_its_turn(serve, upstream, tmp_path):
    server = serve()
    server.call("add", messages=[user(OLD, id="old")], session="old")
    upstream.script = lambda out, body: out.say(REPLY)
    chat = server.sdk().chat.completions.with_raw_response.create
    named = chat(model="small", messages=[user(QUESTION)]).headers["x-bethink-turn"]
    own = server.key(user="mei")
    assert server.call("feedback", own, turn=named, thumbs="up")["thumbs"] == "up"
    assert server.call("feedback", server.key(user="bo"), 404, user="bo", turn=named, thumbs="down") == "not_found"
    assert server.call("grade", own, 403, turn=named, verdict="unneeded") == "forbidden"
    assert server.call("context", messages=QUESTION, trace=False)["turn"] is None

    total = server.call("tenant/quality", timezone="Asia/Shanghai")["total"]
    assert (total["turns"], total["hit_rate"], total["up"]) == (1, 1, 1)
    assert server.call("tenant/quality", server.key("other", right="admin"))["total"]["turns"] == 0
    assert [one["id"] for one in server.call("tenant/turns")] == [named]
    server.call("grade", turn=named, verdict="present", needed=["old"])
    for path, body in (("/v1/tenant/export_graded", {}), ("/v1/memory/export_graded", {"user": "mei"})):
        assert server.post(path, body).json()["questions"][0]["text"] == QUESTION


def test_the_sweep_finds_the_budget_that_is_lacking(run, tmp_path, monkeypatch):
    monkeypatch.setenv("BETHINK_RECALL_TOKENS", "5")
    written(tmp_path / "set.jsonl", {"key": OLD}, (QUESTION, "key"))
    sweep = run("eval", "set.jsonl", "--budget", 8, "--budget", 100, "--json")["sweep"]
    assert (sweep["current"]["covered"], sweep["recommended"]["covered"]) == (0, 1)
    assert sweep["recommended"]["settings"] == {"recall_tokens": 100, "min_recall_tokens": 0}


def test_the_sweep_tries_a_minimum_for_requests_that_show_no_need(run, tmp_path):
    written(tmp_path / "set.jsonl", {"reply": "Thanks to the rain, the match was put off."}, ("Thanks!", "reply"))
    sweep = run("eval", "set.jsonl", "--budget", 500, "--json")["sweep"]
    covered = {trial["settings"]["min_recall_tokens"]: trial["covered"] for trial in sweep["trials"]}
    assert covered == {0: 0, 250: 1, 500: 1}


def test_the_prompt_is_scored_in_every_report(run, opened, tmp_path):
    messages = {"key": OLD, "bees": "蜜蜂三箱"}
    path = written(tmp_path / "set.jsonl", messages, (QUESTION, "key"), ("Any wasps?", "bees"))
    (conversation,) = read_set(path)
    sizes = []
    for scope, question, session in runs.replay(opened(":memory:", embedder=None, clock=None), conversation):
        prompt = scope.context(question.text, session=session, trace=False)
        sizes.append(count_tokens("\n".join(message["content"] for message in prompt.messages)))
    size = sum(sizes) / 2
    assert run("eval", path, "--sweep", 0, "--json")["prompt"] == {"covered": 0.5, "tokens": size}
    printed = run("eval", path, "--sweep", 0, "--report", "report.html")
    assert f"0.500 covered, with a mean of {size:.0f} cl100k tokens" in printed
    page = Page((tmp_path / "report.html").read_text("utf-8"))
    assert "50.0%had their evidence" in page.text
    assert f"{size:.0f}cl100k tokens" in page.text


def test_a_cheaper_setting_needs_enough_questions():
    figures = {250: (0.7, 200), 500: (0.9, 400), 1500: (0.905, 900), 4000: (0.905, 1000)}
    trials = {budget: Trial({"recall_tokens": budget}, *pair) for budget, pair in figures.items()}
    for current, asked, best in ((1500, 200, 500), (1500, 10, 1500), (250, 200, 500), (250, 10, 1500), (500, 200, 500)):
        assert recommended(list(trials.values()), trials[current], asked)[0] is trials[best]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(dict(attributes))

    def handle_data(self, data):
        self.text += data


def test_answers_are_judged_and_reported_as_text(run, tmp_path, api):
    rulings = iter(["**Correct**", "<think>correct?</think>Incorrect.", "CORRECT or WRONG", refusal(400, "no")])

    def answer(body):
        reply = next(rulings) if body["model"] == "judge" else HOSTILE
        return streamed(reply) if isinstance(reply, str) else reply

    api.answer = answer
    questions = [(QUESTION, "key")] * 3 + [(f"wasps? {HOSTILE}", "bees")]
    written(tmp_path / "set.jsonl", {"key": OLD, "bees": "蜜蜂<b>三箱"}, *questions)
    options = ("--model", "small", "--judge", "judge", "--base-url", api.url, "--budget", 100)
    figures = run("eval", "set.jsonl", *options, "--report", "report.html", "--out", "run.jsonl", "--json")
    assert figures["answers"] == {"accuracy": 0.5, "correct": 1, "wrong": 1, "unjudged": 2}
    assert OLD in api.requests[0]["messages"][-1]["content"]
    case = {"question": QUESTION, "answer": HOSTILE, "earlier messages": [OLD]}
    assert json.loads(api.requests[1]["messages"][-1]["content"]) == case
    assert json.loads((tmp_path / "run.jsonl").read_text().splitlines()[1])["verdict"] == "wrong"
    page = Page((tmp_path / "report.html").read_text("utf-8"))
    assert {"svg", "polyline"} <= page.tags
    assert not page.tags & {"script", "img", "link"}
    assert not page.attributes & {"src", "href"}
    assert all(text in page.text for text in (f"wasps? {HOSTILE}", "蜜蜂<b>三箱", "75.0%"))

    api.answer = lambda body: refusal(401, "bad key")
    assert "bad key" in run("eval", "set.jsonl", *options, "--report", "report.html", code=4)
    assert "75.0%" in (tmp_path / "report.html").read_text("utf-8")
    assert "overwrite" in run("eval", "set.jsonl", "--report", "set.jsonl", code=2)


def test_it_leaves_nothing_in_the_deployments_redis(run, tmp_path, monkeypatch):
    monkeypatch.setenv("BETHINK_REDIS", "a URL that would be refused")
    path = written(tmp_path / "set.jsonl", {"old": OLD}, (QUESTION, "old"))
    assert "1 questions" in run("eval", str(path), "--sweep", "0")


def test_blank_evidence_is_never_covered_and_a_bad_time_has_its_line(run, tmp_path):
    path = written(tmp_path / "set.jsonl", {"old": OLD, "blank": " "}, (QUESTION, "blank"))
    assert run("eval", path, "--sweep", 0, "--out", os.devnull, "--json")["covered@1000"] == 0
    path.write_text(path.read_text().replace('"type"', '"at": "02/03/2026", "type"'))
    assert "line 1: Value error, the `at` of question '0'" in run("eval", path, code=2)
