"""Tells which messages of a call a session already holds.

Clients send the new messages, the latest few, or everything, and people do repeat themselves. Where
the evidence is weak, a message counts as new: a copy does less harm than a loss.
"""

from collections.abc import Sequence
from typing import NamedTuple

from bethink.records.messages import Incoming, Trace

_SLACK = 1000


class Alignment(NamedTuple):
    known: list[Trace]
    """The stored forms of the first incoming messages. The rest are new."""
    replaced: list[Trace]
    """Stored messages that the incoming ones take the place of."""


def reach(incoming: Sequence[Incoming], transcript: bool | None) -> int:
    """Return how many of the session's latest messages `align` needs."""
    if transcript:
        return 2**31 - 1
    return len(incoming) + (_SLACK if _turns(incoming) > 1 else 1)


def align(
    stored: Sequence[Trace], incoming: Sequence[Incoming], transcript: bool | None, *, reading: bool = False
) -> Alignment:
    """`stored` is what `reach` asked for. Neither side includes system text.

    A reader who passes what the session ends with has added it just before, and has not said it twice.
    """
    if transcript is False or not stored or not incoming:
        return Alignment([], [])
    if transcript:
        size = _run(stored, incoming, 0)
        return Alignment(list(stored[:size]), list(stored[size:]))
    start, size = _longest_run(stored, incoming)
    run, end = stored[start : start + size], start + size
    if end == len(stored) and (reading or size < len(incoming)):
        return Alignment(list(run), [])
    whole = start == 0 and len(stored) < reach(incoming, None)
    exchange = _turns(run) and any(trace.role == "assistant" for trace in run)
    certain = _turns(run) > 1 or any(message.key for message in incoming[:size])
    if not (certain or exchange):
        return Alignment([], [])
    # Clients leave out what they do not show, such as tool calls, so the match may skip stored messages.
    known = list(run)
    for position in range(end, len(stored)):
        if len(known) < len(incoming) and _same(stored[position], incoming[len(known)]):
            known.append(stored[position])
            end = position + 1
    # The latest few turns may start just before one that was edited, or that another client added.
    certain = certain or _turns(known) > 2
    if not (certain or whole):
        return Alignment([], [])
    rest = incoming[len(known) :]
    if certain and rest and rest[0].role == "assistant" and known[-1].role == "user":
        return Alignment(known, reply_at(stored, end))
    return Alignment(known, [])


def reply_at(stored: Sequence[Trace], start: int) -> list[Trace]:
    """Return the messages from `start` up to the user's next."""
    end = next((at for at in range(start, len(stored)) if stored[at].role == "user"), len(stored))
    return list(stored[start:end])


def _longest_run(stored: Sequence[Trace], incoming: Sequence[Incoming]) -> tuple[int, int]:
    """Find where the most incoming messages match, from the first on. A tie goes to the later place."""
    best = (0, 0)
    first = incoming[0].digest
    for start in (at for at, trace in enumerate(stored) if trace.digest == first):
        if len(stored) - start < best[1]:
            break
        if (size := _run(stored, incoming, start)) and size >= best[1]:
            best = (start, size)
    return best


def _run(stored: Sequence[Trace], incoming: Sequence[Incoming], start: int) -> int:
    size, most = 0, min(len(incoming), len(stored) - start)
    while size < most and _same(stored[start + size], incoming[size]):
        size += 1
    return size


def _same(trace: Trace, message: Incoming) -> bool:
    if trace.digest != message.digest:
        return False
    return trace.key == message.key if message.key else message.at in (None, trace.at)


def _turns(messages: Sequence[Trace] | Sequence[Incoming]) -> int:
    return sum(message.role == "user" for message in messages)
