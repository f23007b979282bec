"""What a request costs on PostgreSQL, and that a connection which died in the pool costs it nothing."""

import threading

import psycopg
import pytest

from bethink.store import dialects


@pytest.fixture
def sent(monkeypatch):
    """Every statement that this thread sends, pings included."""
    statements, execute, thread = [], psycopg.Cursor.execute, threading.current_thread()

    def noting(cursor, query, *arguments, **options):
        statements.extend([query] * (threading.current_thread() is thread))
        return execute(cursor, query, *arguments, **options)

    monkeypatch.setattr(psycopg.Cursor, "execute", noting)
    return statements


def test_a_prompt_reads_the_user_once_and_pings_only_after_a_pause(opened, postgres, sent, monkeypatch):
    memory = opened(postgres)
    mei = memory.user("mei")
    for session in ("mon", "tue", "wed", "thu"):
        said = [{"role": "user", "content": f"Parcel {session} is late"}, {"role": "assistant", "content": "Sorry."}]
        mei.add(said, session=session)
    memory.flush()
    mei.context("Which parcel is late?", session="thu")
    monkeypatch.setattr(dialects, "_TRUSTED_SECONDS", 3600)
    sent.clear()
    assert mei.context("Which parcel is late?", session="thu").report.hits
    assert len(sent) == 4 and sum("FROM users" in statement for statement in sent) == 1
    monkeypatch.setattr(dialects, "_TRUSTED_SECONDS", 0)
    mei.facts()
    assert "" in sent


@pytest.mark.parametrize("trusted", [0, 3600])
def test_connections_that_the_server_ended_fail_no_request(opened, postgres, monkeypatch, trusted):
    monkeypatch.setattr(dialects, "_TRUSTED_SECONDS", trusted)
    memory = opened(postgres)
    mei, database = memory.user("mei"), memory._services.database
    for request in (lambda: mei.add("I live in Lyon"), lambda: mei.context("Where do I live?")):
        with database.connection() as one, database.connection() as other:
            processes = [connection.connection.driver_connection.info.backend_pid for connection in (one, other)]
        with psycopg.connect(postgres) as admin:
            assert all(
                admin.execute("SELECT pg_terminate_backend(%s, 30000)", [pid]).fetchone()[0] for pid in processes
            )
        request()
    assert len(mei.messages()) == 1
