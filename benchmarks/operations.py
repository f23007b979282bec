"""Times `bethink facts` and `bethink recall`, and how some operations grow with a user's messages, on SQLite."""

import functools
import gc
import itertools
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from builds import Build
from chatter import Chatter
from histories import stock
from report import Table
from trial import timed

from bethink import Memory

SIZES = (100, 100_000)
RUNS, PAGE = 7, 5
_COMMANDS = (["facts"], ["recall", "How do I clean the kettle?"])


def commands(builds: Sequence[Build]) -> Table:
    """Return the median time of each command, for a user of 100 messages. The builds take turns."""
    times = defaultdict(lambda: defaultdict(list))
    said = [message["content"] for message in itertools.islice(Chatter(0).messages(), SIZES[0])]
    with tempfile.TemporaryDirectory() as folder:
        stores = {build: Path(folder, f"{build.name}.db") for build in builds}
        for build, store in stores.items():
            with build.library(store) as library:
                library("stock", histories={"mei": said})
        for _, words, build in itertools.product(range(RUNS + 1), _COMMANDS, builds):
            began = time.perf_counter()
            printed, _ = build.python("-m", "bethink", *words, "--db", stores[build], "--user", "mei").communicate()
            times[f"`bethink {words[0]}`"][build].append(time.perf_counter() - began)
            if not printed:
                raise SystemExit(f"{words[0]} found nothing")
    rows = [[name, *(f"{statistics.median(row[build][1:]):.2f}" for build in builds)] for name, row in times.items()]
    return Table(["Seconds", *(build.name for build in builds)], rows)


def growth() -> Table:
    """Return the median time of each operation at each size, and their ratio."""
    small, large = map(_measure, SIZES)
    rows = [[name, f"{small[name]:.1f}", f"{large[name]:.1f}", f"{large[name] / small[name]:.1f}x"] for name in small]
    return Table(["Median ms", *(f"{size:,} messages" for size in SIZES), "Ratio"], rows)


def _operations(memory) -> dict[str, tuple[Callable, Callable]]:
    """Return, for each row, what prepares a run and what is timed. The second is given what the first returns."""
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


def _measure(size: int) -> dict[str, float]:
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        stock(store := Path(folder, "memory.db"), size)
        with Memory(store, settings={"background": False}) as memory:
            # Erasures share the rewrite of the file, which is left out.
            memory._services.database.dialect.rewrite = lambda connection: None
            for name, (prepare, work) in _operations(memory).items():
                work(prepare())
                gc.freeze()  # as the server does once it is warm
                times = []
                while len(times) < RUNS and (len(times) < 3 or sum(times) < 1):
                    times.append(timed(work, prepare()))
                figures[name] = statistics.median(times) * 1e3
    return figures
