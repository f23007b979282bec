import gzip
import json
from importlib.metadata import version

import pytest
from talk import assistant, user


def test_version(run):
    assert run("--version") == f"bethink {version('bethink')}\n"


def test_users_lists_one_tenant(run):
    run("add", "hello", "--user", "老王")
    run("add", "hello", "--user", "bo", "--tenant", "shop")
    assert run("users") == "老王\n"
    assert run("users", "--tenant", "shop", "--json") == ["bo"]
    assert run("users", "--tenant", "other") == "There are no users.\n"


def test_add_recall_context_why_and_retract(run):
    assert (
        run("add", "我的猫叫团子", "--id", "cat", "--at", "2026-03-01", "--meta", "n:=1", "-s", "a")
        == "Stored 1: cat\n"
    )
    assert run("recall", "猫") == "2026-03-01\nuser: 我的猫叫团子\n"
    assert run("recall", "猫", "--meta", "n:=1", "--json")["hits"][0]["message_id"] == "cat"
    assert "团子" in run("recall", "猫", "--meta", 'n:={"gte": 1}', "--meta", 'OR:=[{"n": 1}, {"n": 3}]')
    assert "Nothing was found" in run("recall", "猫", "--meta", 'n:={"gt": 1}', "--meta", 'n:={"lt": 5}')
    assert "团子" not in run("context", "我的猫叫什么", "--meta", "n:=2")
    assert "Nothing was found" in run("recall", "猫", "--user", "other")
    context = run("context", "我的猫叫什么", "--system", "Be brief", "--json")
    assert "团子" in context["messages"][1]["content"]
    assert sum(context["report"]["sections"].values()) == context["tokens"]
    assert run("why", "猫", "cat", "--role", "assistant").startswith("filtered")
    run("retract", "cat")
    assert run("why", "猫", "cat", "--json")["stage"] == "retracted"


@pytest.mark.parametrize("form", ["list", "object", "lines"])
def test_add_reads_a_file_as_windows_saves_it(run, tmp_path, form):
    messages = [user("茶"), assistant("好")]
    text = {
        "list": json.dumps(messages, indent=1),
        "object": json.dumps({"messages": messages}),
        "lines": "\n\n".join(map(json.dumps, messages)),
    }[form]
    (tmp_path / "chat.json").write_text(text + "\n", "utf-8-sig", newline="\r\n")
    assert run("add", "--file", "chat.json", "--json")["stored"] == 2
    assert run("add", "--file", "chat.json") == "Stored 0, 2 already there\n"


def test_exit_codes_tell_causes_apart(run, tmp_path):
    assert "no store" in run("recall", "x", code=5)
    assert not list(tmp_path.iterdir())
    run("add", "hello")
    assert "either" in run("add", code=2)
    assert run("add", "x", "--at", "soon", "--json", code=2)["error"] == "InputError"
    assert "needs at least" in run("context", "hello " * 300, "--window", "100", "--reserve", "0", code=3)
    assert "no message" in run("retract", "nope", code=6)
    (tmp_path / "bad.json").write_text('[{"role": "user",\n oops}]')
    assert "line 2" in run("add", "-f", "bad.json", code=2)


def test_eval_writes_a_run_and_scores_it(run, tmp_path):
    def question(id, text):
        return {
            "id": id,
            "text": text,
            "at": "2026-01-02T00:00:00Z",
            "evidence": [[{"id": "m1", "text": "I keep bees"}]],
        }

    messages = [user("I keep bees", id="m1", session="s", at="2026-01-01T00:00:00Z")]
    line = json.dumps({"id": "c", "messages": messages, "questions": [question("a", "bees?"), question("b", "wasps?")]})
    (tmp_path / "set.jsonl.gz").write_bytes(gzip.compress(line.encode()))
    figures = run("eval", "set.jsonl.gz", "--out", "run.jsonl", "--budget", 5, "--budget", 50, "--sweep", 0, "--json")
    assert figures.pop("prompt")["covered"] == 1
    assert figures == {"covered@5": 0, "covered@50": 0.5, "recall@10": 0.5, "questions": 2}
    first = json.loads((tmp_path / "run.jsonl").read_text().splitlines()[0])
    assert first == {"question": "a", "contexts": {"5": "", "50": "2026-01-01\nuser: I keep bees"}, "ranked": ["m1"]}
    (tmp_path / "bad.jsonl").write_text(line + '\n{"id": "d"}')
    assert "line 2: messages" in run("eval", "bad.jsonl", code=2)


@pytest.mark.slow
@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_demo_fits_and_brings_details_back(run, monkeypatch, language):
    monkeypatch.delenv("BETHINK_EMBEDDER")
    shown = run("demo", "--language", language, "--json")
    assert (len(shown["turns"]), shown["details_asked"]) == (100, 20)
    assert shown["largest_prompt"] <= 7192 < shown["history_tokens"] / 2
    assert shown["details_recalled"] >= 17


def test_why_explains_the_prompt_unless_it_is_given_a_budget(run, monkeypatch):
    run("add", "The ladder is behind the shed.", "--id", "ladder", "-s", "mon")
    asking = ("why", "Where is the ladder?", "ladder")
    assert "recent turns" in run(*asking, "--in-session", "mon")
    assert "leaves nothing" in run(*asking, "--window", 500, "--reserve", 500, code=3)
    monkeypatch.setenv("BETHINK_RECALL_TOKENS", "0")
    assert "`recall_tokens` is 0" in run(*asking)
    assert run(*asking, "--budget", 100).startswith("recalled")
