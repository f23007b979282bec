"""Measures the lists that the console shows, over REST, with 100,000 messages for one user among 10,000.

The text is the demo's sentences, half of them Chinese. Half of the messages are in one session, and the rest in
sessions of 20. Each figure is the median for a page of 50.
"""

import argparse
import random
import statistics
import tempfile
import time
from pathlib import Path

from fastapi.testclient import TestClient
from importing import sentences

from bethink import Memory
from bethink.serve import Config, create_app
from bethink.store import keys

_BATCH = 20


def fill(memory: Memory, messages: int, users: int) -> str:
    """Return the id of a message half-way through."""
    chance, scope, ids = random.Random(1), memory.user("large"), []
    texts = {role: sentences("en", role) + sentences("zh", role) for role in ("user", "assistant")}
    scope.add("My locker is number QX-20931.", session="first")
    for number in range(messages // _BATCH):
        said = [{"role": role, "content": chance.choice(texts[role])} for role in [*texts] * (_BATCH // 2)]
        ids += scope.add(said, session="long" if number % 2 else f"short {number}", transcript=False).ids
    for number in range(users - 1):
        memory.user(f"user {number}").add("Hello")
    memory.flush()
    return ids[len(ids) // 2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", help="An empty PostgreSQL database. By default, a temporary SQLite file.")
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--users", type=int, default=10_000)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Memory(options.db or Path(folder, "memory.db"), embedder=None, settings={"background": False}) as memory,
    ):
        middle = fill(memory, options.messages, options.users)
        _, key = keys.create(memory._services.database, "default", None, "admin")
        headers = {"Authorization": f"Bearer {key}", "X-Bethink-User": "large"}
        lists = {
            "Users": ("tenant/directory", {}),
            "Users, by a rare name": ("tenant/directory", {"containing": "large"}),
            "Sessions": ("memory/sessions", {}),
            "Sessions, half-way": ("memory/sessions", {"cursor": middle}),
            "Messages, half-way": ("memory/messages", {"session": "long", "cursor": middle}),
            "Messages of an old session": ("memory/messages", {"session": "short 2"}),
            "Search, a common word": ("memory/messages", {"words": "chapter"}),
            "Search, the oldest message only": ("memory/messages", {"words": "QX-20931"}),
            "Summaries of the long session": ("memory/summaries", {"session": "long"}),
            "Audit trail": ("memory/audit", {}),
        }
        with TestClient(create_app(Config.load(), memory), "http://localhost", headers=headers) as client:
            for name, (path, asked) in lists.items():
                seconds = []
                for _ in range(7):
                    started = time.perf_counter()
                    page = client.post(f"/v1/{path}", json={"limit": 50, "newest_first": True, **asked})
                    seconds.append(time.perf_counter() - started)
                found = len(page.raise_for_status().json()["items"])
                print(f"{name:34}{statistics.median(seconds) * 1e3:7.1f} ms  {found} items")


if __name__ == "__main__":
    main()
