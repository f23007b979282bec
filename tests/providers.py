"""A scripted provider that speaks all three protocols, and refuses a request that breaks one's rules."""

import hashlib
import json
import re
from dataclasses import dataclass

from servers import END, delta
from talk import assert_valid_tool_sequence


@dataclass
class Step:
    """One reply of the model's."""

    text: str = ""
    calls: int = 0
    thought: str = ""


def parts_in(message):
    content = message.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def check_chat(messages):
    assert_valid_tool_sequence(messages)
    for message in messages:
        assert message.keys() <= {"role", "content", "name", "tool_calls", "tool_call_id", "reasoning_content"}, message
        assert {part["type"] for part in parts_in(message)} <= {"text", "image_url", "file"}, message
        assert message["content"] is not None or message["tool_calls"]
        assert all(call.keys() <= {"id", "type", "function", "custom"} for call in message.get("tool_calls", ()))


def check_messages(messages):
    waiting, seen = set(), set()
    for message in messages:
        blocks = parts_in(message)
        kinds = [block["type"] for block in blocks]
        assert message.keys() == {"role", "content"} and blocks, message
        assert set(kinds) <= {"text", "image", "document", "thinking", "tool_use", "tool_result"}, kinds
        assert all(block["text"].strip() for block in blocks if block["type"] == "text"), "a text block is empty"
        assert not any("slot" in block for block in blocks)
        assert kinds[: len(waiting)] == ["tool_result"] * len(waiting), "results must come first, and at once"
        assert {block["tool_use_id"] for block in blocks if block["type"] == "tool_result"} == waiting
        calls = [block for block in blocks if block["type"] == "tool_use"]
        assert all(re.fullmatch(r"[\w-]+", call["id"]) and isinstance(call["input"], dict) for call in calls)
        waiting = {call["id"] for call in calls}
        assert len(waiting) == len(calls) and not waiting & seen, "ids must be unique"
        seen |= waiting
    assert not waiting


def check_items(items):
    waiting = []
    for item in items:
        kind = item.get("type", "message")
        assert not item.keys() & {"slot", "tool_calls", "provider_state", "reasoning_content"}, item
        if kind == "function_call":
            assert isinstance(item["arguments"], str)
            waiting.append(item["call_id"])
        elif kind == "function_call_output":
            assert item["call_id"] in waiting, "no tool call found for an output"
            waiting.remove(item["call_id"])
        elif kind == "message":
            assert item["role"] in ("user", "assistant", "system", "developer")
            assert item["role"] == "assistant" or not waiting, "no output found for a tool call"
            allowed = {"output_text"} if item["role"] == "assistant" else {"input_text", "input_image", "input_file"}
            assert isinstance(item["content"], str) or {part["type"] for part in item["content"]} <= allowed, item
    assert not waiting


def named_event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


