"""Estimates how much of a prompt a provider's cache holds: the start that it shares with the session's last one."""

from collections.abc import Hashable, Sequence

import numpy as np
from cachetools import LRUCache

from bethink.index.arrays import Array
from bethink.records.messages import Body
from bethink.text.content import searchable, to_json

_BLOCK_CHARACTERS = 64
_MOST_BLOCKS = 2_000_000


class Prefixes:
    """Keeps the hashes of each session's last prompt, and none of its text. It is not safe between threads."""

    def __init__(self) -> None:
        # An array has a cost of its own, however short it is.
        self._last: LRUCache[Hashable, Array] = LRUCache(_MOST_BLOCKS, getsizeof=lambda blocks: len(blocks) + 64)

    def repeated_share(self, session: Hashable, tools: Sequence[Body], messages: Sequence[Body]) -> float:
        """Take a session's next prompt, and return the share of it that repeats the start of the one before."""
        text = "\n".join([*map(to_json, tools), *(f"{body['role']}\n{searchable(body)}" for body in messages)])
        starts = range(0, len(text), _BLOCK_CHARACTERS)[: _MOST_BLOCKS // 2]
        blocks = np.array([hash(text[start : start + _BLOCK_CHARACTERS]) for start in starts], np.int64)
        before = self._last.get(session, blocks[:0])
        self._last[session] = blocks
        shared = min(len(before), len(blocks))
        differing = np.flatnonzero(before[:shared] != blocks[:shared])
        repeated = int(differing[0]) if len(differing) else shared
        return min(repeated * _BLOCK_CHARACTERS / len(text), 1.0)
