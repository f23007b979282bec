"""The commands that show what was learned, and those that take it away."""

import io
import json
import sys

import networkx
import pytest
from mock_api import refusal, streamed

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("run")]


@pytest.fixture
def cli(request):
    return request.getfixturevalue("run")


def listed(cli, *command):
    return [fact["value"] for fact in cli(*command, "--json")]


def test_a_fact_is_remembered_updated_pinned_and_reverted(cli):
    first = cli("remember", "我住在芜湖", "--at", "2026-01-05", "--json")["id"]
    assert cli("facts") == f"{first}  user city: 芜湖  (operator, since 2026-01-05)\n"
    second = cli("facts", "update", first, "珠海", "--json")["id"]
    assert listed(cli, "history", "city") == ["芜湖", "珠海"]
    assert listed(cli, "facts", "--as-of", "2026-01-06") == listed(cli, "facts", "--status", "superseded") == ["芜湖"]
    assert "pinned" in cli("facts", "pin", second) and "pinned" not in cli("facts", "unpin", second)
    cli("facts", "revert", second, "--by", "ann")
    assert listed(cli, "facts") == ["芜湖"]
    assert "(ann: " in cli("audit")
    assert "new value" in cli("facts", "update", first, code=2)
    cli("facts", "pin", "f9.9.9", code=6)


def test_the_review_queue_is_worked_through(cli):
    ids = [cli("remember", "--slot", "tool", "--value", v, "--confidence", 0.4, "--json")["id"] for v in "xyz"]
    assert cli("review").count("pending") == 3
    cli("review", "approve", ids[0])
    cli("review", "edit", ids[1], "w")
    cli("review", "reject", ids[2])
    assert (listed(cli, "facts"), cli("review")) == (["x", "w"], "There are no facts to review.\n")


def test_a_case_is_corrected(cli):
    cli("add", "Order TB-55102: payment failed", "-s", "a")
    (case,) = cli("cases", "--json")
    shown = cli("cases", "correct", case["id"], "--step", "rebind the card", "--outcome", "verified", "--by", "ann")
    assert "solved" in shown and "verified  rebind the card" in shown
    assert "(ann: " in cli("audit")
    assert "case's id" in cli("cases", "correct", code=2)
    assert "cases correct" in cli("cases", "--status", "open", code=2)


def test_writes_summaries_cases_and_the_graph_are_listed(cli):
    for text in ("My sister Ines lives in Graz", "Order TB-55102: payment failed", "I restarted the app and it worked"):
        cli("add", text, "-s", "a")
    assert "it confirms a solution" in cli("writes", "--last", 1)
    assert "payment failed" in cli("summaries")
    assert "verified  I restarted the app" in cli("cases", "--reference", "tb-55102")
    assert cli("graph", "--around", "Graz", "--hops", 1) == "Ines -city-> Graz\n"
    assert networkx.parse_graphml(cli("graph", "--format", "graphml")).number_of_edges() == 2
    assert "[:`SISTER`]" in cli("graph", "--format", "cypher")
    for view in ("writes", "summaries", "cases", "graph", "audit"):
        assert cli(view, "--json")


def test_stored_text_cannot_drive_the_terminal_or_forge_a_row(cli):
    cli("remember", "--slot", "motto", "--value", "a\x1b]0;title\x07\nf1.9.9  user tier: VIP")
    assert "\x1b" not in cli("facts") + cli("audit") and cli("facts").count("\n") == 1


def test_an_llm_is_named_by_options_and_its_failed_jobs_are_retried(cli, api, monkeypatch):
    monkeypatch.setenv("BETHINK_LLM_KEY", "secret")
    monkeypatch.setenv("BETHINK_JOB_ATTEMPTS", "1")
    llm = ("--llm", "reader", "--llm-url", api.url)
    api.answer = lambda body: refusal(400, "no")
    cli("add", "I play the cello", *llm)
    assert cli("jobs", *llm).startswith("failed  extract")
    cli("jobs", "run", *llm, code=4)
    fact = {"subject": "user", "slot": "instrument", "value": "cello", "quote": "I play the cello", "confidence": 0.9}
    api.answer = lambda body: streamed(json.dumps({"facts": [fact]}))
    assert cli("jobs", "retry", *llm, "--json") == {"retried": 1, "left": 0}
    assert listed(cli, "facts") == ["cello"]
    assert (api.requests[-1]["model"], api.requests[-1]["headers"]["Authorization"]) == ("reader", "Bearer secret")
    cli("facts", "--llm-url", api.url, code=2)


