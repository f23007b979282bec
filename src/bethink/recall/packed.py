"""An index as bytes, from which another process can go on catching up. It holds arrays and JSON, and no code."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy

from bethink.recall.columns import Array, Codebook
from bethink.recall.index import Index
from bethink.recall.postings import Segment
from bethink.recall.vectors import Vectors

LAYOUT = 1
"""Raise it when what is packed or paged changes. Anything in another layout is passed over, and made again."""

Parts = dict[str, Mapping[str, Array]]
_SEGMENT_ARRAYS = Segment._fields[2:]


def packed(index: Index) -> bytes:
    """Call it under the lock of an index that does not stand on pages."""
    postings, parts = index.postings, outline(index)
    parts["stream"] = postings.stream.arrays()
    parts["segments"] = {"spans": np.array([segment[:2] for segment in postings.segments], np.int64)}
    for number, segment in enumerate(postings.segments):
        parts[f"segment {number}"] = dict(zip(_SEGMENT_ARRAYS, segment[2:], strict=True))
    if index.vectors:
        parts["vectors"] = {"total": index.vectors.total, **index.vectors.rows.arrays()}
    return joined(parts)


def unpack(index: Index, data: bytes) -> None:
    """Fill a new index."""
    postings, parts = index.postings, split(data)
    fill_outline(index, parts)
    postings.stream.load(parts["stream"])
    for number, (first, size) in enumerate(parts["segments"]["spans"].tolist()):
        postings.segments.append(Segment(first, size, **parts[f"segment {number}"]))
    if held := parts.get("vectors"):
        fill_vectors(index, Vectors(len(held["total"]), 0), held)


def outline(index: Index) -> Parts:
    """All but the terms and the vectors."""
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
    about = json.loads(parts["about"]["json"].tobytes())
    for name, book in _codebooks(index).items():
        book.encode(tuple(value) if isinstance(value, list) else value for value in about["names"][name])
    index.messages.load(parts["messages"])
    index.rows.load(parts["rows"])
    index.sessions.load(parts["sessions"])
    index.postings.rows.load(parts["postings"])
    index.version, index.next_expiry = about["version"], about["next_expiry"]


def fill_vectors(index: Index, vectors: Vectors, held: Mapping[str, Array]) -> None:
    vectors.rows.load(held)
    vectors.total += held["total"]
    vectors.count = int(np.count_nonzero(held["scale"]))
    index.vectors = vectors


def joined(parts: Parts) -> bytes:
    arrays = {f"{part}/{name}": array for part, held in parts.items() for name, array in held.items()}
    return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def split(data: bytes) -> Parts:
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
