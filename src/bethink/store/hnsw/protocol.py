"""What bethink asks of a vector index."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from bethink.errors import StoreError

Keys = NDArray[np.int64]
Int8s = NDArray[np.int8]
PART_BITS = 24
"""A key is a message's seq, above this many bits for the number of its passage."""


class VectorIndexError(StoreError):
    """The index cannot be reached, or lacks the collection."""


class VectorIndex(Protocol):
    """Named collections of vectors, compared by cosine. Each method may raise VectorIndexError."""

    home: str

    def keys(self, name: str) -> Keys:
        """Return all that a collection holds, which is nothing if it does not exist."""

    def add(self, name: str, keys: Keys, vectors: Int8s) -> None:
        """Add vectors under their keys, creating the collection if need be."""

    def build(self, name: str) -> None:
        """Make the graph, if there is none yet. That is quicker once the vectors are in."""

    def remove(self, name: str, keys: Keys) -> None:
        """Remove the vectors that have these keys."""

    def drop(self, name: str) -> None:
        """Delete a collection, if it exists."""

    def nearest(self, name: str, direction: NDArray[np.float32], count: int, among: Keys | None = None) -> Keys:
        """Return the keys of the `count` nearest vectors. The search is approximate, unless `among` some keys."""

    def fetch(self, name: str, keys: Keys) -> tuple[Keys, Int8s]:
        """Return those that are there, in any order, exactly as they were added."""

    def close(self) -> None:
        """Close the index's own connections."""
