import io
import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from servers import END, PATIENCE, PROVIDER_KEY, delta, event, until
from talk import assistant, user

from bethink import StoreError
from bethink.serve.logs import JsonLines
from bethink.store.database import Database

CHAT = "/v1/chat/completions"


def ask(server, *messages, **options):
    return server.sdk().chat.completions.create(model="small", messages=messages, **options)


def raw(server, *messages, key=None, headers=None, **fields):
    return server.post(CHAT, {"model": "small", "user": "mei", "messages": messages, **fields}, key, headers)


def test_a_new_conversation_is_given_what_an_earlier_one_said(serve, store, upstream):
    server = serve()
    server.chat({"role": "system", "content": "Be brief."}, user("我对芒果过敏"))
    reply = "".join(c.choices[0].delta.content or "" for c in ask(server, user("我能吃芒果吗"), stream=True))
    assert "我对芒果过敏" in upstream.prompt
    assert server.sessions() == [["我对芒果过敏", "Reply 1."], ["我能吃芒果吗", reply]]
    assert [model.id for model in server.sdk().models.list()] == ["small"]


def test_the_user_comes_from_the_key_a_header_or_the_request_and_is_never_pooled(serve, store, upstream):
    server = serve()
    assert raw(server, user("hi"), user=None).json()["error"]["code"] == "user_required"
    assert raw(server, user("hi"), user="").status_code == 400
    bound = server.key(user="ivo")
    assert raw(server, user("hi"), key=bound).status_code == 403
    assert raw(server, user("hi"), key=server.key(right="read")).status_code == 403
    assert not upstream.requests
    raw(server, user("hi"), key=bound, user=None)
    raw(server, user("hi"), user=None, safety_identifier="ana")
    raw(server, user("hi"), headers={"X-Bethink-User": "%E9%98%AE%E9%9D%92"})
    assert server.memory.users() == ["ivo", "ana", "阮青"]


def test_text_arrives_intact_and_unbuffered_however_the_upstream_splits_it(serve, upstream):
    server, seen = serve(), threading.Event()

    def script(out, body):
        out.begin()
        for byte in delta(content="灰鹭").replace(b"\n", b"\r\n"):
            out.wfile.write(bytes([byte]))
        assert seen.wait(PATIENCE)
        usage = event({"choices": [], "usage": {"prompt_tokens": 9}})
        out.wfile.write(b": still here\n\n" + delta(content="号🚢") + delta("stop") + usage + b"data: [DONE]\n\n")

    upstream.script = script
    stream = ask(server, user("船叫什么"), stream=True)
    assert next(stream).choices[0].delta.content == "灰鹭"
    seen.set()
    assert list(stream)[-1].usage.prompt_tokens == 9
    assert server.sessions() == [["船叫什么", "灰鹭号🚢"]]


@pytest.mark.parametrize("ending", ["reset", "close", "error"])
def test_a_reply_that_is_cut_off_is_an_error_and_only_the_question_is_kept(serve, store, upstream, ending):
    server, seen = serve(), threading.Event()

    def script(out, body):
        out.begin()
        out.wfile.write(delta(content="You live in Os"))
        seen.wait(PATIENCE)
        if ending == "reset":
            out.reset()
        elif ending == "error":
            out.wfile.write(event({"error": {"message": "overloaded"}}) + b"data: [DONE]\n\n")

    upstream.script = script
    for _ in range(2):
        stream = ask(server, user("I live in Leeds."), stream=True)
        next(stream)
        seen.set()
        with pytest.raises(openai.APIError, match=r"cut off|overloaded"):
            list(stream)
        until(server.sessions)
    upstream.saying("Noted.")
    server.chat(user("I live in Leeds."))
    assert server.sessions() == [["I live in Leeds.", "Noted."]]


@pytest.mark.parametrize("stream", [True, False])
def test_the_upstream_is_closed_when_the_client_leaves(serve, upstream, stream):
    server, closed = serve(), []

    def script(out, body):
        if stream:
            out.begin()
            out.wfile.write(delta(content="Half a rep"))
        closed.append(out.is_hung_up_on())

    upstream.script = script
    if stream:
        with ask(server, user("Tell me a story."), stream=True) as chunks:
            next(chunks)
        assert until(server.sessions) == [["Tell me a story."]]
    else:
        with pytest.raises(openai.APITimeoutError):
            ask(server, user("Tell me a story."), timeout=1)
    assert until(lambda: closed) == [True]


