"""Each fixture was written by the release that introduced its format, and is never written again."""

import re
import shutil
import sqlite3
from datetime import UTC
from pathlib import Path

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from talk import assistant, ids, user

from bethink.ingest.validation import parse_message
from bethink.integrations.langgraph import BethinkStore
from bethink.store.schema import FORMAT, VERSION_TABLE, tables
from bethink.testing import Clock, HashEmbedder

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_the_present_format_has_a_fixture():
    assert (FIXTURES / f"format-{FORMAT}.db").exists()


def test_a_store_in_format_1_opens_whole(opened, file):
    shutil.copy(FIXTURES / "format-1.db", file)
    clock, embedder = Clock("2026-06-02T10:00Z"), HashEmbedder(synonyms={"puppy": "dog"})
    memory = opened(file, embedder=embedder, clock=clock)
    mei = memory.user("mei")
    assert (len(mei.messages()), len(mei.messages(retracted=True))) == (16, 17)
    assert mei.messages()[0].metadata == {"channel": "web"}
    assert mei.messages()[5].body["tool_calls"][0]["id"] == "c1"
    assert [ids(mei.recall(query))[0] for query in ("闻人夏", "dog")] == ["hello", "pup"]
    assert [(fact.value, fact.status) for fact in mei.history("city")] == [("绵阳", "superseded"), ("烟台", "active")]
    assert [fact.value for fact in mei.facts() if fact.pinned or fact.slot == "likes"] == ["芒果", "jazz"]
    assert [fact.value for fact in mei.review()] == ["gout"]
    assert [[step.outcome for step in case.steps] for case in mei.cases()] == [["failed", "verified"]]
    assert "QX-20931" in mei.summaries()[0].entities
    assert {"learned", "superseded", "erased", "reset"} <= {entry.action for entry in mei.audit()}
    assert mei.add(user("an erased line", id="erased")).skipped == 1
    assert mei.undo().messages == 1
    assert memory.flush().failed == 0
    # The user's sentences are classified now, and the stored vectors of the rest are kept.
    embedded = {text for call in embedder.calls for text in call}
    assert "I like jazz" in embedded
    assert embedded.isdisjoint(m.body["content"] for m in mei.messages() if m.body["role"] == "assistant")
    memory.user("mei", namespace="scratch").add("brief too")
    clock.advance(days=1)
    assert memory.sweep().messages == 2
    assert len(memory.user("mei", tenant="shop").messages()) == 1
    assert [key.label for key in memory.hosting.keys.all()] == ["fixture"]
    assert all(check.ok for check in memory.doctor())


def test_format_1_keeps_traces_grades_and_items(opened, file):
    shutil.copy(FIXTURES / "format-1.db", file)
    memory = opened(file, clock=Clock("2026-06-02T10:00Z"))
    ines = memory.user("ines", tenant="later")
    (turn,) = ines.turns(only="all")
    assert ([message.message_id for message in turn.recalled], turn.thumbs) == (["regatta"], "up")
    assert (ines.quality().total.hit_rate, ines.export_graded(file.with_suffix(".jsonl")).questions) == (1, 1)
    assert BethinkStore(memory, user_at=0, tenant="later").get(("ines", "boats"), "first").value == {"name": "Petrel"}


def test_format_1_knows_its_messages_and_its_erasures_by_all_of_their_text(opened, file):
    memory = opened(file)
    history = [user("<file>minutes</file> Sum this up"), assistant("<think>hm</think>They agreed.")]
    memory.user("mei").add(history)
    parsed = [parse_message(message, UTC, 10_000, str) for message in history]
    with sqlite3.connect(file) as connection:
        rows = [(message.whole_digest, seq) for seq, message in enumerate(parsed)]
        connection.executemany("UPDATE messages SET digest = ?, spans = NULL WHERE seq = ?", rows)
    connection.close()
    mei = opened(file).user("mei")
    assert mei.add([*history, user("Go on"), assistant("That is all.")]).stored == 2
    mei.erase()
    assert mei.add([*history, user("Hello"), assistant("Hi.")]).stored == 2


def test_a_store_in_format_2_opens_whole(opened, file):
    shutil.copy(FIXTURES / "format-2.db", file)
    memory = opened(file, clock=Clock("2026-06-02T10:00Z"))
    assert len(memory.user("mei").messages()) == 16
    ravi = memory.user("ravi", tenant="second")
    assert [fact.value for fact in ravi.facts() if fact.slot == "city"] == ["Ludlow"]
    assert ids(ravi.recall("alpacas"))[0] == "letter"
    assert not {"Gullwick", "asthma"} & set(re.findall(r"\w+", ravi.recall("Gullwick asthma").text))
    branch = [user("a"), assistant("b"), user("c"), assistant("d"), user("x"), assistant("z")]
    assert len(ravi.add(branch, session="tabs").retracted) == 1


def test_each_fixture_has_the_whole_schema_once_opened(opened, file):
    for fixture in FIXTURES.glob("format-*.db"):
        shutil.copy(fixture, copy := file.with_name(fixture.name))
        with opened(copy)._services.database.connection() as connection:
            context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
            assert compare_metadata(context, tables) == []
