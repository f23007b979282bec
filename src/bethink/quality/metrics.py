"""The quality measures, worked out from the traces."""

from collections import Counter, defaultdict
from datetime import date, tzinfo

import numpy as np

from bethink.records.quality import STAGES, Day, Grades, Latency, Measures, Quality, Sessions
from bethink.records.times import from_micros
from bethink.store import trace_stats
from bethink.store.database import Database
from bethink.store.trace_stats import TraceRange
from bethink.store.traces import unpacked

_MOST_TIMED = 20_000
_CACHED_PRICE = 0.1
_COUNTS = ("turns", "replies", "mentions", "hits", "prompt_tokens", "cached_tokens", "memory_tokens", "saved_tokens")
_VOTES = ("up", "down", "completed", "uncompleted")


def measure(database: Database, span: TraceRange, zone: tzinfo) -> Quality:
    """Return the measures of a range of traces, in total and for each day. `zone` is where days begin."""
    days: defaultdict[date, Counter[str]] = defaultdict(Counter)
    total = Counter[str]()
    with database.connection() as connection:
        where = trace_stats.current(connection, span)
        for row in (*trace_stats.sums(connection, where), *trace_stats.cache_sums(connection, where)):
            counts = row._asdict()
            days[from_micros(counts.pop("quarter") * trace_stats.QUARTER, zone).date()].update(counts)
            total.update(counts)
        timings = trace_stats.timings(connection, where, total["turns"] // _MOST_TIMED + 1)
        lengths = np.array(trace_stats.sessions(connection, where), np.float64)
        verdicts = Counter(trace_stats.verdicts(connection, span))
    present, missing = verdicts["present"], verdicts["missing"]
    sessions = Sessions(0, None, None, None)
    if len(lengths):
        turns, minutes = lengths[:, 0], lengths[:, 1] / 60e6
        sessions = Sessions(len(turns), *(round(float(x), 2) for x in (turns.mean(), np.median(turns), minutes.mean())))
    return Quality(
        _measures(total),
        [Day(day, _measures(counts)) for day, counts in sorted(days.items())],
        _latency(timings),
        sessions,
        Grades(present, missing, verdicts["unneeded"], _share(present, present + missing)),
    )


def _measures(n: Counter[str]) -> Measures:
    cost = _cost(n["prompt_tokens"], n["cached_tokens"])
    full_history_cost = _cost(n["prompt_tokens"] + n["saved_tokens"], n["full_history_cached"])
    return Measures(
        **{name: n[name] for name in (*_COUNTS, *_VOTES)},
        hit_rate=_share(n["hits"], n["mentions"]),
        memory_share=_share(n["memory_tokens"], n["prompt_tokens"]),
        saved_share=_share(n["saved_tokens"], n["prompt_tokens"] + n["saved_tokens"]),
        negative_rate=_share(n["down"], n["up"] + n["down"]),
        completion_rate=_share(n["completed"], n["completed"] + n["uncompleted"]),
        cost=cost,
        full_history_cost=full_history_cost,
        saved_cost_share=_share(full_history_cost - cost, full_history_cost),
    )


def _cost(tokens: int, cached: int) -> int:
    return round(tokens - cached + _CACHED_PRICE * cached)


def _latency(timings: bytes) -> dict[str, Latency]:
    stages = unpacked(timings).reshape(-1, len(STAGES)) / 1000
    columns = dict(zip((*STAGES, "total"), (*stages.T, stages.sum(axis=1)), strict=True)) if len(stages) else {}
    return {
        name: Latency(*(round(float(x), 3) for x in (*np.percentile(times, [50, 95]), times.mean())))
        for name, times in columns.items()
    }


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole > 0 else None
