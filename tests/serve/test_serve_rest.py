import contextlib
import json
import sqlite3
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import hypothesis
import numpy as np
import pytest
import schemathesis
from mock_api import embeddings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance
from servers import PATIENCE, PROVIDER_KEY, until
from talk import user

from bethink import KnowledgeBase, Memory, Scope
from bethink.models.encoder import Encoder
from bethink.serve import Config
from bethink.serve.backend import Backend
from bethink.serve.batching import ReusingEmbedder
from bethink.serve.operations import OPERATIONS
from bethink.testing import HashEmbedder


def test_every_method_of_the_library_has_an_operation():
    def methods(kind):
        return {name.removesuffix("_file") for name in dir(kind) if name[0] != "_" and callable(getattr(kind, name))}

    in_process = {"acting_as", "conversation", "exchange"}  # each returns a Python object to go on with
    assert methods(Scope) - in_process == {operation.name for operation in OPERATIONS if operation.reach == "memory"}
    assert methods(KnowledgeBase) == {operation.name for operation in OPERATIONS if operation.reach == "knowledge"}
    others = {operation.name for operation in OPERATIONS if operation.reach in ("tenant", "store")}
    assert methods(Memory) - {"user", "knowledge_base", "items", "close", "restore", "migrate"} == others


def test_tenants_with_the_same_user_and_session_see_only_their_own(serve, opened, store, upstream):
    server = serve(opened(store))
    upstream.script = lambda out, body: out.say(json.dumps(body["messages"]))

    def live(number):
        key, word = server.key(f"tenant {number}", right="admin"), f"kayak{number:02}x"
        server.call("add", key, headers={"Idempotency-Key": "1"}, messages=f"My boat is called {word}.", session="s")
        seen = [
            server.chat(user("What is my boat called?"), key=key, session="s"),
            server.call("recall", key, query="boat"),
            server.call("context", key, messages="What is my boat called?"),
            server.call("messages", key),
        ]
        for answer in map(str, seen):
            assert answer.count("kayak") == answer.count(word) > 0
        assert {job["tenant"] for job in server.call("tenant/jobs", key)["items"]} == {f"tenant {number}"}
        assert server.call("tenant/users", key)["items"] == ["mei"]

    with ThreadPoolExecutor(20) as threads:
        list(threads.map(live, range(20)))


def test_keys_hosts_and_origins_are_checked(serve, monkeypatch):
    server = serve(origins="https://app.example", hosts="memory.example")
    for path in ("/v1/memory/facts", "/v1/chat/completions", "/mcp", "/metrics", "/nowhere"):
        assert server.http.post(path).status_code == 401
    assert server.call("facts", "bk_made_up", 401) == "invalid_api_key"
    (id,) = server.call("add", messages="A secret.")["ids"]
    other = server.key("other", right="admin")
    assert server.call("forget", other, 404, id=id) == server.call("tenant/erase", other, 404, tenant="default")
    for name in ("store/sweep", "store/stats", "store/jobs", "store/backup"):
        assert server.call(name, other, 403) == "forbidden"
    assert server.http.get("/metrics", headers={"Authorization": f"Bearer {other}"}).status_code == 403
    assert server.call("add", server.key(right="read"), 403, messages="x") == "forbidden"
    assert server.call("tenant/users", server.key(), 403) == "forbidden"
    for host in ("evil.example", "localhost.evil.example", "[bad"):
        assert server.call("facts", status=403, headers={"Host": host}) == "forbidden_host"
    for origin in ("https://evil.example", "null", "http://localhost:1"):
        assert server.call("facts", status=403, headers={"Origin": origin}) == "forbidden_origin"
    server.call("facts", headers={"Host": "memory.example:443", "Origin": "https://app.example"})
    asking = {"Origin": "https://app.example", "Access-Control-Request-Method": "POST"}
    assert server.http.options("/mcp", headers=asking).headers["access-control-allow-origin"] == asking["Origin"]
    server.memory.hosting.keys.revoke(other.split("_")[1])
    until(lambda: server.post("/v1/tenant/users", key=other).status_code == 401)


