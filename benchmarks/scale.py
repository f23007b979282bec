"""Times `context` and `add` among 10,000 users on PostgreSQL, and measures memory, Redis, CPU and bytes.

PostgreSQL must run on this machine. The stores stay in its schemas bethink_scale_*, so the next run only measures.
"""

import contextlib
import gc
import json
import multiprocessing
import os
import random
import socket
import subprocess
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import capacity
import numpy as np
import psutil
import psycopg
from corpus import arguments
from crowd import NOW, USUAL, Crowds, History, histories, plain
from trial import timed

from bethink import Context, Memory

_CAP = 64 * 2**20
_BATCH = 25
"""The turns whose messages fill one batch of background work."""


class Visitor:
    """One server on one store. A user is named for their id, which says whose history they have."""

    def __init__(self, url: str, known: list[History], **settings) -> None:
        self.memory = Memory(url, clock=lambda: NOW, settings={"background": False, "redis": None} | settings)
        self.services, self._usual, self._chance = self.memory._services, known[:-2], random.Random(0)
        self.asked = self.recalled = 0

    def __enter__(self) -> "Visitor":
        """Load the model, compile the rules and prepare the statements, as a running server has."""
        for user in [*range(1, len(self._usual) + 1)] * 2:
            self.ask(user)
        self.save()
        for user in range(1, len(self._usual) + 1):
            self.evict(user)
        gc.collect()
        gc.freeze()
        return self

    def __exit__(self, *_) -> None:
        self.memory.close()

    def ask(self, user: int, history: History | None = None, said: dict | None = None) -> Context:
        history = history or self._usual[user % len(self._usual)]
        question = [said] if said else self._chance.choice(history.questions)
        context = self.memory.user(user).context(question, session=history.last_session)
        if context.report.degraded or not context.report.turns:
            raise SystemExit(f"user {user} was not served in full: {context.report.degraded or 'no history'}")
        self.asked, self.recalled = self.asked + 1, self.recalled + bool(context.report.hits)
        return context

    def save(self) -> None:
        self.services.usage.save()
        self.services.tracer.save()

    def evict(self, user: int) -> None:
        self.services._evict(user)


@contextlib.contextmanager
def counting() -> Iterator[list[None]]:
    """Gives a list that grows with each round trip that this thread makes to PostgreSQL."""
    trips, wait, thread = [], psycopg.Connection.wait, threading.current_thread()

    def counted(connection, generator, *arguments, **options):
        trips.extend([None] * (threading.current_thread() is thread and generator.__name__ in _TRIPS))
        return wait(connection, generator, *arguments, **options)

    psycopg.Connection.wait = counted
    try:
        yield trips
    finally:
        psycopg.Connection.wait = wait


_TRIPS = ("_execute_gen", "_executemany_gen_pipeline", "_executemany_gen_no_pipeline")


def table(title: str, columns: dict[str, dict[str, float]]) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for figure in next(iter(columns.values())):
        print(f"| {figure} | {' | '.join(f'{column[figure]:,.1f}' for column in columns.values())} |", flush=True)


def spread(name: str, seconds: list[float]) -> dict[str, float]:
    return {f"{name}, median ms": np.median(seconds) * 1e3, f"{name}, p99 ms": np.percentile(seconds, 99) * 1e3}


