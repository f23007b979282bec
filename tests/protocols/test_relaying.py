"""Each protocol's real SDK, through the proxy and `with_memory`, to a provider that enforces the protocol's rules."""

import asyncio
import json

import anthropic
import openai
import pydantic
import pytest
from providers import Step, named_event, parts_in
from sdk_agents import PROTOCOLS, Agent, client_for
from servers import PROVIDER_KEY, Upstream, until
from talk import assistant, chatter, user

from bethink import AsyncMemory
from bethink.integrations import anthropic as anthropic_memory
from bethink.integrations import openai as openai_memory
from bethink.integrations.clients import NoMemoryWarning

pytestmark = pytest.mark.slow
both_ways = pytest.mark.parametrize("connect", ["proxy", "wrapper"], indirect=True)
every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)
newer_protocols = pytest.mark.parametrize("protocol", ["responses", "messages"])
ASKING = {"model": "small", "max_tokens": 9, "messages": [user("Hi")]}


def sent(upstream, at=-1):
    return json.dumps(upstream.requests[at], ensure_ascii=False)


def roles(memory):
    found = {}
    for message in memory.user("mei").messages():
        found[message.session] = found.get(message.session, "") + message.role[0]
    return list(found.values())


def in_session(name):
    return {"extra_headers": {"X-Bethink-Session": name}}


@both_ways
@every_protocol
@pytest.mark.parametrize("stream", [True, False])
def test_a_tool_loop_keeps_its_reasoning_and_is_recorded_once(agent, provider, upstream, memory, protocol, stream):
    provider.steps = [
        Step("Looking.", 2, "first ponder"),
        Step("", 1, "second ponder"),
        Step("It is 7741.", 0, "last ponder"),
    ]
    talk = agent(protocol, stream=stream, tools=True, system="Be brief.")
    assert talk.say("What is the code?") == "It is 7741."
    assert "first ponder" in sent(upstream) and "second ponder" in sent(upstream)
    talk.say("Thanks.")
    assert "It is 7741." in sent(upstream) and "Be brief." in sent(upstream)
    assert ("ponder" in sent(upstream)) == (protocol == "chat")
    assert roles(memory) == ["uattataua"] and not provider.refusals
    mei = memory.user("mei")
    assert "The page says 7741" in mei.recall("page says").text and not mei.recall("ponder").hits


