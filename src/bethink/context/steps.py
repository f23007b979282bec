"""Fits the steps of the turn in hand: each a tool call with its results. Plain functions over values.

A turn that outgrows its room is compacted to well under it, and then grows undisturbed. The turn is replayed from its
first step to find where that last happened, so the prompt's prefix seldom moves, and no state is needed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from bethink.context import step_log
from bethink.context.budget import cost, squeezed
from bethink.context.turns import Entry, Group, shortened
from bethink.models.counters import Counter
from bethink.records.messages import RESULT_ROLES

_COMPACTED = 0.4
"""The share of its room that a turn takes just after it is compacted."""
_LOG_SHARE, _MOST_CLIPPED_SHARE, _LEAST_CLIPPED_SHARE = 8, 6, 16
_ALLOWANCE_SHARES = (16, 4, 2)
_EXCERPT = 200
"""The characters that stay of an old, large result."""


@dataclass(frozen=True)
class FittedSteps:
    shown: list[Group]
    log: str = ""
    """What stands for the earlier steps, which are gone."""


def allowance(steps: Sequence[Group], room: int, for_memory: int, counter: Counter) -> int:
    """Return how much of `room` to set aside for a turn's steps.

    It grows in a few leaps, so that what is planned in the rest stays the same from one step to the next.
    """
    if not steps:
        return 0
    most, needed = room - for_memory, sum(cost(step, counter) for step in steps)
    leap = next((most // share for share in _ALLOWANCE_SHARES if needed <= most // share), most)
    if needed <= leap:
        return leap
    return min(max(leap, cost(squeezed(steps[-1], 0, counter, results_only=True), counter)), room)


def fit(steps: Sequence[Group], room: int, counter: Counter) -> FittedSteps:
    """Return the steps within `room`: old results are clipped first, and then the oldest steps give way to a log."""
    if sum(cost(step, counter) for step in steps) <= room:
        return FittedSteps(list(steps))
    short = [[_excerpt(item) for item in step] for step in steps]
    sizes = _Sizes(
        whole=[0, *accumulate(cost(step, counter) for step in steps)],
        clipped=[0, *accumulate(cost(step, counter) for step in short)],
        log=max(room // _LOG_SHARE, step_log.LEAST_TOKENS),
    )
    gone = clipped = 0
    for latest in range(len(steps)):
        if sizes.total(gone, clipped, latest + 1) > room:
            gone, clipped = _compacted(sizes, gone, clipped, latest, room)
    fitted = _assembled(steps, short, gone, clipped, room, counter)
    return fitted or _assembled(steps, short, len(steps) - 1, len(steps) - 1, room, counter) or _bare(steps, counter)


@dataclass(frozen=True)
class _Sizes:
    """The running totals of the steps' tokens, whole and clipped, and what is kept free for the log."""

    whole: list[int]
    clipped: list[int]
    log: int

    def total(self, gone: int, clipped: int, end: int) -> int:
        """Return the size of the steps before `end`, if those before `gone` and `clipped` are gone and clipped."""
        log = self.log if gone else 0
        return log + self.clipped[clipped] - self.clipped[gone] + self.whole[end] - self.whole[clipped]


def _compacted(sizes: _Sizes, gone: int, clipped: int, latest: int, room: int) -> tuple[int, int]:
    """Return how many steps are gone and how many are clipped or gone, once the turn is small enough."""
    two_more = 2 * (sizes.whole[latest + 1] - sizes.whole[latest])
    while (total := sizes.total(gone, clipped, latest + 1)) > room * _COMPACTED:
        in_clipped = sizes.clipped[clipped] - sizes.clipped[gone]
        if not gone:  # the log has its own cost, so it is not begun for a few clipped steps
            may_stay = room // _MOST_CLIPPED_SHARE
        else:
            may_stay = room // _LEAST_CLIPPED_SHARE if total + two_more <= room else 0
        if clipped < latest and in_clipped <= room // _MOST_CLIPPED_SHARE:
            clipped += 1
        elif in_clipped > may_stay:
            gone += 1
        else:
            break
    return gone, clipped


def _assembled(
    steps: Sequence[Group], short: Sequence[Group], gone: int, clipped: int, room: int, counter: Counter
) -> FittedSteps | None:
    """Return the steps with the latest in the room that the others leave, or None if it cannot be made to fit."""
    log = step_log.written(steps[:gone], room // _LOG_SHARE, counter) if gone else ""
    earlier = [*short[gone:clipped], *steps[clipped:-1]]
    left = room - counter.text(log) - sum(cost(step, counter) for step in earlier)
    latest = squeezed(steps[-1], left, counter, results_only=True)
    return FittedSteps([*earlier, latest], log) if cost(latest, counter) <= left else None


def _bare(steps: Sequence[Group], counter: Counter) -> FittedSteps:
    log = step_log.written(steps[:-1], 0, counter) if len(steps) > 1 else ""
    return FittedSteps([squeezed(steps[-1], 0, counter, results_only=True)], log)


def _excerpt(item: Entry) -> Entry:
    if item.role not in RESULT_ROLES or step_log.is_short(item):
        return item
    return replace(item, body=shortened(item, _EXCERPT), clipped=True)