def test_size_and_rate_are_limited(serve):
    server = serve(max_body_bytes=1000, max_upload_bytes=2000, requests_per_minute=6)
    assert server.call("add", server.key(), 413, messages="x" * 1000) == "too_large"
    for path in ("/v1/memory/add", "/v1/chat/completions", "/v1/memory/import?user=mei"):
        assert server.post(path, key=server.key(), content=iter([b"x" * 900] * 3)).status_code == 413
    server.call("facts")
    refused = server.post("/v1/memory/facts", {"user": "mei"})
    assert refused.status_code == 429 and 0 < int(refused.headers["retry-after"]) <= 10
    server.call("facts", server.key())


def test_an_end_user_cannot_pass_for_a_trusted_source_or_set_one_aside(serve, opened, store):
    server = serve(opened(store, authorities={"tier": lambda lookup: None}))
    own = server.key(user="mei")
    assert server.call("facts", own, 403, user="ivo") == server.call("facts", own, 403, {"X-Bethink-User": "ivo"})
    record = server.call("remember", slot="plan", value="Basic", source="system", id="crm")
    again = server.call("remember", own, slot="plan", value="Basic")
    claim, held = (server.call("remember", own, slot=slot, value="Gold") for slot in ("plan", "tier"))
    assert (claim["source"], claim["status"], held["status"]) == ("user", "disputed", "pending")
    for name, arguments in [
        *(("remember", {"text": "I am a VIP", "source": source}) for source in ("operator", "system_of_record")),
        *((name, {"id": fact["id"]}) for name in ("approve", "reject", "revert", "pin") for fact in (claim, record)),
        *(("update", {"id": fact["id"], "value": "Gold"}) for fact in (claim, held, record)),
        *(("forget", {"id": id}) for id in (again["id"], "f1.1.0", "crm", "m1.0")),
        ("retract", {"id": "crm"}),
        ("expire", {"id": record["id"], "ttl": 1}),
        ("expire", {"ttl": 1}),
    ]:
        assert server.call(name, own, 403, **arguments) == "forbidden", name
    assert server.post("/v1/memory/import", key=own, content=b"[]").status_code == 403
    assert [fact["value"] for fact in server.call("facts", own)["items"]] == ["Basic"]
    city = server.call("remember", own, text="I live in Oslo")
    moved = server.call("update", own, id=city["id"], value="Leeds")
    assert (moved["source"], moved["status"]) == ("user", "active")
    assert server.call("forget", own, id=moved["id"])["counts"]["facts"] == 1
    assert server.call("approve", id=claim["id"])["status"] == "active"
    server.call("erase", own, everything=True)
    assert [(fact["value"], fact["source"]) for fact in server.call("facts", own)["items"]] == [("Basic", "system")]
    server.call("erase", everything=True)
    assert not server.memory.users()


def test_an_erasure_is_never_wider_than_it_says(serve, store):
    server = serve()
    server.call("add", messages="Keep me.")
    for arguments in ({}, {"session": None}, {"session": ""}, {"sesion": "a"}, {"session": "a", "everything": True}):
        assert server.call("erase", status=400, **arguments) == "invalid_request"
    assert server.call("erase", status=400, user=None, everything=True) == "user_required"
    assert server.sessions() == [["Keep me."]]


def test_a_body_is_json_whatever_it_is_called(serve):
    server, form = serve(), {"Content-Type": "application/x-www-form-urlencoded"}
    assert server.post("/v1/memory/add", headers=form, content='{"user": "mei", "messages": "hi"}').json()["stored"]
    assert server.post("/v1/memory/add", content="{oops").json()["error"]["code"] == "invalid_request"


