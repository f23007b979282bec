"""One user's classified sentences as arrays. Like the rest of the index, it holds no text."""

from collections.abc import Sequence

import numpy as np

from bethink.index.arrays import Array, Columns
from bethink.index.vectors import Vectors
from bethink.models.classifiers import KINDS
from bethink.store.sentences import StoredSentence

_KIND_CODES: dict[str, int] = {kind: code for code, kind in enumerate(KINDS)}


class Sentences:
    def __init__(self) -> None:
        self.version = 0
        """The user's version when it last caught up. Only searches need it, so it may be behind its index."""
        self.rows = Columns(
            seq=np.int32,
            passage=np.int32,
            start=np.int32,
            end=np.int32,
            tokens=np.int32,
            kind=np.int8,
            probability=np.float32,
            weight=np.float32,
        )
        self.vectors: Vectors | None = None

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + (self.vectors.nbytes if self.vectors else 0)

    def extend(self, new: Sequence[StoredSentence], passages: Array) -> None:
        """Append sentences, each with the index's row for the passage that it starts in."""
        if not new:
            return
        seqs, starts, ends, tokens, kinds, probabilities, weights, blobs = zip(*new, strict=True)
        first, codes = len(self.rows), [_KIND_CODES[kind] for kind in kinds]
        self.rows.extend(
            len(new),
            seq=seqs,
            passage=passages,
            start=starts,
            end=ends,
            tokens=tokens,
            kind=codes,
            probability=probabilities,
            weight=weights,
        )
        vectors = np.frombuffer(b"".join(blobs), np.int8).reshape(len(new), -1)
        self.vectors = self.vectors or Vectors(vectors.shape[1], 0)
        self.vectors.rows.extend(len(new))
        self.vectors.put(np.arange(first, len(self.rows)), vectors)
