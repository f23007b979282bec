"""Splits a stream of bytes into server-sent events."""

import json
import re
from collections.abc import AsyncIterator, Iterator

from bethink.protocols.values import json_object
from bethink.records.messages import Body

_EVENT_END = re.compile(rb"\r?\n\r?\n")
DONE = b"[DONE]"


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
        """Yield a last event that is whole but for its blank line."""
        left = bytes(self._buffer.strip())
        if left.endswith(DONE) or json_object(data_of(left)):
            yield left + b"\n\n"


async def events(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Yield the server-sent events in a stream of bytes."""
    splitter = EventSplitter()
    async for chunk in chunks:
        for event in splitter.feed(chunk):
            yield event
    for event in splitter.rest():
        yield event


def named_event(fields: Body) -> bytes:
    """Return an event that is named after its `type`."""
    name = json.dumps(str(fields.get("type")))[1:-1]
    return f"event: {name}\ndata: {json.dumps(fields)}\n\n".encode()


def data_of(event: bytes) -> bytes:
    """Return what an event's data lines hold."""
    return b"\n".join(line[5:].strip() for line in event.splitlines() if line.startswith(b"data:"))