def test_reasoning_and_unknown_fields_round_trip_and_are_counted_but_not_mined(serve, store, upstream):
    server, thought = serve(), "My name is Pell. I am allergic to quinces. " * 20

    def script(out, body):
        out.begin()
        pieces = [delta(reasoning_content=thought[:9]), delta(reasoning_content=thought[9:], vendor={"n": 1})]
        out.wfile.write(b"".join(pieces) + delta(content="Hello.") + END)

    upstream.script, session = script, {"X-Bethink-Session": "s"}
    first = raw(server, user("hi") | {"cache": "x"}, headers=session, stream=True, top_k=3)
    assert '"vendor": {"n": 1}' in first.text
    assert upstream.requests[0]["top_k"] == 3 and upstream.requests[0]["messages"][0]["cache"] == "x"
    second = raw(server, user("ok"), headers=session, stream=True)
    assert upstream.requests[1]["messages"][1] == assistant("Hello.") | {
        "reasoning_content": thought,
        "vendor": {"n": 1},
    }
    assert int(second.headers["x-bethink-tokens"]) > int(first.headers["x-bethink-tokens"]) + 200
    mei = server.memory.user("mei")
    assert not mei.facts(status="all") and "quinces" not in mei.recall("quinces").text


def test_tool_calls_and_content_parts_pass_through_and_are_recorded_once(serve, store, upstream):
    server, tools = serve(), [{"type": "function", "function": {"name": "weather", "parameters": {}}}]
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    question = user([{"type": "text", "text": "Weather here?"}, image])

    def script(out, body):
        out.begin()
        call = {"index": 0, "id": "c1", "type": "function", "function": {"name": "weather", "arguments": '{"at":'}}
        rest = {"index": 0, "function": {"arguments": ' "Leeds"}'}}
        out.wfile.write(delta(role="assistant", tool_calls=[call]) + delta(tool_calls=[rest]) + END)

    upstream.script = script
    list(ask(server, question, tools=tools, stream=True))
    assert upstream.requests[0]["tools"] == tools and upstream.requests[0]["messages"] == [question]
    call = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": '{"at": "Leeds"}'}}
    upstream.saying("Rain.")
    server.chat(
        question, assistant(None) | {"tool_calls": [call]}, {"role": "tool", "tool_call_id": "c1", "content": "9"}
    )
    assert server.sessions() == [[question["content"], None, "9", "Rain."]]
    assert server.memory.user("mei").messages(retracted=True)[1].body["tool_calls"] == [call]


def test_a_chat_ui_can_keep_its_own_errands_out_of_memory(serve, store, upstream):
    server = serve(models={"*-raw": {"memory": "off"}})
    server.chat(user("I am allergic to mango."))
    titling = user("Generate a short title that sums up the chat history.\nUSER: I live in Oslo.")
    for response in (
        raw(server, titling, user=None),
        raw(server, user("请为这段对话起一个标题：我住在北京")),
        raw(server, user("I live in Oslo."), model="small-raw"),
        raw(server, user("I live in Oslo."), headers={"X-Bethink-Memory": "off"}),
    ):
        assert response.headers["x-bethink-memory"] == "off"
    assert upstream.requests[1]["messages"] == [titling] and "mango" not in upstream.prompt
    server.chat(user("I live in Oslo. Can I eat mango?"), memory="read")
    assert "allergic" in upstream.prompt and len(server.sessions()) == 1
    assert raw(server, user("Suggest a title for my novel")).headers["x-bethink-memory"] == "on"


def test_a_stalled_model_holds_up_nobody_else(serve, upstream):
    server, release, stalled = serve(), threading.Event(), 60
    upstream.script = lambda out, body: (body["user"] == "mei" or release.wait(PATIENCE)) and out.say("Done.")
    with ThreadPoolExecutor(stalled) as threads:
        waiting = [threads.submit(raw, server, user("hi"), user=f"u{n}", stream=n % 2 == 0) for n in range(stalled)]
        until(lambda: len(upstream.requests) == stalled)
        server.call("add", messages="My kayak is teal.")
        assert "teal" in server.call("recall", query="kayak")["text"]
        assert raw(server, user("hi")).status_code == 200
        assert not any(chat.done() for chat in waiting)
        release.set()
        assert {chat.result().status_code for chat in waiting} == {200}


def test_upstream_errors_keep_their_status_and_body_and_no_key_crosses_over(serve, upstream, caplog):
    server = serve()
    caplog.set_level(logging.DEBUG)
    body = {"error": {"message": f"{PROVIDER_KEY} is over its quota", "code": "quota"}}
    upstream.script = lambda out, _: out.whole(429, body, Retry_After="7", Set_Cookie="a=b", X_Request_Id=PROVIDER_KEY)
    for _ in range(2):
        response = raw(server, user("紫藤巷19号"), headers={"Cookie": "mine=1", "Api-Key": server.secret})
    assert (response.status_code, response.headers["retry-after"]) == (429, "7")
    assert response.json() == {"error": {"message": "[hidden] is over its quota", "code": "quota"}}
    assert PROVIDER_KEY not in str(response.headers.raw) and "set-cookie" not in response.headers
    sent = upstream.headers[1]
    assert sent["Authorization"] == f"Bearer {PROVIDER_KEY}" and "Cookie" not in sent and server.secret not in str(sent)
    upstream.script = lambda out, _: out.reset()
    assert raw(server, user("紫藤巷19号")).json()["error"]["code"] == "upstream_failed"
    assert not server.sessions()
    log = str([json.loads(JsonLines().format(record)) for record in caplog.records])
    assert "the upstream failed" in log and not any(text in log for text in (PROVIDER_KEY, server.secret, "紫藤"))


