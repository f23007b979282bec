"""The layer that servers share, on a real Valkey."""

import logging
import random
import threading
import time

import pytest
from conftest import service
from valkey import PASSWORD, Valkey

from bethink import InputError
from bethink.index import snapshot
from bethink.store import messages, prepared, redis_link

SECRET = "My locker code is heliotrope"
ASKED = "What is my locker code?"


@pytest.fixture
def valkey(tmp_path):
    with Valkey(service("BETHINK_TEST_VALKEY", "the path of valkey-server"), tmp_path) as server:
        yield server


@pytest.fixture
def sharing(valkey, opened, monkeypatch):
    """Opens a Memory on the Valkey. A busy machine must not pass for an outage."""
    monkeypatch.setattr(redis_link, "_PROMPT_SECONDS", 20)
    monkeypatch.setattr(redis_link, "_PATIENT_SECONDS", 20)
    return lambda store, **settings: opened(store, settings={"redis": valkey.url, **settings})


@pytest.fixture
def queries(monkeypatch):
    """The text of each request-path statement that this thread runs."""
    seen, run, thread = [], prepared.Prepared.run, threading.current_thread()

    def noting(self, connection, **values):
        seen.extend([self._for(connection)[0]] * (threading.current_thread() is thread))
        return run(self, connection, **values)

    monkeypatch.setattr(prepared.Prepared, "run", noting)
    return seen


def turn(said, reply="Noted, thank you."):
    return [{"role": "user", "content": said}, {"role": "assistant", "content": reply}]


def told(memory, said=SECRET, **scope):
    mei = memory.user("mei", **scope)
    ids = mei.add(turn(said), session="mon").ids
    memory.flush()
    return mei, ids


def prompts(memory, **scope):
    """From within the session and from the next, which reads its summary. Then Redis has all that it is to get."""
    mei = memory.user("mei", **scope)
    found = str([mei.context(ASKED, session=session).messages for session in ("mon", "tue")])
    memory._services.redis.link.wait()
    return found


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_one_server_fills_the_layers_for_another(sharing, store, valkey, queries):
    first, second = sharing(store, redis_seconds=600), sharing(store)
    told(first)
    expected = prompts(first)
    ttls = {key.rpartition(b":")[2]: valkey.client.ttl(key) for key in valkey.client.scan_iter()}
    assert 500 < ttls[b"working"] <= 600 and 6 * 86400 < ttls[b"recent"] <= 7 * 86400
    queries.clear()
    assert prompts(second) == expected
    assert queries and not [query for query in queries if "summaries" in query or "digest, messages.body" in query]
    assert 500 < ttls[b"index"] <= 600 and not [query for query in queries if "messages.terms" in query]


def test_a_packed_index_catches_up(sharing, opened, store, valkey, monkeypatch):
    first, plain = sharing(store), opened(store)
    mei, ids = told(first)
    mei.add(turn("The gate code is marigold"), session="mon", ttl=86400)
    prompts(first)
    mei.retract(ids[0])
    mei.add(turn("The safe's code is lobelia"), session="mon")
    first.flush()
    starts, changed = [], messages.changed
    monkeypatch.setattr(messages, "changed", lambda *given: starts.append(given[-1]) or changed(*given))
    found = sharing(store).user("mei").recall("which code")
    assert len(starts) == 1 and starts[0] > 0
    assert found == plain.user("mei").recall("which code")
    assert "lobelia" in found.text and "heliotrope" not in found.text
    assert "lobelia" in sharing(store).user("mei").recall("code").text
    assert "lobelia" in opened(store, embedder=None, settings={"redis": valkey.url}).user("mei").recall("code").text


@pytest.mark.parametrize("moment", ["queued", "packing"])
def test_an_index_on_its_way_is_not_written_after_an_erasure(sharing, file, valkey, monkeypatch, moment):
    slow, other = sharing(file), sharing(file)
    mei, _ = told(slow)
    holder, name = (snapshot.SnapshotSharing, "_send") if moment == "queued" else (snapshot, "packed")
    step, receipts = getattr(holder, name), []
    monkeypatch.setattr(holder, name, lambda *given: receipts.append(other.user("mei").erase()) or step(*given))
    slow._services.indexes.current(mei._place.owner, 0)
    slow._services.redis.link.wait()
    assert receipts[0].messages == 2 and not valkey.held()


