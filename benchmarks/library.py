"""Calls the library for another process, a line of JSON at a time. It uses only what release 0.1.0 has too."""

import functools
import json
import sys
import time
from datetime import UTC, datetime, timedelta

import numpy as np

from bethink import Memory
from bethink.models.embedders import DEFAULT_EMBEDDER

_SESSION_LENGTH = 50


class Random:
    """Stored vectors take as long to scan whatever they hold. Questions get real ones."""

    name = DEFAULT_EMBEDDER

    def embed(self, texts, *, query=False):
        return np.random.default_rng(len(texts[0])).standard_normal((len(texts), 384))


class Library:
    def __init__(self, store: str) -> None:
        self._store = store

    @functools.cached_property
    def _memory(self) -> Memory:
        return Memory(self._store)

    def stock(self, histories: dict[str, list[str]]) -> None:
        """Store each user's texts as turns, a quarter of an hour apart, and learn from them."""
        with Memory(self._store, embedder=Random(), settings={"batch_size": 1000, "background": False}) as memory:
            for user, texts in histories.items():
                start = datetime.now(UTC) - timedelta(minutes=15 * len(texts))
                said = [
                    {"role": ("user", "assistant")[n % 2], "content": text, "at": start + timedelta(minutes=15 * n)}
                    for n, text in enumerate(texts)
                ]
                for first in range(0, len(said), _SESSION_LENGTH):
                    memory.user(user).add(said[first : first + _SESSION_LENGTH], session=f"s{first}", transcript=False)
            memory.flush()

    def turn(self, user: str, messages: list[dict], reply: str, session: str) -> tuple[float, float]:
        """Take a turn, and return the seconds of the clock and of the processor that its `context` took."""
        scope = self._memory.user(user)
        clock, processor = time.perf_counter(), time.process_time()
        scope.context(messages, session=session)
        took = time.perf_counter() - clock, time.process_time() - processor
        scope.add([messages[-1], {"role": "assistant", "content": reply}], session=session, transcript=False)
        return took


def main() -> None:
    library = Library(sys.argv[1])
    for name, arguments in map(json.loads, sys.stdin):
        print(json.dumps(getattr(library, name)(**arguments)), flush=True)


if __name__ == "__main__":
    main()
