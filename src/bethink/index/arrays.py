"""The arrays behind an index: those that grow in memory, and those read in pages from the database."""

import enum
import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from bethink.store.users import Outdated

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
        """The memory that the arrays take, with their spare room."""
        return sum(array.nbytes for array in self._arrays.values())

    def arrays(self) -> dict[str, Array]:
        """Return the arrays by name."""
        return {name: getattr(self, name) for name in self._arrays}

    def load(self, arrays: Mapping[str, Array]) -> None:
        """Append what `arrays` gave."""
        self.extend(len(arrays[next(iter(self._arrays))]), **arrays)

    def extend(self, count: int, **values: ArrayLike) -> None:
        """Append `count` rows. A column that is not given is filled with zeros."""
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
        """Return the number of each value, giving new values the next numbers."""
        return np.fromiter(map(self._numbering.__getitem__, values), np.int32)


def ranges(starts: Array, counts: Array) -> Array:
    """Concatenate `arange(start, start + count)` for each pair."""
    ends = np.cumsum(counts, dtype=np.int64)
    joined: Array = np.arange(ends[-1] if len(ends) else 0) + np.repeat(starts - (ends - counts), counts)
    return joined


def relative(scores: Array) -> Array:
    """Return scores divided by the highest of them."""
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


class PageKind(enum.IntEnum):
    """The part of an index that a page holds."""

    ABOUT = 0
    HEAD = 1
    """What a process holds of the index. It is read whole."""
    TERMS = 2
    POSTINGS = 3
    STREAM = 4


DTYPES = {
    PageKind.TERMS: np.dtype([("code", "<u4"), ("frequency", "<u4"), ("start", "<u4")]),
    PageKind.POSTINGS: np.dtype([("row", "<u4"), ("count", "u1")]),
    PageKind.STREAM: np.dtype("<u4"),
}
# Small enough that neither database moves a page out of its row. Every item's size divides it.
_PAGE_BYTES, _HEAD_PAGE_BYTES = 1800, 2**20
TERMS_IN_A_PAGE = _PAGE_BYTES // DTYPES[PageKind.TERMS].itemsize

Read = Callable[[PageKind, Sequence[int]], list[bytes]]


def cut(kind: PageKind, data: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Return the pages of one part of an index, each as its kind, number and bytes."""
    size = _PAGE_BYTES if kind in DTYPES else _HEAD_PAGE_BYTES
    return ((int(kind), start // size, data[start : start + size]) for start in range(0, len(data), size))


class PagedTerms:
    """The terms of the passages that were there when the pages were made."""

    def __init__(self, read: Read, firsts: Array) -> None:
        """`firsts` has the first code of each page of terms."""
        self._read, self.firsts = read, firsts

    def frequencies(self, codes: Array) -> Array:
        """Return how many of the paged passages hold each term."""
        return self._entries(codes)["frequency"].astype(np.int64)

    def lookup(self, codes: Array) -> tuple[Array, Array, Array]:
        """Return each code's frequency, and the row and the count of each of their postings."""
        entries = self._entries(codes)
        frequency = entries["frequency"].astype(np.int64)
        postings = self._take(PageKind.POSTINGS, ranges(entries["start"], frequency))
        return frequency, postings["row"].astype(np.intp), postings["count"]

    def stream(self, positions: Array) -> Array:
        """Return the terms at some positions of the term stream."""
        return self._take(PageKind.STREAM, positions)

    def _entries(self, codes: Array) -> Array:
        found = np.zeros(len(codes), DTYPES[PageKind.TERMS])
        if len(codes) and len(self.firsts):
            terms = self._pages(PageKind.TERMS, np.unique(np.maximum(self.firsts.searchsorted(codes, "right") - 1, 0)))
            nearest = terms.take(terms["code"].searchsorted(codes), mode="clip")
            found[nearest["code"] == codes] = nearest[nearest["code"] == codes]
        return found

    def _take(self, kind: PageKind, positions: Array) -> Array:
        size = _PAGE_BYTES // DTYPES[kind].itemsize
        page = positions // size
        numbers = np.unique(page[np.diff(page, prepend=-1) != 0])
        taken: Array = self._pages(kind, numbers).take(positions + (numbers.searchsorted(page) - page) * size)
        return taken

    def _pages(self, kind: PageKind, numbers: Array) -> Array:
        if len(found := self._read(kind, numbers.tolist())) < len(numbers):
            raise Outdated
        return np.frombuffer(b"".join(found), DTYPES[kind])
