"""Compares the approximate path with exact search, for one very large user on PostgreSQL.

The user is kept in the database, so a second run only measures. Each message joins halves of two real ones, and its
vector is the sum of the halves' real vectors.
"""

import random
import statistics
import time
from datetime import UTC, datetime, timedelta

import numpy as np
from corpus import arguments, halves, read_sets
from trial import timed

from bethink import LocalEmbedder, Memory
from bethink.evaluate.sets import Conversation

START, SESSION, TOP = datetime(2018, 1, 1, tzinfo=UTC), 50, 20


class Spliced:
    name = "spliced"

    def __init__(self, languages: list[list[Conversation]], size: int) -> None:
        texts = [[message["content"] for one in language for message in one.messages] for language in languages]
        self.real, self.vectors, self.messages = LocalEmbedder(), {}, []
        for first in range(0, size, SESSION):
            chance = random.Random(first)
            spoken = chance.choice(texts)
            self.messages += [halves(spoken, chance) for _ in range(SESSION)]
        self.halves = {"".join(pair): pair for pair in self.messages}

    def embed(self, texts, *, query=False):
        if query:
            return self.real.embed(texts, query=True)
        parts = [self.halves.get(text, [text]) for text in texts]
        if new := list({part for some in parts for part in some} - self.vectors.keys()):
            self.vectors |= zip(new, self.real.embed(new), strict=True)
        return [sum(self.vectors[part] * len(part) for part in some) for some in parts]


def fill(memory: Memory, pairs: list[tuple[str, str]]) -> None:
    scope = memory.user("large")
    for first in range(scope.stats().messages, len(pairs), SESSION):
        messages = [
            {
                "role": ("user", "assistant")[number % 2],
                "content": "".join(pairs[number]),
                "at": START + timedelta(minutes=10 * number),
                "metadata": {"desk": first // SESSION % 100},
            }
            for number in range(first, first + SESSION)
        ]
        scope.add(messages, session=first, transcript=False)
    if memory.flush().failed:
        raise SystemExit(memory.jobs()[0].error)


def filters(size: int) -> dict[str, dict]:
    def since(share: float) -> datetime:
        return START + timedelta(minutes=10 * size * (1 - share))

    return {
        "none": {},
        "role, 50%": {"role": "user"},
        "time, 10%": {"since": since(0.1)},
        "time and role, 5%": {"since": since(0.1), "role": "assistant"},
        "metadata, 1%": {"metadata": {"desk": 7}},
        "one session": {"session": str(size // 2)},
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("store", help="a postgresql:// URL for this benchmark alone")
    parser.add_argument("--size", type=int, default=300_000)
    parser.add_argument("--questions", type=int, default=100)
    given = parser.parse_args()
    sets = read_sets(given.folder)
    languages = [sets["locomo"], sets["lifebench-zh"]]
    embedder = Spliced(languages, given.size)
    questions = [
        question.text
        for language in languages
        for question in random.Random(0).sample([q for one in language for q in one.questions], given.questions // 2)
    ]
    settings = {"background": False, "batch_size": 1000, "large_passages": given.size // 2}
    with Memory(given.store, embedder=embedder, settings=settings) as memory:
        fill(memory, embedder.messages)
    embedder.embed(["load the model"], query=True)

    found, seconds = {}, {}
    for path in ("approximate", "exact"):
        with Memory(given.store, embedder=embedder, settings=settings) as memory:
            if path == "exact":
                memory._services.vector_indexes.clear()  # with no vector index in reach, it loads the user whole
            scope = memory.user("large")
            first = timed(scope.recall, "the first question")
            contexts = [timed(lambda q=q, s=scope: s.context(q, session=given.size - SESSION)) for q in questions]
            print(
                f"{path}: first recall {first:.2f} s, index {memory._services.indexes.nbytes / 1e6:.0f} MB, "
                f"`context` {statistics.median(contexts) * 1e3:.0f} ms",
                flush=True,
            )
            for name, chosen in filters(given.size).items():
                for question in questions:
                    began = time.perf_counter()
                    result = scope.recall(question, budget=2000, **chosen)
                    seconds.setdefault((path, name), []).append(time.perf_counter() - began)
                    if result.degraded:
                        raise SystemExit(result.degraded)
                    found.setdefault((path, name), []).append({hit.id for hit in result.hits[:TOP]})

    print(f"\n| Filter | Exact top {TOP} found | Median, ms | p95, ms | Exact median, ms |\n{'|---' * 5}|")
    for name in filters(given.size):
        pairs = list(zip(found["approximate", name], found["exact", name], strict=True))
        share = sum(len(ours & exact) for ours, exact in pairs) / sum(len(exact) for _, exact in pairs)
        times = [*np.percentile(seconds["approximate", name], [50, 95]), statistics.median(seconds["exact", name])]
        print(f"| {name} | {share:.1%} | {' | '.join(f'{1e3 * value:.0f}' for value in times)} |")


if __name__ == "__main__":
    main()
