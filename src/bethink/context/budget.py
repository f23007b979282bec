"""Decides which turns stay. Plain functions over values: the same conversation gives the same plan."""

from collections.abc import Sequence

from bethink.context.turns import Group, clip
from bethink.models.counters import Counter
from bethink.records.messages import RESULT_ROLES

_RESULT_SHARE, _MESSAGE_SHARE = 4, 2


def cost(group: Group, counter: Counter) -> int:
    return sum(counter.message(item.body) for item in group)


def recent_turns(
    turns: Sequence[Group], number: int, room: int, limits: tuple[int, int, int], counter: Counter
) -> list[Group]:
    """Keep the latest turns that fit `room`, starting at a turn that stays the start for a while.

    `number` is the first turn's place in its session. `limits` are the prompt's size, the turns to keep
    whenever they fit, and the tokens to spend once there are that many. Among the starts that would do,
    the one with the roundest number in binary wins. That needs no state, and it changes only now and
    then, so the front of the prompt stays in the provider's cache.
    """
    size, least, wanted = limits
    kept: list[Group] = []
    spent = 0
    for turn in reversed(turns):
        # The caps depend on the window alone, so a message is clipped the same way in every prompt.
        shown = [clip(e, size // (_RESULT_SHARE if e.role in RESULT_ROLES else _MESSAGE_SHARE), counter) for e in turn]
        if not kept and cost(shown, counter) > room:
            shown = squeezed(turn, room, counter, results_only=False)
        spent += cost(shown, counter)
        if spent > room or (spent > wanted and len(kept) >= least + least // 2):
            break
        kept.insert(0, shown)
    first = number + len(turns) - len(kept)
    fewest = max(min(least - 1, len(kept)) if len(kept) < least + 2 else least, (len(kept) + 1) // 2)
    if len(kept) < least - 1:
        fewest = len(kept) - len(kept) // 3
    start = max(range(first, first + len(kept) - fewest + 1), key=lambda at: at & -at or float("inf"))
    return kept[start - first :]


def squeezed(group: Group, room: int, counter: Counter, *, results_only: bool) -> Group:
    """Clip the largest messages to one size, at which all fit `room` if they can."""
    sizes = [counter.message(item.body) for item in group]
    open_to_it = [at for at, item in enumerate(group) if item.role in RESULT_ROLES or not results_only]
    left = room - sum(sizes) + sum(sizes[at] for at in open_to_it)
    result = list(group)
    for done, at in enumerate(sorted(open_to_it, key=sizes.__getitem__)):
        result[at] = clip(group[at], left // (len(open_to_it) - done), counter)
        left -= counter.message(result[at].body)
    return result


def current_turn(groups: Sequence[Group], room: int, counter: Counter) -> list[Group]:
    """Fit the question and the work done on it since. The question and the latest step always stay."""
    entries = [item for group in groups for item in group]
    if len(groups) < 2 or cost(entries, counter) <= room:
        return [squeezed(group, room, counter, results_only=True) for group in groups]
    question, *steps, latest = groups
    room -= cost(question, counter)
    shortened = [squeezed(step, room // _RESULT_SHARE, counter, results_only=True) for step in steps]
    earlier = min(sum(cost(step, counter) for step in shortened), room // 2)
    latest = squeezed(latest, room - earlier, counter, results_only=True)
    room -= cost(latest, counter)
    kept = [latest]
    for step in reversed(shortened):
        if (room := room - cost(step, counter)) < 0:
            break
        kept.insert(0, step)
    return [question, *kept]