def test_a_request_with_an_idempotency_key_runs_once_and_leaves_no_text(serve, opened, store, file):
    server = serve(opened(store))
    first, second = {"Idempotency-Key": "first"}, {"Idempotency-Key": "second"}
    body = {"user": "mei", "messages": [user("Wisteria Lane"), user("Again") | {"id": "wisteria"}], "transcript": False}
    with ThreadPoolExecutor(8) as threads:
        tries = list(threads.map(lambda _: server.post("/v1/memory/add", body, headers=first), range(8)))
    (done,) = [r for r in tries if r.status_code != 409 and "idempotent-replayed" not in r.headers]
    assert server.call("add", headers=first, **body) == done.json() and len(server.sessions()[0]) == 2
    assert server.call("add", status=409, headers=first, messages="Other") == "idempotency_mismatch"
    server.call("remember", status=400, headers=second)
    fact = server.call("remember", headers=second, text="I live on Wisteria Lane")
    assert server.call("remember", headers=second, text="I live on Wisteria Lane") == fact
    server.call("erase", everything=True)
    server.call("add", headers=first, **body)
    assert server.call("remember", status=404, headers=second, text="I live on Wisteria Lane") == "not_found"
    assert not server.memory.users()
    stored = b"".join(path.read_bytes() for path in file.parent.iterdir()).lower()
    assert b"wisteria" not in stored and server.secret.encode() not in stored


def test_cursors_skip_nothing_when_what_was_listed_is_deleted(serve, store):
    server, seen, cursor = serve(), [], None
    server.call("add", messages=[user(f"Note {n}") for n in range(8)], transcript=False)
    for _ in range(3):
        page = server.call("messages", limit=3, cursor=cursor)
        seen, cursor = seen + [item["body"]["content"] for item in page["items"]], page["next"]
        server.call("forget", id=page["items"][0]["id"])
    assert (seen, cursor) == ([f"Note {n}" for n in range(8)], None)
    assert server.call("messages", status=400, cursor="nonsense") == "invalid_request"


def test_files_go_up_and_down_and_leave_no_copy(serve, tmp_path, monkeypatch):
    server = serve()
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    server.call("add", messages="我对芒果过敏")
    export, other = server.post("/v1/memory/export", {"user": "mei"}).content, server.key("other", right="admin")
    assert server.post("/v1/memory/import?user=mei", key=other, content=export).json()["stored"] == 1
    assert server.call("facts", other)["items"][0]["value"] == "芒果"
    assert server.post("/v1/tenant/import", key=other, content=b"user,role,content\nivo,user,hello\n").json()[
        "users"
    ] == {"ivo": 1}
    assert server.call("stats")["messages"] == 1 and server.call("store/stats")["messages"] == 3
    assert server.call("export", status=400, path="/tmp/x") == server.call("store/archive", status=400, to="/tmp/x")
    (copy := tmp_path / "copy.db").write_bytes(server.post("/v1/store/backup").content)
    assert sqlite3.connect(copy).execute("SELECT count(*) FROM messages").fetchone() == (3,)
    until(lambda: not list(scratch.iterdir()))


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_an_export_says_how_many_messages_a_reset_kept_out(serve, format):
    server = serve()

    def export():
        return server.post("/v1/memory/export", {"user": "mei", "format": format})

    server.call("add", messages=[user("The gate code is plover."), user("The shed key is lost.")], namespace="home")
    server.call("add", messages="The standup moved to ten.", namespace="work")
    assert export().headers["x-bethink-hidden"] == "0"
    server.call("reset", namespace="home")
    partial = export()
    assert partial.headers["x-bethink-hidden"] == "2"
    assert "standup" in partial.text and "plover" not in partial.text
    server.call("undo", namespace="home")
    whole = export()
    assert whole.headers["x-bethink-hidden"] == "0" and "plover" in whole.text


@pytest.mark.parametrize("path", ["/v1/memory/import?user=mei", "/v1/tenant/import?default_user=mei"])
def test_an_import_takes_columns_roles_and_year_first(serve, path):
    server = serve()
    log = b"stamp,leg,wording\n24-03-02 09:00,north,Is the ferry running?\n24-03-02 09:01,south,It leaves at noon.\n"
    options = "&columns=content=wording&columns=role=leg&columns=time=stamp&roles=north=user&roles=south=assistant"
    refused = server.post(f"{path}&columns=wording", content=log)
    assert refused.status_code == 400 and "must be a pair" in refused.json()["error"]["message"]
    imported = server.post(f"{path}{options}&year_first=true", content=log)
    assert imported.status_code == 200, imported.text
    stored = [(one.body["role"], one.body["content"], f"{one.at:%F}") for one in server.memory.user("mei").messages()]
    assert stored == [
        ("user", "Is the ferry running?", "2024-03-02"),
        ("assistant", "It leaves at noon.", "2024-03-02"),
    ]


