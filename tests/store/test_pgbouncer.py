"""PostgreSQL behind a real PgBouncer in transaction mode."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from clusters import pgbouncer
from talk import chatter, contents, ids, user

SESSIONS = 5
LEFT_IN_SESSION = """
    SELECT name FROM pg_prepared_statements
    UNION ALL SELECT name FROM pg_settings WHERE source = 'session'
        AND name NOT IN ('application_name', 'client_encoding', 'DateStyle', 'TimeZone')
    UNION ALL SELECT 'advisory lock' FROM pg_locks WHERE locktype = 'advisory'
    UNION ALL SELECT name FROM pg_cursors WHERE is_holdable
    UNION ALL SELECT relname FROM pg_class WHERE relpersistence = 't'
    UNION ALL SELECT pg_listening_channels()
"""


@pytest.fixture
def pooled():
    """Afterwards, it checks that nothing was left in any of the server's sessions."""
    with pgbouncer(SESSIONS) as url:
        yield url
        with contextlib.ExitStack() as stack:
            # Each holds a transaction open, so each is given another session.
            connections = [stack.enter_context(psycopg.connect(url)) for _ in range(SESSIONS)]
            assert [row for one in connections for row in one.execute(LEFT_IN_SESSION)] == []


def test_several_memories_work_at_once_through_it(pooled, opened, tmp_path):
    def live(name):
        memory = opened(pooled)
        scope = memory.user(name)
        for number in range(12):
            scope.add([user(f"{name} fed ferret {number}"), user(chatter(number))], session=f"day {number}")
            assert scope.recall("ferret").hits
        scope.add(user("I live in Tromsø", id="home"))
        assert memory.flush().failed == 0
        assert "Tromsø" in str(scope.context("Where do I live?", session="later").messages)
        scope.reset()
        scope.undo()
        assert scope.erase(session="day 3").messages == 2
        return len(contents(scope))

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(live, ["ada", "bo", "cy"])) == [23, 23, 23]
    memory = opened(pooled)
    assert memory.archive(tmp_path / "cold", days=0).messages == 69
    assert ids(memory.user("bo").recall("Tromsø"))[0] == "home"
    assert [check for check in memory.doctor() if not check.ok] == []


def test_a_store_migrates_through_it_and_a_large_user_is_indexed(pooled, opened, file):
    small = opened(file, embedder=None)
    small.user("mei").add([*(user(chatter(number)) for number in range(300)), user("the loft key is blue", id="key")])
    assert small.migrate(pooled).messages == 301
    memory = opened(pooled, settings={"large_passages": 100})
    assert memory.flush().failed == 0
    for _ in range(8):
        found = memory.user("mei").recall("loft key")
        assert (ids(found)[0], found.degraded) == ("key", None)
    with psycopg.connect(pooled) as connection:
        assert connection.execute("SELECT count(*) FROM pg_indexes WHERE indexdef LIKE '%hnsw%'").fetchone() == (1,)


def test_a_direct_connection_still_prepares_its_statements(opened, postgres):
    with opened(postgres)._services.database.connection() as connection:
        assert connection.connection.driver_connection.prepare_threshold is not None
