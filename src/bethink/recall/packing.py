"""Chooses what to show within a budget, by value for each token, and writes it out."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from bethink.index.arrays import Array
from bethink.recall.pool import Pool
from bethink.records.times import DAY
from bethink.text.quoting import quoted, speaker

_HEADING, _LABEL = 7, 2
_COST_WEIGHT = 1.0


class Line(NamedTuple):
    """One chosen passage, with its place in its message."""

    at: datetime
    seq: int
    start: int
    end: int
    length: int
    role: str
    name: str | None
    text: str
    remark: str | None


def by_value(pool: Pool, odds: Array, eligible: Array) -> list[int]:
    """Order candidates by their odds for each token. The leader comes first whatever it costs."""
    value = odds - _COST_WEIGHT * np.log(pool.index.rows.tokens[pool.rows] + float(_HEADING + _LABEL))
    value[np.where(eligible, odds, -np.inf).argmax()] = np.inf
    order = np.argsort(-value, kind="stable")
    return order[eligible[order]].tolist()  # type: ignore[no-any-return]


def fill(pool: Pool, order: Sequence[int], budget: float, tokens: Array, *, by_time: bool) -> tuple[list[int], int]:
    """Take candidates in order while their stored sizes fit. Return them, and what they should cost."""
    offset = pool.question.now.utcoffset()
    days = ((pool.at + (int(offset.total_seconds()) * 10**6 if offset else 0)) // DAY).tolist()
    costs, seqs = tokens.tolist(), pool.seqs.tolist()
    taken, spent = [], 0
    headed: set[int] = set()
    labelled: set[int] = set()
    for i in order:
        cost = costs[i] + (1 if seqs[i] in labelled else _LABEL) + (0 if by_time and days[i] in headed else _HEADING)
        if spent + cost <= budget:
            taken.append(i)
            spent += cost
            headed.add(days[i])
            labelled.add(seqs[i])
    return taken, spent


def render(lines: Sequence[Line], *, by_time: bool) -> str:
    """Write lines, given best first, as `speaker: text` under their dates. An ellipsis marks what is left out."""
    messages: dict[int, list[Line]] = {}
    for line in sorted(lines) if by_time else lines:
        messages.setdefault(line.seq, []).append(line)
    written, day = [], None
    for passages in messages.values():
        first = passages[0]
        if first.at.date() != day:
            day = first.at.date()
            written.append(day.isoformat())
        text, reached = "", 0
        for line in sorted(passages):
            gap = line.start - reached
            text += line.text if not gap else f" {line.text}" if gap == 1 else f" … {line.text}"
            reached = line.end
        text = text.strip() + " …" * (reached < first.length - 1)
        text += "".join(f" [{remark}]" for remark in dict.fromkeys(line.remark for line in passages) if remark)
        written.append(f"{speaker(first.role, first.name)}: {quoted(text)}")
    return "\n".join(written)
