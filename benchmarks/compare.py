"""Reruns the comparisons of speed and cost on this machine, and writes their tables into docs/benchmarks.md.

It needs Linux, the repository's history for release 0.1.0, and an otherwise idle machine.
"""

import os
import platform
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import cost
import operations
import proxy
import serving
import speed
from builds import TODAY, Build, released
from corpus import arguments
from report import Table, publish

_AS_AVX2 = {
    "CT2_FORCE_CPU_ISA": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
}


def machine(*, as_avx2: bool) -> str:
    about = Path("/proc/cpuinfo").read_text()
    name, family = (re.search(rf"{field}\s*: (.*)", about)[1] for field in ("model name", "cpu family"))
    vectors = "AVX-512" if "avx512f" in about and not as_avx2 else "AVX2 and no AVX-512"
    cores, python = len(os.sched_getaffinity(0)), platform.python_version()
    return f"The machine has {cores} cores of {name} (family {family}), with {vectors}, and Python {python}."


def many_users(folder: Path, builds: Sequence[Build], postgres: str) -> Table:
    """Run each build's own `scale.py`, and return what it gives for 1,000,000 messages."""
    columns = []
    for build in builds:
        script = build.source.parent / "benchmarks" / "scale.py"
        options = ["--postgres", postgres, "--valkey", "unused", "--only", "latency"]
        printed, _ = build.python(script, folder, *options).communicate()
        columns.append(dict(re.findall(r"^\| (.* ms) \| \S+ \| (\S+) \|", printed, re.MULTILINE)))
        if not columns[-1]:
            raise SystemExit(f"{script} failed")
    rows = [[figure, *(column[figure] for column in columns)] for figure in columns[0]]
    return Table(["1,000,000 messages", *(build.name for build in builds)], rows)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--peers", help="the Python of an environment with mem0 and MemPalace")
    parser.add_argument("--postgres", default=os.environ.get("BETHINK_TEST_POSTGRES"), help="a postgresql:// URL")
    parser.add_argument("--avx2", action="store_true", help="keep the models from using AVX-512")
    parser.add_argument("--only", nargs="+", metavar="TABLE", help="rerun only these")
    given = parser.parse_args()
    folder, builds = given.folder.resolve(), [TODAY, released()]
    if given.avx2:
        os.environ.update(_AS_AVX2)
    comparisons: dict[str, Callable[[], object]] = {
        "peers": lambda: "\n\n".join(map(str, speed.beside_peers(folder, given.peers))),
        "histories": lambda: speed.long_histories(folder, [1000, 10_000, 100_000]),
        "growth": operations.growth,
        "commands": lambda: operations.commands(builds),
        "paste": lambda: speed.paste_delay(folder),
        "throughput": lambda: serving.throughput(folder, builds, serving.Load()),
        "proxy": lambda: proxy.added(folder, builds, proxy.Sizes()),
        "resent": lambda: proxy.resent(folder, builds, proxy.Sizes()),
        "postgres": lambda: many_users(folder, builds, given.postgres),
        "cost": lambda: cost.costs(folder),
    }
    wanted = given.only or list(comparisons)
    if unknown := set(wanted) - comparisons.keys():
        parser.error(f"there is no table {', '.join(unknown)}; choose from {', '.join(comparisons)}")
    for name in ("peers", "postgres"):
        if name in wanted and not getattr(given, name):
            parser.error(f"give --{name}, or leave that table out with --only")
    publish("machine", machine(as_avx2=given.avx2))
    for name in wanted:
        table = comparisons[name]()
        print(f"\n{name}\n\n{table}", flush=True)
        publish(name, table)


if __name__ == "__main__":
    main()