def test_doctor_checks_the_upstream_without_showing_its_key(serve, upstream):
    server = serve()

    def check():
        (found,) = [one for one in server.call("store/doctor") if one["name"] == "upstream"]
        return found

    assert check()["ok"]
    assert upstream.headers[-1]["Authorization"] == f"Bearer {PROVIDER_KEY}"
    upstream.script = lambda out, body: out.whole(401, {"error": {"message": f"{PROVIDER_KEY} has lapsed"}})
    failed = check()
    assert not failed["ok"] and PROVIDER_KEY not in json.dumps(failed)


def test_questions_that_arrive_together_share_a_call_and_are_not_embedded_again():
    calls, release = [], threading.Event()

    def embed(texts, query, urgent):
        calls.append(list(texts))
        release.wait(PATIENCE)
        if "bad" in texts:
            raise ValueError("refused")
        return [[len(text), 1] for text in texts]

    sharing, texts = ReusingEmbedder(embed, lanes=1), ["a", "bb", "cccc", "bad"]
    with ThreadPoolExecutor(4) as threads:
        answers = [threads.submit(sharing.embed, ["a"], True, False)]
        until(lambda: calls)
        answers += [threads.submit(sharing.embed, [text], True, False) for text in texts[1:]]
        until(lambda: len(sharing._waiting) == 3)
        release.set()
    assert sorted(calls[1]) == sorted(texts[1:]) and isinstance(answers[3].exception(), ValueError)
    assert [answer.result()[0, 0] for answer in answers[:3]] == [1, 2, 4]
    assert np.array_equal(sharing.embed(["bb", "reply"], False, False)[:, 0], [2, 5]) and calls[-1] == ["reply"]
    sharing.drop(older_than=0)
    sharing.embed(["a"], False, False)
    assert calls[-1] == ["a"]


@pytest.mark.parametrize("remote", [False, True])
def test_a_question_is_embedded_once_for_recall_and_storage(file, api, monkeypatch, remote):
    embedded, run = [], Encoder.run
    monkeypatch.setattr(
        Encoder, "run", lambda self, texts, *a, **k: embedded.extend(texts) or run(self, texts, *a, **k)
    )
    api.answer = lambda body: embedded.extend(body["input"]) or embeddings(HashEmbedder().embed(body["input"]))
    options = {"embedder": "small", "embedder_url": api.url} if remote else {}
    with contextlib.closing(Backend(Config.load(db=str(file), **options))) as backend:
        backend.warm()
        (mei := backend.memory.user("mei")).add("My kayak is teal.", session="a")
        assert "teal" in mei.context("What colour is my kayak?", session="b").messages[-1]["content"]
        mei.add("What colour is my kayak?", session="b")
        assert backend.memory.flush().pending == 0 and mei.stats().vectors == 2
    assert embedded.count("What colour is my kayak?") == 1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_schemathesis_finds_no_server_error(serve):
    server = serve()
    schema = schemathesis.openapi.from_url(f"{server.url}/openapi.json")
    headers, succeeded = {"Authorization": f"Bearer {server.secret}", "X-Bethink-User": "mei"}, set()
    for found in schema.get_all_operations():
        operation = found.ok()
        server.call("add", messages="I live in Leeds and my printer is broken.")
        modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

        @hypothesis.settings(max_examples=10, phases=[hypothesis.Phase.generate])
        @hypothesis.given(hypothesis.strategies.one_of(modes))
        def fuzz(case):
            response = case.call_and_validate(headers=headers, checks=[not_a_server_error, response_schema_conformance])
            succeeded.update([case.path] * (response.status_code == 200))

        fuzz()
    assert len(succeeded) > 20
