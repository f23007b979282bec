"""What `doctor`, `archive` and the settings say about the world around them."""

import re
from pathlib import Path

import pytest
from clusters import free_port

from bethink import Settings
from bethink.serve import Config
from bethink.settings import unknown_variables

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def problems(checks):
    return {check["name"]: check["detail"] for check in checks["checks"] if not check["ok"]}


def test_archive_leaves_expired_messages_to_the_sweep(memory, clock, tmp_path):
    memory.user("mei").add("the gate code is 5521", ttl="1h")
    memory.user("mei").add("the gate is green")
    clock.advance(hours=2)
    assert memory.archive(tmp_path / "cold", days=0).messages == 1
    assert memory.sweep().messages == 1


def test_doctor_tries_writing_to_the_archive_and_leaves_nothing(run, tmp_path, monkeypatch):
    run("add", "hello")
    (tmp_path / "disk").mkdir()
    monkeypatch.setenv("BETHINK_ARCHIVE", "disk/new/cold")
    assert (run("doctor", "--json")["ok"], list((tmp_path / "disk").iterdir())) == (True, [])
    (tmp_path / "disk" / "new").write_text("a file is in the way")
    assert list(problems(run("doctor", "--json", code=1))) == ["archive"]


@pytest.mark.parametrize("status", [401, 402, 500])
def test_doctor_notices_an_upstream_that_fails(run, upstream, monkeypatch, status):
    run("add", "hello")
    monkeypatch.setenv("BETHINK_UPSTREAM", upstream.url)
    monkeypatch.setenv("BETHINK_UPSTREAM_KEY", "sk-for-the-upstream")
    assert run("doctor", "--json")["checks"][-1]["name"] == "upstream"
    assert upstream.headers[-1]["Authorization"] == "Bearer sk-for-the-upstream"
    upstream.script = lambda out, body: out.whole(status, {"error": {"message": "not with sk-for-the-upstream"}})
    found = problems(run("doctor", "--model", "large", "--json", code=1))
    assert (list(found), upstream.requests[-1]["model"]) == (["upstream"], "large")
    assert "sk-for-the-upstream" not in found["upstream"]
    assert list(problems(run("doctor", "--json", code=1))) == ["upstream"]


@pytest.mark.parametrize(("status", "code"), [(400, 0), (404, 1), (500, 1)])
def test_doctor_tries_an_upstream_that_lists_no_models(run, api, status, code):
    run("add", "hello")
    api.answer = lambda request: (status, {"error": {"message": "no"}})
    assert list(problems(run("doctor", "--upstream", api.url, "--json", code=code))) == ["upstream"] * code


def test_doctor_reads_the_servers_file(run, tmp_path):
    run("add", "hello")
    settings = f'upstream = "http://127.0.0.1:{free_port()}/v1"\n[memory]\narchive = "memory.db/cold"\n'
    (tmp_path / "server.toml").write_text(settings)
    assert list(problems(run("doctor", "-c", "server.toml", "--json", code=1))) == ["archive", "upstream"]


@pytest.mark.parametrize(
    ("typed", "meant"), [("RECAL_TOKENS", "RECALL_TOKENS"), ("UPSTREAM_KY", "UPSTREAM_KEY"), ("TENNANT", "TENANT")]
)
def test_a_misspelt_variable_is_reported_with_the_nearest_name(run, monkeypatch, caplog, typed, meant):
    monkeypatch.setenv(f"BETHINK_{typed}", "secret-value")
    run("add", "hello")
    said = problems(run("doctor", "--json", code=1))["settings"]
    assert re.fullmatch(f"BETHINK_{typed} .* BETHINK_{meant}.", said) and "secret-value" not in said
    assert caplog.messages == [said]


def test_every_real_variable_is_known(monkeypatch):
    files = [ROOT / name for name in ("README.md", "CONTRIBUTING.md", "Dockerfile", "compose.yaml", ".ci/run")]
    for pattern in ("src/**/*.py", "docs/*.md", "examples/**/*.py", "benchmarks/*.py", "scripts/*"):
        files += ROOT.glob(pattern)
    named = {name for file in files for name in re.findall(r"BETHINK_\w*[A-Z]\b", file.read_text("utf-8"))}
    fields = {f"BETHINK_{name.upper()}" for name in (*Config.model_fields, *Settings.model_fields)}
    for name in named | fields:
        monkeypatch.setenv(name, "1")
    assert "BETHINK_DB" in named
    assert unknown_variables() == []


def test_the_variables_of_a_kubernetes_service_change_nothing(monkeypatch, tmp_path):
    injected = {"SERVICE_HOST": "127.0.0.1", "SERVICE_PORT": "80", "SERVICE_PORT_HTTP": "80", "PORT_80_TCP_PORT": "80"}
    injected |= {"PORT": "tcp://127.0.0.1:80", "PORT_80_TCP": "tcp://127.0.0.1:80", "PORT_80_TCP_PROTO": "tcp"}
    for name, value in injected.items():
        monkeypatch.setenv(f"BETHINK_{name}", value)
        monkeypatch.setenv(f"BETHINK_DB_{name}", value)
    (tmp_path / "server.toml").write_text("port = 9000")
    assert (unknown_variables(), Config.load().port, Config.load(tmp_path / "server.toml").port) == ([], 8377, 9000)
    monkeypatch.setenv("BETHINK_PORT", "9100")
    assert Config.load(tmp_path / "server.toml").port == 9100
