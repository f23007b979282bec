"""Scores items for a query."""

from collections.abc import Sequence

import numpy as np

from bethink.index.arrays import Array
from bethink.index.postings import Postings
from bethink.index.vectors import Vectors
from bethink.recall.query import weighted
from bethink.text import terms

_MOST_TERMS = 2**16 - 2


def terms_of(text: str) -> bytes:
    """Return a text's terms, packed as they are stored."""
    return np.array([*terms.indexed(text, terms.folded(text))[:_MOST_TERMS], 0], "<u4").tobytes()


def scores(query: str, streams: Sequence[bytes], direction: Array | None, vectors: Sequence[bytes]) -> Array:
    """Return each item's score from 0 to 1: its share of BM25, averaged with the cosine if there is a `direction`."""
    postings = Postings()
    found = weighted(terms.folded(f"{query}\n{terms.identifier_parts(query)}"))
    postings.extend(np.frombuffer(b"".join(streams), "<u4"), np.fromiter(map(len, streams), np.int64) // 4)
    matches = postings.lookup(np.array(list(found), np.uint32))
    weights = postings.idf(matches.frequency) * np.array([weight for weight, _ in found.values()], np.float32)
    lexical = postings.bm25(matches, weights / max(float(weights.sum()), 1e-9))
    if direction is None:
        return lexical
    rows, held = np.flatnonzero(np.fromiter(map(len, vectors), np.int64)), Vectors(len(direction), len(vectors))
    held.put(rows, np.frombuffer(b"".join(vectors), np.int8).reshape(len(rows), len(direction)))
    cosines = held.project(held.rows.vector, held.rows.scale, held.direction(direction))
    blended: Array = (lexical + np.clip(cosines, 0, 1)) / 2
    return blended