def test_an_index_past_the_cap_stays_out(sharing, file, valkey, monkeypatch):
    monkeypatch.setattr(snapshot, "_MOST_BYTES", 1000)
    memory = sharing(file)
    told(memory)
    prompts(memory)
    assert valkey.client.keys("*:working") and not valkey.client.keys("*:index")


@pytest.mark.parametrize("how", ["erase", "forget", "retract", "reset", "expire"])
def test_what_is_gone_is_not_served(sharing, opened, store, valkey, clock, how):
    """It goes through a process that knows nothing of Redis, so the entries are still there."""
    reader, mei = sharing(store), opened(store).user("mei")
    ids = mei.add(turn(SECRET), session="mon", ttl=3600).ids
    reader.flush()
    assert "heliotrope" in prompts(reader)
    if how == "expire":
        clock.advance(hours=2)
    else:
        getattr(mei, how)(*ids[:1] * (how in ("forget", "retract")))
    assert b"heliotrope" in valkey.held()
    assert "heliotrope" not in prompts(reader) + prompts(sharing(store))


@pytest.mark.parametrize("seed", range(2))
def test_prompts_are_the_same_with_and_without(sharing, opened, file, clock, seed):
    rng, small = random.Random(seed), {"recent_tokens": 50, "recent_turns": 2, "summary_turns": 1}
    servers, plain, ids = [sharing(file, **small), sharing(file, **small)], opened(file, settings=small), []
    for step in range(40):
        server, session, roll = rng.choice(servers), rng.choice(["mon", "mon", "tue", "wed"]), rng.random()
        mei = server.user("mei")
        if roll < 0.7 or not ids:
            ttl = 3600 if roll < 0.05 else None
            added = mei.add(turn(f"Parcel QX-{step}00 of kettles is late"), session=session, ttl=ttl)
            ids += added.ids * (not ttl)
        elif roll < 0.9:
            (mei.forget if roll < 0.8 else mei.retract)(ids.pop(rng.randrange(len(ids))))
        clock.advance(minutes=10)
        if rng.random() < 0.6:
            server.flush()
        asked = [
            one.user("mei", private=True).context("Which parcel is late?", session=session).messages
            for one in (plain, *servers)
        ]
        assert asked[0] == asked[1] == asked[2]


def test_erasure_and_the_sweep_delete_the_entries(sharing, store, valkey, clock):
    memory = sharing(store)
    mei, _ = told(memory)
    prompts(memory)
    assert b"heliotrope" in valkey.held()
    assert mei.erase().scrub != "pending"
    assert not valkey.client.keys()
    mei.add(turn("The gate code is marigold"), session="mon", ttl=60)
    prompts(memory)
    assert b"marigold" in valkey.held()
    clock.advance(hours=1)
    memory.sweep()
    assert not valkey.client.keys()


@pytest.mark.parametrize("obstacle", ["unreachable", "no setting"])
def test_a_deletion_that_cannot_be_made_is_owed(sharing, opened, store, valkey, obstacle):
    memory = sharing(store)
    told(memory)
    prompts(memory)
    wrong = {"redis": valkey.url.replace(PASSWORD, "wrong")} if obstacle == "unreachable" else {}
    other = opened(store, settings=wrong)
    receipt = other.user("mei").erase()
    assert receipt.scrub == "pending" and "Redis" in receipt.notes[0]
    assert [check.name for check in other.doctor() if not check.ok] == ["redis"]
    other.close()
    assert b"heliotrope" in valkey.held()
    memory.flush()
    assert not valkey.client.keys() and all(check.ok for check in memory.doctor())


@pytest.mark.parametrize("flushed", [False, True])
def test_a_writer_in_flight_cannot_put_erased_text_back(sharing, store, valkey, monkeypatch, flushed):
    slow, other = sharing(store), sharing(store)
    told(other)
    bodies = messages.bodies

    def overtaken(*arguments):
        monkeypatch.setattr(messages, "bodies", bodies)
        rows = bodies(*arguments)
        other.user("mei").erase()
        if flushed:
            valkey.client.flushall()
        other.user("mei").add(turn("Hello again"), session="mon")
        prompts(other)  # which takes a new lease
        return rows

    monkeypatch.setattr(messages, "bodies", overtaken)
    prompts(slow)
    assert b"Hello again" in valkey.held() and b"heliotrope" not in valkey.held()


