"""Measures the turns a second that `bethink serve` sustains on loopback. Linux only.

A turn is `context` and then `add`, over REST. The clients take a fixed number as fast as they can, and the time runs on
until all are embedded and learned from, so the rate is one at which the background work keeps up.
"""

import asyncio
import itertools
import random
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from builds import Build
from corpus import halves
from loopback import Link, served
from report import Table

from bethink.evaluate.sets import read_set

_STOCKED = 20


class Load(NamedTuple):
    """What is asked of the server."""

    turns: int = 600
    users: int = 100
    clients: int = 32
    workers: int = 2
    recall_set: str = "locomo"


class Throughput(NamedTuple):
    turns_a_second: float
    """Until the background work was done."""
    answered_a_second: float
    """Until the last reply."""
    processor_ms: float
    """For a turn, in all workers, with its background work."""
    megabytes: float
    lost: int
    """Acknowledged messages that the store lacks."""


def material(folder: Path, recall_set: str) -> tuple[Iterator[str], list[str]]:
    """Return endless messages, and a set's questions in a random order. They are the same at every call."""
    conversations, chance = read_set(folder / f"{recall_set}.jsonl.gz"), random.Random(0)
    real = [message["content"] for conversation in conversations for message in conversation.messages]
    questions = [question.text for conversation in conversations for question in conversation.questions]
    return ("".join(halves(real, chance)) for _ in itertools.count()), chance.sample(questions, len(questions))


async def _take_turns(links: Sequence[Link], turns: Iterator[tuple[str, str, str]]) -> None:
    async def client(link: Link) -> None:
        for user, asked, reply in turns:
            whose = {"user": user, "session": "live"}
            said = [{"role": "user", "content": asked}, {"role": "assistant", "content": reply}]
            await link.post("/v1/memory/context", whose | {"messages": asked})
            await link.post("/v1/memory/add", whose | {"messages": said, "transcript": False})

    await asyncio.gather(*map(client, links))


async def _loaded(build: Build, store: Path, texts: Iterator[str], load: Load) -> Throughput:
    """Any reply but a 200 ends the run."""
    users = [f"u{number}" for number in range(load.users)]
    with build.library(store) as library:
        library("stock", histories={user: list(itertools.islice(texts, _STOCKED)) for user in users})
    turns = ((user, next(texts), next(texts)) for user in itertools.cycle(users))
    async with served(build, store, "--workers", str(load.workers)) as server:
        # One at a time, as clients come. A burst of connections would all be taken by the first worker to wake.
        links = [server.link() for _ in range(load.clients)]
        for link in links:
            await link.post("/v1/memory/review", {"user": "nobody"})
        await _take_turns(links, itertools.islice(turns, load.users))  # to warm up
        await server.call("/v1/store/flush", {"timeout": 600})
        started, spent = time.monotonic(), server.processor_seconds()
        await _take_turns(links, itertools.islice(turns, load.turns))
        answered = time.monotonic() - started
        await server.call("/v1/store/flush", {"timeout": 600})
        done, spent = time.monotonic() - started, server.processor_seconds() - spent
        stored = (await server.call("/v1/store/stats", {}))["messages"]
        lost = load.users * _STOCKED + 2 * (load.users + load.turns) - stored
        return Throughput(load.turns / done, load.turns / answered, spent / load.turns * 1e3, server.megabytes(), lost)


def throughput(folder: Path, builds: Sequence[Build], load: Load) -> Table:
    """Return each build's figures. `folder` holds the recall sets."""
    rows = []
    for build in builds:
        with tempfile.TemporaryDirectory() as scratch:
            texts, _ = material(folder, load.recall_set)
            figures = asyncio.run(_loaded(build, Path(scratch, "load.db"), texts, load))
        rows.append([build.name, *(f"{figure:,.0f}" for figure in figures)])
    return Table(["", "Turns a second", "Answered a second", "Processor ms a turn", "Resident MB", "Lost"], rows)
