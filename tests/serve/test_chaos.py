"""Two servers and two workers under load, while each part in turn is killed."""

import contextlib
import itertools
import json
import os
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
import redis
from clusters import free_port, own_postgres
from conftest import service
from mock_api import embeddings
from talk import user

from bethink.store import keys
from bethink.store.database import Database
from bethink.testing import HashEmbedder

pytestmark = pytest.mark.slow

MARKS = {"north": "walrus", "south": "iguana"}
"""A word that only this tenant's messages hold. The tenants' users and sessions have the same names."""
USERS = ("mei", "ivo", "ana")
PATIENCE = 300


def until(condition):
    """With six programs running, a busy machine needs longer than the other tests allow."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


class Deployment:
    def __init__(self, cluster, folder, embedder, upstream):
        self.cluster, self.folder, self.processes = cluster, folder, {}
        self.ports = {name: free_port() for name in ("a", "b", "valkey")}
        self.redis = f"redis://127.0.0.1:{self.ports['valkey']}"
        self.environment = os.environ | {
            "BETHINK_DB": cluster.url,
            "BETHINK_REDIS": self.redis,
            "BETHINK_UPSTREAM": upstream,
            "BETHINK_MEMORY_SECONDS": str(PATIENCE),
            "BETHINK_EMBEDDER": "small",
            "BETHINK_EMBEDDER_URL": embedder,
        }
        with contextlib.closing(Database(cluster.url)) as database:
            self.keys = {tenant: keys.create(database, tenant, None, "write")[1] for tenant in MARKS}
        self.http = httpx2.Client(timeout=PATIENCE, verify=False)

    def start(self, name):
        port = str(self.ports.get(name))
        if name == "valkey":
            command = [service("BETHINK_TEST_VALKEY", "valkey-server"), "--bind", "127.0.0.1", "--port", port]
        else:
            role = ["serve", "--no-background", "--port", port] if name in self.ports else ["worker"]
            command = [sys.executable, "-m", "bethink", *role]
        with (self.folder / f"{name}.log").open("a") as log:
            # By its key, the embedder knows who is asking.
            environment = self.environment | {"BETHINK_EMBEDDER_KEY": name}
            self.processes[name] = subprocess.Popen(command, cwd=self.folder, env=environment, stdout=log, stderr=log)

    def kill(self, name):
        self.processes[name].kill()
        self.processes[name].wait()

    def close(self):
        for name in self.processes:
            self.kill(name)
        self.http.close()

    def post(self, server, tenant, path, body, **headers):
        """Return the response, or None where a client would try again."""
        headers = {f"X-Bethink-{name}": value for name, value in headers.items()}
        headers["Authorization"] = f"Bearer {self.keys[tenant]}"
        try:
            response = self.http.post(f"http://127.0.0.1:{self.ports[server]}/v1/{path}", json=body, headers=headers)
        except (httpx2.NetworkError, httpx2.RemoteProtocolError):
            return None
        assert response.status_code in (200, 503), response.text
        return response if response.status_code == 200 else None

    def call(self, server, name, tenant="north", **body):
        response = self.post(server, tenant, f"memory/{name}", body)
        assert response, f"{name} failed on {server}"
        return response.json()


class Load:
    """Each client goes to the servers in turn, and sends a message again until it is acknowledged."""

    def __init__(self, deployment):
        self._deployment, self.stopping = deployment, threading.Event()
        self.acknowledged = {(tenant, way): [] for tenant in MARKS for way in (self.rest, self.proxy)}
        self.refused, self._answered = 0, set()
        pool = ThreadPoolExecutor(len(self.acknowledged))
        self._clients = [pool.submit(self._client, *client) for client in self.acknowledged]
        pool.shutdown(wait=False)

    def _client(self, tenant, way):
        servers = itertools.cycle("ab")
        for number in itertools.count():
            text = f"{MARKS[tenant]} {way.__name__}{number}"
            while not (stored := way(server := next(servers), tenant, USERS[number % len(USERS)], text, number)):
                self.refused += 1
                if self.stopping.wait(0.1):
                    return
            self.acknowledged[tenant, way] += stored
            self._answered.add((tenant, way, server))
            if self.stopping.wait(0.3):  # slow enough for the workers to keep up on a busy machine
                return

    def rest(self, server, tenant, name, text, number):
        post, asked = self._deployment.post, {"user": name, "messages": " ".join(MARKS.values()), "session": "rest"}
        if not post(server, tenant, "memory/add", asked | {"messages": [user(text, id=str(number))]}):
            return None
        if context := post("ab"[number % 2], tenant, "memory/context", asked | {"messages": "And then?"}):
            assert text in context.text
            assert [mark for mark in MARKS.values() if mark in context.text] == [MARKS[tenant]]
        return [(name, text)]

    def proxy(self, server, tenant, name, text, number):
        chat = {"model": "small", "messages": [user(text)], "stream": number % 4 > 1}
        headers = {"user": name, "session": f"chat{number}", "transcript": "true"}
        reply = self._deployment.post(server, tenant, "chat/completions", chat, **headers)
        if not reply or reply.headers["X-Bethink-Memory"] not in ("on", "degraded") or "unrecorded" in reply.text:
            return None
        return [(name, text), (name, f"Noted {text}")]

    def goes_on(self, servers="ab"):
        """Wait until every client has been answered by each of these servers, several times over."""
        wanted = {(*client, server) for client in self.acknowledged for server in servers}
        for _ in range(5):
            self._answered = set()
            until(
                lambda: self._answered >= wanted or any(client.done() and client.result() for client in self._clients)
            )

    def stop(self):
        self.stopping.set()
        for client in self._clients:
            client.result()


@pytest.fixture
def deployment(tmp_path, api, upstream):
    api.answer = lambda request: embeddings(HashEmbedder().embed(request["input"]))
    upstream.script = lambda out, body: out.say(f"Noted {' '.join(body['messages'][-1]['content'].split()[-2:])}")
    with own_postgres() as cluster, contextlib.closing(Deployment(cluster, tmp_path, api.url, upstream.url)) as made:
        for name in ("valkey", "a", "b", "first", "second"):
            made.start(name)
        yield made


@contextlib.contextmanager
def erased_after(deployment, secret):
    """Server b has the secret warm before the block, and must have lost it the moment that server a erases it."""

    def shown():
        asked = {"user": "lee", "messages": "Where do I live?"}
        views = [deployment.call("b", "context", **asked, session=session) for session in ("told", "new")]
        views += [deployment.call("b", "recall", user="lee", query="live"), deployment.call("b", "facts", user="lee")]
        return [secret in json.dumps(view) for view in views]

    deployment.call("a", "add", user="lee", session="told", messages=f"I live in {secret}")
    assert all(shown())
    yield shown
    deployment.call("a", "erase", user="lee", containing=secret)
    assert not any(shown())


def test_nothing_is_lost_doubled_or_leaked_whatever_is_killed(deployment, api, upstream):
    cluster, valkey, load = deployment.cluster, redis.from_url(deployment.redis), Load(deployment)
    assert cluster.run("SELECT current_setting('fsync'), current_setting('synchronous_commit')") == [("on", "on")]

    def caught_up():
        """Wait until the workers have done all that was added so far."""
        ((now,),) = cluster.run("SELECT (extract(epoch FROM now()) * 1e6)::bigint")
        goals = cluster.run("SELECT id, messages FROM users")
        behind = " OR ".join(f"(id = {owner} AND learned < {goal})" for owner, goal in goals)
        left = f"SELECT 1 FROM jobs WHERE created < {now} UNION SELECT 1 FROM users WHERE {behind}"
        until(lambda: not cluster.run(left))

    def embedding_by(name):
        api.requests.clear()
        until(lambda: any(f"Bearer {name}" in str(request["headers"]) for request in list(api.requests)))

    try:
        load.goes_on()
        with erased_after(deployment, "Aberdour"):
            deployment.kill("a")
            load.goes_on("b")
            deployment.start("a")
            load.goes_on()

        answer, holding, killed = api.answer, threading.Event(), threading.Event()

        def hold(request):
            if "Bearer first" in str(request["headers"]):
                holding.set()
                killed.wait(PATIENCE)
            return answer(request)

        api.answer = hold
        assert holding.wait(PATIENCE)
        deployment.kill("first")  # with jobs in hand
        killed.set()
        caught_up()
        deployment.start("first")
        embedding_by("first")  # a worker that is still starting when PostgreSQL dies would exit

        with erased_after(deployment, "Brechin") as shown:
            until(valkey.dbsize)
            valkey.save()  # so that it comes back with what is erased while it is away
            deployment.kill("valkey")
            refused = load.refused
            load.goes_on()
            assert load.refused == refused
        deployment.start("valkey")

        def valkey_is_used():
            with contextlib.suppress(redis.ConnectionError):
                return valkey.info("stats")["keyspace_hits"]

        until(valkey_is_used)
        assert not any(shown())

        with erased_after(deployment, "Cromarty"):
            cluster.kill()
            until(lambda: load.refused > refused + 40)
            cluster.start()
            load.goes_on()
        embedding_by("first")
        embedding_by("second")
    finally:
        load.stop()
        valkey.close()

    caught_up()
    assert [name for name, process in deployment.processes.items() if process.poll() is not None] == []
    for tenant in MARKS:
        stored = Counter()
        for name in USERS:
            page = {"next": None}
            while "items" not in page or page["next"]:
                page = deployment.call("b", "messages", tenant, user=name, cursor=page["next"])
                stored.update((name, message["body"]["content"]) for message in page["items"])
        acknowledged = {*load.acknowledged[tenant, load.rest], *load.acknowledged[tenant, load.proxy]}
        assert (set(stored), set(stored.values())) == (acknowledged, {1})
    assert cluster.run("SELECT count(*) FROM vectors") == cluster.run("SELECT count(*) FROM messages")
    assert cluster.run("SELECT sum(deadlocks) FROM pg_stat_database") == [(0,)]
    prompts = [json.dumps(request["messages"]) for request in upstream.requests]
    assert {sum(mark in prompt for mark in MARKS.values()) for prompt in prompts} == {1}
