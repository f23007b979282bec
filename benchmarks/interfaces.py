"""Times every operation through the library, and the everyday ones through each other interface, on SQLite.

One user has all the messages, which `chatter.py` generates. A tenth are in one session, and the rest in sessions of 20.
Stored vectors are synthetic; questions and new messages get the real embedder. Each figure is a median in ms, after
one run that is not counted. Background work is off, and has its own row. The stores stay in .cache/, so delete them
after changing the stored format or how text is analysed.
"""

import argparse
import asyncio
import functools
import gc
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

from chatter import Chatter
from corpus import CACHE
from library import Random

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import frameworks
import servers
from langchain_core.messages import convert_to_messages
from langgraph.store.base import PutOp
from pydantic_ai import messages as ai

from bethink import AsyncMemory, Conversation, LocalEmbedder, Memory
from bethink.integrations import clients, langchain, langgraph, llamaindex, openai_agents, pydantic_ai

RUNS, SECONDS = 9, 0.5
REWRITING = ("`import_file` of that", "`reset`", "`undo`", "`reindex`", "`archive`")
"""Together they take minutes for the largest user."""
QUIET = {"background": False}
# Where each adapter's own work begins. The rest of a turn is its framework's.
ENTRIES = {
    clients._Call: ("open", "take_whole"),
    langchain.BethinkMiddleware: ("_fitted", "after_agent"),
    openai_agents.BethinkSession: ("_latest", "_fit"),
    llamaindex.BethinkMemory: ("get", "fit", "put_messages"),
    pydantic_ai.BethinkMemory: ("_fitted", "_record"),
    Conversation: ("append",),
}