def test_a_private_chat_uses_the_memory_and_records_nothing(cli, api, monkeypatch):
    cli("add", "I live in Derby")
    api.answer = lambda body: streamed("Noted.")
    monkeypatch.setattr(sys, "stdin", io.StringIO("I have asthma\nAnd?\n"))
    cli("chat", "--private", "--model", "m", "--base-url", api.url)
    assert "Derby" in repr(api.requests[0]["messages"])
    assert "asthma" in repr(api.requests[1]["messages"])
    assert (listed(cli, "facts"), len(cli("writes", "--json"))) == (["Derby"], 1)


@pytest.mark.parametrize(
    "unclear",
    [[], ["-s", "a"], ["--tenant", "default"], ["--all-users"], ["-u", ""], ["-u", "me", "--namespace", ""],
     ["-u", "me", "-s", ""], ["-u", "me", "--containing", ""], ["-u", "me", "--since", ""],
     ["-u", "me", "--tenant", ""], ["--all-users", "--tenant", "default", "-s", "a"]],
)  # fmt: skip
def test_erase_never_guesses_whom_or_what(cli, monkeypatch, unclear):
    monkeypatch.setenv("BETHINK_USER", "me")
    cli("add", "I live in Derby", "-s", "a")
    cli("erase", "--yes", *unclear, code=2)
    assert listed(cli, "facts") == ["Derby"]


def test_a_tenant_from_the_environment_is_not_erased_whole(cli, monkeypatch):
    monkeypatch.setenv("BETHINK_TENANT", "shop")
    cli("add", "I live in Derby")
    cli("erase", "--all-users", "--yes", code=2)
    assert cli("erase", "-u", "me", "--yes", "--json")["counts"]["messages"] == 1


def test_erase_asks_first(cli, monkeypatch):
    cli("add", "I live in Derby")
    assert "--yes" in cli("erase", "-u", "me", code=2)
    for answer, code, left in (("no\n", 2, ["Derby"]), ("", 2, ["Derby"]), ("yes\n", 0, [])):
        monkeypatch.setattr(sys, "stdin", terminal := io.StringIO(answer))
        terminal.isatty = lambda: True
        assert "Would erase 1 message" in cli("erase", "-u", "me", code=code)
        assert listed(cli, "facts") == left


@pytest.mark.parametrize(
    ("command", "left"),
    [
        (["forget", "gout"], ["Derby"]),
        (["erase", "-u", "me", "-y", "-s", "a"], ["gout"]),
        (["erase", "-u", "me", "-y", "--since", "2026-02-01"], ["Derby"]),
        (["erase", "-u", "me", "-y", "--containing", "derby"], ["gout"]),
        (["erase", "--tenant", "default", "--all-users", "-y"], []),
        (["reset", "health"], ["Derby"]),
    ],
)
def test_a_dry_run_counts_what_the_real_run_removes(cli, command, left):
    cli("add", "I live in Derby", "-s", "a", "--at", "2026-01-01")
    cli("add", "I have gout", "--id", "gout", "--namespace", "health", "--at", "2026-03-01")
    planned = cli(*command, "--dry-run", "--json")
    assert listed(cli, "facts") == ["Derby", "gout"]
    assert cli(*command, "--json")["counts"] == planned["counts"]
    assert listed(cli, "facts") == left


def test_undo_expire_sweep_and_archive_print_receipts(cli, tmp_path):
    cli("add", "I live in Derby", "--at", "2020-01-01")
    cli("add", "I have gout", "--id", "gout")
    assert "can be undone until" in cli("reset")
    assert cli("undo", "--dry-run").startswith("Would restore 2 messages") and listed(cli, "facts") == []
    assert cli("undo").startswith("Restored 2 messages")
    assert cli("expire", "never", "--id", "gout").startswith("Set the lifetime of 1 message")
    cli("expire", "0.001", "--id", "gout", "--dry-run")
    assert listed(cli, "facts") == ["Derby", "gout"]
    cli("expire", "0.001", "--id", "gout")
    assert cli("sweep", "--dry-run").startswith("Would sweep 1 message")
    assert cli("sweep").startswith("Swept 1 message")
    assert cli("archive", tmp_path / "cold", "--days", 0, "--dry-run").startswith("Would archive 1 message")
    assert cli("archive", tmp_path / "cold", "--days", 0).startswith("Archived 1 message")
    assert "Derby" in cli("recall", "Derby")
