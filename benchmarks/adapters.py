"""Measures the CPU time that each adapter adds to `context` and `add`, in short and long sessions, and the store's."""

import functools
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from corpus import spliced

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import frameworks
from langchain_core.messages import convert_to_messages
from langgraph.store.base import PutOp
from pydantic_ai import messages as ai
from servers import Upstream

from bethink import Memory
from bethink.demo import story
from bethink.integrations import bridge, langchain, langgraph, llamaindex, openai, openai_agents, pydantic_ai

SIZES, TURNS, ITEMS = (100, 10_000), 9, 10_000
TEXTS = [turn[role] for turn in story("en")["turns"] for role in ("user", "assistant")]
# Where each adapter's own work begins. The rest of a turn is its framework's.
ENTRIES = {
    openai._Chat: ("open", "take_whole"),
    langchain.BethinkMiddleware: ("_fitted", "after_agent"),
    openai_agents.BethinkSession: ("_latest", "_fit"),
    llamaindex.BethinkMemory: ("get", "fit", "put_messages"),
    pydantic_ai.BethinkMemory: ("_fitted", "_record"),
    bridge.Bridge: ("append",),
}


class Meter:
    spent, depth = 0.0, 0

    def watching(self, method):
        @functools.wraps(method)
        def call(*arguments, **options):
            began, self.depth = time.process_time(), self.depth + 1
            try:
                return method(*arguments, **options)
            finally:
                self.depth -= 1
                self.spent += 0 if self.depth else time.process_time() - began

        return call

    def median(self, work) -> float:
        """In milliseconds, after a first run that fills the caches."""
        times = []
        for turn in range(TURNS + 1):
            self.spent = 0.0
            work(turn)
            times.append(self.spent * 1000)
        return statistics.median(times[1:])


def opened(folder: str, name: str, embedder=None) -> Memory:
    return Memory(Path(folder) / name, embedder=embedder, settings={"background": False})


def started(kind, memory: Memory, history: list[dict], upstream: Upstream):
    """Return a driver whose framework holds the history, if it is one that does."""
    driver = kind(memory, frameworks.Script())
    if kind is frameworks.OpenAI:
        driver.held["mei", "mon"], upstream.script = history, driver.respond
    elif kind is frameworks.LangChain:
        driver.agent.update_state(driver.config("mei", "mon"), {"messages": convert_to_messages(history)})
    elif kind is frameworks.PydanticAI:
        driver.held["mei", "mon"] = [
            ai.ModelResponse([ai.TextPart(m["content"])]) if at % 2 else ai.ModelRequest.user_text_prompt(m["content"])
            for at, m in enumerate(history)
        ]
    return driver


def turns(folder: str, size: int, meter: Meter, upstream: Upstream) -> dict[str, float]:
    chance = random.Random(size)
    history = [{"role": ("user", "assistant")[at % 2], "content": spliced(TEXTS, chance)} for at in range(size)]
    questions, times = [spliced(TEXTS[::2], chance).replace("look up", "find") for _ in range(TURNS + 1)], {}
    with opened(folder, f"{size}.db") as memory:
        memory.user("mei").add(history, session="mon")
        memory.flush()
        memory.backup(Path(folder) / f"{size}.backup")

        def bare(turn: int) -> None:
            question, mei = {"role": "user", "content": questions[turn]}, memory.user("mei")
            mei.context([{"role": "system", "content": frameworks.SYSTEM}, question], session="mon")
            mei.add([question, {"role": "assistant", "content": f"Reply {turn}."}], session="mon")

        times["`context` and `add`"] = meter.median(meter.watching(bare))
        for kind in frameworks.DRIVERS:
            memory.restore(Path(folder) / f"{size}.backup")
            driver = started(kind, memory, history, upstream)
            times[kind.__name__] = meter.median(lambda turn, driver=driver: driver.say(questions[turn]))
            assert len(memory.user("mei").messages()) == size + 2 * len(questions)
    return times


def store(folder: str, meter: Meter) -> dict[str, float]:
    chance, notes = random.Random(0), ("notes", "mei")
    with opened(folder, "store.db", Random()) as memory:
        kept = langgraph.BethinkStore(memory, user_at=1)
        kept.batch(PutOp(notes, str(n), {"text": spliced(TEXTS, chance), "n": n, "tag": f"t{n}"}) for n in range(ITEMS))
        operations = {
            "put": lambda n: kept.put(notes, str(n), {"text": TEXTS[n], "n": n}),
            "get": lambda n: kept.get(notes, str(n)),
            "search": lambda n: kept.search(notes),
            "search for the one item with a text": lambda n: kept.search(notes, filter={"tag": f"t{n + 99}"}),
            "search for the one item with a number": lambda n: kept.search(notes, filter={"n": n + 99}),
            "search by a query": lambda n: kept.search(notes, query=TEXTS[n]),
            "list_namespaces": lambda n: kept.list_namespaces(),
        }
        return {name: meter.median(meter.watching(work)) for name, work in operations.items()}


class Random:
    """Stands in for the embedder, whose time is not the store's."""

    name = "random"

    def embed(self, texts, *, query=False):
        return np.random.default_rng(len(texts[0])).standard_normal((len(texts), 384))


def main() -> None:
    meter = Meter()
    for kind, names in ENTRIES.items():
        for name in names:
            setattr(kind, name, meter.watching(getattr(kind, name)))
    with tempfile.TemporaryDirectory() as folder, Upstream() as upstream:
        frameworks.OpenAI.url = upstream.url
        results = [turns(folder, size, meter, upstream) for size in SIZES]
        upstream.shutdown()
        print(f"| CPU ms a turn | {' | '.join(f'{size:,} messages' for size in SIZES)} |\n|---|---|---|")
        for name in results[0]:
            print(f"| {name} | {' | '.join(f'{result[name]:.1f}' for result in results)} |", flush=True)
        print(f"\n| LangGraph store, {ITEMS:,} items | CPU ms |\n|---|---|")
        for name, spent in store(folder, meter).items():
            print(f"| {name} | {spent:.1f} |")


if __name__ == "__main__":
    main()
