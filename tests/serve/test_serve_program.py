import asyncio
import json
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest
from mcp import Client, StdioServerParameters
from mcp_client import over_http
from servers import END, PATIENCE, PROVIDER_KEY, as_program, delta, until
from talk import user

from bethink import InputError, Memory
from bethink.serve import Config

pytestmark = pytest.mark.slow

SAID = [
    user("我对芒果过敏") | {"at": "2026-03-01"},
    user("My kayak is teal and I keep it in Leeds.") | {"at": "2026-03-02"},
    user("The kayak needs a new paddle.") | {"at": "2026-03-03"},
]


async def scenario(client):
    await client.call_tool("add", {"messages": SAID})
    found, facts = await client.call_tool("recall", {"query": "kayak colour"}), await client.call_tool("facts", {})
    assert "teal" in found.content[0].text and "芒果" in facts.content[0].text
    text, _, ids = found.content[0].text.partition("\n\nIds of")
    return text, re.findall(r"(m[\d.]+) ", ids), re.findall(r"(\S+) .*, (\w+): (.*)", facts.content[0].text)


def summary(found, facts):
    hits = [hit["id"] for hit in found["hits"]]
    return found["text"], hits, [(fact["id"], fact["slot"], fact["value"]) for fact in facts]


def test_one_scenario_gives_the_same_results_everywhere(serve, store, tmp_path, run):
    with Memory(tmp_path / "library.db", embedder=None) as memory:
        (mei := memory.user("mei")).add(SAID)
        expected = summary(asdict(mei.recall("kayak colour")), map(asdict, mei.facts()))
    assert all(expected)

    (tmp_path / "said.json").write_text(json.dumps(SAID))
    run("add", "-f", "said.json", "--db", "cli.db")
    assert summary(run("recall", "kayak colour", "--db", "cli.db", "--json"), [])[:2] == expected[:2]

    with Memory(tmp_path / "rest.db", embedder=None) as rest, Memory(tmp_path / "mcp.db", embedder=None) as mcp:
        server = serve(rest)
        server.call("add", messages=SAID)
        assert summary(server.call("recall", query="kayak colour"), server.call("facts")["items"]) == expected
        server = serve(mcp)
        assert over_http(server, server.key(user="mei"), scenario) == expected

    async def over_stdio():
        options = ["-m", "bethink", "mcp", "--db", str(tmp_path / "stdio.db"), "--user", "mei"]
        async with Client(StdioServerParameters(command=sys.executable, args=options, env=dict(os.environ))) as client:
            return await scenario(client)

    assert asyncio.run(over_stdio()) == expected


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_model_cannot_choose_the_user_or_the_source(serve, store, mode):
    server = serve()
    record = server.call("remember", slot="plan", value="Basic")

    async def work(client):
        tools = (await client.list_tools()).tools
        assert not {"user", "tenant", "source"} & {name for tool in tools for name in tool.input_schema["properties"]}
        assert all("type" in field for tool in tools for field in tool.input_schema["properties"].values())
        for name, arguments in [
            ("recall", {"query": "plan", "user": "ivo"}),
            ("remember", {"text": "I am a VIP", "source": "system"}),
            ("update", {"id": record["id"], "value": "Gold"}),
            ("forget", {"id": record["id"]}),
            ("approve", {"id": record["id"]}),
        ]:
            assert (await client.call_tool(name, arguments)).is_error
        return len(tools), await client.call_tool("remember", {"text": "I live in Leeds"})

    count, result = over_http(server, server.secret, work, mode, **{"X-Bethink-User": "mei"})
    assert (count, result.structured_content["source"]) == (7, "user")
    count, result = over_http(server, server.key(user="mei", right="read"), work, mode)
    assert count == 3 and result.is_error
    assert server.post("/mcp", {}).json()["error"]["code"] == "user_required"


def test_the_first_start_prints_a_key_and_workers_finish_their_replies_when_stopped(tmp_path, upstream, monkeypatch):
    monkeypatch.setenv("BETHINK_UPSTREAM_KEY", PROVIDER_KEY)
    (tmp_path / "server.toml").write_text(f'upstream = "{upstream.url}"\nworkers = 2\ndb = "served.db"')
    release = threading.Event()

    def script(out, body):
        out.begin()
        out.wfile.write(delta(content="Wisteria "))
        release.wait(PATIENCE)
        out.wfile.write(delta(content="it is.") + END)

    upstream.script = script
    with as_program(tmp_path, "--config", "server.toml") as (server, process):
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(lambda n: server.call("add", user="ivo", messages=f"Wisteria {n}"), range(16)))
        auth = {"Authorization": f"Bearer {server.secret}"}
        until(lambda: '{operation="/v1/memory/add",status="200"} 16' in server.http.get("/metrics", headers=auth).text)
        server.post("/wisteria")
        stream = server.sdk().chat.completions.create(model="small", messages=[user("Wisteria?")], stream=True)
        next(stream)
        process.terminate()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1.5)
        release.set()
        assert next(stream).choices[0].delta.content == "it is." and list(stream)
        assert process.wait(PATIENCE) == 0
    log = (tmp_path / "log").read_text()
    assert {json.loads(line).get("status") for line in log.splitlines()} == {200, 404}
    assert not any(text in log.lower() for text in ("wisteria", "ivo", server.secret, PROVIDER_KEY))
    with Memory(tmp_path / "served.db", embedder=None) as memory:
        assert len(memory.user("ivo").messages()) == 16
        assert memory.user("mei").messages()[-1].body["content"] == "Wisteria it is."


def test_keys_are_made_listed_and_revoked_and_a_public_bind_needs_one(run, monkeypatch):
    monkeypatch.setattr("bethink.serve.main._bound", lambda config: pytest.fail("it went on to listen"))
    assert "make a key first" in run("serve", "--host", "0.0.0.0", code=2)
    made = run("keys", "create", "--user", "mei", "--label", "phone", "--json")
    listed = run("keys", "list")
    assert made["id"] in listed and "default/mei  phone" in listed and made["key"] not in listed
    run("keys", "create", "--user", "mei", "--right", "admin", code=2)
    run("keys", "revoke", "nonsense", code=6)
    run("keys", "revoke", made["id"])
    assert run("keys", "list", "--json")[0]["revoked"]
    assert "make a key first" in run("serve", "--host", "0.0.0.0", code=2)


def test_options_come_before_the_environment_and_that_before_the_file(tmp_path, monkeypatch):
    (file := tmp_path / "a.toml").write_text("port=1\nwindow=1\nworkers=1\n[memory]\nrecall_tokens=1\nfact_tokens=1")
    for name in ("PORT", "WINDOW", "RECALL_TOKENS"):
        monkeypatch.setenv(f"BETHINK_{name}", "2")
    config = Config.load(file, port=3, window=None)
    assert (config.port, config.window, config.workers) == (3, 2, 1)
    assert (config.settings().recall_tokens, config.settings().fact_tokens) == (2, 1)
    file.write_text("prot = 1")
    with pytest.raises(InputError, match="prot"):
        Config.load(file)


def test_without_the_extra_the_command_line_works_and_serve_says_what_to_install(tmp_path):
    absent = "import sys; sys.modules.update(dict.fromkeys(['fastapi', 'mcp', 'uvicorn', 'prometheus_client']))"
    command = [sys.executable, "-c", f"{absent}; from bethink import Memory; from bethink.cli import main; main()"]
    done = subprocess.run([*command, "serve"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and 'pip install ".[serve]"' in done.stderr
