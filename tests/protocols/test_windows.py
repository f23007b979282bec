"""A model's real window is found out, a prompt and its reply keep within it, and the reply says what was left out."""

import json

import pytest
from sdk_agents import PROTOCOLS
from servers import END, PROVIDER_KEY, delta, event
from talk import assistant, chatter, small_talk, user

from bethink import Endpoint, ModelWindow
from bethink.chat import Chat
from bethink.text.tokens import count_tokens

pytestmark = pytest.mark.slow
PATHS = {"chat": "chat/completions", "responses": "responses", "messages": "messages"}
LONG_TALK = [*small_talk(12, words=500), user("And?")]


def ask(server, messages, protocol="chat", name="mei", **fields):
    body = {"model": "small", "input" if protocol == "responses" else "messages": messages, **fields}
    return server.post(f"/v1/{PATHS[protocol]}", body, headers={"X-Bethink-User": name})


def window_of(response):
    assert response.status_code == 200, response.text
    return int(response.headers["x-bethink-window"]), response.headers["x-bethink-window-source"]


def size_of(messages):
    return sum(count_tokens(message["content"]) + 4 for message in messages)


def test_the_window_is_the_setting_then_the_upstreams_then_the_tables_then_the_default(serve, memory, upstream):
    upstream.pages["/v1/models"]["data"] += [
        {"id": "served", "max_model_len": 32_768},
        {"id": "gpt-4o", "context_length": 16_000},
        {"id": "mine", "context_window": 9000},
    ]
    server = serve(memory, models={"mine": {"window": 5000}})
    expected = {
        "mine": (5000, "setting"),
        "served": (32_768, "upstream"),
        "gpt-4o": (16_000, "upstream"),
        "gpt-5": (400_000, "table"),
        "gemini-2.5-pro": (1_048_576, "table"),
        "deepseek-r1:8b": (8192, "default"),
        "small": (8192, "default"),
    }
    for _ in range(2):
        assert {model: window_of(ask(server, [user("Hi")], model=model)) for model in expected} == expected
    assert [headers["Authorization"] for headers in upstream.listings] == [f"Bearer {PROVIDER_KEY}"] * 6
    assert ask(server, [user(chatter(0, 20_000))], model="gpt-5").status_code == 200
    assert server.call("context", messages="Hi", model="served")["report"]["window"] == 32_768


def test_a_window_is_found_anew_after_a_while(serve, memory, upstream, monkeypatch):
    monkeypatch.setattr("bethink.serve.windows._KEPT_SECONDS", 0)
    server = serve(memory)
    for window in (4096, 16_384):
        upstream.pages["/v1/models"]["data"][0]["max_model_len"] = window
        assert window_of(ask(server, [user("Hi")])) == (window, "upstream")


def test_llama_cpp_states_its_window(serve, memory, serve_llama):
    with serve_llama(512) as small:
        assert window_of(ask(serve(memory, upstream=small.url), [user("Hi")], max_tokens=1)) == (512, "upstream")
        chat = Chat(memory.user("mei"), Endpoint("tiny", small.url), options={"max_tokens": 1})
        assert list(chat.say("Hi")) and chat.window == 512


def test_ollama_states_its_window_once_the_model_is_loaded(serve, memory, upstream):
    upstream.pages["/v1/models"]["data"] = [{"id": "mistral:latest", "owned_by": "library"}]

    def script(out, body):
        upstream.pages["/api/ps"] = {"models": [{"name": f"{body['model']}:latest", "context_length": 4096}]}
        return out.whole(200, {"done_reason": "load"}) if out.path == "/api/generate" else out.say("Hello.")

    upstream.script = script
    assert window_of(ask(serve(memory), LONG_TALK, model="mistral")) == (4096, "upstream")


@pytest.mark.parametrize("connect", ["wrapper"], indirect=True)
def test_a_wrapped_client_takes_the_window_from_the_table(connect, upstream):
    paste = [user(chatter(0, 20_000))]
    connect("chat").chat.completions.create(model="gpt-5", messages=paste, user="mei")
    connect("messages").messages.create(
        model="claude-opus-4-1", messages=paste, max_tokens=9, metadata={"user_id": "a"}
    )
    assert len(upstream.requests) == 2
    assert ModelWindow.of("qwen/qwen3-32b", "https://api.groq.com/openai/v1").window == 131_072


