"""Arrays that stay in the database, in pages, of which a search reads a few."""

import enum
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from bethink.recall.columns import Array, ranges
from bethink.store.users import Outdated


class Kind(enum.IntEnum):
    ABOUT = 0
    HEAD = 1
    """What a process holds of the index. It is read whole."""
    TERMS = 2
    POSTINGS = 3
    STREAM = 4


DTYPES = {
    Kind.TERMS: np.dtype([("code", "<u4"), ("frequency", "<u4"), ("start", "<u4")]),
    Kind.POSTINGS: np.dtype([("row", "<u4"), ("count", "u1")]),
    Kind.STREAM: np.dtype("<u4"),
}
# Small enough that neither database moves a page out of its row. Every item's size divides it.
_PAGE_BYTES, _HEAD_PAGE_BYTES = 1800, 2**20
TERMS_IN_A_PAGE = _PAGE_BYTES // DTYPES[Kind.TERMS].itemsize

Read = Callable[[Kind, Sequence[int]], list[bytes]]


def cut(kind: Kind, data: bytes) -> Iterator[tuple[int, int, bytes]]:
    size = _PAGE_BYTES if kind in DTYPES else _HEAD_PAGE_BYTES
    return ((int(kind), start // size, data[start : start + size]) for start in range(0, len(data), size))


class PagedTerms:
    """The terms of the passages that were there when the pages were made."""

    def __init__(self, read: Read, firsts: Array) -> None:
        """`firsts` has the first code of each page of terms."""
        self._read, self.firsts = read, firsts

    def frequencies(self, codes: Array) -> Array:
        return self._entries(codes)["frequency"].astype(np.int64)

    def lookup(self, codes: Array) -> tuple[Array, Array, Array]:
        """Return each code's frequency, and the row and the count of each of their postings."""
        entries = self._entries(codes)
        frequency = entries["frequency"].astype(np.int64)
        postings = self._take(Kind.POSTINGS, ranges(entries["start"], frequency))
        return frequency, postings["row"].astype(np.intp), postings["count"]

    def stream(self, positions: Array) -> Array:
        return self._take(Kind.STREAM, positions)

    def _entries(self, codes: Array) -> Array:
        found = np.zeros(len(codes), DTYPES[Kind.TERMS])
        if len(codes) and len(self.firsts):
            terms = self._pages(Kind.TERMS, np.unique(np.maximum(self.firsts.searchsorted(codes, "right") - 1, 0)))
            nearest = terms.take(terms["code"].searchsorted(codes), mode="clip")
            found[nearest["code"] == codes] = nearest[nearest["code"] == codes]
        return found

    def _take(self, kind: Kind, positions: Array) -> Array:
        size = _PAGE_BYTES // DTYPES[kind].itemsize
        page = positions // size
        numbers = np.unique(page[np.diff(page, prepend=-1) != 0])
        taken: Array = self._pages(kind, numbers).take(positions + (numbers.searchsorted(page) - page) * size)
        return taken

    def _pages(self, kind: Kind, numbers: Array) -> Array:
        if len(found := self._read(kind, numbers.tolist())) < len(numbers):
            raise Outdated
        return np.frombuffer(b"".join(found), DTYPES[kind])
