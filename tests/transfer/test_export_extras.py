"""An export's items, feedback and grades."""

import pytest
from talk import assistant, user

from bethink.integrations.langgraph import BethinkStore
from transfer.test_exporting import lines, write

pytestmark = pytest.mark.slow

NOTES = ("notes", "mei")
ODD = {"text": "Card 4111 1111 1111 1111 \ud83d\0", "deep": [1.5, 2**70, None, {"": "键"}]}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "mei.jsonl"


@pytest.fixture
def source(opened, tmp_path, out, clock):
    memory = opened(tmp_path / "source.db")
    kept, mei = BethinkStore(memory, user_at=1), memory.user("mei")
    kept.put(NOTES, "home", {"text": "Lives in Porto", "draft": "zebra"}, index=["text"], ttl=60)
    clock.advance(seconds=1)
    kept.put(NOTES, "odd", ODD, index=False)
    kept.put(("notes", "ana"), "home", {"text": "Lives in Leeds"})
    mei.add([user("The key is under the pot", id="key"), user("The code is 4471", id="code")], session="old")
    for name in ("key", "code"):
        context = mei.context(f"Where is the {name}?")
        mei.add([user(f"Where is the {name}?"), assistant("Here.", id=f"{name} reply")], transcript=False)
        mei.feedback(context, thumbs="down", completed=True)
        mei.grade(context, "present", needed=[name])
    mei.forget("code")
    memory.flush()
    assert mei.export(out).counts.items() >= {"items": 2, "feedback": 2, "grades": 2}.items()
    return memory


def found(memory, name="mei", **options):
    return [item.dict() for item in BethinkStore(memory, user_at=1).search(("notes", name), **options)]


def test_they_import_back_identically(source, memory, mei, out, clock):
    assert (mei.import_file(out, dry_run=True).items, found(memory)) == (2, [])
    done, again = mei.import_file(out), mei.import_file(out)
    assert (done.items, done.problems, again.items, again.duplicates) == (2, [], 0, done.stored + 2)
    memory.flush()
    mei.export(second := out.with_name("second.jsonl"))
    assert lines(second) == lines(out)
    assert found(memory, query="Porto") == found(source, query="Porto") and found(memory)[0]["value"] == ODD
    assert (mei.quality().total.down, mei.quality().grades) == (2, source.user("mei").quality().grades)
    assert (mei.quality().total.replies, mei.turns(only="all")) == (0, [])
    clock.advance(hours=2)
    assert [item["key"] for item in found(memory)] == ["odd"]


def test_they_follow_their_messages_and_their_user(source, opened, file, out):
    memory = opened(file, embedder=None)
    (may := memory.user("may")).add([user(f"Message {number}") for number in range(9)], session="own")
    assert may.import_file(out, source_user="mei").problems == []
    assert found(memory, "may", query="Porto")[0]["key"] == "home" and found(memory) == []
    graded = out.with_name("graded.jsonl")
    assert may.export_graded(graded).skipped == 1
    (question,) = lines(graded)[0]["questions"]
    assert (question["text"], question["evidence"][0][0]["id"]) == ("Where is the key?", "key")
    assert may.forget("key reply").counts["traces"] == 1 == may.quality().total.down


def test_what_was_erased_stays_so(source, out):
    mei = source.user("mei")
    mei.erase(containing="Porto")
    mei.erase(containing="Where is the key")
    assert (mei.import_file(out).erased, len(found(source))) == (2, 1)
    assert (mei.quality().total.down, mei.quality().grades.present) == (1, 1)
    assert mei.import_file(out, revive=True).items == 1


def test_a_namespace_neither_gives_nor_takes_items(source, out):
    math = source.user("mei", namespace="math")
    assert ["no namespace" in problem.reason for problem in math.import_file(out).problems].count(True) == 2
    assert "items" not in math.export(out).counts


@pytest.mark.parametrize(
    "fault", [{"labels": ["notes", "ana"]}, {"labels": ["a.b", "mei"]}, {"terms": "AAE="}, {"key": "k" * 2000}]
)
def test_a_bad_item_is_reported(source, opened, file, out, fault):
    write(out, [line | fault if line.get("key") == "home" else line for line in lines(out)])
    done = opened(file).user("mei").import_file(out)
    assert (done.bad, done.items) == (1, 1)