class Provider:
    """An upstream's script. It gives the `steps` in turn, and then numbered replies."""

    def __init__(self):
        self.steps, self.refusals = [], []
        self.binds_thinking = False
        """Whether a signature holds only after the very prompt that it was made for."""
        self._count = 0
        self._items, self._reasoning_before, self._histories = {}, {}, {}

    def __call__(self, out, body):
        route = out.path.removeprefix("/v1/")
        try:
            getattr(self, f"_check_{route.split('/')[0]}")(body, out.headers)
        except (AssertionError, KeyError) as error:
            self.refusals.append(repr(error))
            return out.whole(400, {"error": {"message": str(error), "type": "invalid_request_error"}})
        if route.endswith("tokens"):
            return out.whole(200, {"input_tokens": len(json.dumps(body)) // 4})
        self._count += 1
        step = self.steps.pop(0) if self.steps else Step(f"Reply {self._count}.")
        calls = [(f"call_{self._count}_{n}", json.dumps({"page": n, "of": "灰鹭"})) for n in range(step.calls)]
        return getattr(self, f"_answer_{route.split('/')[0]}")(out, body, step, calls)

    def _check_chat(self, body, headers):
        check_chat(body["messages"])

    def _answer_chat(self, out, body, step, calls):
        fields = {"reasoning_content": step.thought} if step.thought else {}
        made = [{"id": id, "type": "function", "function": {"name": "read", "arguments": text}} for id, text in calls]
        if not body.get("stream"):
            return out.say(step.text or None, **fields, **({"tool_calls": made} if made else {}))
        out.begin()
        pieces = [delta(role="assistant", **fields), *(delta(content=half) for half in halves(step.text))]
        pieces += [delta(tool_calls=[{"index": n, **call}]) for n, call in enumerate(made)]
        stream = b"".join([*pieces, END])
        return out.wfile.write(stream.replace(b'{"choices"', b'{"object": "chat.completion.chunk", "choices"'))

    def _check_messages(self, body, headers):
        assert (headers["x-api-key"] or headers["authorization"]) and headers["anthropic-version"]
        messages = body["messages"]
        check_messages(messages)
        assert [m["role"] for m in messages] == [("user", "assistant")[at % 2] for at in range(len(messages))]
        assert json.dumps(body).count('"cache_control"') <= 4, "too many cache marks"
        for at, message in enumerate(messages):
            for block in parts_in(message):
                if block["type"] == "thinking":
                    assert block is message["content"][0], "thinking must come first"
                    signature = self._signature(block["thinking"], body, messages[:at])
                    assert block["signature"] == signature, "Invalid `signature` in `thinking` block"

    def _signature(self, thought, body, messages):
        before = [{"content": body.get("system")}, *messages] if self.binds_thinking else []
        blocks = [{k: v for k, v in block.items() if k != "cache_control"} for m in before for block in parts_in(m)]
        return hashlib.sha256(json.dumps([thought, blocks], sort_keys=True).encode()).hexdigest()

    def _answer_messages(self, out, body, step, calls):
        signature = self._signature(step.thought, body, body["messages"])
        blocks = [{"type": "thinking", "thinking": step.thought, "signature": signature}] if step.thought else []
        blocks += [{"type": "text", "text": step.text}] if step.text else []
        blocks += [{"type": "tool_use", "id": id, "name": "read", "input": json.loads(text)} for id, text in calls]
        reason, usage = "tool_use" if calls else "end_turn", {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{self._count}", "type": "message", "role": "assistant", "model": "small", "usage": usage}
        if not body.get("stream"):
            return out.whole(200, message | {"content": blocks, "stop_reason": reason})
        stream = [named_event("message_start", message=message | {"content": [], "stop_reason": None})]
        for index, block in enumerate(blocks):
            if block["type"] == "tool_use":
                empty = block | {"input": {}}
                deltas = [("input_json", "partial_json", half) for half in halves(json.dumps(block["input"]))]
            else:
                empty = dict.fromkeys(block, "") | {"type": block["type"]}
                deltas = [(block["type"], block["type"], half) for half in halves(block[block["type"]])]
                deltas += [("signature", "signature", signature)] if "signature" in block else []
            stream += [named_event("content_block_start", index=index, content_block=empty), named_event("ping")]
            for kind, field, text in deltas:
                stream.append(
                    named_event("content_block_delta", index=index, delta={"type": f"{kind}_delta", field: text})
                )
            stream.append(named_event("content_block_stop", index=index))
        stream += [
            named_event("message_delta", delta={"stop_reason": reason}, usage=usage),
            named_event("message_stop"),
        ]
        out.begin()
        return out.wfile.write(b"".join(stream))

    def history(self, body):
        """All the items that a model reads for a Responses request."""
        given = body["input"]
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        items = [self._items[item["id"]] if item.get("type") == "item_reference" else item for item in items]
        previous = body.get("previous_response_id")
        return [*(self._histories[previous] if previous else ()), *items]

    def _check_responses(self, body, headers):
        assert isinstance(body.get("instructions", ""), str)
        items = self.history(body)
        check_items(items)
        ids = [item["id"] for item in items if item.get("id")]
        assert len(ids) == len(set(ids)), "duplicate item"
        for item in items:
            needed = self._reasoning_before.get(item.get("id"))
            assert needed is None or needed in ids, "an item was provided without its required reasoning item"
            assert item.get("type") != "reasoning" or item == self._items[item["id"]], "reasoning was changed"

    def _answer_responses(self, out, body, step, calls):
        number, done = self._count, {"status": "completed"}
        summary = [{"type": "summary_text", "text": step.thought}]
        thought = {"type": "reasoning", "id": f"rs_{number}", "summary": summary, "encrypted_content": "gAAAA" * 40}
        part = {"type": "output_text", "text": step.text, "annotations": []}
        said = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": [part], **done}
        output = [item for item, wanted in ((thought, step.thought), (said, step.text)) if wanted]
        for id, text in calls:
            output.append(
                {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": "read", "arguments": text, **done}
            )
        self._items |= {item["id"]: item for item in output}
        self._reasoning_before |= {item["id"]: thought["id"] for item in output if step.thought}
        self._histories[f"resp_{number}"] = [*self.history(body), *output]
        opened = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": "small", "output": []}
        response = opened | done | {"output": output, "usage": {"input_tokens": 1, "output_tokens": 1}}
        if not body.get("stream"):
            return out.whole(200, response)
        stream = [named_event("response.created", response=opened)]
        for index, item in enumerate(output):
            at = {"output_index": index}
            stream.append(
                named_event("response.output_item.added", item=item | ({"content": []} if item is said else {}), **at)
            )
            if item is said:
                within = at | {"item_id": item["id"], "content_index": 0}
                stream.append(named_event("response.content_part.added", part=part | {"text": ""}, **within))
                stream += [
                    named_event("response.output_text.delta", delta=half, **within) for half in halves(step.text)
                ]
            stream.append(named_event("response.output_item.done", item=item, **at))
        out.begin()
        return out.wfile.write(b"".join([*stream, named_event("response.completed", response=response)]))
