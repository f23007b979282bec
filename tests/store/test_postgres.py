"""What docs/deployment.md says of PostgreSQL: what stays in its files, and that a request keeps to one user's rows."""

import base64
import random
import re
from collections import Counter
from pathlib import Path

import psycopg
import pytest
from clusters import own_postgres
from servers import until
from talk import assistant, small_talk, user

from bethink.store.schema import tables

PAGE = Path(__file__).parents[2] / "docs" / "deployment.md"


@pytest.fixture
def cluster():
    with own_postgres() as running:
        yield running


def places(cluster, text):
    """Return the kinds of file that hold a text."""
    cluster.run("CHECKPOINT")
    query = "SELECT pg_relation_filepath(oid), relkind::text, relnamespace::regnamespace::text FROM pg_class"
    kinds = {
        path: "catalog" if schema == "pg_catalog" else {"r": "heap", "t": "toast", "i": "index"}.get(kind)
        for path, kind, schema in cluster.run(query)
    }
    files = [path for path in cluster.data.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]
    names = [str(path.relative_to(cluster.data)) for path in files]
    return {"log" if name.startswith("pg_wal") else kinds.get(name, name) for name in names}


def test_what_an_erasure_leaves_in_the_files_and_what_removes_it(cluster, opened):
    memory, chance = opened(cluster.url, settings={"mask": []}), random.Random(1)
    gone, kept = memory.user("Zqxj@example.com"), memory.user("kept")
    for number in range(60):
        noise = " Zqxj ".join(base64.b64encode(chance.randbytes(300)).decode() for _ in range(number % 2 * 12))
        gone.add(user(f"I live in Zqxj{number}ville. {noise}", id=f"Zqxj{number}"), session="Zqxj")
        kept.add(user("I live in Kptw"))
    memory.flush()
    cluster.run("ANALYZE")
    assert cluster.run("SELECT 1 FROM pg_stats WHERE tablename = 'messages' AND attname = 'role'")
    assert not cluster.run("SELECT attname FROM pg_stats s WHERE s::text ILIKE '%Zqxj%'")

    gone.erase()
    assert places(cluster, "Zqxj") == {"heap", "toast", "index", "log"}
    cluster.run("VACUUM")
    assert places(cluster, "Zqxj") >= {"heap", "index", "log"}
    # This recycles the log's file, with all that it holds, for later use.
    cluster.run("SELECT pg_switch_wal()")
    assert "log" in places(cluster, "Zqxj")

    (recipe,) = re.findall(r"^```sql\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    for statement in recipe.splitlines():
        cluster.run(statement)
    assert places(cluster, "Zqxj") == set()
    assert "heap" in places(cluster, "Kptw")
    assert len(kept.messages()) == 60


def test_a_request_reads_one_partition_of_each_table(postgres, opened, tmp_path):
    opened(postgres).close()
    owned = [name for name, table in tables.tables.items() if table.primary_key.columns[0].name == "owner"]
    named = f"{postgres}&application_name={tmp_path.name[-40:]}{random.getrandbits(40)}"
    with psycopg.connect(postgres, autocommit=True) as admin:
        for name in owned:
            admin.execute(
                f"ALTER TABLE {name} RENAME TO old;"
                f"CREATE TABLE {name} (LIKE old INCLUDING ALL) PARTITION BY LIST (owner); DROP TABLE old;"
                f"CREATE TABLE {name}_mine PARTITION OF {name} FOR VALUES IN (1) WITH (autovacuum_enabled = off);"
                f"CREATE TABLE {name}_others PARTITION OF {name} DEFAULT WITH (autovacuum_enabled = off)"
            )

        def scans_of(work):
            """A connection reports its scans as it ends."""
            counts = "SELECT relname, seq_scan + idx_scan FROM pg_stat_user_tables WHERE schemaname = current_schema"
            admin.execute("SELECT pg_stat_force_next_flush()")
            before, memory = Counter(dict(admin.execute(counts).fetchall())), opened(named)
            work(memory)
            memory.close()
            running = "SELECT 1 FROM pg_stat_activity WHERE application_name = %s"
            until(lambda: not admin.execute(running, [named.rpartition("=")[2]]).fetchall())
            return Counter(dict(admin.execute(counts).fetchall())) - before

        def scanned_by(work):
            """Opening a store is no request, and looks once for anyone's messages that are to be read again."""
            return set(scans_of(work) - Counter(jobs_others=scans_of(lambda memory: None)["jobs_others"]))

        def talk(memory):
            mei = memory.user("mei")
            mei.add([*small_talk(12), user("I live in Leeds", id="a"), assistant("Lovely")], session="mon")
            mei.context("Where do I live?", session="mon")

        def ask(memory):
            mei = memory.user("mei")
            talk(memory)
            mei.regenerate(assistant("Grand"), session="mon")
            note = mei.remember("Prefers a window seat", ttl="9d")
            mei.pin(note.id)
            mei.recall("Leeds", session="mon")
            mei.why("Leeds", "a")
            for read in (mei.messages, mei.facts, mei.review, mei.graph, mei.cases, mei.summaries, mei.audit):
                read()
            mei.writes(), mei.stats(), mei.preload(), mei.export(tmp_path / "mei.jsonl")
            mei.expire("30d")
            mei.undo(mei.reset())
            mei.retract("a")
            mei.forget(note.id)
            mei.erase()
            mei.import_file(tmp_path / "mei.jsonl", revive=True)

        # The background looks at every user, which shows that a scan of the others is noticed.
        assert "jobs_others" in scanned_by(lambda memory: (talk(memory), memory.flush()))
        scanned = scanned_by(ask)
    assert scanned >= {"messages_mine", "vectors_mine", "statements_mine", "summaries_mine", "uses_mine"}
    # After an erasure has committed, it finishes whatever deletions outside the database are owed, whosever they are.
    # Links to shared cases join two owners, so they are looked up from either side.
    allowed = {"collections_others", "purges_others", "shares_others"}
    assert {name for name in scanned if name.endswith("_others")} <= allowed