@every_protocol
def test_a_session_goes_on_in_the_other_protocols(agent, provider, upstream, memory, protocol):
    provider.steps = [Step("Looking.", 2, "ponder"), Step("It is 7741.", 0, "ponder")]
    url = "data:image/png;base64,AAAA"
    picture = {
        "chat": {"type": "image_url", "image_url": {"url": url}},
        "responses": {"type": "input_image", "image_url": url, "detail": "auto"},
        "messages": {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
    }
    text = {"type": "input_text" if protocol == "responses" else "text", "text": "My locker is number 88. Its code?"}
    agent(protocol, tools=True, **in_session("s")).say([text, picture[protocol]])
    for other in PROTOCOLS:
        agent(other, tools=True, model="another", **in_session("s")).say(f"Once more, in {other}?")
        assert all(part in sent(upstream) for part in ("The page says", "It is 7741.", json.dumps(picture[other])))
        assert "ponder" not in sent(upstream)
        agent(other).say("Which number is my locker?")
        assert "number 88" in sent(upstream)
    assert not provider.refusals


@every_protocol
def test_a_client_that_sends_only_a_result_has_its_call_and_reasoning_restored(agent, provider, upstream, protocol):
    provider.steps = [Step("", 1, "ponder"), Step("Done.")]
    talk = agent(protocol, tools=True, **in_session("s"))
    step = getattr(talk, f"_{protocol}")
    talk.history = [user("Read it")]
    _, talk.history = step()
    assert step() == ("Done.", []) and "ponder" in sent(upstream) and "Read it" in sent(upstream)


@both_ways
@newer_protocols
def test_a_long_loop_fits_the_window_and_stays_valid(agent, provider, upstream, protocol):
    provider.steps = [Step(f"Step {n}.", 1, chatter(n, 60)) for n in range(12)]
    talk = agent(protocol, tools=True)
    talk.result = chatter(0, 1500)
    talk.say("Find the walnut.")
    assert not provider.refusals and "Find the walnut." in sent(upstream) and "Step 11." in sent(upstream)
    assert max(len(json.dumps(request).split()) for request in upstream.requests) < 7192


@both_ways
def test_thinking_that_the_provider_no_longer_accepts_is_left_out(agent, provider, upstream, memory):
    provider.binds_thinking = True
    provider.steps = [Step("", 1, f"thought {n}") for n in range(4)]

    def script(out, body):
        if len(upstream.requests) == 2:  # so the next prompt starts differently
            memory.user("mei").remember("Prefers tea", pin=True)
        provider(out, body)

    upstream.script = script
    assert agent("messages", tools=True).say("Go") == "Reply 5."
    assert "thought 0" in sent(upstream, 1) and len(provider.refusals) == 1
    assert [f"thought {n}" in sent(upstream) for n in range(4)] == [False, False, True, True]


@both_ways
def test_a_previous_response_is_continued_with_memory_and_without_a_second_history(connect, provider, upstream, memory):
    memory.user("mei").remember("Allergic to mango", pin=True)
    memory.user("mei").add("The ferry to Tarnwick leaves from pier nine.", session="old")
    provider.steps = [Step("Hello."), Step("", 1, "ponder"), Step("Pier nine.")]
    create, options = connect("responses").responses.create, {"model": "small", "user": "mei"}
    first = create(input="Good morning", **options)
    second = create(input="Which pier for the Tarnwick ferry?", previous_response_id=first.id, **options)
    assert upstream.requests[-1]["previous_response_id"] == first.id and "Good morning" not in sent(upstream)
    assert "pier nine" in upstream.requests[-1]["input"][0]["content"]
    result = {"type": "function_call_output", "call_id": second.output[-1].call_id, "output": "Nine"}
    create(input=[result], previous_response_id=second.id, instructions="Be brief.", **options)
    assert upstream.requests[-1]["input"] == [result] and not provider.refusals
    assert upstream.requests[-1]["instructions"].startswith("Be brief.")
    assert all("mango" in request["instructions"] for request in upstream.requests)
    assert roles(memory) == ["u", "uauata"]
    create(input="And me?", previous_response_id=first.id, model="small", user="ana")
    assert "mango" not in sent(upstream) and roles(memory) == ["u", "uauata"]


def test_a_providers_conversation_is_one_session(connect, upstream, memory):
    for text, conversation in (("One", "conv_1"), ("Two", {"id": "conv_1"})):
        connect("responses").responses.create(model="small", input=text, conversation=conversation, user="mei")
    assert upstream.requests[-1]["input"] == [user("Two")] and roles(memory) == ["uaua"]


def test_references_to_items_are_resolved_unless_they_were_erased(connect, provider, upstream, memory):
    provider.steps = [Step("Hello.", 0, "ponder"), Step("Otter-19 it is.")]
    history = []

    def say(text):
        history.append(user(text))
        response = connect("responses").responses.create(model="small", input=history, user="mei")
        history.extend({"type": "item_reference", "id": item.id} for item in response.output)

    for text in ("Good morning", "My code is otter-19", "Thanks"):
        say(text)
    assert "Otter-19 it is." in sent(upstream) and "item_reference" not in sent(upstream)
    assert roles(memory) == ["uauaua"]
    memory.user("mei").erase(containing="otter-19")
    say("Anything else?")
    assert "otter" not in json.dumps(provider.history(upstream.requests[-1])).lower() and "Hello." in sent(upstream)
    assert "otter" not in repr(memory.user("mei").messages()).lower() and not provider.refusals


def marked(request):
    blocks = [
        block for holder in ({"content": request.get("system")}, *request["messages"]) for block in parts_in(holder)
    ]
    return [block.get("text", block["type"])[:9] for block in blocks if "cache_control" in block]


def test_the_stable_prefix_is_marked_for_the_cache_unless_the_client_marks_its_own(agent, provider, upstream):
    talk = agent("messages", system="Be brief.")
    talk.say("One")
    talk.say("Two")
    assert marked(upstream.requests[-1]) == ["Be brief.", "Reply 1."]
    talk.tools, provider.steps = True, [Step("", 1)]
    talk.say("Three")
    assert marked(upstream.requests[-1]) == ["Be brief.", "Reply 2.", "tool_resu"]
    for number in range(6):
        mark = {"type": "text", "text": f"Mine {number}", "cache_control": {"type": "ephemeral", "ttl": "1h"}}
        agent("messages", system="Be brief.", **in_session("s")).say([mark])
    assert marked(upstream.requests[-1]) == ["Mine 5"] and "Mine 0" in sent(upstream)
    agent("messages", system="Be brief.", cache_control={"type": "ephemeral"}).say("Four")
    assert marked(upstream.requests[-1]) == []


@pytest.mark.parametrize("repeated", [True, False])
@pytest.mark.parametrize("protocol", ["chat", "messages"])
def test_the_start_of_a_reply_is_recorded_as_part_of_it(connect, upstream, memory, protocol, repeated):
    said = "Roses are red" if repeated else " red"
    if protocol == "chat":
        upstream.saying(said)
        start, create = assistant("Roses are", prefix=True), connect("chat").chat.completions.create
    else:
        upstream.script.steps = [Step(said)]
        start, create = assistant("Roses are"), connect("messages").messages.create
    create(**ASKING | {"messages": [user("A poem"), start]}, extra_headers={"X-Bethink-User": "mei"})
    assert upstream.requests[-1]["messages"][-1] == start
    assert [message.body for message in memory.user("mei").messages()] == [user("A poem"), assistant("Roses are red")]


@both_ways
@newer_protocols
def test_a_stream_that_is_cut_off_raises_and_keeps_only_the_question(agent, upstream, memory, protocol):
    opening = {
        "responses": named_event("response.created", response={"id": "r", "output": []}),
        "messages": named_event("message_start", message={"id": "m", "role": "assistant", "content": [], "usage": {}}),
    }
    upstream.script = lambda out, body: (out.begin(), out.wfile.write(opening[protocol]))
    with pytest.raises((openai.APIError, anthropic.APIError), match="cut off"):
        agent(protocol).say("I live in Leeds.")
    assert until(lambda: roles(memory)) == ["u"]


@both_ways
def test_tokens_are_counted_with_memory_and_nothing_is_recorded(connect, upstream, memory):
    memory.user("mei").remember("Allergic to mango", pin=True)
    named = {"model": "small", "extra_headers": {"X-Bethink-User": "mei"}}
    assert connect("messages").messages.count_tokens(messages=[user("Hi")], **named).input_tokens
    assert connect("responses").responses.input_tokens.count(input="Hi", **named).input_tokens
    assert "mango" in sent(upstream, 0) and "mango" in sent(upstream, 1)
    memory.flush()
    assert not roles(memory) and not memory.user("mei").turns()


def test_the_proxy_says_when_a_call_gets_no_memory(connect, upstream):
    count = connect("messages").messages.with_raw_response.count_tokens
    assert count(model="small", messages=[user("Hi")]).headers["x-bethink-memory"] == "off"
    huge = count(model="small", messages=[user("word " * 20_000)], extra_headers={"X-Bethink-User": "mei"})
    assert huge.headers["x-bethink-memory"] == "off" and huge.parse().input_tokens > 20_000
    upstream.script = lambda out, body: out.whole(200, {"id": "r", "status": "queued", "output": []})
    queued = connect("responses").responses.with_raw_response.create(
        model="small", input="Hi", user="mei", background=True
    )
    assert queued.headers["x-bethink-memory"] == "unrecorded" and connect.server.sessions() == [["Hi"]]


@pytest.mark.parametrize("connect", ["wrapper"], indirect=True)
def test_a_wrapped_client_warns_when_a_call_gets_no_memory(connect, upstream):
    with pytest.warns(NoMemoryWarning, match="names no user"):
        connect("messages").messages.count_tokens(model="small", messages=[user("Hi")])
    upstream.script = lambda out, body: out.whole(200, {"id": "r", "status": "queued", "output": []})
    with pytest.warns(NoMemoryWarning, match="/completions"):
        connect("chat").completions.create(model="small", prompt="Hi")
    with pytest.warns(NoMemoryWarning, match="background"):
        connect("responses").responses.create(model="small", input="Hi", user="mei", background=True)


def test_anthropics_key_user_and_headers_are_taken_where_its_sdk_puts_them(connect, upstream, memory):
    server = connect.server
    bound = client_for("messages", server.url, server.key(user="ivo"), http_client=server.http)
    bound.beta.messages.create(**ASKING, betas=["one", "two"], metadata={"user_id": '{"session_id": "9"}'})
    headers = upstream.headers[-1]
    assert (headers["x-api-key"], headers["anthropic-beta"], memory.users()) == (PROVIDER_KEY, "one,two", ["ivo"])
    assert "bk_" not in str(headers)
    as_older_sdks_do = {"x-api-key": server.key(user="ana")}
    assert server.http.post("/v1/messages", json=ASKING, headers=as_older_sdks_do).headers["x-bethink-memory"] == "on"
    with pytest.raises(anthropic.PermissionDeniedError):
        bound.messages.create(**ASKING, metadata={"user_id": "mei"})
    with pytest.raises(anthropic.BadRequestError, match="user_id"):
        connect("messages").messages.create(**ASKING)
    with pytest.raises(anthropic.AuthenticationError) as refusal:
        bound.with_options(api_key="wrong").messages.create(**ASKING)
    assert (refusal.value.body["type"], refusal.value.body["error"]["type"]) == ("error", "authentication_error")


@pytest.mark.parametrize("key", [None, "sk-ant-0123456789"])
def test_messages_may_have_an_upstream_of_their_own_which_never_gets_the_others_key(serve, upstream, key):
    other = Upstream()
    with other:
        other.script = lambda out, body: out.whole(200, {"content": []})
        server = serve(messages_upstream=other.url, messages_upstream_key=key)
        assert server.post("/v1/messages", ASKING, headers={"X-Bethink-User": "mei"}).status_code == 200
        other.shutdown()
    assert other.headers[0]["x-api-key"] == key and PROVIDER_KEY not in str(other.headers[0]) and not upstream.requests


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("responses", {}),
        ("responses", {"input": 7}),
        ("responses", {"input": [{"type": "function_call", "call_id": ["x"]}]}),
        ("responses", {"input": [{"role": "robot", "content": "Hi"}]}),
        ("responses", {"input": "Hi", "instructions": 7}),
        ("responses", {"input": "Hi", "tools": "all"}),
        ("messages", {"messages": []}),
        ("messages", {"messages": [user("Hi")], "system": {"text": "x"}}),
        ("messages", {"messages": [user([{"type": "tool_result"}])]}),
        ("messages", {"messages": [user("Hi"), assistant([{"type": "tool_use", "id": 7}])]}),
        ("messages", {"messages": [user("Hi", provider_state=7)]}),
    ],
)
def test_a_malformed_request_is_refused_and_goes_nowhere(connect, upstream, path, fields):
    response = connect.server.post(f"/v1/{path}", {"model": "small", **fields}, headers={"X-Bethink-User": "mei"})
    assert response.status_code == 400 and not upstream.requests


