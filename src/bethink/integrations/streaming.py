"""Reads an upstream's reply, whole or streamed, into the message that is recorded."""

import json
import re
from collections.abc import AsyncIterator, Iterator
from typing import Any

from bethink.records.messages import Body

_EVENT_END = re.compile(rb"\r?\n\r?\n")
_REPEATED = ("role", "type", "id", "name", "format")
"""A stream may give these in every chunk. Any other text comes in pieces."""


class EventSplitter:
    """Gives each server-sent event as soon as it is whole, wherever the reads fall."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        """Take the next bytes, and yield the events that they complete."""
        searched = max(len(self._buffer) - 3, 0)
        self._buffer += chunk
        while match := _EVENT_END.search(self._buffer, searched):
            event = bytes(self._buffer[: match.end()])
            self._buffer = self._buffer[match.end() :]
            searched = 0
            yield event

    def rest(self) -> Iterator[bytes]:
        """Yield a closing `[DONE]` that lacks its blank line."""
        left = self._buffer.strip()
        if left.endswith(b"[DONE]"):
            yield bytes(left) + b"\n\n"


async def events(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Yield the server-sent events in a stream of bytes."""
    splitter = EventSplitter()
    async for chunk in chunks:
        for event in splitter.feed(chunk):
            yield event
    for event in splitter.rest():
        yield event


class Reply:
    """Assembles a chat completion's reply. Of several choices, the first is the one recorded."""

    def __init__(self) -> None:
        self.prompt_tokens: object = None
        self.failed = False
        self.done = False
        """The stream has said that it is over."""
        self._fields: Body = {}
        self._finished: dict[int, bool] = {}

    @property
    def complete(self) -> bool:
        """Whether the reply has ended without an error."""
        return not self.failed and (self.done or (bool(self._finished) and all(self._finished.values())))

    @property
    def message(self) -> Body | None:
        """The assistant's message so far, or None if it is empty."""
        fields = {key: value for key, value in self._fields.items() if value and key not in ("id", "at", "metadata")}
        if isinstance(calls := fields.get("tool_calls"), list):
            fields["tool_calls"] = [{k: v for k, v in call.items() if k != "index"} for call in _dicts(calls)]
        return {"content": None, **fields, "role": "assistant"} if fields.keys() - {"role"} else None

    def take_event(self, event: bytes) -> None:
        """Take one event of a streamed reply."""
        data = b"\n".join(line[5:].strip() for line in event.splitlines() if line.startswith(b"data:"))
        if data == b"[DONE]":
            self.done = True
        elif data:
            self._take(data, "delta")

    def take_whole(self, body: bytes) -> None:
        """Take the body of a reply that was not streamed."""
        self._take(body, "message")
        self.done = True

    def _take(self, data: bytes, field: str) -> None:
        chunk = json_object(data)
        self.failed |= not chunk or bool(chunk.get("error"))
        if isinstance(usage := chunk.get("usage"), dict):
            self.prompt_tokens = usage.get("prompt_tokens")
        for choice in _dicts(chunk.get("choices")):
            index, reason = choice.get("index") or 0, choice.get("finish_reason")
            self._finished[index] = self._finished.get(index, False) or bool(reason)
            self.failed |= reason == "error"
            if not index and isinstance(piece := choice.get(field), dict):
                _merge(self._fields, piece)


def json_object(data: bytes) -> Body:
    """Return the JSON object in some bytes, or an empty one if they hold anything else."""
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _dicts(value: object) -> list[Body]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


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
        index = piece.get("index") if isinstance(piece, dict) else None
        if index is not None and (held := next((one for one in _dicts(whole) if one.get("index") == index), None)):
            _merge(held, piece)
        else:
            whole.append(piece)
    return whole
