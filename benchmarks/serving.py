"""Measures `bethink serve` on loopback: the proxy's delay, turns a second, and the tokens billed. Linux only."""

import asyncio
import contextlib
import itertools
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from corpus import arguments, read_sets

from bethink import Memory
from bethink.demo import story
from bethink.models.embedders import DEFAULT_EMBEDDER
from bethink.text.tokens import count_tokens

CHAT = "/v1/chat/completions"


class Link:
    """Just enough HTTP. A full client would take much of the two cores that the server is measured on."""

    def __init__(self, port: int, key: str = "") -> None:
        self.port, self.key, self.streams = port, key, None

    async def post(self, path: str, body: dict, session: str | None = None) -> tuple[bytes, float]:
        """Return the reply, and the seconds until its first piece."""
        self.streams = reader, writer = self.streams or await asyncio.open_connection("127.0.0.1", self.port)
        data, named = json.dumps(body).encode(), f"X-Bethink-Session: {session}\r\n" * bool(session)
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self.key}\r\n{named}"
        started = time.perf_counter()
        writer.write(f"{head}Content-Length: {len(data)}\r\n\r\n".encode() + data)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        length = re.search(rb"content-length: (\d+)", head)
        reply = await (reader.readexactly(int(length[1])) if length else reader.readuntil(b"\n\n"))
        seconds = time.perf_counter() - started
        if not length:
            await reader.readuntil(b"\r\n0\r\n\r\n")
        if not head.startswith(b"http/1.1 200") or re.search(rb"x-bethink-memory: (?!on)", head):
            raise RuntimeError(f"{path}: {head + reply!r:.600}")
        return reply, seconds


class Upstream:
    """Streams `reply` at once."""

    reply, prompt = "Noted.", ()

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(asyncio.IncompleteReadError, asyncio.CancelledError), contextlib.closing(writer):
            while head := await reader.readuntil(b"\r\n\r\n"):
                length = int(re.search(rb"content-length: (\d+)", head.lower())[1])
                self.prompt = json.loads(await reader.readexactly(length))["messages"]
                choices = [{"delta": {"content": self.reply}}, {"delta": {}, "finish_reason": "stop"}]
                body = "".join(f"data: {json.dumps({'choices': [one]})}\n\n" for one in choices) + "data: [DONE]\n\n"
                head = f"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: {len(body)}\r\n\r\n"
                writer.write((head + body).encode())


class Server:
    def __init__(self, process: subprocess.Popen, upstream: Upstream, upstream_port: int) -> None:
        self.process, self.upstream, self.upstream_port = process, upstream, upstream_port
        said = ""
        while "Serving" not in said and process.poll() is None:
            said += process.stdout.readline()
        self.key, self.port = re.search(r"bk_\w+", said)[0], int(re.search(r"http://[\d.]+:(\d+)", said)[1])

    def link(self) -> Link:
        return Link(self.port, self.key)

    async def pending(self) -> int:
        return json.loads((await self.link().post("/v1/store/stats", {}))[0])["pending_jobs"]

    def usage(self) -> tuple[float, float]:
        """Resident megabytes and processor seconds, workers included."""
        pid = self.process.pid
        pids = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
        rows = [Path(f"/proc/{one}/stat").read_text().rpartition(")")[2].split() for one in pids]
        ticks = sum(int(row[11]) + int(row[12]) for row in rows)
        return sum(int(row[21]) for row in rows) * os.sysconf("SC_PAGE_SIZE") / 1e6, ticks / os.sysconf("SC_CLK_TCK")


@contextlib.asynccontextmanager
async def served(store: Path, *options: str) -> AsyncIterator[Server]:
    upstream = Upstream()
    listener = await asyncio.start_server(upstream.answer, "127.0.0.1", 0)
    port = listener.sockets[0].getsockname()[1]
    command = [sys.executable, "-m", "bethink", "serve", "--db", store, "--port", "0", *options]
    with (
        store.with_suffix(".log").open("w") as log,
        contextlib.closing(listener),
        subprocess.Popen(
            [*command, "--upstream", f"http://127.0.0.1:{port}/v1"], stdout=subprocess.PIPE, stderr=log, text=True
        ) as process,
    ):
        try:
            server = Server(process, upstream, port)
            await server.pending()
            spent = 0.0
            while (now := server.usage()[1]) - spent > 0.05:  # until every worker has loaded its model
                spent = now
                await asyncio.sleep(0.5)
            yield server
        finally:
            process.terminate()


