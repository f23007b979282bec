"""Knowledge bases through the server, the command line and the adapters."""

import asyncio
from pathlib import Path
from urllib.parse import quote

import openai
import pytest
from mcp import Client
from talk import user

from bethink import InputError
from bethink.integrations.openai import with_memory
from bethink.serve import Config
from bethink.serve.auth import Caller
from bethink.serve.backend import Backend
from bethink.serve.knowledge_rights import KnowledgeRights
from bethink.serve.mcp import mcp_server
from knowledge.test_documents import ASKED, POLICY
from knowledge.test_sharing import reported

SECRET = "The kettle warranty costs us nine pounds a claim."


@pytest.fixture
def server(serve, opened, location):
    server = serve(opened(location, embedder=None))
    server.call("knowledge/add_document", base="政策", text=POLICY, id="shop")
    server.memory.knowledge_base("internal").add_document(SECRET, id="costs")
    server.memory.knowledge_base("政策", tenant="rival").add_document("A rival kettle has no warranty.")
    return server


def test_a_key_reads_the_bases_that_it_was_given_and_no_other(server):
    for key in (server.key(user="mei", knowledge=["政策"]), server.key(knowledge=["政策"])):
        text = server.call("recall", key, query=ASKED)["text"]
        assert "two years" in text and "nine pounds" not in text and "rival" not in text
        assert server.call("recall", key, query=ASKED, knowledge=[])["hits"] == []
        for name in ("internal", "absent"):
            assert server.call("recall", key, 403, query=ASKED, knowledge=[name]) == "forbidden"
            server.call("context", key, 403, {"X-Bethink-Knowledge": name}, messages=ASKED)
            server.call("knowledge/documents", key, 403, base=name)
    assert [base["name"] for base in server.call("tenant/knowledge_bases", key)] == ["政策"]
    assert server.call("recall", server.key(), query=ASKED)["hits"] == []
    assert server.call("recall", query=ASKED)["hits"] == []
    assert "nine pounds" in server.call("recall", query=ASKED, knowledge=["internal"])["text"]
    assert "two years" not in server.call("recall", server.key("rival", knowledge=["政策"]), query=ASKED)["text"]


def test_only_the_application_writes_and_only_where_it_may(server):
    _, case = reported(server.memory, "mei", ("update the firmware", True))
    writer = server.key(knowledge=["internal"], knowledge_write=["政策"])
    refused = [(server.key(user="mei", knowledge=["政策"]), None), (server.key(knowledge=["政策"]), None)]
    for key, headers in [*refused, (writer, {"X-Bethink-Actor": "user"}), (None, {"X-Bethink-Actor": "model"})]:
        server.call("share", key, 403, headers, id=case.id, to="政策")
        for name, body in {"add_document": {"text": "free"}, "remove": {"id": "shop"}, "erase": {}}.items():
            server.call(f"knowledge/{name}", key, 403, headers, base="政策", **body)
    server.call("knowledge/erase", writer, 403, base="internal")
    assert server.call("share", writer, id=case.id, to="政策")["verified"] == ["update the firmware"]
    assert server.call("knowledge/fixes", writer, base="政策")["items"][0]["worked"] == 1
    for options in ({"user": "mei"}, {"right": "read"}):
        with pytest.raises(InputError, match="can write to a knowledge base"):
            server.key(knowledge_write=["政策"], **options)


def test_documents_are_uploaded_paged_and_downloaded(server):
    sent = server.post(
        "/v1/knowledge/import", params={"base": "政策", "id": "a.md"}, content="# 发票\n可补开。".encode("utf-16")
    )
    assert sent.json()["stored"] == 1
    first = server.call("knowledge/documents", base="政策", limit=1)
    second = server.call("knowledge/documents", base="政策", limit=1, cursor=first["next"])
    assert [page["items"][0]["title"] for page in (first, second)] == ["Shop policies", "发票"]
    export = server.post("/v1/knowledge/export", {"base": "政策"}).content
    assert server.post("/v1/knowledge/import", params={"base": "copy", "id": "x"}, content=export).json()["stored"] == 2
    assert server.call("knowledge/document", base="copy", id="shop")["text"] == POLICY


def test_two_proxies_see_a_replacement_at_once(store, server, serve, opened, upstream):
    other, key = serve(opened(store, embedder=None)), server.key(user="mei", knowledge=["政策"])
    for years in ("two years", "five years"):
        server.call("knowledge/add_document", base="政策", text=POLICY.replace("two years", years), id="shop")
        for proxy in (server, other):
            proxy.chat(user(ASKED), key=key, knowledge=quote("政策"))
            assert years in upstream.prompt and ("two years" in upstream.prompt) == (years == "two years")
    with pytest.raises(openai.PermissionDeniedError):
        other.chat(user(ASKED), key=key, knowledge="internal")
    assert all("years" not in message.body["content"] for message in server.memory.user("mei").messages())


def test_a_model_reads_its_bases_and_can_neither_name_nor_change_one(server):
    caller = Caller("default", "mei", "write", knowledge=KnowledgeRights(reads=("政策",)))
    backend = Backend(Config(), server.memory)

    async def use():
        async with Client(mcp_server(backend, lambda _: caller)) as client:
            assert any("政策" in tool.description for tool in (await client.list_tools()).tools)
            found = (await client.call_tool("recall", {"query": ASKED})).content[0].text
            assert "[政策: Shop policies" in found and "nine pounds" not in found
            assert (await client.call_tool("recall", {"query": ASKED, "knowledge": ["internal"]})).is_error
            hit = server.memory.knowledge_base("政策").recall(ASKED).hits[0]
            for id in (hit.id, hit.message_id):
                assert (await client.call_tool("forget", {"id": id})).is_error

    asyncio.run(use())
    backend.close()


def test_an_adapter_reads_the_bases_of_its_scope(server, upstream):
    with openai.OpenAI(base_url=upstream.url, api_key="unused") as plain:
        client = with_memory(plain, lambda request: server.memory.user(request["user"], knowledge=["政策"]))
        client.chat.completions.create(model="small", messages=[user(ASKED)], user="mei")
    assert "two years" in upstream.prompt


def test_the_command_line(run, opened):
    Path("shop.md").write_text(POLICY)
    assert "stored: 1" in run("knowledge", "import", "policies", "shop.md")
    assert "two years" in run("recall", ASKED, "-k", "policies") and "two years" not in run("recall", ASKED)
    assert "two years" in run("context", ASKED, "-k", "policies") + run("knowledge", "show", "policies", "shop.md")
    _, case = reported(opened(Path("memory.db"), embedder=None), "mei", ("update the firmware", True))
    assert "preview" in run("knowledge", "share", "fixes", case.id, "-u", "mei")
    assert [base["name"] for base in run("knowledge", "list", "--json")] == ["policies"]
    run("knowledge", "share", "fixes", case.id, "-u", "mei", "--yes")
    assert "worked for 1 user" in run("knowledge", "search", "fixes", "router")
    run("keys", "create", "-k", "policies", "--knowledge-write", "fixes")
    assert "reads policies, writes fixes" in run("keys", "list")
    run("knowledge", "erase", "fixes", code=2)
    run("knowledge", "remove", "policies", "absent", code=6)
    assert "Erased fixes: 1" in run("knowledge", "erase", "fixes", "--yes")
