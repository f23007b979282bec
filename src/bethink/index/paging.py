"""Turns a very large user's index into pages, and opens an index that stands on them."""

import functools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bethink.index import snapshot
from bethink.index.ann import OutsideVectors
from bethink.index.arrays import TERMS_IN_A_PAGE, PagedTerms, PageKind, cut
from bethink.index.index import Index
from bethink.store import pages
from bethink.store.ann_state import Collection
from bethink.store.database import Database
from bethink.store.hnsw.protocol import VectorIndex
from bethink.store.users import Outdated

_SAMPLE = 4096
_NEWER_SHARE = 20
"""Pages are made again once what came after them is one part in so many, and not while as much waits for a vector."""


class _About(NamedTuple):
    layout: int
    space: int | None
    home: str | None
    collection: str | None


@dataclass(frozen=True)
class Pager:
    """Makes and opens the pages of users who have at least `large` passages."""

    database: Database
    space: int | None
    vector_indexes: Sequence[VectorIndex]
    large: int

    @property
    def possible(self) -> bool:
        """Whether pages can be made: with an embedder, that needs a vector index."""
        return self.space is None or bool(self.vector_indexes)

    def due(self, index: Index) -> bool:
        """Say whether pages are worth making now. Call it under the index's lock."""
        rows, vectors = len(index.rows), index.vectors
        if rows < self.large or not self.possible or index.missing:
            return False
        if index.pack is not None:
            newer = sum(segment.size for segment in index.postings.segments)
            if isinstance(vectors, OutsideVectors):
                newer = rows if vectors.failed else max(newer, len(vectors.newer))
            if newer * _NEWER_SHARE < rows:
                return False
        return self.space is None or len(index.lacking_vectors(index.messages.live)) * _NEWER_SHARE < rows

    def pages(self, index: Index, collection: Collection | None) -> Iterator[tuple[int, int, bytes]]:
        """Return an index's pages, each as its kind, number and bytes. `collection` holds its vectors, if any."""
        parts, arrays = snapshot.outline(index), index.postings.merged()
        parts["terms"] = {"firsts": arrays[PageKind.TERMS]["code"][::TERMS_IN_A_PAGE]}
        if vectors := index.vectors:
            scale = vectors.rows.scale
            sample = np.random.default_rng(0).permutation(np.flatnonzero(scale))[:_SAMPLE]
            parts["vectors"] = {"total": vectors.total, "scale": scale, "outside": scale > 0}
            parts["sample"] = {"sample": vectors.rows.vector[sample], "sample_scale": scale[sample]}
        about = _About(
            snapshot.LAYOUT, self.space, *((collection.home, collection.name) if collection else (None, None))
        )
        yield from cut(PageKind.ABOUT, json.dumps(about).encode())
        yield from cut(PageKind.HEAD, snapshot.joined(parts))
        for kind, array in arrays.items():
            yield from cut(kind, array.tobytes())

    def open(self, index: Index) -> None:
        """Fill a new index from the pages on offer, unless they were made for another embedder or vector index."""
        if index.offered is None:
            return
        about = _About(*json.loads(self._whole(index, index.offered, PageKind.ABOUT)))
        home = next((home for home in self.vector_indexes if home.home == about.home), None)
        if about.layout != snapshot.LAYOUT or (self.space is not None and (about.space != self.space or not home)):
            return
        parts = snapshot.split(self._whole(index, index.offered, PageKind.HEAD))
        snapshot.fill_outline(index, parts)
        read = functools.partial(self._some, index.user, index.offered)
        index.pack, index.postings.paged = index.offered, PagedTerms(read, parts["terms"]["firsts"])
        if self.space is not None and home and about.collection:
            snapshot.fill_vectors(
                index, OutsideVectors(index, home, about.collection, **parts["sample"]), parts["vectors"]
            )

    def _whole(self, index: Index, pack: int, kind: PageKind) -> bytes:
        with self.database.connection() as connection:
            if not (data := pages.whole(connection, index.user, pack, int(kind))):
                raise Outdated
        return data

    def _some(self, user: int, pack: int, kind: PageKind, numbers: Sequence[int]) -> list[bytes]:
        with self.database.connection() as connection:
            return pages.some(connection, user, pack, int(kind), numbers)
