import json
import random
import sqlite3
import subprocess
import sys

import psycopg
import pytest
from retention.test_erasing import SECRET, everything, told
from talk import assistant, chatter, contents, small_talk, user

from bethink import ArchiveError, InputError, StoreError
from bethink.testing import HashEmbedder


@pytest.fixture
def old(opened, file):
    memory = opened(file)
    told(memory.user("mei"))
    memory.user("ivo", tenant="other").add(user("I live in Leeds\0, 🙂", metadata={"nul": "\0"}), ttl="9d")
    memory.flush()
    return memory


def test_the_copy_answers_as_the_original_and_goes_on_from_there(postgres, old, opened):
    key, _ = old.hosting.keys.create("other", None, "read")
    old.user("gone").add(user("erase me", id="x"))
    old.user("gone").erase()
    old.user("mei", namespace="scratch").add("hidden for now")
    old.user("mei").reset("scratch")
    old.user("mei").add("a job still waits for this")
    new, fractions = opened(postgres), []
    done = old.migrate(postgres, progress=fractions.append)
    assert (done.users, done.messages, done.rows["jobs"], done.notes, fractions[-1]) == (2, 141, 2, [], 1)
    assert everything(new.user("mei")) == everything(old.user("mei"))
    assert new.user("ivo", tenant="other").messages() == old.user("ivo", tenant="other").messages()
    assert new.hosting.keys.all() == [key]
    assert new.jobs() == old.jobs()
    assert new.user("mei").undo().messages == 1
    assert new.user("gone").add(user("erase me", id="x")).skipped == 1
    assert new.user("new").add("hello").ids == ["m4.0"]
    assert opened(postgres, embedder=HashEmbedder("another")).flush().failed == 0


def test_neither_store_can_erase_the_others_archive(postgres, old, opened, tmp_path):
    old.archive(tmp_path / "cold", days=0)
    files = set((tmp_path / "cold").iterdir())
    assert "139 archived messages" in old.migrate(postgres).notes[0]
    new = opened(postgres)
    assert new.archive(tmp_path / "cold", days=0).messages == 139
    new.user("ivo", tenant="other").erase()
    assert files < set((tmp_path / "cold").iterdir())
    old.user("mei").erase()
    assert opened(postgres).user("mei").recall(SECRET).pending == 0
    assert len(contents(opened(postgres).user("mei"))) == 138


def test_it_is_one_snapshot_and_says_if_it_is_out_of_date(postgres, old, opened, file, monkeypatch):
    monkeypatch.setattr("bethink.store.migrate._ROWS_A_REPORT", 100)
    other = opened(file).user("late")
    done = old.migrate(postgres, progress=lambda _: other.add("meanwhile"))
    assert (done.users, done.messages, done.rows["jobs"]) == (2, 139, 0)
    assert "written to meanwhile" in done.notes[0]


@pytest.mark.parametrize("fault", ["interrupted", "changed", "dropped", "archive"])
def test_a_failure_leaves_nothing_and_can_be_tried_again(postgres, old, opened, tmp_path, fault):
    def progress(_):
        if fault == "interrupted":
            raise KeyboardInterrupt

    new, cold = opened(postgres), tmp_path / "cold"
    old.archive(cold, days=0)
    cold.rename(tmp_path / "away" if fault == "archive" else cold)
    action = {"changed": "NEW.session := 'b'; RETURN NEW", "dropped": "RETURN NULL"}.get(fault, "RETURN NEW")
    with psycopg.connect(postgres, autocommit=True) as connection:
        connection.execute(
            f"CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {action}; END $$;"
            "CREATE TRIGGER spoil BEFORE INSERT ON messages FOR EACH ROW WHEN (NEW.seq = 7) EXECUTE FUNCTION spoil()"
        )
        expected = {"interrupted": KeyboardInterrupt, "archive": ArchiveError}.get(fault, StoreError)
        with pytest.raises(expected, match="messages differs" if expected is StoreError else None):
            old.migrate(postgres, progress=progress)
        connection.execute("DROP FUNCTION spoil CASCADE")
    assert (new.users(), new.stats().messages) == ([], 0)
    assert old.user("ivo", tenant="other").erase(dry_run=True).messages == 1
    if fault == "archive":
        (tmp_path / "away").rename(cold)
    assert old.migrate(postgres).messages == 139


def test_a_wrong_target_is_refused_untouched(postgres, old, opened, tmp_path):
    with pytest.raises(InputError, match="postgresql://"):
        old.migrate(str(tmp_path / "other.db"))
    assert not (tmp_path / "other.db").exists()
    new = opened(postgres, embedder=HashEmbedder("another"))
    with pytest.raises(InputError, match=r"not empty.*spaces"):
        old.migrate(postgres)
    new.user("kept").add("mine")
    with pytest.raises(InputError, match="not empty"):
        old.migrate(postgres)
    assert new.users() == ["kept"]
    with pytest.raises(InputError, match="pg_dump"):
        new.migrate(postgres)


def test_the_command_leaves_out_a_nul_and_says_so(old, file, postgres):
    with sqlite3.connect(file) as connection:
        connection.execute("UPDATE audit SET reason = ? WHERE owner = 2", ["a\0b"])
    connection.close()
    command = [sys.executable, "-m", "bethink", "migrate", postgres, "--db", file, "--json"]
    done = json.loads(subprocess.check_output(command))
    assert (done["messages"], done["notes"]) == (139, ["NUL characters were left out of 1 values."])
    again = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (again.returncode, "not empty" in again.stderr) == (2, True)


def test_both_databases_rank_alike(postgres, opened, file):
    """Each is written by `add` here, so the order in which rows come back is each database's own."""
    answers = []
    for store in (file, postgres):
        memory, chance = opened(store), random.Random(7)
        scope = memory.user("mei")
        for number in range(30):
            said = [user(f"我住在{chance.choice(['北京', '上海', '成都'])}"), assistant(chatter(number % 5))]
            turns = [*said, *small_talk(4, words=chance.randint(2, 200), seed=number)]
            at = f"2026-{chance.randint(1, 5):02}-{chance.randint(1, 28):02}T09:00:00Z"
            scope.add([turn | {"at": at} for turn in turns], session=chance.choice(["a", "B", "_c", "会话"]))
        memory.flush()
        scope.forget("m1.20")
        questions = [*(chatter(number, 3) for number in range(25)), "我住在哪里？", "What about the violin in March?"]
        reader = opened(store).user("mei")
        found = [reader.recall(question, budget=600) for question in questions]
        assert all(one.hits for one in found)
        answers.append([*found, *(reader.context(question, session="B").messages for question in questions)])
    assert answers[0] == answers[1]
