"""Assembles a model's reply, whole or streamed, in each protocol."""

import time
from abc import ABC, abstractmethod
from typing import Any

from bethink.protocols.events import DONE, data_of, named_event
from bethink.protocols.values import as_dict, dicts_in, json_object, without
from bethink.records.messages import Body

_REPEATED = ("role", "type", "id", "name", "format")
"""A chat stream may give these in every chunk. Any other text comes in pieces."""
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class Reply(ABC):
    """Takes the bytes of one reply, and gives what `Exchange.record` and `Exchange.observe` need."""

    def __init__(self) -> None:
        self.prompt_tokens: object = None
        self.failed = False
        self.pending = False
        """The provider has only queued the request, and will answer in the background."""
        self._ended = False

    @property
    def complete(self) -> bool:
        """Whether the reply has ended without an error."""
        return self._ended and not (self.failed or self.pending)

    @property
    @abstractmethod
    def message(self) -> Body | None:
        """The reply so far, in its protocol's shape, or None if it is empty."""

    def take_event(self, event: bytes) -> bytes:
        """Take one event of a streamed reply, and return it with any field that its protocol requires filled in."""
        data = data_of(event)
        if data == DONE:
            self._take_done()
        elif data:
            chunk = self._checked(data)
            lacking = self._lacking(chunk)
            if lacking:
                event = named_event(chunk | lacking)
            self._take_chunk(chunk)
        return event

    def take_whole(self, body: bytes) -> None:
        """Take the body of a reply that was not streamed."""
        self._ended = True
        self._take_body(self._checked(body))

    def _checked(self, data: bytes) -> Body:
        value = json_object(data)
        self.failed |= not value or bool(value.get("error")) or value.get("type") == "error"
        return value

    def _take_done(self) -> None:  # noqa: B027
        """Take `[DONE]`, which gateways also add to the protocols that have their own last event."""

    def _lacking(self, chunk: Body) -> Body:
        """Return the fields that an event should have had."""
        return {}

    @abstractmethod
    def _take_chunk(self, chunk: Body) -> None: ...

    @abstractmethod
    def _take_body(self, body: Body) -> None: ...


class ChatReply(Reply):
    """A chat completion. Of several choices, the first is the one recorded."""

    def __init__(self) -> None:
        super().__init__()
        self._fields: Body = {}
        self._finished: dict[str, bool] = {}

    @property
    def message(self) -> Body | None:
        fields = {key: value for key, value in without(self._fields, "id", "at", "metadata").items() if value}
        if "tool_calls" in fields:
            fields["tool_calls"] = [without(call, "index") for call in dicts_in(fields["tool_calls"])]
            # DeepSeek wants this back with a call, even when it is empty.
            if self._fields.get("reasoning_content") == "":
                fields["reasoning_content"] = ""
        return {"content": None, **fields, "role": "assistant"} if fields.keys() - {"role"} else None

    def _take_done(self) -> None:
        self._ended = True

    def _take_chunk(self, chunk: Body) -> None:
        self._take(chunk, "delta")
        self._ended |= bool(self._finished) and all(self._finished.values())

    def _take_body(self, body: Body) -> None:
        self._take(body, "message")

    def _take(self, chunk: Body, field: str) -> None:
        if isinstance(usage := chunk.get("usage"), dict):
            self.prompt_tokens = usage.get("prompt_tokens")
        for choice in dicts_in(chunk.get("choices")):
            index, reason = str(choice.get("index") or 0), choice.get("finish_reason")
            self._finished[index] = self._finished.get(index, False) or bool(reason)
            self.failed |= reason == "error"
            if index != "0":
                continue
            piece = as_dict(choice.get(field))
            if field == "message":
                self._fields = piece
            else:
                self._take_delta(piece)

    def _take_delta(self, delta: Body) -> None:
        for call in dicts_in(delta.get("tool_calls")):
            _add_call(self._fields.setdefault("tool_calls", []), call)
        held, content = self._fields.get("content"), delta.get("content")
        delta = without(delta, "tool_calls")
        if isinstance(held, list) or isinstance(content, list):
            self._fields["content"] = _joined_parts(held, delta.pop("content", None))
        _merge(self._fields, delta)


def _add_call(calls: list[Body], piece: Body) -> None:
    """Add a piece of a tool call. Some servers give every call the index 0, and some give none."""
    index = piece.get("index")
    held = next((call for call in reversed(calls) if index in (None, call.get("index"))), None)
    same_id = next((call for call in calls if piece.get("id") and call.get("id") == piece["id"]), None)
    if same_id and index in (None, same_id.get("index")):
        held = same_id
    if held is None or _starts_another(held, piece):
        calls.append(piece)
    else:
        _merge(held, without(piece, "id") if held.get("id") else piece)


def _starts_another(held: Body, piece: Body) -> bool:
    function = as_dict(piece.get("function"))
    if not function.get("name"):
        return False
    if piece.get("id") and held.get("id"):
        return bool(piece["id"] != held["id"])
    return bool(function.get("arguments") and json_object(str(as_dict(held.get("function")).get("arguments"))))


