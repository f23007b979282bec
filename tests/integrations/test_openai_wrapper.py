import asyncio

import openai
import pydantic
import pytest
from servers import END, delta, event
from talk import assistant, contents, small_talk, system, user

from bethink import AsyncMemory, InputError
from bethink.ingest.service import MessageService
from bethink.integrations.openai import with_memory

pytestmark = pytest.mark.slow


class City(pydantic.BaseModel):
    name: str


@pytest.fixture
def bare(upstream):
    with openai.OpenAI(base_url=upstream.url, api_key="none", max_retries=0) as client:
        yield client


@pytest.fixture
def client(bare, plain):
    return with_memory(bare, plain)


def ask(client, *messages, **options):
    return client.chat.completions.create(model="small", messages=messages, **options)


def test_every_way_to_chat_is_fitted_and_recorded(client, plain, upstream):
    plain.remember("Allergic to mango", pin=True)
    upstream.saying('{"name": "Porto"}')
    chats = client.chat.completions

    def asking(text):
        return {"model": "small", "messages": [user(text)]}

    assert chats.parse(**asking("parse"), response_format=City).choices[0].message.parsed == City(name="Porto")
    choice = {"index": 0, "delta": assistant('{"name": "Porto"}'), "finish_reason": "stop"}
    chunk, saying = event({"object": "chat.completion.chunk", "choices": [choice]}), upstream.script
    upstream.script = lambda out, body: (out.begin(), out.wfile.write(chunk))
    with chats.stream(**asking("stream"), response_format=City) as stream:
        assert stream.get_final_completion().choices[0].message.parsed == City(name="Porto")
    upstream.script = saying
    assert chats.with_raw_response.create(**asking("raw")).parse().choices[0].message.content
    assert list(chats.with_raw_response.create(**asking("raw stream"), stream=True).parse())
    with chats.with_streaming_response.create(**asking("unread")) as response:
        assert response.json()["choices"]
    ask(client.with_options(timeout=20).copy(), user("copy"))
    ways = ["parse", "stream", "raw", "raw stream", "unread", "copy"]
    assert [m.body for m in plain.messages()] == [
        m for way in ways for m in (user(way), assistant('{"name": "Porto"}'))
    ]
    assert ["mango" in request["messages"][0]["content"] for request in upstream.requests] == [True] * 6


def test_the_async_client_has_the_helpers_too(file, upstream):
    upstream.saying('{"name": "Porto"}')

    async def talk():
        async with AsyncMemory(file, embedder=None) as memory:
            bare, options = openai.AsyncOpenAI(base_url=upstream.url, api_key="none"), {"model": "small", "user": "mei"}
            async with with_memory(bare, memory) as client:
                await client.chat.completions.parse(messages=[user("parse")], response_format=City, **options)
                async with client.chat.completions.stream(messages=[user("stream")], **options) as stream:
                    await stream.until_done()
                upstream.script = lambda out, body: (out.begin(), out.wfile.write(delta(content="Half")))
                with pytest.raises(openai.APIConnectionError, match="cut off"):
                    [
                        _
                        async for _ in await client.chat.completions.create(
                            messages=[user("cut")], stream=True, **options
                        )
                    ]
            return contents(memory.user("mei").sync)

    assert asyncio.run(talk()) == ["parse", '{"name": "Porto"}', "stream", '{"name": "Porto"}', "cut"]


def test_all_else_passes_through_and_the_original_is_untouched(client, bare, plain, upstream):
    assert client.models.list().data[0].id == "small"
    ask(bare, user("unseen"))
    ask(
        client,
        user("Hi"),
        temperature=0.5,
        extra_body={"top_k": 3},
        extra_headers={"x-bethink-session": "周一", "A": "b"},
    )
    assert upstream.requests[-1] == {"model": "small", "messages": [user("Hi")], "temperature": 0.5, "top_k": 3}
    assert upstream.headers[-1]["A"] == "b" and "x-bethink-session" not in upstream.headers[-1]
    assert [message.session for message in plain.messages()] == ["周一"] * 2
    with pytest.raises(InputError, match="scope of 'mei'"):
        ask(client, user("Hi"), safety_identifier="ana")


def test_a_function_may_choose_the_scope(bare, opened, file):
    memory = opened(file)
    ask(with_memory(bare, lambda request: memory.user(request["user"], tenant="shop")), user("Hi"), user="mei")
    assert (memory.users(), memory.users(tenant="shop")) == ([], ["mei"])


