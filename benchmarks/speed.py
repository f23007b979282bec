"""Times bethink beside its peers, and alone on long histories. Linux only."""

import random
import statistics
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from corpus import halves, trial
from report import Table
from systems import ENGLISH, MULTILINGUAL
from trial import timed

from bethink import LocalEmbedder, Memory
from bethink.evaluate.sets import Conversation, read_set

_SETS = {"English": "locomo", "Chinese": "lifebench-zh"}
_MESSAGES = 700
_FIGURES = {
    "recall": "Median recall, ms",
    "adds": "Durable single adds a second",
    "bulk": "Bulk messages a second, until indexed",
    "disk": "Disk, bytes a message",
    "memory": "Peak memory, MB",
}
_RATES = ("adds", "bulk")


def beside_peers(folder: Path, peers: str) -> tuple[Table, Table]:
    """Return the figures of each system, and those that set bethink's calls against each other."""
    rows, own = [], []
    for language, name in _SETS.items():
        conversation = read_set(folder / f"{name}.jsonl.gz")[1]
        conversation = conversation.model_copy(update={"messages": conversation.messages[:_MESSAGES]})
        ours, mem0, palace = (
            trial(system, "speed", model, [conversation], peers)[0]
            for system, model in (("bethink", MULTILINGUAL), ("mem0", MULTILINGUAL), ("MemPalace", ENGLISH))
        )
        for figure, title in _FIGURES.items():
            gain = ours[figure] / mem0[figure] if figure in _RATES else mem0[figure] / ours[figure]
            cells = [f"{system[figure]:,.{int(figure == 'recall')}f}" for system in (ours, mem0, palace)]
            rows.append([f"{language}: {title}", *cells, f"{gain:.1f}x"])
        beside = ours["recall"] - ours["embedding"]
        times = (f"{ms:.1f}" for ms in (ours["embedding"], ours["recall"], ours["context"]))
        own.append([language, *times, f"{beside / ours['embedding']:.2f}x", f"{ours['context'] / ours['recall']:.2f}x"])
    titles = ["Embedding the question", "`recall`", "`context`", "Rest of `recall` / embedding", "`context` / `recall`"]
    return Table(["", "bethink", "mem0", "MemPalace", "Against mem0"], rows), Table(["Median, ms", *titles], own)


def paste_delay(folder: Path) -> Table:
    """Return how long one user's message waits for its vector, just after another user has pasted 300 KB."""
    conversation = read_set(folder / "longmemeval.jsonl.gz")[0]
    paste = "\n".join(message["content"] for message in conversation.messages)[:300_000]
    with tempfile.TemporaryDirectory() as scratch, Memory(Path(scratch, "memory.db")) as memory:

        def wait_of(user: str) -> float:
            scope, began = memory.user(user), time.perf_counter()
            scope.add("The spare key is under the terracotta pot.")
            while not scope.stats().vectors:
                time.sleep(0.02)
            return time.perf_counter() - began

        wait_of("to load the model")
        alone = wait_of("first")
        memory.user("paster").add(paste)
        behind = wait_of("second")
        return Table(["Alone", "Behind the paste"], [[f"{alone:.1f} s", f"{behind:.1f} s"]])


class Synthetic:
    """Real vectors for queries, and random ones for the stored messages, which take as long to scan."""

    name = "synthetic"

    def __init__(self) -> None:
        self.real, self.chance = LocalEmbedder(), np.random.default_rng(0)

    def embed(self, texts, *, query=False):
        return self.real.embed(texts, query=True) if query else self.chance.standard_normal((len(texts), 384))


def long_history(conversations: list[Conversation], size: int) -> dict[str, float]:
    chance, start = random.Random(0), datetime(2023, 1, 1, tzinfo=UTC)
    texts = [message["content"] for conversation in conversations for message in conversation.messages]
    questions = [question.text for conversation in conversations for question in conversation.questions]
    chance.shuffle(questions)

    def message(number: int) -> dict:
        return {
            "role": ("user", "assistant")[number % 2],
            "content": "".join(halves(texts, chance)),
            "at": start + timedelta(minutes=15 * number),
        }

    with tempfile.TemporaryDirectory() as scratch:
        path, embedder = Path(scratch, "memory.db"), Synthetic()
        with Memory(path, embedder=embedder, settings={"batch_size": 1000, "background": False}) as memory:
            for first in range(0, size, 50):
                memory.user("u").add([message(first + n) for n in range(50)], session=first, transcript=False)
            memory.flush()
        embedder.embed(["load the model"], query=True)
        with Memory(path, embedder=embedder) as memory:
            scope = memory.user("u")
            cold = timed(scope.recall, questions.pop())
            recalls = [timed(scope.recall, text) for text in questions[:100]]
            contexts = [timed(lambda text=text: scope.context(text, session=size - 50)) for text in questions[100:240]]
            added = [
                timed(lambda n=n: (scope.add(message(size + n)), scope.recall(questions[-n]))) for n in range(1, 11)
            ]
            return {
                "First recall after opening, ms": cold * 1e3,
                "Median `recall`, ms": statistics.median(recalls) * 1e3,
                "Median `context`, ms": statistics.median(contexts) * 1e3,
                "`context` at p99, ms": np.percentile(contexts, 99) * 1e3,
                "`add` and then `recall`, ms": statistics.median(added) * 1e3,
                "Index, MB": memory._services.indexes.nbytes / 1e6,
            }


def long_histories(folder: Path, sizes: list[int]) -> Table:
    sets = [read_set(folder / f"{name}.jsonl.gz") for name in _SETS.values()]
    results = [[long_history(conversations, size) for conversations in sets] for size in sizes]
    rows = [
        [figure, *(" / ".join(f"{result[figure]:,.1f}" for result in pair) for pair in results)]
        for figure in results[0][0]
    ]
    return Table(["One user, English / Chinese", *(f"{size:,} messages" for size in sizes)], rows)
