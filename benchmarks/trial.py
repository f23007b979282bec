"""Runs one system in a process of its own. It reads a job as JSON, and writes the result to the path given."""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path

from systems import SYSTEMS


def timed(call, *arguments) -> float:
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def rank(system, job: dict, folder: Path) -> dict:
    system.load(job["messages"])
    return {question["id"]: system.search(question["text"], 150) for question in job["questions"]}


def speed(system, job: dict, folder: Path) -> dict:
    warm_up, singles, bulk = job["messages"][:5], job["messages"][5:205], job["messages"][205:]
    system.load(warm_up)
    system.settle()
    system.search("warm up", 20)
    single = sum(timed(system.add, message) for message in singles)
    system.settle()
    loading = timed(system.load, bulk) + timed(system.settle)
    searches = sorted(timed(system.search, question["text"], 20) for question in job["questions"])
    system.close()
    return {
        "recall, median ms": searches[len(searches) // 2] * 1e3,
        "single adds a second": len(singles) / single,
        "bulk messages a second, indexed": len(bulk) / loading,
        "disk bytes a message": sum(f.stat().st_size for f in folder.rglob("*") if f.is_file()) / len(job["messages"]),
        "peak memory, MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,  # kilobytes, on Linux
    }


if __name__ == "__main__":
    results = []
    for job in json.load(sys.stdin):
        with tempfile.TemporaryDirectory() as scratch:
            system = SYSTEMS[job["system"]](Path(scratch), job["model"])
            results.append({"rank": rank, "speed": speed}[job["task"]](system, job, Path(scratch)))
    Path(sys.argv[1]).write_text(json.dumps(results))
