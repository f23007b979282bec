"""What a model gets from the MCP tools, and what it can name in them."""

import re

import pytest
from mcp_client import over_http
from talk import chatter, text_of, user
from tool_loops import source_file, turn

from bethink.text.tokens import count_tokens

pytestmark = pytest.mark.slow


def call(server, name, headers=(), **arguments):
    """Return all that a client could show of a tool's result."""
    headers = {"X-Bethink-User": "mei", **dict(headers)}
    result = over_http(server, server.secret, lambda client: client.call_tool(name, arguments), **headers)
    return result.content[0].text + str(result.structured_content or "")


@pytest.mark.parametrize("said", ["The walnut order is {}", "核桃订单的情况是 walnut {}"])
def test_recall_keeps_to_its_budget_with_its_ids(serve, said):
    server = serve()
    server.memory.user("mei").add([user(said.format(chatter(n, 5))) for n in range(200)])
    for budget, given in [(1000, {}), (1000, {"budget": 1000}), (200, {"budget": 200})]:
        shown = call(server, "recall", query="walnut order 核桃订单", **given)
        assert 0.8 * budget < count_tokens(shown) <= budget
        assert re.search(r"matches: m\d+\.\d+", shown)


def test_a_model_names_a_slot_and_a_namespace_within_its_own(serve):
    server, work = serve(), {"X-Bethink-Namespace": "work"}
    mei = server.memory.user("mei")
    server.memory.user("mei", namespace="home").remember("I live in Leeds")
    call(server, "remember", work, text="Run tests with nox", slot="test_command", value="nox", namespace="billing")
    call(server, "remember", work, text="We deploy on Fridays", slot="release_day", namespace="work/shop")
    stored = [(fact.namespace, fact.slot, fact.value) for fact in mei.facts()]
    assert ("work/billing", "test_command", "nox") in stored
    assert ("work/shop", "release_day", "We deploy on Fridays") in stored
    assert "nox" in call(server, "recall", query="tests", namespace="work/billing")
    assert "nox" not in call(server, "recall", query="tests", namespace="work/shop")
    assert re.fullmatch(r"\S+ \[.* in work/billing\] .*: nox", call(server, "facts", slot="test_command"))
    for namespace in ("/", "..", "../home", "home"):
        assert "Leeds" not in call(server, "facts", work, namespace=namespace)


def test_a_clipped_result_is_fetched_by_mcp_and_by_rest(serve):
    server = serve()
    mei = server.memory.user("mei")
    mei.add(turn(2)[1:])
    ref = re.search(r"clipped, ref (\w+)", text_of(mei.context(turn(2), window=4500)))[1]
    assert call(server, "fetch", ref=ref).endswith(source_file(0))
    assert count_tokens(call(server, "fetch", ref=ref, budget=300)) <= 300
    assert server.call("fetch", ref=ref)["text"].endswith(source_file(0))
    assert server.call("fetch", status=404, user="ivo", ref=ref) == "not_found"