def stocked(size: int) -> Path:
    if (path := CACHE / f"interfaces-{size}.db").exists():
        return path
    CACHE.mkdir(exist_ok=True)
    said, start = Chatter(size).messages(), datetime.now(UTC) - timedelta(minutes=15 * size)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        with Memory(made := Path(folder, "db"), embedder=Random(), settings=QUIET | {"batch_size": 1000}) as memory:
            for number in range(size // 10):
                batch = [next(said) | {"at": start + timedelta(minutes=15 * (10 * number + n))} for n in range(10)]
                memory.user("mei").add(
                    batch, session="long" if number % 10 == 9 else f"s{number // 2}", transcript=False
                )
            memory.flush()
        return made.rename(path)


class Meter:
    """A clock that runs only within the methods that it watches."""

    def __init__(self, clock) -> None:
        self._clock, self._spent, self._depth = clock, 0.0, 0

    def __call__(self) -> float:
        return self._spent

    def watching(self, method):
        @functools.wraps(method)
        def call(*arguments, **options):
            began, self._depth = self._clock(), self._depth + 1
            try:
                return method(*arguments, **options)
            finally:
                self._depth -= 1
                self._spent += 0 if self._depth else self._clock() - began

        return call


class Bench:
    """One interface on its own copy of one store."""

    def __init__(self, size: int, folder: Path, embedder: LocalEmbedder, clock, meter: Meter, most: int) -> None:
        self.size, self.most, self.folder, self.embedder = size, most, folder, embedder
        self.clock, self.meter = clock, meter
        self.path, self.chatter, self.figures = shutil.copy(stocked(size), folder / "memory.db"), Chatter(0), {}

    def opened(self, kind=Memory):
        return kind(self.path, embedder=self.embedder, settings=QUIET)

    def question(self) -> str:
        return self.chatter.exchange()[0]["content"]

    def time(self, name: str, work, *, after=None, clock=None, runs=RUNS, once=False) -> None:
        """`work` is given what `after` returns, which is not timed. `once` is for what is long or final."""
        clock, times = clock or self.clock, []
        for run in range(1 if once else runs + 1):
            given = [after()] if after else []
            began = clock()
            work(*given)
            times.append(clock() - began)
            if run >= 3 and sum(times[1:]) > SECONDS:
                break
        self.figures[name] = statistics.median(times[not once :]) * 1e3

    def everyday(self, call) -> None:
        """`call` takes an operation's name and its arguments."""

        def turn(kind: str) -> None:
            said = self.chatter.exchange(kind)
            call("context", messages=said[:1], session="long")
            call("add", messages=said, session="long")

        self.time("`recall`", lambda: call("recall", query=self.question()))
        self.time("`context`", lambda: call("context", messages=self.question(), session="long"))
        self.time("`facts`", lambda: call("facts"))
        self.time("50 messages", lambda: call("messages", session="long", last=50))
        self.time("`add` of two messages", lambda: call("add", messages=self.chatter.exchange(), session="long"))
        self.time("a turn: `context` and `add`", lambda: turn("asking"))
        self.time("a turn after one that stated a fact", lambda: turn("telling"), runs=2 * RUNS)


def transcript(memory: Memory) -> list[dict]:
    return [message.body for message in memory.user("mei").messages(session="long")]


def library(bench: Bench) -> None:
    timed, question, numbers = bench.time, bench.question, itertools.count()
    with bench.opened() as memory:
        mei = memory.user("mei")
        timed("the first `context`, which loads the user", lambda: mei.context(question(), session="long"), once=True)
        bench.figures |= {f"(a count) {name}": getattr(mei.stats(), name) for name in ("facts", "cases")}
        bench.everyday(lambda name, **given: getattr(mei, name)(**given))

        def added(kind: str = "asking") -> list[str]:
            return mei.add(bench.chatter.exchange(kind), session="long").ids

        def noted(**more) -> str:
            return mei.remember(slot=f"locker {next(numbers)}", value="on the left", **more).id

        def turn() -> str:
            said = bench.chatter.exchange()
            context = mei.context(said[:1], session="long")
            mei.add(said, session="long")
            return context.turn

        memory.flush()
        timed("`flush` after a turn that stated a fact", lambda _: memory.flush(), after=lambda: added("telling"))
        whole, old = transcript(memory), mei.messages(first=1)[0].id
        timed(
            "`context` of a whole transcript",
            lambda: mei.context([*whole, *bench.chatter.exchange()[:1]], session="long"),
        )
        timed("`why`", lambda: mei.why(question(), old))
        timed("`history`", lambda: mei.history("city"))
        for name in ("preload", "review", "graph", "cases", "writes", "stats"):
            timed(f"`{name}`", getattr(mei, name))
        for name in ("sessions", "summaries", "audit"):
            timed(f"`{name}`, the last 50", functools.partial(getattr(mei, name), last=50))
        timed("`messages` with a rare word", lambda: mei.messages(words="zeppelin", last=50))
        timed("`feedback`", lambda id: mei.feedback(id, thumbs="up"), after=turn)
        timed("`grade`", lambda id: mei.grade(id, "present", needed=[old]), after=turn)
        timed("`quality`", mei.quality)
        timed("`turns`", mei.turns)
        timed("`regenerate`", lambda: mei.regenerate(question(), session="long"))
        timed("`retract`", lambda ids: mei.retract(ids[1]), after=added, runs=3)
        timed("`remember`", noted)
        timed("`update`", lambda id: mei.update(id, "on the right"), after=noted, runs=3)
        for name in ("approve", "reject", "revert", "pin"):
            doubt = {"confidence": 0.5} if name in ("approve", "reject") else {}
            timed(f"`{name}`", getattr(mei, name), after=functools.partial(noted, **doubt), runs=1)
        timed("`expire` of a message", lambda ids: mei.expire("30d", id=ids[0]), after=added, runs=1)
        timed("`forget` of a fact", mei.forget, after=noted, runs=1)
        timed("`forget` of a message", lambda ids: mei.forget(ids[0]), after=added, runs=1)
        timed("the next turn", turn, once=True)
        timed("`erase` of a session", lambda: mei.erase(session="s1"), once=True)
        timed("`erase` of what holds a word", lambda: mei.erase(containing="zeppelin"), once=True)
        for name in ("users", "directory", "jobs", "retry", "stats"):
            timed(f"`Memory.{name}`", getattr(memory, name))


def whole_store(bench: Bench) -> None:
    folder = bench.folder
    with bench.opened() as memory, Memory(folder / "other.db", embedder=None, settings=QUIET) as other:
        mei = memory.user("mei")
        for name, work in {
            "`export`": lambda: mei.export(folder / "mei.jsonl"),
            "`import_file` of that": lambda: other.user("mei").import_file(folder / "mei.jsonl"),
            "`backup`": lambda: memory.backup(folder / "backup"),
            "`reset`": mei.reset,
            "`undo`": mei.undo,
            "`doctor`": memory.doctor,
            "`sweep`": memory.sweep,
            "`reindex`": memory.reindex,
            "`archive`": lambda: memory.archive(folder / "archive", days=0),
            "`restore`": lambda: memory.restore(folder / "backup"),
            "`erase` of the user": mei.erase,
        }.items():
            if bench.size <= bench.most or name not in REWRITING:
                bench.time(name, work, once=True)


def asynchronous(bench: Bench) -> None:
    with asyncio.Runner() as loop:
        memory = bench.opened(AsyncMemory)
        bench.everyday(lambda name, **given: loop.run(getattr(memory.user("mei"), name)(**given)))
        loop.run(memory.close())


def command_line(bench: Bench) -> None:
    def run(*words: str) -> None:
        named = os.environ | {"BETHINK_DB": str(bench.path), "BETHINK_USER": "mei"}
        subprocess.run([sys.executable, "-m", "bethink", *words], env=named, check=True, capture_output=True)

    for words in (["--help"], ["facts"], ["recall"], ["context"], ["add"]):
        text = [] if words[0] in ("--help", "facts") else [bench.question()]
        bench.time(f"`bethink {' '.join(words)}`", functools.partial(run, *words, *text), once=True)


def served(bench: Bench) -> None:
    """The client shares the server's process. The upstream answers at once."""
    with (
        bench.opened() as memory,
        servers.Upstream() as upstream,
        servers.in_thread(memory, upstream=upstream.url) as server,
    ):
        key, whole = server.key(user="mei"), transcript(memory)

        def rest(name: str, last: int | None = None, **given) -> None:
            server.call(name, **given, **({"limit": last, "newest_first": True} if last else {}))

        def tool(name: str, **given) -> None:
            body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": given}}
            result = server.post("/mcp", body, key, {"Accept": "application/json"}).json()["result"]
            assert not result.get("isError"), result

        def chat(messages: list[dict], **headers: str) -> None:
            asked, reply = bench.chatter.exchange()
            upstream.saying(reply["content"])
            body = {"model": "small", "user": "mei", "messages": [*messages, asked]}
            assert server.post("/v1/chat/completions", body, headers=headers).headers["X-Bethink-Memory"] == "on"
            messages += [asked, reply]

        named = {"X-Bethink-Session": "long"}
        bench.time("Proxy: a turn, with the whole transcript", lambda: chat(whole, **named))
        bench.time("Proxy: a turn, with the new message", lambda: chat([], **named))
        bench.time("MCP: `recall`", lambda: tool("recall", query=bench.question()))
        bench.time("MCP: a page of `facts`", lambda: tool("facts"))
        bench.time("MCP: `add`", lambda: tool("add", messages=bench.chatter.exchange(), session="long"))
        others, bench.figures = bench.figures, {}
        bench.everyday(rest)
        for name in ("sessions", "summaries", "audit"):
            bench.time(f"50 of `{name}`", functools.partial(rest, name, 50))
        bench.figures = {f"REST: {name}": ms for name, ms in bench.figures.items()} | others
        # It comes last, because its first run stores the transcript as a session of its own.
        bench.time("Proxy: a turn, with the whole transcript and no session named", lambda: chat(whole))
        upstream.shutdown()


def adapters(bench: Bench) -> None:
    with bench.opened() as memory, servers.Upstream() as upstream:
        frameworks.OpenAI.url = upstream.url
        for kind in frameworks.DRIVERS:
            driver, history = kind(memory, frameworks.Script()), transcript(memory)
            if kind is frameworks.OpenAI:
                driver.held["mei", "long"], upstream.script = history, driver.respond
            elif kind is frameworks.LangChain:
                driver.agent.update_state(driver.config("mei", "long"), {"messages": convert_to_messages(history)})
            elif kind is frameworks.PydanticAI:
                driver.held["mei", "long"] = [
                    ai.ModelResponse([ai.TextPart(m["content"])])
                    if m["role"] == "assistant"
                    else ai.ModelRequest.user_text_prompt(m["content"])
                    for m in history
                ]
            say = functools.partial(driver.say, session="long")
            bench.time(f"{kind.__name__}: its share of a turn", say, after=bench.question, clock=bench.meter, runs=5)
            assert len(transcript(memory)) == len(history) + 2 * len(driver.script.prompts)
        upstream.shutdown()
    with Memory(bench.folder / "items.db", embedder=Random(), settings=QUIET) as memory:
        kept, notes = langgraph.BethinkStore(memory, user_at=1), ("notes", "mei")
        kept.batch(PutOp(notes, str(n), {"text": bench.question(), "n": n}) for n in range(bench.size // 10))
        for name, work in {
            "`put`": lambda: kept.put(notes, "1", {"text": bench.question()}),
            "`get`": lambda: kept.get(notes, "2"),
            "`search` by a field": lambda: kept.search(notes, filter={"n": 5}),
            "`search` by a query": lambda: kept.search(notes, query=bench.question()),
            "`list_namespaces`": kept.list_namespaces,
        }.items():
            bench.time(f"LangGraph store of a tenth as many items, synthetic vectors: {name}", work)


PARTS = {
    "library": library,
    "store": whole_store,
    "async": asynchronous,
    "cli": command_line,
    "server": served,
    "adapters": adapters,
}


def cpu_time() -> float:
    return time.process_time() + os.times().children_user + os.times().children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 10_000, 100_000])
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--most", type=int, default=10_000, help=f"the largest size for {', '.join(REWRITING)}")
    parser.add_argument("--cpu", action="store_true", help="count processor time, as suits a busy machine")
    given, embedder = parser.parse_args(), LocalEmbedder()
    meter = Meter(clock := cpu_time if given.cpu else time.perf_counter)
    for kind, names in ENTRIES.items():
        for name in names:
            setattr(kind, name, meter.watching(getattr(kind, name)))
    # Load the model and compile the rules, and keep the collector away from the frameworks' modules.
    embedder.embed(["Hello"], query=True)
    with Memory(":memory:", embedder=None, settings=QUIET) as memory:
        memory.user("mei").add(list(itertools.islice(Chatter(1).messages(), 600)))
        memory.flush()
    gc.freeze()
    for part in given.only:
        rows = defaultdict(lambda: dict.fromkeys(given.sizes, ""))
        for size in given.sizes:
            with tempfile.TemporaryDirectory() as folder:
                PARTS[part](bench := Bench(size, Path(folder), embedder, clock, meter, given.most))
            for name, figure in bench.figures.items():
                rows[name][size] = f"{figure:,.{int(figure < 100 and isinstance(figure, float))}f}"
        print(
            f"\n| {part}, ms | {' | '.join(f'{size:,}' for size in given.sizes)} |\n{'|---' * (len(given.sizes) + 1)}|"
        )
        print("\n".join(f"| {name} | {' | '.join(row.values())} |" for name, row in rows.items()), flush=True)


if __name__ == "__main__":
    main()