def latencies(crowds: Crowds, stores: dict[int, str], samples: int) -> None:
    """The stores take turns, so that whatever else the machine does falls on both alike."""
    times, chance, known = defaultdict(list), random.Random(), crowds.histories
    with contextlib.ExitStack() as stack:
        visitors = {users: stack.enter_context(Visitor(crowds.url(name), known)) for users, name in stores.items()}
        kinds = len(known) - 2
        for number in range(samples := min(samples, min(stores) // kinds * kinds)):
            for users, visitor in visitors.items():
                # Each store is asked about the same history, and about no user twice.
                width = users // kinds // -(-samples // kinds)
                user = (number // kinds * width + chance.randrange(width)) * kinds + number % kinds + 1
                for state in ("cold", "warm"):
                    times[users, state].append(timed(visitor.ask, user))
        for users, visitor in visitors.items():
            visitor.save()
            guests = {users + 1 + number: number % kinds for number in range(_BATCH)}
            with _hosting(crowds, stores[users], users, guests):
                for user, turn in _turns(known, list(guests), samples):
                    times[users, "add"].append(timed(lambda: visitor.memory.user(user).add(turn, session="new")))  # noqa: B023
    names = {"cold": "`context`, cold", "warm": "`context`, warm", "add": "`add` of one turn"}
    columns = {
        f"{users * USUAL:,} messages": {
            **{figure: ms for kind, name in names.items() for figure, ms in spread(name, times[users, kind]).items()},
            "prompts that recalled something, %": visitor.recalled / visitor.asked * 100,
        }
        for users, visitor in visitors.items()
    }
    small, large = columns.values()
    table(f"{samples:,} users each", columns | {"ratio": {figure: large[figure] / small[figure] for figure in small}})


def growth(url: str, known: list[History], users: range) -> dict[str, float]:
    """Run in a new process, where no memory that was freed earlier can hide the growth."""
    with Visitor(url, known, index_bytes=_CAP) as visitor:
        process, loaded = psutil.Process(), 0
        start = peak = process.memory_info().rss
        for user in users:
            visitor.ask(user)
            index = visitor.services.indexes._indexes.get(user)
            loaded += index.nbytes if index else 0
            peak = max(peak, process.memory_info().rss)
    sizes = {"`index_bytes`": _CAP, "indexes loaded": loaded, "RSS before": start, "most that RSS grew": peak - start}
    return {name: size / 2**20 for name, size in sizes.items()}


@contextlib.contextmanager
def _valkey(program: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
        free.close()
        command = [program, "--port", str(port), "--bind", "127.0.0.1", "--save", "", "--dir", folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                next(line for line in process.stdout if b"Ready to accept" in line)
                yield f"redis://127.0.0.1:{port}"
            finally:
                process.kill()


def redis_gain(crowds: Crowds, name: str, users: int, program: str, samples: int) -> None:
    known, url, columns = crowds.histories, crowds.url(name), {}
    kinds = len(known) - 2
    with _valkey(program) as redis, Visitor(url, known) as alone, Visitor(url, known, redis=redis) as sharing:
        link = sharing.services.redis.link
        for numbers in (range(kinds), [kinds], [kinds + 1]):
            guests = {users + 1 + number: number for number in numbers}
            times, trips = defaultdict(list), Counter()
            with _hosting(crowds, name, users, guests):
                for user, number in guests.items():
                    sharing.ask(user, known[number])
                    link.wait()
                for user, number in (visits := ([*guests.items()] * samples)[:samples]):
                    for way, visitor in (("without Redis", alone), ("with Redis", sharing)):
                        visitor.evict(user)
                        for state in ("cold", "warm"):
                            with counting() as made:
                                times[f"{state}, {way}"].append(timed(visitor.ask, user, known[number]))
                            trips[f"{state}, {way}"] += len(made)
                            link.wait()
                held = link.insist(lambda c: sum(c.memory_usage(k) for u in guests for k in c.keys(f"*:{u}:*")))  # noqa: B023
                alone.save()
                sharing.save()
            columns[f"{len(known[numbers[0]].messages):,} messages"] = {
                **{f"{way}: median ms": np.median(times[way]) * 1e3 for way in sorted(times)},
                **{f"{way}: queries": trips[way] / len(visits) for way in sorted(trips)},
                "in Redis, KB": held / len(guests) / 1e3,
            }
    table("`context` for a user of", columns)


def turn_cost(crowds: Crowds, name: str, users: int, batches: int) -> dict[str, float]:
    """Every turn finds its user cold, as on a server that has many."""
    known, spent, trips = crowds.histories, defaultdict(float), Counter()
    guests = dict.fromkeys(range(users + 1, users + 1 + _BATCH), len(known) - 2)

    def database_seconds() -> float:
        serving = crowds.sql("SELECT pid FROM pg_stat_activity WHERE application_name = %s", [name]).fetchall()
        return sum(sum(psutil.Process(pid).cpu_times()[:2]) for (pid,) in serving)

    @contextlib.contextmanager
    def charging(step: str) -> Iterator[None]:
        start = time.process_time()
        with counting() as made:
            yield
        spent[step] += time.process_time() - start
        trips[step] += len(made)

    with _hosting(crowds, name, users, guests), Visitor(crowds.url(name), known) as visitor:
        crowds.restore(name, max(guests))
        for number, (user, turn) in enumerate(_turns(known, list(guests), (batches + 1) * _BATCH)):
            if number == _BATCH:  # the first batch compiles the rules that it needs
                spent.clear(), trips.clear()
                before = database_seconds()
            visitor.evict(user)
            with charging("`context`"):
                visitor.ask(user, known[-2], turn[0])
            with charging("`add`"):
                visitor.memory.user(user).add(turn, session=known[-2].last_session)
            if number % _BATCH == _BATCH - 1:
                with charging("embedding, learning and tracing"):
                    visitor.memory.flush()
        database = (database_seconds() - before) / (turns := batches * _BATCH)
        traced = (crowds.size(f"{name}.traces") + crowds.size(f"{name}.uses")) / (turns + _BATCH)
    figures = {f"{step}, CPU ms": seconds / turns * 1e3 for step, seconds in spent.items()}
    figures |= {"PostgreSQL's backends, CPU ms": database * 1e3}
    figures |= {f"{step}, round trips": trips[step] / turns for step in ("`context`", "`add`")}
    figures |= {"its trace and use counts, bytes": traced}
    table("One turn of a cold user of 2,000 messages", {f"mean of {turns}": figures})
    return {"app seconds": sum(spent.values()) / turns, "database seconds": database, "turn bytes": traced}


@contextlib.contextmanager
def _hosting(crowds: Crowds, name: str, users: int, guests: dict[int, int]) -> Iterator[None]:
    """A user who is added to, or has a longer history, is a guest, so that the store stays as it was loaded."""
    crowds.restore(name, users)
    crowds.copy(name, guests)
    yield
    crowds.restore(name, users)


def _turns(known: list[History], users: list[int], count: int) -> Iterator[tuple[int, list[dict]]]:
    """Real pairs of messages, from each set alike."""
    messages = known[-1].messages
    for number, at in enumerate(random.Random(0).sample(range(0, len(messages), 2), count)):
        pair = zip(messages[at : at + 2], ("user", "assistant"), strict=True)
        yield users[number % len(users)], [plain(message) | {"role": role} for message, role in pair]


def main() -> None:
    parser = arguments(__doc__)
    for name, what in (("postgres", "a postgresql:// URL"), ("valkey", "the path of valkey-server")):
        default = os.environ.get(variable := f"BETHINK_TEST_{name.upper()}")
        parser.add_argument(f"--{name}", default=default, required=not default, help=f"{what}; or set {variable}")
    parser.add_argument("--users", type=int, default=10_000, help="in the larger store; the smaller has a tenth")
    parser.add_argument("--samples", type=int, default=990, help="users timed in each store")
    parser.add_argument("--reload", action="store_true", help="load again, as after changing how text is analysed")
    parts = ["latency", "memory", "redis", "capacity"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    given = parser.parse_args()
    crowds, users, stores = Crowds(given.postgres, histories(given.folder)), given.users, {}
    crowds.seed(again=given.reload)
    for count in (users // 10, users):
        stores[count], sizes = crowds.store(count, again=given.reload)
        crowds.restore(stores[count], count)
    print(
        f"Each user has a copy, made in SQL, of one of {len(crowds.histories) - 2} real histories of {USUAL} messages "
        "and of its real vectors.\nMost vectors of the user of 20,000 messages are synthetic. Questions are embedded "
        "by the real model.\nA cold user is not in this process; PostgreSQL's own cache is left as it is."
    )
    if "latency" in given.only:
        latencies(crowds, stores, given.samples)
    if "memory" in given.only:
        visited = range(1, min(users, given.samples * 2) + 1)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            grown = fresh.submit(growth, crowds.url(stores[users]), crowds.histories, visited).result()
        table(f"Memory over {len(visited):,} users", {"MiB": grown})
    if "redis" in given.only:
        redis_gain(crowds, stores[users], users, given.valkey, max(given.samples // 33, 1))
    if "capacity" in given.only:
        each = {name: size / users / USUAL for name, size in sizes.items() if size >= users * USUAL}
        each["all"] = sum(sizes.values()) / users / USUAL
        texts = [message["content"] for history in crowds.histories[:-2] for message in history.messages]
        table(
            "For each message", {"bytes, with indexes": each | {"its text": len("".join(texts).encode()) / len(texts)}}
        )
        measured = turn_cost(crowds, stores[users], users, max(given.samples // 100, 1)) | {
            "message bytes": each["all"]
        }
        capacity.FIGURES.parent.mkdir(exist_ok=True)
        capacity.FIGURES.write_text(json.dumps(measured))
        capacity.report(measured)


if __name__ == "__main__":
    main()