def test_stores_and_tenants_never_mix(sharing, file, postgres, valkey):
    """A copy of a store has the same ids, epochs and revisions."""
    original, copy = sharing(file), file.with_name("copy.db")
    told(original, "Hello")
    original.backup(copy)
    memories = [original, sharing(copy), sharing(postgres)]
    places = dict(zip(["aster", "begonia", "crocus", "dahlia", "erica", "freesia"], memories * 2, strict=True))
    tenants = {word: {"tenant": "acme"} if at > 2 else {} for at, word in enumerate(places)}
    for word, memory in places.items():
        told(memory, f"My locker code is {word}", **tenants[word])
    for word, memory in [*places.items()] * 2:
        found = prompts(memory, **tenants[word])
        assert [other for other in places if other in found] == [word]
    original.user("mei").erase()
    assert [word for word in places if word.encode() not in valkey.held()] == ["aster"]


@pytest.mark.parametrize("trouble", ["dead", "hung", "flushed", "full", "damaged"])
def test_losing_it_costs_only_speed(opened, file, valkey, caplog, trouble):
    caplog.set_level(logging.DEBUG)
    memory = opened(file, settings={"redis": valkey.url})
    told(memory)
    expected, client = prompts(memory), valkey.client
    if trouble in ("flushed", "full"):
        client.flushall()
        client.script_flush()
        client.config_set("maxmemory", int(trouble == "full"))
    elif trouble == "damaged":
        for key in client.scan_iter():
            client.hset(key, mapping={name: value[:-1] for name, value in client.hgetall(key).items()})
    else:
        valkey.kill() if trouble == "dead" else valkey.freeze()
    assert prompts(memory) == expected
    broken = trouble in ("dead", "hung", "full")
    assert [check.name for check in memory.doctor() if not check.ok] == ["redis"] * broken
    if trouble in ("dead", "hung"):
        assert not memory._services.redis.link.up
        valkey.start() if trouble == "dead" else valkey.thaw()
    client.config_set("maxmemory", 0)
    client.flushall()
    until(lambda: prompts(memory) == expected and b"heliotrope" in valkey.held())
    assert PASSWORD not in caplog.text + repr(memory.settings) + repr(memory.doctor())


def test_during_an_outage_no_request_waits_for_it(opened, file, valkey, monkeypatch):
    memory = opened(file, settings={"redis": valkey.url})
    mei, _ = told(memory)
    valkey.freeze()
    threads, run = [], redis_link.Link._run
    monkeypatch.setattr(
        redis_link.Link, "_run", lambda *given: threads.append(threading.current_thread()) or run(*given)
    )
    for _ in range(20):
        mei.context(ASKED, session="mon")
    assert threads.count(threading.current_thread()) == 1


def test_servers_share_a_rate_limit_and_fall_back_on_their_own(sharing, serve, file, valkey):
    first, second = (serve(sharing(file), requests_per_minute=1) for _ in range(2))
    first.call("facts")
    refused = second.post("/v1/memory/facts", {"user": "mei"}, first.secret)
    assert refused.status_code == 429 and 0 < int(refused.headers["retry-after"]) <= 60
    second.call("facts")
    valkey.kill()
    assert first.call("facts", status=429) == "rate_limited"
    second.call("facts", first.secret)
    assert second.call("facts", first.secret, 429) == "rate_limited"


@pytest.mark.parametrize(
    "url",
    [
        "http://:sesame@127.0.0.1",
        "redis://:sesame/x@127.0.0.1",
        "redis://:12#sesame@127.0.0.1",
        "redis://:sesame@127.0.0.1:port",
        "redis://:sesame@127.0.0.1?colour=red",
        "sesame",
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(opened, file, url):
    with pytest.raises(InputError, match="redis://") as raised:
        opened(file, settings={"redis": url})
    assert "sesame" not in str(raised.value) and not file.exists()