def test_a_failed_upstream_is_logged_with_its_url_and_both_request_ids(serve, upstream):
    server, lines = serve(), io.StringIO()
    handler = logging.StreamHandler(lines)
    handler.setFormatter(JsonLines())
    logging.getLogger("bethink").addHandler(handler)
    ids = []
    for upstream.script in (lambda out, _: out.whole(503, {}, X_Request_Id="req_7"), lambda out, _: out.reset()):
        ids.append(raw(server, user("hi")).headers["x-bethink-request"])
    logging.getLogger("bethink").removeHandler(handler)
    refused, failed = (line for line in map(json.loads, lines.getvalue().splitlines()) if "url" in line)
    assert [(line["id"], line["url"]) for line in (refused, failed)] == [
        (id, f"{upstream.url}/chat/completions") for id in ids
    ]
    assert (refused["upstream_status"], refused["upstream_request"]) == (503, "req_7")


def test_the_chat_goes_on_while_the_store_is_down_but_only_for_a_known_key(serve, store, upstream, monkeypatch):
    server = serve()
    unused = server.key()
    server.chat(user("I am allergic to mango."))

    def down(self, *work):
        raise StoreError("/srv/secret.db is gone")

    monkeypatch.setattr(Database, "write", down)
    assert raw(server, user("hello")).headers["x-bethink-memory"] == "unrecorded"
    assert ": x-bethink-memory: unrecorded" in raw(server, user("hello"), stream=True).text
    monkeypatch.setattr(Database, "connection", down)
    monkeypatch.setattr("bethink.serve.auth._FRESH_SECONDS", 0)
    response = raw(server, user("Can I eat mango?"))
    assert (response.status_code, response.headers["x-bethink-memory"]) == (200, "unavailable")
    assert upstream.requests[-1]["messages"] == [user("Can I eat mango?")]
    for key in ("bk_made_up", unused):
        refused = raw(server, user("hello"), key=key)
        assert refused.status_code == 503 and "secret.db" not in refused.text
    assert len(upstream.requests) == 4
    assert (server.http.get("/healthz").status_code, server.http.get("/readyz").status_code) == (200, 503)
    monkeypatch.undo()


def test_what_is_erased_while_the_model_writes_does_not_come_back_with_its_reply(serve, store, upstream):
    server = serve()
    server.chat(user("我住在紫藤巷19号"))
    upstream.script = lambda out, body: (server.memory.user("mei").erase(), out.say("你住在紫藤巷19号"))
    server.chat(user("我住在哪里"))
    assert not server.sessions()


def test_each_model_has_its_window_and_a_refusal_corrects_it(serve, store, upstream):
    server = serve(models={"big-*": {"window": 100_000, "tokenizer": "o200k_base"}, "tiny": {"window": 300}})
    talk = [message for n in range(8) for message in (user(f"Part {n}?"), assistant("word " * 300))]
    long = user("word " * 20_000)
    assert raw(server, long, model="big-2").headers["x-bethink-tokens"] == "20048"
    assert raw(server, long).json()["error"]["code"] == "context_length_exceeded"
    assert int(raw(server, *talk, user("And?"), model="tiny", max_tokens=100).headers["x-bethink-tokens"]) <= 200

    def script(out, body):
        size = len(json.dumps(body["messages"]).split())
        error = {"message": "exceeds the context size", "n_ctx": 1000, "n_prompt_tokens": size}
        return out.whole(400, {"error": error}) if size > 1000 else out.say("Fits.")

    upstream.script, before = script, len(upstream.requests)
    assert [raw(server, *talk, user("And?"), user=name).status_code for name in "ab"] == [200, 200]
    assert len(upstream.requests) == before + 3


def test_the_sdk_talks_to_llama_cpp_through_the_proxy(serve, llama, chat_model):
    server = serve(upstream=llama.url, tokenizer=str(chat_model))
    first = ask(server, user("My name is Ivo."), max_tokens=6)
    options = {"stream": True, "stream_options": {"include_usage": True}, "max_tokens": 6}
    response = server.sdk().chat.completions.with_raw_response.create(
        model="small", messages=[user("Who am I?")], **options
    )
    chunks = list(response.parse())
    reply = "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)
    assert server.sessions() == [["My name is Ivo.", first.choices[0].message.content], ["Who am I?", reply]]
    assert first.usage.prompt_tokens < chunks[-1].usage.prompt_tokens <= int(response.headers["x-bethink-tokens"])
    assert server.sdk().models.list().data
