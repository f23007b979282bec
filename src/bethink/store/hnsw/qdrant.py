"""A vector index in Qdrant: a server's URL, or a folder for its client's local mode."""

import base64
import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import SecretStr

from bethink._process import ForkAware
from bethink.errors import needing, reason_for
from bethink.store.hnsw.protocol import Int8s, Keys, VectorIndexError

with needing("Qdrant", "qdrant"):
    from qdrant_client import QdrantClient, models

_PAGE, _UPLOAD, _TIMEOUT_SECONDS = 10_000, 250, 20
# Qdrant normalises what it is given, and JSON floats are slow to read, so the exact bytes go in the payload.
_EXACT = "int8"


class Qdrant(ForkAware):
    """The `VectorIndex` that uses Qdrant."""

    home = "qdrant"

    def __init__(self, location: str, key: SecretStr | None) -> None:
        self._location, self._key = location, key
        self._local = "://" not in location
        self.after_fork_in_child()
        super().__init__()

    def after_fork_in_child(self) -> None:
        """Start with fresh locks and state, since the parent's threads are not in this process."""
        self._lock = threading.RLock()
        self._opened: QdrantClient | None = None

    def keys(self, name: str) -> Keys:
        """Return the ids of a collection's points, or none if there is no such collection."""
        found: list[object] = []
        with self._client() as client:
            offset = 0 if client.collection_exists(name) else None
            while offset is not None:
                points, offset = client.scroll(name, limit=_PAGE, offset=offset, with_payload=False)  # type: ignore[assignment]
                found += [point.id for point in points]
        return np.array(found, np.int64)

    def add(self, name: str, keys: Keys, vectors: Int8s) -> None:
        """Upload vectors, each with its exact bytes as payload, creating the collection if need be."""
        with self._client() as client:
            if not client.collection_exists(name):
                half = models.Datatype.FLOAT16
                shape = models.VectorParams(size=vectors.shape[1], distance=models.Distance.COSINE, datatype=half)
                client.create_collection(name, shape)
            for start in range(0, len(keys), _UPLOAD):
                some = vectors[start : start + _UPLOAD]
                exact: list[Any] = [{_EXACT: base64.b64encode(vector.tobytes()).decode()} for vector in some]
                ids = keys[start : start + _UPLOAD].tolist()
                client.upsert(name, models.Batch(ids=ids, vectors=some.astype(float).tolist(), payloads=exact))

    def build(self, name: str) -> None:
        """Do nothing, since Qdrant builds its graph by itself."""

    def remove(self, name: str, keys: Keys) -> None:
        """Delete some keys' points."""
        with self._client() as client:
            for start in range(0, len(keys), _PAGE):
                client.delete(name, models.PointIdsList(points=keys[start : start + _PAGE].tolist()))

    def drop(self, name: str) -> None:
        """Delete a collection, if it exists."""
        with self._client() as client:
            if client.collection_exists(name):
                client.delete_collection(name)

    def nearest(self, name: str, direction: NDArray[np.float32], count: int, among: Keys | None = None) -> Keys:
        """Return the keys of the `count` nearest vectors: approximately, or exactly `among` some keys."""
        only = None if among is None else models.Filter(must=models.HasIdCondition(has_id=among.tolist()))
        how = None if self._local else models.SearchParams(hnsw_ef=count, exact=among is not None)
        with self._client() as client:
            found = client.query_points(
                name, direction.tolist(), query_filter=only, search_params=how, limit=count, with_payload=False
            )
        return np.array([point.id for point in found.points], np.int64)

    def fetch(self, name: str, keys: Keys) -> tuple[Keys, Int8s]:
        """Return those of some keys that are stored, and their exact vectors."""
        with self._client() as client:
            points = client.retrieve(name, keys.tolist())
        vectors = [np.frombuffer(base64.b64decode((point.payload or {})[_EXACT]), np.int8) for point in points]
        return np.array([point.id for point in points], np.int64), np.array(vectors, np.int8)

    def close(self) -> None:
        """Close the client, if it was opened."""
        with self._lock:
            if self._opened:
                self._opened.close()

    @contextlib.contextmanager
    def _client(self) -> Iterator[QdrantClient]:
        try:
            with self._lock:
                self._opened = self._opened or self._open()
            with self._lock if self._local else contextlib.nullcontext():  # local mode is not safe between threads
                yield self._opened
        except Exception as error:  # its errors have no common base
            raise VectorIndexError(f"Qdrant: {' '.join(reason_for(error).split())[:200]}") from error

    def _open(self) -> QdrantClient:
        if self._local:
            return QdrantClient(path=self._location, force_disable_check_same_thread=True)
        # A key read from a file ends in a line break, and the error for such a header would quote it.
        key = self._key.get_secret_value().strip() if self._key else None
        return QdrantClient(url=self._location, api_key=key, timeout=_TIMEOUT_SECONDS, check_compatibility=False)
