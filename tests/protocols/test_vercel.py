"""The Vercel AI SDK, in Node.js. By default it speaks Responses, and refers to earlier replies by their ids."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from providers import Step

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
AGENT = (ROOT / "tests/vercel/agent.mts").read_text("utf-8")


@pytest.fixture
def node(node_modules, tmp_path):
    """Runs TypeScript against a server, and returns the lines that it prints."""
    (tmp_path / "node_modules").symlink_to(node_modules)

    def run(server, code, *arguments, **variables):
        (tmp_path / "main.mts").write_text(code.replace("http://127.0.0.1:8377", server.url), "utf-8")
        variables |= {"PATH": os.environ["PATH"], "PROXY": f"{server.url}/v1", "BETHINK_KEY": server.secret}
        command = ["node", "--import", "tsx", "main.mts", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, encoding="utf-8", timeout=200)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return run


@pytest.mark.parametrize(("name", "model"), [("openai", "small"), ("openai", "gpt-5"), ("anthropic", "small")])
def test_a_tool_loop_with_reasoning_is_one_session(node, connect, provider, upstream, name, model):
    provider.steps = [Step("Hello.", 0, "ponder"), Step("Looking.", 2, "ponder more"), Step("It is 7741.")]
    printed = node(connect.server, AGENT, name, model, "Good morning", "The code?", "Thanks", TOOLS="1")
    assert list(map(json.loads, printed)) == ["Hello.", "It is 7741.", "Reply 4."] and not provider.refusals
    assert "ponder more" in json.dumps(upstream.requests[2]) and "Hello." in json.dumps(upstream.requests[3])
    turns = ["Good morning", "Hello.", "The code?", "Looking.", "7741", "7741", "It is 7741.", "Thanks", "Reply 4."]
    assert [
        [text if isinstance(text, str) else text[0]["text"] for text in one] for one in connect.server.sessions()
    ] == [turns]


def test_llama_cpp_which_knows_no_references_holds_a_conversation(node, serve, memory, llama):
    server = serve(memory, upstream=llama.url)
    replies = list(map(json.loads, node(server, AGENT, "openai", "small", "My boat is called Marigold.", "Thanks.")))
    assert all(replies) and [session[1::2] for session in server.sessions()] == [replies]


def test_the_documented_example_is_remembered(node, connect, upstream):
    (example,) = re.findall(r"(?ms)^```typescript\n(.*?)^```", (ROOT / "docs/proxy.md").read_text("utf-8"))
    assert node(connect.server, example) == ["Reply 1.", "Reply 2."]
    assert "Leeds" in json.dumps(upstream.requests[-1])
