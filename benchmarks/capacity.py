"""Works out the machines and the monthly cost for many users, from the figures that scale.py saved."""

import argparse
import json
import math

from corpus import CACHE

FIGURES = CACHE / "scale.json"
ASSUMED = {
    "users": (1_000_000, "users, all of them active"),
    "turns": (100, "turns for each user in a month, each of two messages"),
    "months": (12, "months of history, with nothing archived"),
    "peak": (3, "times the mean load at the busiest hour"),
    "busy": (0.5, "of each core in use at that hour; the rest is for HTTP, vacuum and bursts"),
    "slack": (1.5, "times the measured bytes on each disk, for dead rows, the log and free space"),
    "copies": (2, "copies of the database: a primary and a standby"),
    "disk": (0.115, "dollars for a GB-month of database disk"),
    "backup": (0.095, "dollars for a GB-month of backup, of which there is one copy"),
    "machine_cores": (8, "cores in a server or worker"),
    "machine": (250, "dollars a month for one"),
    "database_cores": (8, "cores in a database machine"),
    "database": (700, "dollars a month for one, without its disk"),
    "database_gb": (4000, "GB of disk on one, at most"),
}
_SECONDS_IN_A_MONTH = 30 * 86400


def report(measured: dict[str, float], **changed: float) -> None:
    given = {name: value for name, (value, _) in ASSUMED.items()} | changed
    a = argparse.Namespace(**given)
    rate = a.users * a.turns / _SECONDS_IN_A_MONTH * a.peak
    stored = a.users * a.turns * a.months * (2 * measured["message bytes"] + measured["turn bytes"]) / 1e9
    cores, database_cores = (rate * measured[name] / a.busy for name in ("app seconds", "database seconds"))
    machines = math.ceil(cores / a.machine_cores) + 1
    shards = math.ceil(max(database_cores / a.database_cores, stored * a.slack / a.database_gb))
    storage = stored * (a.slack * a.copies * a.disk + a.backup)
    rent = machines * a.machine + shards * a.copies * a.database
    print("\n| Assumed | |\n|---|---|")
    for name, (_, meaning) in ASSUMED.items():
        print(f"| `--{name.replace('_', '-')}` | {given[name]:,} {meaning} |")
    print("\n| Derived | |\n|---|---|")
    for name, figure in {
        "Turns a second at the peak": f"{rate:,.0f}",
        "Cores for servers and workers": f"{cores:,.1f}",
        "Machines for them, with one spare": machines,
        "Cores for PostgreSQL": f"{database_cores:,.1f}",
        "Stored, GB": f"{stored:,.0f}",
        "Databases, each with its standby": shards,
        "**Storage for a user in a month**": f"**${storage / a.users:.4f}**",
        "Machines for a user in a month": f"${rent / a.users:.4f}",
        "Both, for everyone": f"${storage + rent:,.0f}",
    }.items():
        print(f"| {name} | {figure} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, (value, meaning) in ASSUMED.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=float, default=value, help=meaning)
    given = vars(parser.parse_args())
    if not FIGURES.exists():
        parser.error("run benchmarks/scale.py first")
    report(json.loads(FIGURES.read_bytes()), **given)


if __name__ == "__main__":
    main()