def test_a_stream_is_recorded_as_it_ends_and_a_cut_one_is_an_error(client, plain, upstream):
    pieces = delta(reasoning_content="Hm") + delta(content="你") + delta(content="好")
    upstream.script = lambda out, body: (out.begin(), out.wfile.write(pieces + END))
    for chunk in ask(client, user("Hi"), stream=True):
        if chunk.choices[0].finish_reason:
            assert plain.messages()[-1].body == assistant("你好", reasoning_content="Hm")
    upstream.script = lambda out, body: (out.begin(), out.wfile.write(pieces))
    with pytest.raises(openai.APIConnectionError, match="cut off"):
        list(ask(client, user("Again"), stream=True))
    with ask(client, user("Left"), stream=True) as stream:
        next(stream)
    assert contents(plain) == ["Hi", "你好", "Again", "Left"]


def test_the_sdks_retry_records_once(client, plain, upstream):
    upstream.script = lambda out, body: (
        out.say("Hello") if upstream.requests[1:] else out.whole(500, {}, retry_after_ms="1")
    )
    ask(client.with_options(max_retries=1), user("Hi"))
    assert (len(upstream.requests), contents(plain)) == (2, ["Hi", "Hello"])


def test_an_overflow_is_refitted_and_the_window_remembered(client, plain, upstream):
    error = {"error": {"message": "exceeds the context size", "n_ctx": 600}}
    upstream.script = lambda out, body: out.whole(400, error) if len(upstream.prompt) > 3000 else out.say("Fine")
    history = [*small_talk(30), user("One")]
    ask(client, *history)
    ask(client, *history, assistant("Fine"), user("Two"))
    assert (len(upstream.requests), contents(plain)[60:]) == (3, ["One", "Fine", "Two", "Fine"])


def test_conversations_are_told_apart_and_only_the_end_of_a_long_one_is_read(client, plain, upstream, monkeypatch):
    upstream.saying("Fine")
    long, short = [system("Be brief"), *small_talk(300), user("One")], [user("Hello")]
    sizes, parse = [], MessageService.parse
    for history in (long, short):
        ask(client, *history)
    monkeypatch.setattr(MessageService, "parse", lambda *given: sizes.append(len(given[-1])) or parse(*given))
    for history in (short, long):
        ask(client, *history, assistant("Fine"), user("Two"))
    assert upstream.requests[-1]["messages"][0]["content"].startswith("Be brief") and max(sizes) < 150
    ask(client, *long, assistant("Fine"), user("Two, edited"))
    sessions = dict.fromkeys(message.session for message in plain.messages())
    assert [len(plain.messages(session=session)) for session in sessions] == [604, 4]
    assert contents(plain)[-2:] == ["Two, edited", "Fine"]


def streaming(upstream, text):
    upstream.script = lambda out, body: (out.begin(), out.wfile.write(delta(content=text) + END))


def test_a_stream_that_is_never_closed_keeps_its_question_once(client, plain, upstream):
    streaming(upstream, "Certainly")
    named = {"stream": True, "extra_headers": {"X-Bethink-Session": "s"}}
    with ask(client, user("My bicycle is green"), **named):
        assert contents(plain) == ["My bicycle is green"]
        list(ask(client, user("My bicycle is green"), **named))
    assert contents(plain) == ["My bicycle is green", "Certainly"]


def test_streams_that_overlap_in_one_session_make_no_copies(client, plain, upstream):
    streaming(upstream, "Certainly")
    named = {"stream": True, "extra_headers": {"X-Bethink-Session": "s"}}
    for stream in [ask(client, user(text), **named) for text in ("First", "Second")]:
        list(stream)
    assert contents(plain) == ["First", "Second", "Certainly", "Certainly"]


def test_a_streamed_rewording_replaces_the_last_exchange_only_once_it_is_answered(client, plain, upstream):
    history = []
    for number, text in enumerate(["Hello", "I need a room", "Book it for two nights"]):
        streaming(upstream, f"Answer {number}")
        list(ask(client, *history, user(text), stream=True))
        history += [user(text), assistant(f"Answer {number}")]
    streaming(upstream, "Booked")
    stream = ask(client, *history[:4], user("Book it for five nights"), stream=True)
    assert contents(plain)[4:] == ["Book it for two nights", "Answer 2", "Book it for five nights"]
    list(stream)
    assert contents(plain)[4:] == ["Book it for five nights", "Booked"]


def test_a_reply_is_dropped_if_a_new_user_is_erased_during_their_first_stream(client, plain, upstream):
    streaming(upstream, "Your code is otter-19")
    stream = ask(client, user("My code is otter-19"), stream=True)
    plain.erase()
    list(stream)
    assert plain.messages(retracted=True) == []
