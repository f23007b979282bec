"""Importing what the store has seen before neither doubles it nor leaves it out in silence."""

import json

import pytest
from talk import assistant, contents, user

SAID = ["I live in Oslo", "- Noted\n- Thanks"]


@pytest.fixture(params=["log", "jsonl", "csv"])
def path(request, opened, tmp_path):
    """Two messages, as another program's log or as either of our exports."""
    turns = [user(SAID[0]) | {"id": "first"}, assistant(SAID[1])]
    path = tmp_path / f"saved.{request.param}"
    if request.param == "log":
        path.write_text(json.dumps(turns))
    else:
        source = opened(tmp_path / "source.db").user("mei")
        source.add(turns, session="mon")
        source.export(path)
    return path


def test_a_file_comes_back_after_a_reset_and_undo_does_not_double_it(memory, mei, path):
    mei.import_file(path)
    mei.add("something else", session="tue")
    receipt = mei.reset()
    assert (mei.import_file(path, dry_run=True).stored, contents(mei)) == (2, [])
    done = mei.import_file(path)
    assert (done.stored, done.duplicates, contents(mei)) == (2, 0, SAID)
    assert [fact.value for fact in mei.facts()] == ["Oslo"]
    assert "Oslo" in mei.recall("Oslo").text
    mei.undo(receipt)
    assert contents(mei) == [*SAID, "something else"]


def test_what_came_back_outlives_the_reset(memory, mei, path, clock):
    mei.import_file(path)
    mei.reset()
    mei.import_file(path)
    clock.advance(days=30)
    memory.sweep()
    assert contents(mei) == SAID


def test_a_second_namespace_gets_its_own_copy_once(memory, path):
    work, home = memory.user("mei", namespace="work"), memory.user("mei", namespace="home")
    assert [scope.import_file(path).stored for scope in (work, home, home, work)] == [2, 2, 0, 0]
    work.erase()
    assert (home.import_file(path).duplicates, contents(home)) == (2, SAID)
    assert [fact.value for fact in home.facts()] == ["Oslo"]


def test_a_csv_export_adds_nothing_to_its_own_user_and_is_read_whole_by_another(memory, mei, tmp_path):
    call = {"id": "c", "type": "function", "function": {"name": "clock", "arguments": "{}"}}
    calling = {"role": "assistant", "content": None, "tool_calls": [call]}
    mei.add([user("=1+1"), calling, {"role": "tool", "tool_call_id": "c", "content": "I live in Cork"}])
    memory.user("mei", namespace="work").add([user("ok") | {"metadata": {"n": 1}}, user("ok")], transcript=False)
    mei.remember("Plays the oboe")
    mei.export(path := tmp_path / "mei.csv")
    done = mei.import_file(path)
    assert (done.stored, done.duplicates, done.bad) == (0, 6, 0)
    other = memory.user("bo")
    assert [(done.stored, done.bad) for done in (other.import_file(path), other.import_file(path))] == [(5, 1), (0, 1)]
    assert contents(other)[0] == "=1+1"
    assert [message.metadata for message in memory.user("bo", namespace="work").messages()] == [{"n": 1}, {}]
    assert [fact.value for fact in other.facts()] == [fact.value for fact in mei.facts()]


def test_an_export_counts_what_an_undoable_reset_keeps_out_of_it(memory, mei, tmp_path):
    memory.user("mei", namespace="old").add([user("one"), assistant("two")])
    receipt = mei.reset("old")
    assert mei.export(tmp_path / "out.jsonl").hidden == 2
    mei.undo(receipt)
    done = mei.export(tmp_path / "out.jsonl")
    assert (done.hidden, done.counts["messages"]) == (0, 2)
