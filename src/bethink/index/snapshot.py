"""Serialises an index as arrays and JSON, and shares it between servers through Redis."""

import functools
import json
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy

from bethink.index.arrays import Array, Codebook
from bethink.index.index import Index
from bethink.index.postings import PostingSegment
from bethink.index.vectors import Vectors
from bethink.store import users
from bethink.store.database import Database
from bethink.store.redis import Shared
from bethink.store.users import UserState

LAYOUT = 1
"""Raise it when what is packed or paged changes. Anything in another layout is passed over, and made again."""

Parts = dict[str, Mapping[str, Array]]
_SEGMENT_ARRAYS = PostingSegment._fields[2:]


def packed(index: Index) -> bytes:
    """Return an index as bytes. Call it under the index's lock, and not for one that is read from pages."""
    postings, parts = index.postings, outline(index)
    parts["stream"] = postings.stream.arrays()
    parts["segments"] = {"spans": np.array([segment[:2] for segment in postings.segments], np.int64)}
    for number, segment in enumerate(postings.segments):
        parts[f"segment {number}"] = dict(zip(_SEGMENT_ARRAYS, segment[2:], strict=True))
    if index.vectors:
        parts["vectors"] = {"total": index.vectors.total, **index.vectors.rows.arrays()}
    return joined(parts)


def unpack(index: Index, data: bytes) -> None:
    """Fill a new index from what `packed` returned."""
    postings, parts = index.postings, split(data)
    fill_outline(index, parts)
    postings.stream.load(parts["stream"])
    for number, (first, size) in enumerate(parts["segments"]["spans"].tolist()):
        postings.segments.append(PostingSegment(first, size, **parts[f"segment {number}"]))
    if held := parts.get("vectors"):
        fill_vectors(index, Vectors(len(held["total"]), 0), held)


def outline(index: Index) -> Parts:
    """Return an index's arrays, apart from its terms and vectors."""
    names = {name: list(book.codes) for name, book in _codebooks(index).items()}
    about = json.dumps({"version": index.version, "next_expiry": index.next_expiry, "names": names})
    return {
        "about": {"json": np.frombuffer(about.encode(), np.uint8)},
        "messages": index.messages.arrays(),
        "rows": index.rows.arrays(),
        "sessions": index.sessions.arrays(),
        "postings": index.postings.rows.arrays(),
    }


def fill_outline(index: Index, parts: Parts) -> None:
    """Fill a new index from what `outline` returned."""
    about = json.loads(parts["about"]["json"].tobytes())
    for name, book in _codebooks(index).items():
        book.encode(tuple(value) if isinstance(value, list) else value for value in about["names"][name])
    index.messages.load(parts["messages"])
    index.rows.load(parts["rows"])
    index.sessions.load(parts["sessions"])
    index.postings.rows.load(parts["postings"])
    index.version, index.next_expiry = about["version"], about["next_expiry"]


def fill_vectors(index: Index, vectors: Vectors, held: Mapping[str, Array]) -> None:
    """Load saved arrays into `vectors`, and make those the index's."""
    vectors.rows.load(held)
    vectors.total += held["total"]
    vectors.count = int(np.count_nonzero(held["scale"]))
    index.vectors = vectors


def joined(parts: Parts) -> bytes:
    """Return groups of named arrays as one safetensors file."""
    arrays = {f"{part}/{name}": array for part, held in parts.items() for name, array in held.items()}
    return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def split(data: bytes) -> Parts:
    """Return the groups of arrays that `joined` wrote."""
    parts: dict[str, dict[str, Array]] = {}
    for path, array in safetensors.numpy.load(data).items():
        part, name = path.split("/")
        parts.setdefault(part, {})[name] = array
    return dict(parts)


def _codebooks(index: Index) -> dict[str, Codebook[Any]]:
    return {
        "speakers": index.speakers,
        "sessions": index.session_names,
        "namespaces": index.namespaces,
        "metas": index.metas,
    }


# Redis serves nobody else while it copies a value.
_MOST_BYTES = 64 * 2**20
_NEWER_SHARE, _LEAST_NEWER = 10, 20
"""An index is packed again once what came after is one part in so many, and at least so many messages."""


@dataclass(frozen=True)
class SnapshotSharing:
    """Saves indexes to Redis and starts new ones from it, which is quicker than reading the database."""

    database: Database
    shared: Shared
    space: int | None

    def fill(self, index: Index, head: UserState) -> None:
        """Start a new index from a packed one, if there is one. It has then to catch up."""
        if index.offered is None and (data := self.shared.index(head, self._name)):
            unpack(index, data)
            index.packed = len(index.messages)

    def offer(self, index: Index) -> None:
        """Send an index to Redis in the background if enough is new. Call it under its lock, once it is current."""
        due = not index.packed or len(index.messages) - index.packed >= max(index.packed // _NEWER_SHARE, _LEAST_NEWER)
        whole = index.offered is None and not index.missing
        if due and whole and index.nbytes <= _MOST_BYTES and self.shared.link.up:
            index.packed = len(index.messages)
            # The queue must not keep alive what the cache has let go.
            self.shared.link.later(functools.partial(self._send, weakref.ref(index)))

    def _send(self, held: "weakref.ref[Index]") -> None:
        if not (index := held()):
            return
        # The index is older than the lease, so the database must vouch for it afterwards.
        send = self.shared.index_sender(index.user, index.epoch, self._name)
        with self.database.connection() as connection:
            head = users.numbered(connection, index.user)
        with index.lock:
            data = packed(index) if send and head and head.epoch == index.epoch and not index.spoilt else None
        if send and data:
            send(data)

    @property
    def _name(self) -> str:
        return f"{LAYOUT} {self.space}"
