import pytest

from .test_serve_program import over_http

pytestmark = pytest.mark.slow


def test_rest_and_mcp_take_a_metadata_filter(serve, memory):
    server = serve(memory)
    for stars, colour in enumerate(["teal", "ochre", "mauve"]):
        server.call("add", messages=[{"role": "user", "content": f"a {colour} kayak", "metadata": {"stars": stars}}])
    wanted, unknown = {"NOT": [{"stars": {"lt": 1}}, {"stars": [2]}]}, {"stars": {"near": 1}}

    async def recall(client):
        return [await client.call_tool("recall", {"query": "kayak", "metadata": one}) for one in (wanted, unknown)]

    found, refused = over_http(server, server.key(user="mei"), recall)
    assert refused.is_error and "unknown operator 'near'" in refused.content[0].text
    for answer in (
        found.content[0].text,
        server.call("recall", query="kayak", metadata=wanted),
        server.call("messages", metadata=wanted),
        server.call("context", messages="Which kayak did I mention?", session="new", filters={"metadata": wanted}),
    ):
        assert "ochre" in str(answer) and "teal" not in str(answer) and "mauve" not in str(answer)
