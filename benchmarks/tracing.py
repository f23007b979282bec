"""What tracing costs: in `context`, in the background and on disk; and the measures' time over many traces."""

import argparse
import random
import tempfile
import time
from pathlib import Path

import numpy as np
from sqlalchemy import insert, select

from bethink import Memory, Scope
from bethink.demo import story
from bethink.models.embedders import DEFAULT_EMBEDDER
from bethink.quality import tracer
from bethink.records.times import DAY
from bethink.store.schema import traces


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.thread_time()])


def converse(memory: Memory, scope: Scope, language: str) -> dict[str, float]:
    """Each prompt of the demo's conversation is built once to warm up, then with and without a trace, in any order."""
    chance, turns = random.Random(0), story(language)["turns"]
    seconds: dict[bool, list[np.ndarray]] = {True: [], False: []}
    background = 0.0
    for number, turn in enumerate(turns, 1):
        session = str(number // 25)
        scope.context(turn["user"], session=session, trace=False)
        for trace in chance.sample([True, False], 2):
            started = clocks()
            scope.context(turn["user"], session=session, trace=trace)
            seconds[trace].append(clocks() - started)
        scope.add([{"role": role, "content": turn[role]} for role in ("user", "assistant")], session=session)
        if number % 10 == 0:
            scope.preload()  # the next `context` would have caught the index up anyway
            started = time.thread_time()
            memory._services.tracer.save()
            background += time.thread_time() - started
            memory.flush()
    added = np.median(np.subtract(seconds[True], seconds[False]), axis=0) * 1000
    measured = scope.quality()
    return {
        "`context` untraced, median ms": np.median(seconds[False], axis=0)[0] * 1000,
        "Added by tracing, median of pairs, ms": added[0],
        "The same in CPU time, ms": added[1],
        "Background CPU for each trace, ms": background / len(turns) * 1000,
        **{f"Stage {stage}, median ms": times.p50 for stage, times in measured.latency.items()},
        "Mentions of the past": measured.total.mentions,
        "Hits": measured.total.hits,
    }


def at_scale(memory: Memory, scope: Scope, count: int) -> dict[str, float]:
    """The conversation's traces are copied over 80 days, in sessions of ten turns."""
    services, before = memory._services, memory.stats().tiers["database"].bytes
    with services.database.connection() as connection:
        real = [dict(row) for row in connection.execute(select(traces).where(traces.c.owner == 1)).mappings()]
    start, step = services.micros() - 80 * DAY, 80 * DAY // count
    for first in range(0, count, 5000):
        rows = [
            real[n % len(real)] | {"at": start + n * step, "session": f"chat-{n // 10:012}"}
            for n in range(first, min(first + 5000, count))
        ]
        services.database.write(lambda connection, rows=rows: connection.execute(insert(traces), rows))
    figures = {"Disk for each trace, bytes": (memory.stats().tiers["database"].bytes - before) / count}
    calls = {"A user's `quality`": scope.quality, "A tenant's `quality`": memory.quality, "`turns`": memory.turns}
    for name, call in calls.items():
        started, busy = time.perf_counter(), time.process_time()
        call()
        figures[f"{name}, ms"] = (time.perf_counter() - started) * 1000
        figures[f"{name}, CPU ms"] = (time.process_time() - busy) * 1000
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=100_000)
    parser.add_argument("--db", help="an empty PostgreSQL, in place of a temporary file")
    parser.add_argument("--keywords", action="store_true", help="use no embedder")
    options = parser.parse_args()
    tracer.SAVE_SECONDS = 3600  # so that all of the background's work falls where it is timed
    embedder = None if options.keywords else DEFAULT_EMBEDDER
    with (
        tempfile.TemporaryDirectory() as scratch,
        Memory(options.db or Path(scratch, "memory.db"), embedder=embedder, settings={"background": False}) as memory,
    ):
        english, chinese = (converse(memory, memory.user(language), language) for language in ("en", "zh"))
        print("| 100 turns | English | Chinese |\n|---|---|---|")
        print("\n".join(f"| {name} | {english[name]:,.3g} | {chinese[name]:,.3g} |" for name in english))
        print(f"\n| {options.traces:,} traces | |\n|---|---|")
        for name, figure in at_scale(memory, memory.user("en"), options.traces).items():
            print(f"| {name} | {figure:,.0f} |")


if __name__ == "__main__":
    main()
