"""`bethink serve` on loopback, with a scripted upstream and a thin client. Linux only."""

import asyncio
import contextlib
import json
import re
import subprocess
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from builds import Build

PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}


class Link:
    """Just enough HTTP. A full client would take much of the two cores that the server is measured on."""

    def __init__(self, port: int, key: str = "") -> None:
        self.port, self.key, self.streams = port, key, None

    async def post(
        self, path: str, body: dict, session: str | None = None, at_first_piece: Callable[[], None] = lambda: None
    ) -> tuple[bytes, float]:
        """Return the reply, and the seconds until its first piece."""
        self.streams = reader, writer = self.streams or await asyncio.open_connection("127.0.0.1", self.port)
        data, named = json.dumps(body).encode(), f"X-Bethink-Session: {session}\r\n" if session else ""
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self.key}\r\n{named}"
        started = time.perf_counter()
        writer.write(f"{head}Content-Length: {len(data)}\r\n\r\n".encode() + data)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        length = re.search(rb"content-length: (\d+)", head)
        reply = await (reader.readexactly(int(length[1])) if length else reader.readuntil(b"\n\n"))
        seconds = time.perf_counter() - started
        at_first_piece()
        if not length:
            await reader.readuntil(b"\r\n0\r\n\r\n")
        if not head.startswith(b"http/1.1 200") or re.search(rb"x-bethink-memory: (?!on)", head):
            raise RuntimeError(f"{path}: {head + reply!r:.600}")
        return reply, seconds

    def close(self) -> None:
        if self.streams:
            self.streams[1].close()


def _events(path: str, text: str) -> list[dict]:
    """Return a streamed reply in the protocol of a path."""
    if path == PATHS["chat"]:
        return [{"choices": [one]} for one in ({"delta": {"content": text}}, {"delta": {}, "finish_reason": "stop"})]
    if path == PATHS["messages"]:
        start = {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": text}}
        return [start, {"type": "message_stop"}]
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    response = {"status": "completed", "output": [item]}
    return [{"type": "response.output_text.delta", "delta": text}, {"type": "response.completed", "response": response}]


class Upstream:
    """Streams `reply`: its first event at once, and the rest when `may_end` is set."""

    def __init__(self) -> None:
        self.reply, self.prompt, self.may_end = "Noted.", (), asyncio.Event()
        self.may_end.set()

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(asyncio.IncompleteReadError, asyncio.CancelledError), contextlib.closing(writer):
            while (head := await reader.readuntil(b"\r\n\r\n")).startswith(b"POST"):
                length = int(re.search(rb"content-length: (\d+)", head.lower())[1])
                self.prompt = json.loads(await reader.readexactly(length)).get("messages")
                first, last = (f"data: {json.dumps(one)}\n\n" for one in _events(head.split()[1].decode(), self.reply))
                last += "data: [DONE]\n\n"
                head = (
                    f"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: {len(first + last)}\r\n\r\n"
                )
                writer.write((head + first).encode())
                await self.may_end.wait()
                writer.write(last.encode())
            writer.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")


class Server:
    """A running server, with its upstream."""

    def __init__(self, process: subprocess.Popen, upstream: Upstream, upstream_port: int) -> None:
        self.process, self.upstream, self.upstream_port = process, upstream, upstream_port
        said = ""
        while "Serving" not in said and process.poll() is None:
            said += process.stdout.readline()
        self.key, self.port = re.search(r"bk_\w+", said)[0], int(re.search(r"http://[\d.]+:(\d+)", said)[1])
        self.pids = [process.pid]

    def link(self) -> Link:
        return Link(self.port, self.key)

    async def call(self, path: str, body: dict) -> dict:
        with contextlib.closing(self.link()) as link:
            return json.loads((await link.post(path, body))[0])

    async def settle(self) -> None:
        """Wait until every worker has loaded its model."""
        await self.call("/v1/store/stats", {})
        pid, spent = self.process.pid, 0.0
        self.pids += map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        while (now := self.processor_seconds()) - spent > 0.02:
            spent = now
            await asyncio.sleep(0.5)

    def processor_seconds(self) -> float:
        """Return those of all workers, to the nanosecond. The number is Linux's for a process's clock."""
        return sum(time.clock_gettime(~pid << 3 | 2) for pid in self.pids)

    def megabytes(self) -> float:
        """Return the resident memory of all workers."""
        statuses = (Path(f"/proc/{pid}/status").read_text() for pid in self.pids)
        return sum(int(re.search(r"VmRSS:\s+(\d+)", status)[1]) for status in statuses) * 1024 / 1e6


@contextlib.asynccontextmanager
async def served(build: Build, store: Path, *options: str) -> AsyncIterator[Server]:
    """Run a build's server on a store, until the block ends."""
    upstream = Upstream()
    listener = await asyncio.start_server(upstream.answer, "127.0.0.1", 0)
    port = listener.sockets[0].getsockname()[1]
    arguments = ["serve", "--db", store, "--port", "0", "--upstream", f"http://127.0.0.1:{port}/v1", *options]
    with (
        store.with_suffix(".log").open("w") as log,
        contextlib.closing(listener),
        build.python("-m", "bethink", *arguments, stderr=log) as process,
    ):
        try:
            server = Server(process, upstream, port)
            await server.settle()
            yield server
        finally:
            process.terminate()
