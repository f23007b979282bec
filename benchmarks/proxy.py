"""Measures the time that the proxy adds before a reply's first token. Linux only.

In each protocol it is set against the library's `context`, for the same questions on a copy of the same store. Then a
long transcript is resent, and set against parsing it. Those that are compared take turns, so that they meet the same
load. Processor time is given beside the clock's, since other work on the machine disturbs it less.
"""

import asyncio
import itertools
import json
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from builds import TODAY, Build
from loopback import PATHS, Link, Server, served
from report import Table
from serving import material

CONTEXT, PARSING = "`context`", "parsing"
_WARM_UP, _TURNS_A_SESSION, _SHORT_TRANSCRIPT, _RESENDS = 4, 20, 200, 12

Took = tuple[float, float]
"""Seconds of the clock, and of the processor."""


class Sizes(NamedTuple):
    messages: int = 10_000
    """In the store, and in the long transcript."""
    turns: int = 300
    """Shared among the protocols."""
    recall_set: str = "locomo"


class Timing(NamedTuple):
    """Milliseconds."""

    median: float
    p99: float
    processor: float
    """Its median."""


async def _ask(server: Server, links: tuple[Link, Link], protocol: str, user: str, sent: list[dict], **more) -> Took:
    """Return what it takes to get a first token through the proxy, less the time to get it from the upstream."""
    body = {"model": "m", "stream": True, "input" if protocol == "responses" else "messages": sent}
    body |= {"metadata": {"user_id": user}, "max_tokens": 1000} if protocol == "messages" else {"user": user}
    (proxy, direct), spent = links, []

    def first_piece() -> None:
        spent.append(server.processor_seconds())
        server.upstream.may_end.set()

    server.upstream.may_end.clear()
    before = server.processor_seconds()
    _, seconds = await proxy.post(PATHS[protocol], body, at_first_piece=first_piece, **more)
    _, directly = await direct.post(PATHS[protocol], {"messages": sent[-1:]})
    return seconds - directly, spent[0] - before


def _protocols(build: Build) -> list[str]:
    return list(PATHS) if build == TODAY else ["chat"]


async def _added(build: Build, scratch: Path, folder: Path, sizes: Sizes) -> dict[str, list[Took]]:
    (texts, questions), samples = material(folder, sizes.recall_set), defaultdict(list)
    with build.library(scratch / "served.db") as library:
        library("stock", histories={"u": list(itertools.islice(texts, sizes.messages))})
    shutil.copy(scratch / "served.db", scratch / "library.db")
    async with served(build, scratch / "served.db") as server:
        links, protocols = (server.link(), Link(server.upstream_port)), _protocols(build)
        with build.library(scratch / "library.db") as library:
            for turn, protocol in itertools.product(range(_WARM_UP + sizes.turns // len(protocols)), protocols):
                session, sent = f"{protocol}-{turn // _TURNS_A_SESSION}", [{"role": "user", "content": questions.pop()}]
                server.upstream.reply = reply = next(texts)
                proxied = await _ask(server, links, protocol, "u", sent, session=session)
                called = library("turn", user="u", messages=sent, reply=reply, session=session)
                if turn >= _WARM_UP:
                    samples[CONTEXT].append(called)
                    samples[protocol].append(proxied)
    return samples


async def _resent(build: Build, scratch: Path, folder: Path, sizes: Sizes) -> dict[str, list[Took]]:
    (texts, questions), samples = material(folder, sizes.recall_set), defaultdict(list)
    talk = [{"role": ("user", "assistant")[n % 2], "content": next(texts)} for n in range(sizes.messages)]
    encoded = json.dumps({"messages": talk}).encode()
    async with served(build, scratch / "resent.db", "--embedder", "none") as server:
        links = server.link(), Link(server.upstream_port)
        # One conversation goes on in each protocol in turn, so that it is stored only once.
        for history in (talk, talk[:_SHORT_TRANSCRIPT]):
            length = f"{len(history):,} messages"
            for turn, protocol in itertools.product(range(_WARM_UP + _RESENDS), _protocols(build)):
                history.append({"role": "user", "content": questions.pop()})
                server.upstream.reply = next(texts)
                proxied = await _ask(server, links, protocol, length, history)
                history.append({"role": "assistant", "content": server.upstream.reply})
                if not turn:
                    await server.call("/v1/store/flush", {"timeout": 600})
                clock, processor = time.perf_counter(), time.process_time()
                json.loads(encoded)
                if turn >= _WARM_UP:
                    samples[PARSING].append((time.perf_counter() - clock, time.process_time() - processor))
                    samples[f"{protocol}, {length}"].append(proxied)
    return samples


def _measured(measure, against: str, folder: Path, builds: Sequence[Build], sizes: Sizes) -> Table:
    rows = []
    for build in builds:
        with tempfile.TemporaryDirectory() as scratch:
            samples = asyncio.run(measure(build, Path(scratch), folder, sizes))
        timings = {name: _timing(took) for name, took in samples.items()}
        for name, (median, p99, processor) in timings.items():
            ratios = f"{median / timings[against].median:.2f}x", f"{p99 / median:.1f}"
            rows.append([f"{build.name}: {name}", f"{median:.1f}", *ratios, f"{processor:.1f}"])
    return Table(["", "Median ms", f"Against {against}", "p99, in medians", "Processor ms"], rows)


def _timing(samples: list[Took]) -> Timing:
    clock, processor = np.array(samples).T * 1e3
    return Timing(float(np.median(clock)), float(np.percentile(clock, 99)), float(np.median(processor)))


def added(folder: Path, builds: Sequence[Build], sizes: Sizes) -> Table:
    """Return each build's timings of `context`, and of each protocol that it speaks."""
    return _measured(_added, CONTEXT, folder, builds, sizes)


def resent(folder: Path, builds: Sequence[Build], sizes: Sizes) -> Table:
    """Return the timings of parsing a long transcript, and of resending it and a short one with no embedder."""
    return _measured(_resent, PARSING, folder, builds, sizes)
