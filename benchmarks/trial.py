"""Runs one system in a process of its own. It reads a job as JSON, and writes the result to the path given."""

import json
import random
import resource
import statistics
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
    # The calls are shuffled, so that they meet the same load.
    calls = {"recall": lambda text: system.search(text, 20)}
    if job["system"] == "bethink":
        calls |= {"context": system.prompt, "embedding": system.embed}
    seconds, chance = {name: [] for name in calls}, random.Random(0)
    asked = [(name, question["text"]) for name in calls for question in job["questions"]]
    for name, text in chance.sample(asked, len(asked)):
        seconds[name].append(timed(calls[name], text))
    system.close()
    return {
        **{name: statistics.median(took) * 1e3 for name, took in seconds.items()},
        "adds": len(singles) / single,
        "bulk": len(bulk) / loading,
        "disk": sum(f.stat().st_size for f in folder.rglob("*") if f.is_file()) / len(job["messages"]),
        "memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,  # kilobytes, on Linux
    }


if __name__ == "__main__":
    results = []
    for job in json.load(sys.stdin):
        with tempfile.TemporaryDirectory() as scratch:
            system = SYSTEMS[job["system"]](Path(scratch), job["model"])
            results.append({"rank": rank, "speed": speed}[job["task"]](system, job, Path(scratch)))
    Path(sys.argv[1]).write_text(json.dumps(results))
