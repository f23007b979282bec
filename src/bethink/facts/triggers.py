"""Why a message is worth learning from, and which stretches of conversation go to a model."""

import enum
from collections.abc import Mapping
from typing import NamedTuple


class Trigger(enum.IntFlag):
    """A reason to learn from a message. It is stored, so a member's value must never change."""

    TURN = 1
    SMALL_TALK = 2
    REMEMBER = 4
    FORGET = 8
    ENTITY = 16
    SELF = 32
    SOLUTION = 64
    STATEMENT = 128
    PERIODIC = 256
    FAILED = 512
    REGENERATED = 1024


_WORDING = {
    Trigger.REMEMBER: "it asks to remember something",
    Trigger.FORGET: "it asks to forget something",
    Trigger.ENTITY: "it names a key entity",
    Trigger.SELF: "the speaker says something of themselves",
    Trigger.SOLUTION: "it confirms a solution",
    Trigger.STATEMENT: "a rule reads a fact in it",
    Trigger.PERIODIC: "it completes a run of turns",
    Trigger.REGENERATED: "it replaces a reply",
    Trigger.FAILED: "reading it failed; the audit trail has the error",
}
_URGENT = Trigger.REMEMBER | Trigger.ENTITY | Trigger.SELF | Trigger.SOLUTION | Trigger.STATEMENT
# A new user's first statements are read at once. The calls that this costs are saved up later.
_FIRST_CALLS = 8


def explained(triggers: int) -> tuple[list[str], str]:
    """Return the names of the triggers that fired, and why they did or none did."""
    fired = [trigger for trigger in _WORDING if triggers & trigger]
    if fired:
        return [str(trigger.name).lower() for trigger in fired], "; ".join(_WORDING[trigger] for trigger in fired)
    if triggers & Trigger.SMALL_TALK:
        return [], "it is small talk"
    return [], "it states nothing lasting" if triggers & Trigger.TURN else "it is not the user's"


class Schedule(NamedTuple):
    """How far the models have got with one user, and what that has cost."""

    unread: int
    turns: int
    calls: int


def windows(triggers: Mapping[int, int], schedule: Schedule, every: int) -> tuple[list[range], Schedule]:
    """Cut the unread messages into stretches of one call each, at no more than a call for `every` turns."""
    found: list[range] = []
    turns, worth, urgent = 0, False, False

    def close(end: int, *, due: bool) -> None:
        nonlocal schedule, turns, worth, urgent
        affordable = schedule.calls < max(_FIRST_CALLS, (schedule.turns + turns) / every)
        if (due and (affordable or not worth)) or turns >= 2 * every:
            calls = schedule.calls
            if worth:
                found.append(range(schedule.unread, end))
                calls += 1
            schedule = Schedule(end, schedule.turns + turns, calls)
            turns, worth, urgent = 0, False, False

    for seq, fired in triggers.items():
        if fired & Trigger.TURN:
            close(seq, due=turns >= every)
            turns += 1
            worth |= not fired & (Trigger.SMALL_TALK | Trigger.FORGET)
            urgent |= bool(fired & _URGENT)
        elif fired & Trigger.REGENERATED and not turns:  # what a model read in the old reply has gone with it
            worth = urgent = True
    if triggers:
        last = max(triggers)
        close(last + 1, due=urgent or (turns >= every and not triggers[last] & Trigger.TURN))
    return found, schedule
