"""Finds the runs of messages that two sequences share, allowing for gaps in both."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from bethink.records.messages import Incoming, MessageFingerprint

# Where the same messages recur very often, only the first and the latest places are tried, which keeps the cost linear.
_FIRST_PLACES, _LATEST_PLACES = 4, 28


class Run(NamedTuple):
    """`size` incoming messages from `position` on are the stored ones from `place` on."""

    position: int
    place: int
    size: int


def is_same(fingerprint: MessageFingerprint, message: Incoming) -> bool:
    """Say whether a stored message has the words of an incoming one, and any id or time that it gives."""
    if fingerprint.digest != message.digest and fingerprint.digest != message.whole_digest:
        return False
    return fingerprint.key == message.key if message.key else message.at in (None, fingerprint.at)


def run_size(stored: Sequence[MessageFingerprint], place: int, incoming: Sequence[Incoming], position: int) -> int:
    """Return how many messages in a row are the same from these two starts."""
    size, most = 0, min(len(stored) - place, len(incoming) - position)
    while size < most and is_same(stored[place + size], incoming[position + size]):
        size += 1
    return size


def overlap(stored: Sequence[MessageFingerprint], incoming: Sequence[Incoming]) -> int:
    """Return the most messages with which `stored` ends and `incoming` starts."""
    places = [at for at in range(max(len(stored) - len(incoming), 0), len(stored)) if is_same(stored[at], incoming[0])]
    for place in _thinned(places):
        if run_size(stored, place, incoming, 0) == len(stored) - place:
            return len(stored) - place
    return 0


def shared_runs(stored: Sequence[MessageFingerprint], incoming: Sequence[Incoming]) -> list[Run]:
    """Match the incoming messages in order, each run as long as it can be. No stored message is used twice."""
    places: defaultdict[int, list[int]] = defaultdict(list)
    for place, fingerprint in enumerate(stored):
        places[fingerprint.digest].append(place)
    used = [False] * len(stored)
    runs: list[Run] = []
    position = 0
    while position < len(incoming):
        message = incoming[position]
        resumed = runs[-1].place + runs[-1].size if runs else len(stored)
        # After a gap of a few messages, the conversation most likely goes on just where it was.
        nearby = range(resumed, min(resumed + _FIRST_PLACES, len(stored)))
        elsewhere = _thinned(places.get(message.digest) or places.get(message.whole_digest) or [])
        best = Run(position, 0, 0)
        for place in [*nearby, *reversed(elsewhere)]:
            size = 0
            while _continues(stored, used, place + size, incoming, position + size):
                size += 1
            ends_both = (position + size, place + size) == (len(incoming), len(stored))
            if size > best.size or (size and size == best.size and ends_both):
                best = Run(position, place, size)
        if best.size:
            used[best.place : best.place + best.size] = [True] * best.size
            runs.append(best)
        position += max(best.size, 1)
    return runs


def _continues(
    stored: Sequence[MessageFingerprint], used: list[bool], place: int, incoming: Sequence[Incoming], position: int
) -> bool:
    if place >= len(stored) or position >= len(incoming):
        return False
    return not used[place] and is_same(stored[place], incoming[position])


def _thinned(places: list[int]) -> list[int]:
    if len(places) <= _FIRST_PLACES + _LATEST_PLACES:
        return places
    return places[:_FIRST_PLACES] + places[-_LATEST_PLACES:]
