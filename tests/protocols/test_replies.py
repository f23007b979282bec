"""Streams as servers really send them."""

import pytest
from providers import named_event
from servers import END, delta, event

from bethink import Endpoint
from bethink.chat import Chat
from bethink.protocols import CHAT, MESSAGES, RESPONSES


def assembled(codec, *events):
    reply = codec.reply()
    for one in events:
        reply.take_event(one)
    return reply


def piece(arguments, name=None, **fields):
    return delta(tool_calls=[{**fields, "function": {"arguments": arguments} | ({"name": name} if name else {})}])


@pytest.mark.parametrize(
    "pieces",
    [
        [piece('{"a":1}', "f", index=0, id="x"), piece('{"b"', "f", index=0, id="y"), piece(":2}", index=0)],
        [piece('{"a"', "f", id="x"), piece(":1}"), piece('{"b":2}', "f", id="y")],
        [piece('{"a":1}', "f", index=0, id=""), piece('{"b":2}', "f", index=0, id="")],
        [
            piece('{"a"', "f", index=0, id="x"),
            piece('{"b":2}', "f", index=1, id="y"),
            piece(":1}", "f", index=0, id="x"),
        ],
    ],
)
def test_parallel_calls_stay_apart_however_they_are_numbered(pieces):
    made = assembled(CHAT, *pieces).message["tool_calls"]
    assert [call["function"] for call in made] == [{"name": "f", "arguments": text} for text in ('{"a":1}', '{"b":2}')]


def test_empty_reasoning_is_kept_on_a_call_alone():
    assert assembled(CHAT, delta(reasoning_content=""), piece("{}", "f", id="x")).message["reasoning_content"] == ""
    assert "reasoning_content" not in assembled(CHAT, delta(reasoning_content="", content="Hi")).message


THINKING = {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}
UNEVEN = [
    event({"choices": [{"index": 0, "content_filter_results": {}}]}),
    delta(content=[THINKING, {"type": "text", "text": "He"}]),
    delta(content="llo"),
]


def test_content_may_come_as_parts_and_then_as_text():
    assert assembled(CHAT, *UNEVEN).message["content"] == [THINKING, {"type": "text", "text": "Hello"}]


def test_a_chat_takes_chunks_without_a_delta_and_content_in_parts(plain, upstream):
    upstream.script = lambda out, body: (out.begin(), out.wfile.write(b"".join(UNEVEN) + END))
    assert "".join(Chat(plain, Endpoint("small", upstream.url, "none")).say("Hi")) == "Hello"


def test_anthropics_prompt_size_includes_its_cache():
    usage = {"input_tokens": 3, "cache_read_input_tokens": 500, "cache_creation_input_tokens": 40}
    start = named_event("message_start", message={"usage": usage})
    reply = assembled(MESSAGES, start, named_event("message_delta", usage={"input_tokens": None}))
    assert reply.prompt_tokens == 543 and not reply.complete


def test_a_response_is_complete_unless_it_failed_and_its_last_event_may_omit_the_items():
    item = named_event("response.output_item.done", item={"type": "message"})
    reply = assembled(RESPONSES, item, named_event("response.incomplete", response={"id": "r", "output": []}))
    assert reply.complete and reply.message == {"id": "r", "output": [{"type": "message"}]}
    for last in (named_event("response.failed", response={}), named_event("error", message="no"), b"data: [DONE]"):
        assert not assembled(RESPONSES, item, last).complete
