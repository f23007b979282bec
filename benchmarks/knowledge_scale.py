"""Times `context` beside a large knowledge base, and measures what an unrelated one takes from users' own memory.

Each passage of the timed base joins two messages of the conversations that its users hold, so most requests find
something in it, by keyword and by meaning. To spare embedding them all, a passage's vector is the sum of its two
messages'. The stores are kept in `.cache`.
"""

import random
import time
from pathlib import Path
from statistics import mean, median

import knowledge_fit
import numpy as np
from corpus import CACHE, arguments, read_request_sets
from prompts import prompt

from bethink import LocalEmbedder, Memory
from bethink.evaluate import runs
from bethink.evaluate.sets import Conversation, read_set
from bethink.text.tokens import count_tokens

PASSAGES, PASSAGES_IN_A_DOCUMENT, USERS, MESSAGES = 100_000, 100, 1000, 20
CHARACTERS = 80
SETTINGS = {"background": False, "batch_size": 1000}


class KnownVectors:
    """The default embedder, under its own name, but for the passages whose vectors it has been told."""

    def __init__(self) -> None:
        self.real = LocalEmbedder()
        self.name, self.known = self.real.name, {}

    def embed(self, texts, *, query=False):
        if query:
            return self.real.embed(texts, query=True)
        return np.array([self.vector(text) for text in texts])

    def vector(self, text: str):
        found = self.known.get(text.rpartition("\n")[2])
        return self.real.embed([text])[0] if found is None else found


def fill(memory: Memory, embedder: KnownVectors, texts: list[str]) -> None:
    chance, base = random.Random(0), memory.knowledge_base("large")
    texts = [" ".join(text.split()) for text in texts]
    embedder.known = dict(zip(texts, embedder.real.embed(texts), strict=True))
    for number in range(PASSAGES // PASSAGES_IN_A_DOCUMENT):
        sections = []
        for at in range(PASSAGES_IN_A_DOCUMENT):
            first, second = chance.sample(texts, 2)
            body = f"{first[:CHARACTERS]} {second[:CHARACTERS]}".strip()
            embedder.known[body] = embedder.known[first] + embedder.known[second]
            sections.append(f"## {at}\n{body}")
        base.add_document("\n".join(sections), id=f"document {number}")
    for number in range(USERS):
        start = chance.randrange(len(texts) - MESSAGES)
        turns = [{"role": ("user", "assistant")[at % 2], "content": texts[start + at]} for at in range(MESSAGES)]
        memory.user(f"user {number}").add(turns, session="earlier")
    memory.flush()


def speed(conversations: list[Conversation]) -> None:
    texts = [message["content"] for conversation in conversations for message in conversation.messages]
    questions = [question.text for conversation in conversations for question in conversation.questions]
    embedder = KnownVectors()
    with Memory(CACHE / "knowledge-large.db", embedder=embedder, settings=SETTINGS) as memory:
        if not memory.users():
            fill(memory, embedder, texts)
        for number in range(USERS):
            memory.user(f"user {number}").preload()
        alone, started = memory.stats().index_bytes, time.process_time()
        memory.user("user 0", knowledge=["large"]).preload()
        print(f"first use of the base: {time.process_time() - started:.1f} s of CPU")
        once = memory.stats().index_bytes
        times, answered = {(): [], ("large",): []}, 0
        for number in range(USERS):
            for names in list(times)[:: 1 if number % 2 else -1]:
                scope, clocks = memory.user(f"user {number}", knowledge=names), (time.process_time, time.perf_counter)
                before = [clock() for clock in clocks]
                context = scope.context(questions[number % len(questions)], trace=False)
                times[names].append([clock() - start for clock, start in zip(clocks, before, strict=True)])
                answered += any(hit.source for hit in context.report.hits)
        sizes = [alone / 1e6, (once - alone) / 1e6, (memory.stats().index_bytes - once) / 1e6]
        print(f"passages: {sum(document.passages for document in memory.knowledge_base('large').documents()):,}")
        print(
            "indexes: {:.0f} MB of users, {:.0f} MB for the base, {:.1f} MB more once all have read it".format(*sizes)
        )
        print(f"prompts with a line from the base: {answered} of {USERS}")
        for at, clock in enumerate(("CPU", "elapsed")):
            without, beside = (median(pair[at] for pair in found) * 1e3 for found in times.values())
            print(
                f"context, median {clock} ms: {without:.1f} alone, {beside:.1f} with the base ({beside / without:.2f})"
            )


def coverage(sets: dict[str, list[Conversation]]) -> None:
    print(
        "| | Prompts | Covered alone | With the base | Mean tokens alone | With the base |\n|---|---|---|---|---|---|"
    )
    with Memory(CACHE / "knowledge.db", settings=SETTINGS) as memory:
        knowledge_fit.stock(memory)
        for name, conversations in sets.items():
            results = {(): [], ("padded test",): []}
            for conversation in conversations:
                runs.load(memory.user(conversation.id), conversation)
                memory.flush()
                for question in conversation.questions:
                    for names, found in results.items():
                        text = prompt(memory.user(conversation.id, knowledge=names), question.text, question.at)
                        found.append((runs.covers(text, question), count_tokens(text)))
            covered, tokens = ([mean(pair[at] for pair in found) for found in results.values()] for at in (0, 1))
            cells = [*(f"{share:.3f}" for share in covered), *(f"{size:,.0f}" for size in tokens)]
            print(f"| {name} | {len(results[()])} | {' | '.join(cells)} |")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("part", choices=["speed", "coverage"])
    given = parser.parse_args()
    locomo = read_set(Path(given.folder, "locomo.jsonl.gz"))
    if given.part == "speed":
        speed(locomo)
    else:
        coverage({"remarks-test": read_request_sets(given.folder)["remarks-test"], "locomo": locomo[:2]})


if __name__ == "__main__":
    main()