def _joined_parts(*pieces: object) -> list[Body]:
    """Join pieces of content, each a string or a list of parts. A part goes on from one of its type before it."""
    parts: list[Body] = []
    for piece in pieces:
        for part in [{"type": "text", "text": piece}] if piece and isinstance(piece, str) else dicts_in(piece):
            if parts and parts[-1].get("type") == part.get("type") and part.get("type") in ("text", "thinking"):
                _merge(parts[-1], part)
            else:
                parts.append(part)
    return parts


def _merge(whole: Body, piece: Body) -> None:
    for key, value in piece.items():
        held = whole.get(key)
        if isinstance(held, str) and isinstance(value, str):
            whole[key] = (value or held) if key in _REPEATED else held + value
        elif isinstance(held, dict) and isinstance(value, dict):
            _merge(held, value)
        elif isinstance(value, list):
            whole[key] = _extended(held if isinstance(held, list) else [], value)
        elif value is not None:
            whole[key] = value


def _extended(whole: list[Any], pieces: list[Any]) -> list[Any]:
    for piece in pieces:
        index = as_dict(piece).get("index")
        alike = (
            one for one in dicts_in(whole) if one.get("index") == index and piece.get("type") in (None, one.get("type"))
        )
        held = None if index is None else next(alike, None)
        if held:
            _merge(held, piece)
        else:
            whole.append(piece)
    return whole


class ResponsesReply(Reply):
    """A response, which its stream's last event repeats whole."""

    def __init__(self) -> None:
        super().__init__()
        self._id: object = None
        self._output: list[Body] = []
        self._positions: dict[str, int] = {}

    @property
    def message(self) -> Body | None:
        return {"id": self._id, "output": self._output} if self._output else None

    def _lacking(self, chunk: Body) -> Body:
        """llama.cpp leaves out fields without which Vercel's SDK and OpenAI's `stream` helper fail."""
        response, item = as_dict(chunk.get("response")), as_dict(chunk.get("item"))
        if chunk.get("type") == "response.created":
            required = {"created_at": int(time.time()), "model": "", "output": []}
            return {"response": required | response} if required.keys() - response.keys() else {}
        id = chunk.get("item_id") or item.get("id") or item.get("call_id")
        if not id or "output_index" in chunk:
            return {}
        position = {"output_index": self._positions.setdefault(str(id), len(self._positions))}
        return position | ({"item": {"id": id} | item} if item else {"content_index": chunk.get("content_index", 0)})

    def _take_chunk(self, chunk: Body) -> None:
        kind = chunk.get("type")
        if kind == "response.output_item.done":
            self._output += dicts_in([chunk.get("item")])
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            self._ended = True
            self.failed |= kind == "response.failed"
            self._take_body(as_dict(chunk.get("response")))

    def _take_body(self, body: Body) -> None:
        self._id = body.get("id")
        self._output = dicts_in(body.get("output")) or self._output
        self.prompt_tokens = as_dict(body.get("usage")).get("input_tokens")
        self.failed |= body.get("status") in ("failed", "cancelled")
        self.pending = body.get("status") in ("queued", "in_progress")


class MessagesReply(Reply):
    """One of Anthropic's messages."""

    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[str, Body] = {}
        self._usage: Body = {}

    @property
    def message(self) -> Body | None:
        content = [_with_input(block) for block in self._blocks.values()]
        return {"role": "assistant", "content": content} if content else None

    def _take_chunk(self, chunk: Body) -> None:
        kind, index = chunk.get("type"), str(chunk.get("index"))
        if kind == "message_start":
            self._take_body(as_dict(chunk.get("message")))
        elif kind == "content_block_start":
            self._blocks[index] = as_dict(chunk.get("content_block"))
        elif kind == "content_block_delta" and index in self._blocks:
            delta = without(as_dict(chunk.get("delta")), "type")
            _merge(self._blocks[index], {"citations": [delta["citation"]]} if "citation" in delta else delta)
        elif kind == "message_delta":
            self._take_usage(chunk)
        elif kind == "message_stop":
            self._ended = True

    def _take_body(self, body: Body) -> None:
        self._blocks = {str(index): block for index, block in enumerate(dicts_in(body.get("content")))}
        self._take_usage(body)

    def _take_usage(self, holder: Body) -> None:
        """The prompt's size is given in three parts: what was read from the cache, written to it, and neither."""
        usage = as_dict(holder.get("usage"))
        self._usage |= {name: usage[name] for name in _INPUT_COUNTS if isinstance(usage.get(name), int)}
        self.prompt_tokens = sum(self._usage.values()) or None


def _with_input(block: Body) -> Body:
    """Return a block with the input that was streamed to it as text."""
    if "partial_json" not in block:
        return block
    return without(block, "partial_json") | {"input": json_object(str(block["partial_json"]))}
