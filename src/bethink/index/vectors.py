"""One user's int8 vectors, compared after the user's own mean is taken away."""

import numkong
import numpy as np

from bethink.index.arrays import Array, Columns

# A mean of few vectors is mostly their topic, not the model's bias, so it is trusted gradually. So is their spread,
# which is usually this share of a centred vector's length.
_PRIOR_ROWS, _USUAL_SPREAD = 20, 0.12


class Meaning:
    """How a user's passages meet one question by their vectors."""

    def __init__(self, vectors: "Vectors", direction: Array, projected: Array, squares: float) -> None:
        """`squares` is the sum of the squares of every passage's projection."""
        self._vectors, self.direction = vectors, direction
        usual = _USUAL_SPREAD**2 * max(1 - float(np.sum(vectors.mean**2)), 1e-4)
        self._spread = np.float32(np.sqrt((squares + _PRIOR_ROWS * usual) / (vectors.count + _PRIOR_ROWS)))
        self.similarity: Array = projected / self._spread
        """In standard deviations of this user's passages."""

    def units(self, rows: Array) -> Array:
        """Return the embedder's own vectors at unit length, with zeros for rows that have none."""
        vectors: Array = self._raw(rows) * self._vectors.rows.scale[rows, None]
        return vectors

    def centred(self, rows: Array) -> Array:
        """Return unit vectors, with zeros for rows that have none."""
        scale = self._vectors.rows.scale[rows, None]
        vectors = self.units(rows)
        vectors -= self._vectors.mean
        vectors *= (scale > 0) / _lengths(vectors)
        return vectors

    def _raw(self, rows: Array) -> Array:
        return self._vectors.rows.vector.take(rows, axis=0)


class Vectors:
    def __init__(self, dimensions: int, rows: int) -> None:
        self.dimensions = dimensions
        self.rows = Columns(vector=np.dtype((np.int8, dimensions)), scale=np.float32)
        """The scale brings a vector to unit length, and is 0 where there is none yet."""
        self.rows.extend(rows)
        self.count = 0
        self.total = np.zeros(dimensions, np.float64)
        self.prior: Array | float = 0.0
        """The embedder's mean over many texts, if that is known. It stands in while the user has few."""

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes

    def put(self, rows: Array, vectors: Array) -> None:
        if not (new := self.rows.scale[rows] == 0).all():
            rows, vectors = rows[new], vectors[new]
        if len(rows):
            scales = 1 / np.sqrt(np.maximum(np.asarray(numkong.dot(vectors, vectors)), 1)).astype(np.float32).ravel()
            self._keep(rows, vectors)
            self.rows.scale[rows] = scales
            for start in range(0, len(rows), 1024):
                part = slice(start, start + 1024)
                self.total += np.einsum("i,ij->j", scales[part], vectors[part].astype(np.float32))
            self.count += len(rows)

    @property
    def mean(self) -> Array:
        return np.asarray((self.total + _PRIOR_ROWS * self.prior) / (self.count + _PRIOR_ROWS), np.float32)

    def meet(self, unit: Array, allowed: Array) -> Meaning:
        """It runs without the index's lock. `allowed` is by message, and other rows may be left at zero."""
        return self.along(self.direction(unit))

    def along(self, centred: Array) -> Meaning:
        """Compare every row with a vector from which the mean has been taken already."""
        direction = centred / _lengths(centred)
        projected = self.project(self.rows.vector, self.rows.scale, direction)
        return Meaning(self, direction, projected, float(np.einsum("i,i", projected, projected)))

    def cosines(self, rows: Array, others: Array) -> Array:
        """Return the cosine between the centred vectors of each of some rows and each of others."""
        vector, scale, mean = self.rows.vector, self.rows.scale, self.mean
        dots = np.asarray(numkong.cdist(vector[rows], vector[others], metric="dot"), np.float32)
        to_mean = self.project(vector, scale, mean) + mean @ mean
        lengths = np.sqrt(np.maximum(1 - 2 * to_mean + mean @ mean, 1e-9))
        centred = dots * scale[rows, None] * scale[others] - to_mean[rows, None] - to_mean[others] + mean @ mean
        cosines: Array = centred / (lengths[rows, None] * lengths[others])
        return cosines

    def direction(self, unit: Array) -> Array:
        centred: Array = unit - self.mean
        centred /= _lengths(centred)
        return centred

    def project(self, vectors: Array, scale: Array, direction: Array) -> Array:
        """Project centred vectors on a direction, in int8 and without BLAS's threads."""
        if not len(vectors):
            return np.zeros(0, np.float32)
        factor = 127 / max(float(np.abs(direction).max()), 1e-9)
        rounded = np.rint(direction * factor).astype(np.int8)
        dots = np.asarray(numkong.dot(vectors, rounded), np.float32).ravel()
        # Another thread may be adding rows, so the two columns can differ in length.
        scale = scale[: len(dots)]
        projected: Array = (dots[: len(scale)] * scale / np.float32(factor) - direction @ self.mean) * (scale > 0)
        return projected

    def _keep(self, rows: Array, vectors: Array) -> None:
        self.rows.vector[rows] = vectors


def _lengths(vectors: Array) -> Array:
    lengths: Array = np.maximum(np.sqrt(np.einsum("...i,...i", vectors, vectors)), np.float32(1e-9))[..., None]
    return lengths
