"""Times bethink beside its peers in one run, and then alone on long histories. Linux only."""

import random
import statistics
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from corpus import arguments, halves, read_sets, trial
from systems import ENGLISH, MULTILINGUAL, PEERS
from trial import timed

from bethink import LocalEmbedder, Memory
from bethink.evaluate.sets import Conversation


def beside_peers(title: str, conversation: Conversation, runs: list[tuple[str, str]], peers: str | None) -> None:
    runs = [(system, model) for system, model in runs if peers or system not in PEERS]
    results = [trial(system, "speed", model, [conversation], peers)[0] for system, model in runs]
    names = [f"{system}, {'English' if model == ENGLISH else 'multilingual'} model" for system, model in runs]
    print(f"\n| {title}, {len(conversation.messages)} messages | {' | '.join(names)} |\n{'|---' * (len(runs) + 1)}|")
    for figure in results[0]:
        print(f"| {figure} | {' | '.join(f'{result[figure]:,.1f}' for result in results)} |", flush=True)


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
                "first recall after opening, ms": cold * 1e3,
                "recall, median ms": statistics.median(recalls) * 1e3,
                "context, median ms": statistics.median(contexts) * 1e3,
                "context, p99 ms": np.percentile(contexts, 99) * 1e3,
                "add and then recall, median ms": statistics.median(added) * 1e3,
                "index, MB": memory._services.indexes.nbytes / 1e6,
            }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--peers", help="the Python of an environment with mem0 and MemPalace")
    parser.add_argument("--sizes", type=int, nargs="*", default=[1000, 10_000, 100_000])
    given = parser.parse_args()
    sets = read_sets(given.folder)
    same = [("bethink", MULTILINGUAL), ("mem0", MULTILINGUAL)]
    english = [("bethink", ENGLISH), ("mem0", ENGLISH), ("MemPalace", ENGLISH)]
    beside_peers("English", sets["locomo"][1], same + english, given.peers)
    beside_peers("Chinese", sets["lifebench-zh"][1], [*same, english[-1]], given.peers)
    for language, name in (("English", "locomo"), ("Chinese", "lifebench-zh")) if given.sizes else ():
        results = [long_history(sets[name], size) for size in given.sizes]
        print(f"\n| {language}, one user | {' | '.join(f'{size:,}' for size in given.sizes)} |")
        print("|---" * (len(results) + 1) + "|")
        for figure in results[0]:
            print(f"| {figure} | {' | '.join(f'{result[figure]:,.1f}' for result in results)} |", flush=True)
    for title, command in (
        ("import bethink", ["-c", "import bethink"]),
        ("bethink --help", ["-m", "bethink", "--help"]),
    ):
        seconds = [timed(subprocess.check_output, [sys.executable, *command]) for _ in range(5)]
        print(f"\n`{title}`: {statistics.median(seconds):.2f} s")


if __name__ == "__main__":
    main()
