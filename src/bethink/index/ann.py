"""A very large user's vectors, which stay in an HNSW index. A search fetches the few hundred that may matter."""

import numpy as np

from bethink.index.arrays import Array, Columns
from bethink.index.index import Index
from bethink.index.vectors import Meaning, Vectors
from bethink.store.hnsw.protocol import PART_BITS, VectorIndex, VectorIndexError

_NEAREST = 150
# A filter that leaves no more than this is searched exactly. Under a wider one, the graph is searched further.
_EXACTLY, _FURTHEST = 20_000, 5000
_ENOUGH = 28


def keys_of(messages: Columns, passages: Columns, rows: Array) -> Array:
    """Return the vector index's key for each of some passages: its message's seq, and its part."""
    seqs = passages.seq[rows].astype(np.int64)
    keys: Array = seqs << PART_BITS | (rows - messages.first_row[seqs])
    return keys


class OutsideVectors(Vectors):
    """Vectors that are kept in a vector index. Memory holds only their scales, a sample, and the newest."""

    def __init__(self, index: Index, home: VectorIndex, name: str, sample: Array, sample_scale: Array) -> None:
        super().__init__(sample.shape[1], 0)
        self.rows = Columns(scale=np.float32, outside=bool)
        self.newer = Columns(vector=np.dtype((np.int8, self.dimensions)), row=np.int64)
        self.failed = False
        """Whether the collection is to be checked against the database, since it did not answer as it should."""
        self.home, self.name, self._sample = home, name, (sample, sample_scale)
        # Not the index itself, which would then be freed only by the cycle collector.
        self._messages, self._passages = index.messages, index.rows

    @property
    def nbytes(self) -> int:
        """The memory that it takes."""
        return self.rows.nbytes + self.newer.nbytes + self._sample[0].nbytes

    def meet(self, unit: Array, allowed: Array) -> "Partial":
        """Return a query's similarity to the allowed passages, known at first only for the nearest and newest."""
        direction, newer = self.direction(unit), self.newer.row
        sampled = self.project(*self._sample, direction)
        known = self.project(self.newer.vector[: len(newer)], self.rows.scale[newer], direction)
        squares = float(np.mean(sampled**2)) * (self.count - len(newer)) + float(np.sum(known**2))
        projected = np.zeros(len(self.rows), np.float32)
        projected[newer] = known
        meaning = Partial(self, direction, projected, squares)
        try:
            meaning.settle(self._nearest(direction, allowed))
        except VectorIndexError:
            self.failed = True
            raise
        return meaning

    def fetch(self, rows: Array) -> tuple[Array, Array]:
        """Return those of the rows that are outside, in any order, with their vectors."""
        if not len(rows := rows[self.rows.outside[rows]]):
            return rows, np.zeros((0, self.dimensions), np.int8)
        keys, vectors = self.home.fetch(self.name, self._keys(rows))
        if len(keys) < len(rows):
            self.failed = True
            raise VectorIndexError(f"{self.home.home} lacks some of this user's vectors")
        return self._rows(keys), vectors.reshape(-1, self.dimensions)

    def _nearest(self, direction: Array, allowed: Array) -> Array:
        outside = self.rows.outside
        wanted = outside & allowed.take(self._passages.seq[: len(outside)], mode="clip")
        if not (count := int(np.count_nonzero(wanted))):
            return np.zeros(0, np.intp)
        depth = min(max(_NEAREST, 2 * _ENOUGH * len(wanted) // count), _FURTHEST)
        while count > _EXACTLY and depth <= _FURTHEST:
            rows = self._rows(self.home.nearest(self.name, direction, depth))
            rows = rows[wanted.take(rows, mode="clip") & (rows < len(wanted))]
            if len(rows) >= _ENOUGH:
                return rows[:_NEAREST]
            depth *= 4
        return self._rows(self.home.nearest(self.name, direction, _NEAREST, self._keys(np.flatnonzero(wanted))))

    def _keys(self, rows: Array) -> Array:
        return keys_of(self._messages, self._passages, rows)

    def _rows(self, keys: Array) -> Array:
        """The collection may be ahead of this index, or hold what has been erased. Those keys are left out."""
        seqs, parts = keys >> PART_BITS, keys & (1 << PART_BITS) - 1
        there = (seqs < len(self._messages)) & (parts < self._messages.parts.take(seqs, mode="clip"))
        rows: Array = self._messages.first_row[seqs[there]] + parts[there]
        return rows

    def _keep(self, rows: Array, vectors: Array) -> None:
        self.newer.extend(len(rows), row=rows, vector=vectors)


class Partial(Meaning):
    """Similarities of which only some are known. That of a row in the vector index is zero until it is fetched."""

    _vectors: OutsideVectors

    def __init__(self, vectors: OutsideVectors, direction: Array, projected: Array, squares: float) -> None:
        super().__init__(vectors, direction, projected, squares)
        self._fetched = Columns(row=np.int64, vector=np.dtype((np.int8, vectors.dimensions)))

    def take(self, rows: Array, raw: Array) -> None:
        """Settle rows whose vectors have been fetched."""
        new = ~np.isin(rows, self._fetched.row)
        rows, raw = rows[new], raw[new]
        self._fetched.extend(len(rows), row=rows, vector=raw)
        self.similarity[rows] = (
            self._vectors.project(raw, self._vectors.rows.scale[rows], self.direction) / self._spread
        )

    def settle(self, rows: Array) -> Array:
        """Return those whose similarity this has changed."""
        rows, raw = self._vectors.fetch(np.setdiff1d(rows, self._fetched.row))
        self.take(rows, raw)
        return rows

    def _raw(self, rows: Array) -> Array:
        raw = np.zeros((len(rows), self._vectors.dimensions), np.int8)
        for held in (self._fetched, self._vectors.newer):
            _, ours, theirs = np.intersect1d(rows, held.row, assume_unique=True, return_indices=True)
            raw[ours] = held.vector[theirs]
        return raw
