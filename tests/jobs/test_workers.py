"""Several processes, or what stands for them, on one store."""

import contextlib
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from mock_api import embeddings
from servers import as_program, until
from talk import contents, user

from bethink import InputError
from bethink.jobs.learning import Learner
from bethink.store import users
from bethink.store.database import Database
from bethink.store.jobs import Task
from bethink.testing import HashEmbedder

pytestmark = pytest.mark.slow


@contextlib.contextmanager
def worker(*options):
    command = [sys.executable, "-m", "bethink", "worker", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "Working on" in process.stdout.readline()
            yield process
        finally:
            process.kill()


def test_a_worker_does_what_a_server_leaves_and_finishes_its_batch_when_told_to_stop(opened, store, api, tmp_path):
    held, asked = threading.Event(), threading.Event()

    def answer(request):
        if "the last one" in request["input"]:
            asked.set()
            held.wait(30)
        return embeddings(HashEmbedder().embed(request["input"]))

    api.answer = answer
    config = tmp_path / "bethink.toml"
    config.write_text(
        f"db = '{store}'\nembedder = 'small'\nembedder_url = '{api.url}'\n"
        "[memory]\nbackground = false\nsweep_seconds = 0.2\n"
    )
    with as_program(tmp_path, "--config", config, "--embedder", "small") as (served, _):
        served.call("add", messages="I live in Leeds")
        served.call("add", messages="The door code is 4471", ttl=0.001)

        def left():
            stats = served.call("store/stats")
            return stats["unread"], stats["pending_jobs"], stats["hidden"]

        assert left() == (2, 2, 1)
        with worker("--config", config) as process:
            until(lambda: left() == (0, 0, 0))
            served.call("add", messages="the last one")
            assert asked.wait(30)
            process.send_signal(signal.SIGTERM)
            time.sleep(2.5)  # longer than a library's `close` would wait
            held.set()
            assert process.wait(30) == 0
        assert served.call("store/stats")["vectors"] == 2


def test_learners_share_the_users_and_none_repeats_anothers(opened, postgres, monkeypatch):
    memories = [opened(postgres, embedder=None) for _ in range(3)]
    for number in range(30):
        memories[0].user(f"u{number}").add("I live in Leeds")
    reads, read, together = [], Learner._read, threading.Barrier(3)

    def counted(self, entry):
        first = all(learner is not self for learner, _ in reads)
        reads.append((self, entry.head.id))
        if first:
            together.wait(30)
        return read(self, entry)

    monkeypatch.setattr(Learner, "_read", counted)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda memory: memory._services.learner.share(float("inf")), memories))
    assert Counter(owner for _, owner in reads) == Counter(range(1, 31))
    assert memories[0].stats().unread == 0


def test_one_users_fault_does_not_stop_the_others_being_learned(memory, monkeypatch):
    memory.user("first").add([user("one"), user("two")])
    memory.user("second").add("three")
    read = Learner._read
    monkeypatch.setattr(Learner, "_read", lambda self, entry: 1 / 0 if entry.head.id == 1 else read(self, entry))
    assert not memory._services.learner.share(float("inf"))
    assert memory.stats().unread == 2


def test_a_locked_user_holds_up_no_other_and_no_lease(opened, postgres):
    memory = opened(postgres)
    memory.user("mei").add("one")
    with ThreadPoolExecutor() as pool, psycopg.connect(postgres) as other:
        other.execute("UPDATE users SET version = version + 1; UPDATE jobs SET attempts = 0")
        waiting = pool.submit(memory.user("mei").add, "two")
        blocked = "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
        until(lambda: other.execute(blocked).fetchall())
        pool.submit(memory.user("ivo").add, "three").result(30)
        pool.submit(memory._services.background.queues[0].renew, [Task(1, 0)]).result(30)
        assert not waiting.done()
    assert contents(memory.user("mei")) == ["one", "two"]


def test_the_loser_of_a_deadlock_is_run_again(opened, postgres):
    memory, both, runs = opened(postgres), threading.Barrier(2), []
    for name in "ab":
        memory.user(name).add("hello")

    def cross(first, second):
        def work(connection):
            runs.append(first)
            users.advance(connection, first)
            if runs.count(first) == 1:
                both.wait(30)
            return users.advance(connection, second).version

        return memory._services.database.write(work)

    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(cross, (1, 2), (2, 1))) == [2, 3]
    assert len(runs) >= 3


def test_a_refused_write_keeps_its_connection_and_stores_nothing(opened, postgres):
    memory = opened(postgres)
    memory.user("mei").add({"role": "user", "content": "one", "id": "a"})
    database = memory._services.database

    def state():
        with database.connection() as connection:
            return connection.exec_driver_sql("SELECT pg_backend_pid(), version FROM users").one()

    before = state()
    with pytest.raises(InputError):
        memory.user("mei").add({"role": "user", "content": "another", "id": "a"})
    assert state() == before


def test_processes_that_meet_an_empty_database_make_its_tables_once(postgres):
    code = (
        "import sys, psycopg, bethink.store.migrations; from bethink.store.database import Database\n"
        "print(flush=True); input(); Database(sys.argv[1]).close()"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    processes = [subprocess.Popen([sys.executable, "-c", code, postgres], text=True, **pipes) for _ in range(6)]
    with psycopg.connect(postgres) as gate:
        for process in processes:
            process.stdout.readline()
        # With the lock held here, all six find no tables before any of them may go on.
        gate.execute("SELECT pg_advisory_xact_lock(hashtext('bethink schema'))")
        for process in processes:
            print(file=process.stdin, flush=True)
        blocked = "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
        until(lambda: len(gate.execute(blocked).fetchall()) >= 6)
    assert [(process.communicate(timeout=60)[1], process.returncode) for process in processes] == [("", 0)] * 6
    with contextlib.closing(Database(postgres)) as database, database.connection() as connection:
        assert len(connection.exec_driver_sql("SELECT * FROM bethink_version").all()) == 1
