"""One user's int8 vectors, compared after the user's own mean is taken away."""

import numkong
import numpy as np

from bethink.recall.columns import Array, Columns

# A mean of few vectors is mostly their topic, not the model's bias, so it is trusted gradually.
_PRIOR_ROWS = 20


class Vectors:
    def __init__(self, dimensions: int, rows: int) -> None:
        self.dimensions = dimensions
        self.rows = Columns(vector=np.dtype((np.int8, dimensions)), scale=np.float32)
        """The scale brings a vector to unit length, and is 0 where there is none yet."""
        self.rows.extend(rows)
        self.count = 0
        self._sum = np.zeros(dimensions, np.float64)

    def put(self, rows: Array, vectors: Array) -> None:
        if not (new := self.rows.scale[rows] == 0).all():
            rows, vectors = rows[new], vectors[new]
        if len(rows):
            scales = 1 / np.sqrt(np.maximum(np.asarray(numkong.dot(vectors, vectors)), 1)).astype(np.float32).ravel()
            self.rows.vector[rows], self.rows.scale[rows] = vectors, scales
            for start in range(0, len(rows), 1024):
                part = slice(start, start + 1024)
                self._sum += np.einsum("i,ij->j", scales[part], vectors[part].astype(np.float32))
            self.count += len(rows)

    @property
    def mean(self) -> Array:
        return (self._sum / (self.count + _PRIOR_ROWS)).astype(np.float32)

    def direction(self, unit: Array) -> Array:
        centred: Array = unit - self.mean
        centred /= _lengths(centred)
        return centred

    def scan(self, direction: Array) -> Array:
        """Project every centred vector on a direction, in int8 and without BLAS's threads."""
        factor = 127 / max(float(np.abs(direction).max()), 1e-9)
        rounded = np.rint(direction * factor).astype(np.int8)
        dots = np.asarray(numkong.dot(self.rows.vector, rounded), np.float32).ravel()
        # Another thread may be adding rows, so the two columns can differ in length.
        scale = self.rows.scale[: len(dots)]
        projected: Array = (dots[: len(scale)] * scale / np.float32(factor) - direction @ self.mean) * (scale > 0)
        return projected

    def centred(self, rows: Array) -> Array:
        """Return unit vectors, with zeros for rows that have none."""
        scale = self.rows.scale[rows, None]
        vectors = self.rows.vector.take(rows, axis=0).astype(np.float32)
        vectors *= scale
        vectors -= self.mean
        vectors *= (scale > 0) / _lengths(vectors)
        return vectors


def _lengths(vectors: Array) -> Array:
    lengths: Array = np.maximum(np.sqrt(np.einsum("...i,...i", vectors, vectors)), np.float32(1e-9))[..., None]
    return lengths