@pytest.mark.parametrize("stream", [True, False])
def test_a_prompt_that_was_cut_in_silence_is_reported_and_the_next_fits(serve, memory, upstream, stream):
    def script(out, body):
        kept = list(body["messages"])
        while size_of(kept) > 4096:
            kept.pop(0)
        usage = {"usage": {"prompt_tokens": size_of(kept)}}
        if stream:
            out.begin()
            out.wfile.write(delta(content="Fine.") + delta("stop") + event({"choices": [], **usage}) + END)
        else:
            out.whole(200, {"choices": [{"message": assistant("Fine."), "finish_reason": "stop"}], **usage})

    server, upstream.script = serve(memory, window=16_000), script
    first, second = (ask(server, LONG_TALK, name=name, stream=stream) for name in "ab")
    said = [
        ": x-bethink-memory: truncated" in r.text or r.headers["x-bethink-memory"] == "truncated"
        for r in (first, second)
    ]
    assert said == [True, False] and window_of(second) == (4096, "usage")
    assert size_of(upstream.requests[0]["messages"]) > 4096 > size_of(upstream.requests[1]["messages"])


@pytest.mark.parametrize(
    ("text", "counted"),
    [("我们周末去西湖边散步，然后吃了晚饭。" * 300, 2900), ("Мы гуляли у озера и потом поужинали. " * 500, 4000)],
    ids=["zh", "ru"],
)
def test_a_thrifty_vocabulary_is_not_taken_for_a_cut(memory, text, counted):
    window = ModelWindow(50_000)
    exchange = memory.user("mei").exchange({"messages": [user(text)]}, window=window)
    assert exchange.context.tokens > 3 * counted and not exchange.observe(counted) and window.window == 50_000


def test_a_count_without_the_cached_part_is_not_taken_for_a_cut(memory):
    window = ModelWindow(50_000)
    exchange = memory.user("mei").exchange({"messages": LONG_TALK}, window=window)
    assert not exchange.observe(size_of(exchange.request["messages"])) and not exchange.observe(600)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_limit_on_the_reply_is_lowered_to_what_the_window_leaves(serve, memory, upstream, provider, protocol):
    server, field = serve(memory, window=8192), "max_output_tokens" if protocol == "responses" else "max_tokens"
    thinking = {"type": "enabled", "budget_tokens": 7000}
    response = ask(server, LONG_TALK, protocol, thinking=thinking, **{field: 8000})
    (sent,) = upstream.requests
    assert 4096 <= sent[field] == 8192 - int(response.headers["x-bethink-tokens"])
    assert response.headers["x-bethink-max-tokens"] == str(sent[field])
    assert (sent["thinking"]["budget_tokens"] < sent[field]) == (protocol == "messages")
    assert response.headers["x-bethink-left-out"].startswith("earlier-turns=")
    short = ask(server, [user("Hi")], protocol, name="ivo", **{field: 8000})
    assert upstream.requests[-1][field] == 8000
    assert not {"x-bethink-max-tokens", "x-bethink-left-out"} & short.headers.keys()


@pytest.mark.parametrize(("real", "states", "calls"), [(4096, 1, 3), (8192, 1, 3), (32_768, 1, 3), (8192, 0, 4)])
def test_an_unknown_model_gets_the_whole_limit_until_it_refuses(serve, memory, upstream, real, states, calls):
    def script(out, body):
        if size_of(body["messages"]) + body["max_tokens"] <= real:
            return out.say("Fits.")
        words = f"This model's maximum context length is {real} tokens." if states else "Prompt exceeds max length"
        return out.whole(400, {"error": {"message": words}})

    server, upstream.script = serve(memory), script
    replies = [ask(server, LONG_TALK, name=name, max_tokens=32_000) for name in "ab"]
    assert [window_of(reply) for reply in replies] == [(real, "refusal")] * 2
    assert upstream.requests[0]["max_tokens"] == 32_000 and len(upstream.requests) == calls


def test_a_refusal_in_escaped_chinese_is_refitted(serve, memory, upstream):
    refusal = {"error": {"message": "输入长度超过模型上限"}}
    upstream.script = lambda out, body: out.whole(400, refusal) if len(upstream.requests) == 1 else out.say("Fits.")
    assert ask(serve(memory), LONG_TALK).status_code == 200
    assert len(json.dumps(upstream.requests[1])) < len(json.dumps(upstream.requests[0]))