class Random:
    """Stored vectors take as long to scan whatever they hold. Questions get real ones, from the server."""

    name = DEFAULT_EMBEDDER

    def embed(self, texts, *, query=False):
        return np.random.default_rng(len(texts[0])).standard_normal((len(texts), 384))


def stock(store: Path, texts: Iterator[str], users: int, each: int) -> None:
    start = datetime.now(UTC) - timedelta(minutes=15 * each)
    with Memory(store, embedder=Random(), settings={"batch_size": 1000, "background": False}) as memory:
        for user, first in itertools.product(range(users), range(0, each, 50)):
            roles = zip(range(first, min(first + 50, each)), itertools.cycle(("user", "assistant")))
            said = [{"role": r, "content": next(texts), "at": start + timedelta(minutes=15 * n)} for n, r in roles]
            memory.user(f"u{user}").add(said, session=f"s{first}", transcript=False)
        memory.flush()


async def delay(store: Path, texts: Iterator[str], questions: list[str], given) -> None:
    stock(store, texts, 1, given.messages)
    async with served(store, "--embedder", given.embedder) as server:
        proxy, direct = server.link(), Link(server.upstream_port)
        for title, session in (("new message, named session", "s0"), ("whole transcript, recognised", None)):
            added, history = [], []
            for turn in range(given.turns + 3):
                history = [
                    *(history if turn % 20 and not session else ()),
                    {"role": "user", "content": questions.pop()},
                ]
                server.upstream.reply = next(texts)
                body = {"model": "m", "user": "u0", "stream": True, "messages": history}
                added.append(((await proxy.post(CHAT, body, session))[1] - (await direct.post(CHAT, body))[1]) * 1e3)
                history.append({"role": "assistant", "content": server.upstream.reply})
            figures = f"median {statistics.median(added[3:]):.1f} ms, p99 {np.percentile(added[3:], 99):.1f} ms"
            print(f"Added before the first token, {given.messages:,} messages, {title}: {figures}", flush=True)


async def drive(server: Server, texts: Iterator[str], given, rate: float | None, tally: Counter) -> float:
    """Have the clients take turns for the users, flat out or at `rate` a second. Returns the rate reached."""
    # One at a time, as clients come. A burst of connections would all be taken by the first worker to wake.
    links = [server.link() for _ in range(given.clients)]
    for link in links:
        await link.post("/v1/memory/review", {"user": "nobody"})
    numbers, started, done = itertools.count(), time.monotonic(), tally.total()

    async def client(link: Link) -> None:
        for number in numbers:
            due = max(started + number / rate if rate else 0, time.monotonic())
            if due > started + given.seconds:
                return
            await asyncio.sleep(due - time.monotonic())
            whose, asked = {"user": f"u{number % given.users}", "session": "live"}, next(texts)
            said = [{"role": "user", "content": asked}, {"role": "assistant", "content": next(texts)}]
            await link.post("/v1/memory/context", whose | {"messages": asked})
            await link.post("/v1/memory/add", whose | {"messages": said, "transcript": False})
            tally[whose["user"]] += 1

    await asyncio.gather(*map(client, links))
    return (tally.total() - done) / (time.monotonic() - started)


