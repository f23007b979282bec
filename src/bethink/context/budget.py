"""Decides which turns stay. Plain functions over values: the same conversation gives the same plan."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from bethink.context import step_log
from bethink.context.reasoning import with_reasoning_clipped, without_reasoning
from bethink.context.turns import Group, clip, grouped
from bethink.models.counters import Counter
from bethink.records.messages import RESULT_ROLES
from bethink.text.content import is_plain
from bethink.text.quoting import with_block_after

_RESULT_SHARE, _MESSAGE_SHARE, _REASONING_SHARE = 4, 2, 2
_SEAM = 4
"""What joining two texts may add to their tokens."""


def cost(group: Group, counter: Counter) -> int:
    return sum(item.size(counter) for item in group)


class TurnLimits(NamedTuple):
    prompt: int
    """The tokens of the whole prompt."""
    turns: int
    """The turns to keep whenever they fit."""
    tokens: int
    """What to spend once there are that many."""
    cached_tokens: int
    """What to spend on up to twice that many, which lets the start stay for as long again."""


def recent_turns(turns: Sequence[Group], number: int, room: int, limits: TurnLimits, counter: Counter) -> list[Group]:
    """Keep the latest turns that fit `room`, starting at a turn that stays the start for a while.

    `number` is the first turn's place in its session. Among the starts that would do, the one with the roundest number
    in binary wins. That needs no state, and it changes only now and then, so the front of the prompt stays in the
    provider's cache.
    """
    size, least = limits.prompt, limits.turns

    def capped(turn: Group) -> Group:
        # The caps depend on the window alone, so a message is clipped the same way in every prompt.
        return [clip(e, size // (_RESULT_SHARE if e.role in RESULT_ROLES else _MESSAGE_SHARE), counter) for e in turn]

    kept: list[Group] = []
    spent = 0
    for turn in map(without_reasoning, reversed(turns)):
        shown = capped(turn)
        if not kept and cost(shown, counter) > room:
            shown = _shrunk(turn, room, counter)
        spent += cost(shown, counter)
        most_turns = 2 * least + 1 if least and spent <= limits.cached_tokens else least + least // 2
        if spent > room or (spent > limits.tokens and len(kept) >= most_turns):
            break
        kept.insert(0, shown)
    first = number + len(turns) - len(kept)
    fewest = max(min(least - 1, len(kept)) if len(kept) < least + 2 else least, len(kept) // 2, min(len(kept), 1))
    if len(kept) < least - 1:
        fewest = len(kept) - len(kept) // 3
    start = max(range(first, first + len(kept) - fewest + 1), key=lambda at: at & -at or float("inf"))
    kept = kept[start - first :]
    return _with_reasoning(kept, turns[len(turns) - len(kept) :], room, counter)


def _shrunk(turn: Group, room: int, counter: Counter) -> Group:
    """Clip the latest turn to `room`. If its steps are too many for that, a log stands for them."""
    shown = squeezed(turn, room, counter, results_only=False)
    steps, _ = grouped([item for item in turn[1:-1] if not item.is_stand_in])
    if cost(shown, counter) <= room or not steps or (turn[0].role, turn[-1].role) != ("user", "assistant"):
        return shown
    question, reply = squeezed([turn[0], turn[-1]], room // 2, counter, results_only=False)
    log = step_log.written(steps, room - cost([question, reply], counter) - _SEAM, counter)
    return [replace(question, body=with_block_after(question.body, log)), reply]


def _with_reasoning(kept: list[Group], turns: Sequence[Group], room: int, counter: Counter) -> list[Group]:
    """Give the turns their reasoning back if all of it fits, or else only the tool calls, which may need it."""
    if all(is_plain(item.body) for turn in turns for item in turn):
        return kept
    for calls_only in (False, True):
        restored = [_restored(shown, turn, calls_only=calls_only) for shown, turn in zip(kept, turns, strict=True)]
        if sum(cost(turn, counter) for turn in restored) <= room:
            return restored
    return kept


def _restored(shown: Group, turn: Group, *, calls_only: bool) -> Group:
    if len(shown) != len(turn):
        return shown
    return [
        item if item.clipped or (calls_only and not item.body.get("tool_calls")) else whole
        for item, whole in zip(shown, turn, strict=True)
    ]


def squeezed(group: Group, room: int, counter: Counter, *, results_only: bool) -> Group:
    """Clip the largest messages to one size, at which all fit `room` if they can."""
    if cost(group, counter) > room:
        group = [with_reasoning_clipped(item, room // _REASONING_SHARE, counter) for item in group]
    sizes = [item.size(counter) for item in group]
    open_to_it = [at for at, item in enumerate(group) if item.role in RESULT_ROLES or not results_only]
    left = room - sum(sizes) + sum(sizes[at] for at in open_to_it)
    result = list(group)
    for done, at in enumerate(sorted(open_to_it, key=sizes.__getitem__)):
        result[at] = clip(group[at], left // (len(open_to_it) - done), counter)
        left -= result[at].size(counter)
    return result
