"""Times `bethink facts` and `bethink recall`, and how some operations grow from 100 messages to 100,000, on SQLite.

    python benchmarks/operations.py --released cb5d740

`commands` and `growth` take the `src` folder of each version to time, print a table and return its figures. Each
version runs in processes of its own, on stores that it wrote, from compiled modules.
"""

import argparse
import functools
import gc
import io
import itertools
import json
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TODAY = {"today": ROOT / "src"}
SIZES = (100, 100_000)
RUNS, PAGE = 7, 5
QUIET = {"background": False}

Figures = dict[str, dict[str, float]]
"""By row, and then by column."""


def source_at(commit: str) -> Path:
    """Return the `src` folder of one of this repository's commits, which is unpacked into `.cache`."""
    folder = ROOT / ".cache" / f"source-{commit}"
    if not (folder / "src").exists():
        packed = subprocess.run(["git", "archive", commit, "src"], cwd=ROOT, check=True, capture_output=True).stdout
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(folder, filter="data")
    return folder / "src"


def cpu_time() -> float:
    return time.process_time() + os.times().children_user + os.times().children_system


def _python(source: Path, *arguments: object) -> str:
    kept = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    variables = kept | {"PYTHONPATH": str(source), "PYTHONPYCACHEPREFIX": str(ROOT / ".cache" / "bytecode")}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=variables, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def _print(title: str, figures: Figures) -> None:
    columns = list(next(iter(figures.values())))
    print(f"\n| {title} | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for name, row in figures.items():
        cells = (f"{figure:,.{0 if figure >= 100 else 1 if figure >= 1 else 2}f}" for figure in row.values())
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def commands(sources: Mapping[str, Path] = TODAY, *, cpu: bool = False, runs: int = 5) -> Figures:
    """Return the median ms of each command in each version, for a user of 100 messages. The versions take turns."""
    clock = cpu_time if cpu else time.perf_counter
    times = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder:
        stores = {version: Path(folder, f"{number}.db") for number, version in enumerate(sources)}
        for version, source in sources.items():
            _python(source, __file__, "--stock", stores[version])
        for _ in range(runs + 1):
            for words, version in itertools.product((["facts"], ["recall", "How do I clean the kettle?"]), sources):
                began = clock()
                printed = _python(sources[version], "-m", "bethink", *words, "--db", stores[version], "--user", "mei")
                times[f"`bethink {words[0]}`"][version].append(clock() - began)
                assert printed, f"{words[0]} found nothing"
    figures = {
        name: {version: statistics.median(seconds[1:]) * 1e3 for version, seconds in row.items()}
        for name, row in times.items()
    }
    _print("A command, ms", figures)
    return figures


def growth(source: Path = TODAY["today"], *, cpu: bool = False, sizes: tuple[int, int] = SIZES) -> Figures:
    """Return the median ms of each operation at each size, and their ratio."""
    small, large = json.loads(_python(source, __file__, "--measure", *sizes, *(["--cpu"] if cpu else [])))
    columns = [*(f"{size:,}" for size in sizes), "ratio"]
    figures = {
        name: dict(zip(columns, (small[name], large[name], large[name] / small[name]), strict=True)) for name in small
    }
    _print("Median ms, by the user's messages", figures)
    return figures


def _operations(memory) -> dict[str, tuple[Callable, Callable]]:
    """Return, for each row, what prepares a run and what is timed. The second is given what the first returns."""
    from chatter import Chatter

    mei, chatter, numbers = memory.user("mei"), Chatter(0), itertools.count()

    def settled(result=None):
        """Leave things as a server has them between requests: learned, and loaded."""
        memory.flush()
        mei.facts(slot="city")
        return result

    def noted(**more) -> str:
        return settled(mei.remember(slot=f"locker {next(numbers)}", value="on the left", **more).id)

    def added(session: str, exchanges: int) -> list[str]:
        said = [message for _ in range(exchanges) for message in chatter.exchange()]
        return settled(mei.add(said, session=session, transcript=False).ids)

    def turn(kind: str) -> None:
        said = chatter.exchange(kind)
        mei.context(said[:1], session="long")
        mei.add(said, session="long")

    return {
        "A turn after a new fact": (lambda: settled(turn("asking")) or turn("telling"), lambda _: turn("asking")),
        f"`sessions`, the last {PAGE}": (settled, lambda _: mei.sessions(last=PAGE)),
        "`approve`": (functools.partial(noted, confidence=0.5), mei.approve),
        "`update`": (noted, lambda id: mei.update(id, "on the right")),
        "`forget` of a message": (lambda: added("long", 1)[0], mei.forget),
        "`forget` of a fact": (noted, mei.forget),
        "`erase` of a session": (lambda: added("brief", 10), lambda _: mei.erase(session="brief")),
    }


def _measure(size: int, clock: Callable[[], float]) -> dict[str, float]:
    from histories import stock

    from bethink import Memory

    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        stock(store := Path(folder, "memory.db"), size)
        with Memory(store, settings=QUIET) as memory:
            # Erasures share the rewrite of the file, which is left out.
            memory._services.database.dialect.rewrite = lambda connection: None
            for name, (prepare, work) in _operations(memory).items():
                times = []
                for run in range(RUNS + 1):
                    given = prepare()
                    if not run:
                        gc.freeze()  # as the server does once it is warm
                    began = clock()
                    work(given)
                    times.append(clock() - began)
                    if run >= 3 and sum(times[1:]) > 1:
                        break
                figures[name] = statistics.median(times[1:]) * 1e3
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--released", metavar="COMMIT", help="time this commit's commands too")
    parser.add_argument("--only", choices=["commands", "growth"])
    parser.add_argument("--cpu", action="store_true", help="count processor time, as suits a busy machine")
    parser.add_argument("--stock", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--measure", type=int, nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.stock:
        from histories import stock

        stock(given.stock, SIZES[0])
    elif given.measure:
        print(json.dumps([_measure(size, cpu_time if given.cpu else time.perf_counter) for size in given.measure]))
    else:
        if given.only != "growth":
            commands(({"released": source_at(given.released)} if given.released else {}) | TODAY, cpu=given.cpu)
        if given.only != "commands":
            growth(cpu=given.cpu)


if __name__ == "__main__":
    main()