async def load(store: Path, texts: Iterator[str], given) -> None:
    """Any reply but a 200 ends the run."""
    stock(store, texts, given.users, 50)
    tally = Counter()
    async with served(store, "--embedder", given.embedder, "--workers", str(given.workers)) as server:
        driving, usage = asyncio.create_task(drive(server, texts, given, None, tally)), [server.usage()]
        while not driving.done():
            await asyncio.wait([driving], timeout=given.seconds / 4)
            usage.append(server.usage())
        print(f"{given.clients} clients, {given.users} users: {driving.result():.0f} turns a second, with no error")
        print(f"  {(usage[-1][1] - usage[0][1]) / tally.total() * 1e3:.1f} processor ms a turn")
        print(f"  resident MB as it ran: {', '.join(f'{size:.0f}' for size, _ in usage)}")
        print(f"  jobs waiting at its end: {await server.pending()}", flush=True)
        for rate in given.rates:
            await server.link().post("/v1/store/flush", {"timeout": 600})
            reached, waiting = await drive(server, texts, given, rate, tally), await server.pending()
            # A job may wait two seconds for its batch, and a turn makes two.
            verdict = "keeps up" if waiting <= 4 * rate + 50 and reached > 0.95 * rate else "falls behind"
            print(f"At {rate:.0f} turns a second ({reached:.0f} reached), embedding {verdict}: {waiting} jobs waiting")
        if given.workers == 1:
            server.process.kill()
    with Memory(store, embedder=None, settings={"background": False}) as memory:
        lost = sum(2 * turns - len(memory.user(user).messages(session="live")) for user, turns in tally.items())
    print(f"Acknowledged messages lost: {lost} of {2 * tally.total():,}", flush=True)


class Bill:
    """Input tokens in cl100k_base, and those of them that repeat the start of the prompt before."""

    def __init__(self) -> None:
        self.tokens, self.cacheable, self.last, self._before = 0, 0, 0, ""

    def charge(self, messages: list[dict]) -> None:
        text = "".join(f"{message['role']}\n{message['content']}\n\n" for message in messages)
        self.last = count_tokens(text)
        self.tokens += self.last
        self.cacheable += count_tokens(os.path.commonprefix([text, self._before]))  # noqa: RUF071
        self._before = text


async def billed(store: Path, given) -> None:
    async with served(store, "--embedder", given.embedder, "--window", "128000") as server:
        for language in ("en", "zh"):
            script, link, full, fitted = story(language), server.link(), Bill(), Bill()
            history = [{"role": "system", "content": script["system"]}]
            for turn in script["turns"]:
                history.append({"role": "user", "content": turn["user"]})
                server.upstream.reply = turn["assistant"]
                await link.post(CHAT, {"model": "m", "user": language, "stream": True, "messages": history})
                full.charge(history)
                fitted.charge(server.upstream.prompt)
                history.append({"role": "assistant", "content": turn["assistant"]})
            print(
                f"100 turns ({language}) at a 128K window: {fitted.tokens:,} input tokens against {full.tokens:,} "
                f"({fitted.tokens / full.tokens:.0%}); at the last turn {fitted.last:,} against {full.last:,}; "
                f"cacheable prefix {fitted.cacheable / fitted.tokens:.0%} against {full.cacheable / full.tokens:.0%}"
            )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["delay", "load", "tokens"])
    parser.add_argument("--set", default="locomo", help="the recall set whose messages are used")
    parser.add_argument("--embedder", default=DEFAULT_EMBEDDER, choices=[DEFAULT_EMBEDDER, "none"])
    for name, default in {"messages": 10_000, "turns": 200, "clients": 32, "users": 200, "seconds": 60}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--rates", type=float, nargs="*", default=[25, 50, 75], help="turns a second to try")
    given, chance = parser.parse_args(), random.Random(0)
    conversations = read_sets(given.folder)[given.set]
    real = [message["content"] for conversation in conversations for message in conversation.messages]
    questions = [question.text for conversation in conversations for question in conversation.questions]
    # Each joins halves of two real messages, so that none repeats but words and lengths stay real.
    texts = (a[: len(a) // 2] + b[len(b) // 2 :] for a, b in iter(lambda: chance.sample(real, 2), None))
    with tempfile.TemporaryDirectory() as scratch:
        if given.only in (None, "delay"):
            asked = chance.choices(questions, k=2 * given.turns + 6)
            asyncio.run(delay(Path(scratch, "delay.db"), texts, asked, given))
        if given.only in (None, "load"):
            asyncio.run(load(Path(scratch, "load.db"), texts, given))
        if given.only in (None, "tokens"):
            asyncio.run(billed(Path(scratch, "tokens.db"), given))


if __name__ == "__main__":
    main()
