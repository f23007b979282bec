import contextlib
import shutil
import sqlite3
import subprocess
import sys
import threading

import pytest
from mock_api import refusal, streamed
from talk import contents, small_talk, user

from bethink import Endpoint, InputError, ModelUnavailableError, StoreError
from bethink.ingest import writer
from bethink.store import keys
from bethink.testing import HashEmbedder, ScriptedLLM
from bethink.text.analysis import analyse

pytestmark = pytest.mark.slow


def sql(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def problems(memory, **options):
    return {check.name: check.advice for check in memory.doctor(**options) if not check.ok}


class Broken(HashEmbedder):
    def embed(self, texts, *, query=False):
        raise ModelUnavailableError("it is away")


def test_a_backup_outlives_the_archive_and_a_restore_deletes_the_replaced_one(opened, file, tmp_path):
    memory, cold, saved = opened(file), tmp_path / "cold", tmp_path / "saved" / "backup.db"
    mei = memory.user("mei")
    mei.add([user("我住在北京"), *small_talk(3)])
    memory.archive(cold, days=0)
    before = mei.recall("北京 lantern").hits
    assert memory.backup(saved).messages == 7
    assert list(saved.parent.iterdir()) == [saved]
    mei.erase()
    memory.user("bo").add("wisteria lane")
    memory.archive(cold, days=0)
    assert len(list(cold.iterdir())) == 1
    kept = saved.read_bytes()
    assert memory.restore(saved).notes == []
    assert (mei.recall("北京 lantern").hits, memory.users(), list(cold.iterdir())) == (before, ["mei"], [])
    assert not any(b"wisteria" in path.read_bytes() for path in tmp_path.glob("memory.db*"))
    assert (list(saved.parent.iterdir()), saved.read_bytes(), problems(memory)) == ([saved], kept, {})
    assert memory.user("cy").add("hi").ids == ["m3.0"]


def test_a_restore_does_not_bring_a_revoked_key_back(opened, file, tmp_path):
    memory = opened(file)
    database = memory._services.database
    old, old_secret = keys.create(database, "default", None, "write")
    memory.backup(tmp_path / "saved.db")
    keys.revoke(database, old.id)
    new, new_secret = keys.create(database, "default", None, "write")
    memory.restore(tmp_path / "saved.db")
    assert [keys.find(database, keys.hashed(secret)) for secret in (old_secret, new_secret)] == [None, new]


def test_another_process_drops_its_cache_after_a_restore(opened, file, tmp_path):
    memory = opened(file, embedder=None)
    mei = memory.user("mei")
    mei.add("I live in Lisbon")
    memory.backup(saved := tmp_path / "backup.db")
    mei.add("I moved to Ghent")
    assert ("Ghent" in mei.recall("Ghent").text, mei.facts()[0].value) == (True, "Ghent")
    script = "import sys, bethink; m = bethink.Memory(sys.argv[1], embedder=None); m.restore(sys.argv[2]); "
    subprocess.run([sys.executable, "-c", script + "m.user('mei').add('a walnut'); m.close()", file, saved], check=True)
    assert ("walnut" in mei.recall("walnut").text, mei.facts()[0].value) == (True, "Lisbon")


def test_a_backup_is_whole_while_others_write(opened, file, tmp_path):
    memory, stop = opened(file), threading.Event()
    writer = opened(file).user("mei")
    writer.add(small_talk(1))

    def keep_writing():
        while not stop.is_set():
            writer.add(small_talk(1), transcript=False)

    (thread := threading.Thread(target=keep_writing)).start()
    try:
        done = memory.backup(tmp_path / "backup.db")
    finally:
        stop.set()
        thread.join()
    assert len(opened(done.path).user("mei").messages()) == done.messages
    assert done.messages % 2 == 0


def test_vectors_keep_their_embedder_in_a_store_that_numbers_them_differently(opened, file, tmp_path):
    first, second = HashEmbedder("first", 16), HashEmbedder("second", 32, {"puppy": "dog"})
    opened(tmp_path / "source.db", embedder=first)
    source = opened(tmp_path / "source.db", embedder=second)
    source.user("mei").add([user("a puppy"), *small_talk(3)])
    source.flush()
    source.backup(saved := tmp_path / "backup.db")
    target = opened(file, embedder=second)
    opened(file, embedder=first)
    target.restore(saved)
    found = target.user("mei").recall("dog")
    assert (found.pending, max(found.hits, key=lambda hit: hit.signals["meaning"]).text) == (0, "a puppy")


@pytest.mark.parametrize("fault", ["newer", "cut", "text", "empty", "table"])
def test_a_bad_backup_is_refused_and_nothing_is_touched(opened, file, tmp_path, fault):
    memory = opened(file)
    memory.backup(saved := tmp_path / "backup.db")
    memory.user("mei").add("kept")
    if fault in ("newer", "table"):
        sql(saved, "UPDATE bethink_version SET version_num = '99'" if fault == "newer" else "DROP TABLE marks")
    else:
        saved.write_bytes({"cut": saved.read_bytes()[:20_000], "text": b"words" * 500, "empty": b""}[fault])
    before = saved.read_bytes()
    with pytest.raises(StoreError, match=r"backup\.db (has format 99|is damaged|is not a backup)"):
        memory.restore(saved)
    assert (saved.read_bytes(), contents(memory.user("mei"))) == (before, ["kept"])
    assert not list(tmp_path.glob(".*"))


def test_postgres_is_left_to_its_own_tools(opened, postgres, file):
    for method in (opened(postgres).backup, opened(postgres).restore):
        with pytest.raises(InputError, match="pg_dump"):
            method(file)


def test_reindex_mends_old_analyses_and_resumes(memory, mei, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(writer, "analyse", lambda text, day: analyse(text[:3], day))
        mei.add([user("the zeppelin is in the hangar"), *small_talk(120)])
    memory.archive(tmp_path / "cold", days=0)
    before = mei.messages()
    assert "zeppelin" not in mei.recall("zeppelin").text
    with pytest.raises(ZeroDivisionError):
        memory.reindex(progress=lambda fraction: 1 / 0)
    done = memory.reindex()
    assert (done.messages, done.changed, done.queued) == (241, 41, 241)
    memory.flush()
    found = mei.recall("zeppelin")
    assert ("zeppelin" in found.hits[0].text, found.pending, mei.messages()) == (True, 0, before)
    assert (memory.reindex().queued, memory.reindex(all_vectors=True).queued) == (0, 241)


def test_reindex_keeps_the_vectors_when_no_others_can_be_made(opened, store):
    memory = opened(store)
    memory.user("mei").add("hello")
    memory.flush()
    with pytest.raises(ModelUnavailableError):
        opened(store, embedder=Broken()).reindex(all_vectors=True)
    assert memory.stats().vectors == 1


def test_stats_count_by_tier_for_the_store_and_for_a_scope(memory, mei, clock, tmp_path):
    mei.add([user("I live in Lisbon"), user("a slip", id="slip")], session="old")
    memory.archive(tmp_path / "cold", days=0)
    mei.retract("slip")
    mei.add("soon gone", ttl="1h")
    memory.user("mei", namespace="math").remember("needs more time")
    memory.user("bo").add("hello")
    clock.advance(hours=2)
    whole, own, math = memory.stats(), mei.stats(), memory.user("mei", namespace="math").stats()
    assert (whole.users, whole.messages, whole.pending_jobs, whole.unread, whole.facts) == (2, 2, 3, 3, None)
    assert (own.messages, own.notes, own.retracted, own.hidden, own.sessions, own.facts) == (1, 1, 1, 1, 1, 2)
    assert (own.tiers["database"].messages, own.tiers["archive"].messages) == (2, 2)
    assert whole.tiers["database"].bytes > own.tiers["archive"].bytes > 0
    assert (math.messages, math.notes, math.pending_jobs, math.tiers["archive"].bytes) == (0, 1, 1, 0)
    assert memory.user("nobody").stats().users == 0


def test_doctor_finds_each_problem(opened, store, tmp_path, api):
    memory, chat = opened(store, llm=ScriptedLLM("{}")), Endpoint("m", api.url)
    api.answer = lambda body: streamed("ok")
    assert problems(memory, chat=chat) == {}
    opened(store).user("mei").add("hello")
    opened(store).archive(tmp_path / "cold", days=0)
    shutil.rmtree(tmp_path / "cold")
    sick = opened(store, embedder=Broken(), llm=chat, tokenizer=lambda text: 0, settings={"job_attempts": 1})
    api.answer = lambda body: refusal(401, "no")
    sick.user("bo").add("hello")
    sick.flush()
    found = problems(sick, chat=chat)
    assert (set(found), all(found.values())) == ({"archive", "jobs", "embedder", "tokenizer", "llm", "chat"}, True)


def test_the_commands(run, tmp_path):
    (tmp_path / "log.csv").write_bytes(
        "用户id,角色,内容\nmei,用户,我住在北京\nbo,用户,你好\nbo,用户,\n".encode("gb18030")
    )
    assert "--encoding" in run("import", "log.csv", code=2)
    assert run("import", "log.csv", "--encoding", "gb18030") == "Stored 2 for mei, bo; 1 bad\nline 4: has no content\n"
    assert run("import", "log.csv", "--encoding", "gb18030", "-u", "mei", "--json")["others"] == {"bo": 1}
    assert run("export", "mei.jsonl", "-u", "mei", "--json")["counts"]["facts"] == 1
    assert run("import", "mei.jsonl", "--db", "new.db", "--json")["users"] == {"mei": 1}
    assert run("backup", "saved.db", "--json")["users"] == 2
    assert "--yes" in run("restore", "saved.db", "--db", "new.db", code=2)
    run("restore", "saved.db", "--db", "new.db", "--yes")
    assert run("stats", "--db", "new.db", "--json")["messages"] == 2
    assert "facts" in run("stats", "-u", "mei")
    assert run("reindex", "--json") == {"messages": 2, "changed": 0, "queued": 0}
    assert run("doctor", "--json")["ok"]
    sql("memory.db", "INSERT INTO scrubs (rewritten) VALUES (0)")
    (tmp_path / "tokenizer.json").write_text("{}")
    checks = run("doctor", "--tokenizer", "tokenizer.json", "--json", code=1)["checks"]
    assert [check["name"] for check in checks if not check["ok"]] == ["scrub", "tokenizer"]
    assert "PROBLEM store" in run("doctor", "--db", "log.csv", code=1)
