"""Containers that grow without being rebuilt."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]
K = TypeVar("K", bound=Hashable)


class Columns:
    """Named arrays of one length, read as attributes. Rows start as zeros."""

    def __init__(self, **dtypes: DTypeLike) -> None:
        self._arrays = {name: np.zeros(0, dtype) for name, dtype in dtypes.items()}
        self._length = 0
        self.extend(0)

    def __getattr__(self, name: str) -> Array:
        raise AttributeError(name)  # `extend` sets the real ones

    def __len__(self) -> int:
        return self._length

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._arrays.values())

    def arrays(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in self._arrays}

    def load(self, arrays: Mapping[str, Array]) -> None:
        """Append what `arrays` gave."""
        self.extend(len(arrays[next(iter(self._arrays))]), **arrays)

    def extend(self, count: int, **values: ArrayLike) -> None:
        start, self._length = self._length, self._length + count
        for name, array in self._arrays.items():
            if self._length > len(array):
                self._arrays[name] = np.zeros((self._length + self._length // 16 + 8, *array.shape[1:]), array.dtype)
                self._arrays[name][:start] = array[:start]
            view = self._arrays[name][: self._length]
            if name in values:
                view[start:] = values[name]
            self.__dict__[name] = view  # last, for a thread that reads without the lock


class Codebook(Generic[K]):
    """Numbers each distinct value, in the order first seen."""

    def __init__(self) -> None:
        self._numbering: defaultdict[K, int] = defaultdict(itertools.count().__next__)
        self.codes: Mapping[K, int] = self._numbering

    def __len__(self) -> int:
        return len(self.codes)

    def encode(self, values: Iterable[K]) -> Array:
        return np.fromiter(map(self._numbering.__getitem__, values), np.int32)


def ranges(starts: Array, counts: Array) -> Array:
    """Concatenate `arange(start, start + count)` for each pair."""
    ends = np.cumsum(counts, dtype=np.int64)
    joined: Array = np.arange(ends[-1] if len(ends) else 0) + np.repeat(starts - (ends - counts), counts)
    return joined


def relative(scores: Array) -> Array:
    return scores / max(float(scores.max(initial=0)), 1e-9)


def top(scores: Array, count: int) -> Array:
    """Return the positions of the highest scores above zero, best first."""
    if len(scores) > 20 * count:
        # The best of a sample bound the best of all, and so spare partitioning the whole.
        sample = scores[::8]
        sample = sample[sample > 0]  # partitioning is slow among many equal values
        chosen = np.flatnonzero(scores >= np.partition(sample, -count)[-count] if len(sample) >= count else scores > 0)
    else:
        chosen = np.flatnonzero(scores > 0)
    chosen = chosen[::-1]  # a tie goes to the later row
    return chosen[np.argsort(-scores[chosen], kind="stable")[:count]]
