"""What `context` hands over to be traced, and the id by which a turn is named."""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from bethink.records.messages import Body
from bethink.records.names import UserKey

_TURN_ID = re.compile(r"t-([0-9a-f]{15})-([0-7][0-9a-f]{7})-[0-9a-f]{4}")


class TurnKey(NamedTuple):
    """Identifies a user's turn: its time, and a number that tells apart the turns of one microsecond."""

    at: int
    number: int


class PromptTrace(NamedTuple):
    """What one prompt was made of."""

    digest: int
    asked: int | None
    """The question's seq, if it is stored already."""
    shown: Sequence[int]
    """The stored messages that stand whole."""
    unstored: Sequence[Body]
    """The others that stand whole, system text among them."""
    clipped: Sequence[Body]
    """What it holds of those that were too long."""
    left_out: Sequence[Body]
    """What the caller passed that is neither stored nor whole in the prompt."""
    memory: Sequence[str]
    """Its facts, summaries and recalled passages."""


def turn_id(owner: UserKey, key: TurnKey) -> str:
    """Return a turn's public id. It holds enough to store feedback before the trace itself is written."""
    check = zlib.crc32(f"{owner.tenant}\0{owner.user}\0{key.at}\0{key.number}".encode()) & 0xFFFF
    return f"t-{key.at % 16**15:015x}-{key.number:08x}-{check:04x}"


def turn_key(owner: UserKey, identifier: str) -> TurnKey | None:
    """Return the key in a turn's id, or None unless it is the id of a turn of this user's."""
    match = _TURN_ID.fullmatch(identifier)
    key = TurnKey(int(match[1], 16), int(match[2], 16)) if match else None
    return key if key and turn_id(owner, key) == identifier else None