class City(pydantic.BaseModel):
    name: str


def test_the_async_clients_and_their_helpers_have_a_memory(file, provider, upstream):
    provider.steps = [Step('{"name": "Porto"}') for _ in range(6)]

    async def talk():
        async with AsyncMemory(file, embedder=None) as memory:
            mei = memory.user("mei")
            await mei.remember("Allergic to mango", pin=True)
            bare = anthropic.AsyncAnthropic(base_url=upstream.url.removesuffix("/v1"), api_key="none")
            async with anthropic_memory.with_memory(bare, mei) as client:
                assert (await client.messages.parse(**ASKING, output_format=City)).parsed_output.name == "Porto"
                await client.with_options(timeout=20).beta.messages.create(**ASKING)
                async with client.messages.stream(**ASKING) as stream:
                    await stream.until_done()
            async with openai_memory.with_memory(
                openai.AsyncOpenAI(base_url=upstream.url, api_key="none"), mei
            ) as client:
                asking = {"model": "small", "input": "Hi"}
                assert (await client.responses.parse(**asking, text_format=City)).output_parsed.name == "Porto"
                await client.responses.with_raw_response.create(**asking)
                async with client.responses.stream(**asking) as stream:
                    await stream.until_done()
            return [message.body for message in await mei.messages()]

    stored = asyncio.run(talk())
    assert [body["content"] for body in stored] == ["Hi", '{"name": "Porto"}'] * 6 and "parsed" not in repr(stored)
    assert all("mango" in sent(upstream, at) for at in range(6))


@every_protocol
def test_a_streamed_conversation_with_llama_cpp_is_recalled_in_a_new_one(serve, memory, llama, chat_model, protocol):
    server = serve(memory, upstream=llama.url, tokenizer=str(chat_model))
    counted = []
    server.http.event_hooks["response"].append(
        lambda response: counted.append(int(response.headers["x-bethink-tokens"]))
    )
    client = client_for(protocol, server.url, server.secret, http_client=server.http)
    first, second = (Agent(protocol, client, system="Be brief.") for _ in range(2))
    said = ["My boat is called Marigold.", "Thanks.", "What is my boat called?"]
    replies = [first.say(said[0]), first.say(said[1]), second.say(said[2])]
    assert all(replies) and server.sessions() == [[said[0], replies[0], said[1], replies[1]], [said[2], replies[2]]]
    memory.flush()
    assert memory.user("mei").why(said[2], memory.user("mei").messages()[0].id).stage == "recalled"
    assert "Marigold" in replies[2] and counted[2] > counted[0] + 20
