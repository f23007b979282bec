import asyncio
import inspect
import os
import sqlite3
import stat
import subprocess
import sys
import textwrap

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from talk import contents

import bethink
from bethink import (
    AsyncKnowledgeBase,
    AsyncMemory,
    AsyncScope,
    InputError,
    KnowledgeBase,
    Memory,
    MissingExtraError,
    Scope,
    StoreError,
)
from bethink.store.database import Database
from bethink.store.dialects import dialect_for
from bethink.store.schema import VERSION_TABLE, tables
from bethink.testing import HashEmbedder

PRELUDE = "import os, sys\nfrom bethink import Memory\nfrom bethink.testing import HashEmbedder\n"


def start(code, *arguments):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code), *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    out, errors = process.communicate(timeout=120)
    assert (process.returncode, errors) == (0, "")
    return out


def test_the_migrations_build_the_schema(store):
    database = Database(store)
    with database.connection() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, tables) == []
    database.close()


@pytest.mark.slow
def test_three_processes_write_one_new_store(opened, store):
    code = """
        with Memory(sys.argv[1], embedder=HashEmbedder(), settings={"batch_size": 5}) as memory:
            for number in range(100):
                memory.user("mei").add(f"{sys.argv[2]} {number}")
    """
    for process in [start(code, store, name) for name in "abc"]:
        finish(process)
    memory = opened(store)
    assert sorted(contents(memory.user("mei"))) == sorted(f"{name} {n}" for name in "abc" for n in range(100))
    assert (memory.flush().failed, memory.user("mei").recall("b").pending) == (0, 0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_child_goes_on_after_its_parent_has_closed(opened, store):
    code = """
        import warnings; warnings.simplefilter("ignore", DeprecationWarning)
        memory = Memory(sys.argv[1]); mei = memory.user("mei")
        mei.add("I play the cello"); memory.flush(); mei.recall("music")
        closed, tell = os.pipe()
        if os.fork() == 0:
            mei.add("from the child"); os.read(closed, 1); mei.add("and after")
            assert memory.flush().failed == 0
            print(mei.recall("乐器").hits[0].text)
            sys.exit()
        mei.add("from the parent"); memory.close(); os.write(tell, b"x")
        sys.exit(os.wait()[1])
    """
    with Memory(":memory:") as warm:  # so that the child's output holds no download
        warm.user("u").add("x"), warm.flush()
    assert finish(start(code, store)) == "I play the cello\n"
    assert len(opened(store).user("mei").messages()) == 4


@pytest.mark.slow
def test_a_killed_writer_loses_nothing_and_its_jobs_resume_once(opened, store):
    code = """
        import threading, time
        running = threading.Event()
        class Stuck(HashEmbedder):
            def embed(self, texts, *, query=False):
                running.set(); time.sleep(100)
        mei = Memory(sys.argv[1], embedder=Stuck(), settings={"batch_size": 5}).user("mei")
        for number in range(20_000):
            mei.add(f"note {number}"); print(number, running.is_set(), flush=True)
    """
    process = start(code, store)
    for line in process.stdout:
        if "True" in line:
            break
    process.kill()
    acknowledged = int([line, *process.communicate()[0].splitlines()][-1].split()[0]) + 1
    embedder = HashEmbedder()
    memory = opened(store, embedder=embedder)
    stored = contents(memory.user("mei"))
    assert stored[:acknowledged] == [f"note {number}" for number in range(acknowledged)]
    memory.flush()
    assert sorted(text for call in embedder.calls for text in call) == sorted(stored)


def test_a_newer_format_is_refused_untouched(file):
    Memory(file, embedder=None).close()
    connection = sqlite3.connect(file)
    connection.executescript("UPDATE bethink_version SET version_num = '999'")
    connection.close()
    before = file.read_bytes()
    with pytest.raises(StoreError, match=r"format 999.*upgrade"):
        Memory(file)
    assert file.read_bytes() == before


def test_what_is_not_a_store_is_named(tmp_path):
    (tmp_path / "notes.txt").write_text("my notes, which are not a database at all")
    sqlite3.connect(tmp_path / "app.db").executescript("CREATE TABLE users (x)").connection.close()
    for name, cause in {"notes.txt": "not a database", "app.db": "another program", "": "unable to open"}.items():
        with pytest.raises(StoreError, match=cause):
            Memory(tmp_path / name)
    with pytest.raises(InputError, match="mysql"):
        Memory("mysql://localhost/x")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://u:se@cret@127.0.0.1/db",
        "postgresql://u:se@c/cret@127.0.0.1/db",
        "postgresql://u:secret/db",
        "postgresql:/u:secret@127.0.0.1",
        "host=127.0.0.1 password=secret",
    ],
)
def test_a_mistyped_url_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match="percent-encoded") as refused:
        dialect_for(url)
    assert "cret" not in str(refused.value) and not refused.value.__context__


def test_a_missing_extra_names_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(MissingExtraError, match=r'pip install ".\[postgres\]"'):
        Memory("postgresql://127.0.0.1/x")


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
def test_a_new_store_is_private(file, plain):
    plain.add("hello")
    assert {stat.S_IMODE(os.stat(f"{file}{end}").st_mode) for end in ("", "-wal")} == {0o600}


def test_a_closed_memory_says_so(memory, mei):
    memory.close()
    for call in (lambda: mei.add("x"), lambda: mei.recall("x"), memory.flush):
        with pytest.raises(StoreError, match="closed"):
            call()


def test_a_bad_setting_is_named(file):
    for settings in ({"recal_tokens": 5}, {"threshold": 2}):
        with pytest.raises(InputError, match=next(iter(settings))):
            Memory(file, settings=settings)


def test_importing_loads_nothing_and_every_export_resolves(tmp_path):
    code = "import sys, bethink, bethink.cli; print({'numpy', 'sqlalchemy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "set()\n"
    assert not list(tmp_path.iterdir())
    exports = [getattr(bethink, name) for name in bethink.__all__]
    assert all(issubclass(kind, bethink.BethinkError) for kind in exports if issubclass(kind, Exception))


def test_async_has_every_method():
    for sync, twin in ((Memory, AsyncMemory), (Scope, AsyncScope), (KnowledgeBase, AsyncKnowledgeBase)):
        names = {name for name, _ in inspect.getmembers(sync, inspect.isfunction) if not name.startswith("_")}
        assert names <= set(dir(twin))


def test_async_memory(store):
    async def talk():
        async with AsyncMemory(store, embedder=HashEmbedder()) as memory:
            mei = memory.user("mei")
            await asyncio.gather(*(mei.add(f"my plum number {number}") for number in range(20)))
            await memory.flush()
            return await mei.recall("plum"), await mei.context("Where is my plum?", session="new")

    found, context = asyncio.run(talk())
    assert len(found.hits) == 20
    assert context.report.hits


@pytest.mark.filterwarnings("ignore:Api key is used with an insecure connection")
def test_qdrants_key_may_end_in_a_line_break(upstream):
    import numpy as np
    from pydantic import SecretStr

    from bethink.store.hnsw.qdrant import Qdrant

    upstream.script = lambda out, body: out.whole(200, {"result": {"points": []}})
    qdrant = Qdrant(upstream.url.removesuffix("/v1"), SecretStr("from-a-file\n"))
    qdrant.nearest("name", np.ones(2, np.float32), 1)
    qdrant.close()
    assert upstream.headers[0]["api-key"] == "from-a-file"
