"""Filters items, and scores them for a query."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from bethink.errors import InputError
from bethink.index.arrays import Array
from bethink.index.postings import Postings
from bethink.index.vectors import Vectors
from bethink.recall.query import weighted
from bethink.text import terms

_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_MOST_TERMS = 2**16 - 2


def condition(wanted: Any) -> Callable[[Any], bool]:
    """Turn a filter into a test. An operator that does not exist is refused even if no item would meet it."""
    if isinstance(wanted, Mapping) and any(str(key).startswith("$") for key in wanted):
        operations = [_operation(*pair) for pair in wanted.items()]
        return lambda value: all(test(value) for test in operations)
    if isinstance(wanted, Mapping):
        fields = [(key, condition(inner)) for key, inner in wanted.items()]
        return lambda value: isinstance(value, dict) and all(test(value.get(key)) for key, test in fields)
    if isinstance(wanted, list | tuple):
        tests = [condition(inner) for inner in wanted]
        return lambda value: (
            isinstance(value, list) and len(value) == len(tests) and all(map(operator.call, tests, value))
        )
    return lambda value: bool(value == wanted)


def _operation(name: str, operand: Any) -> Callable[[Any], bool]:
    if name in ("$eq", "$ne"):
        return lambda value: (value == operand) == (name == "$eq")
    if name not in _ORDERS:
        raise InputError(f"a filter's operators are $eq, $ne, {', '.join(_ORDERS)}; not {name!r:.40}")

    def test(value: Any) -> bool:
        try:
            return bool(_ORDERS[name](float(value), float(operand)))
        except (TypeError, ValueError, OverflowError):  # texts such as ISO dates have an order too
            return isinstance(value, str) and isinstance(operand, str) and bool(_ORDERS[name](value, operand))

    return test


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
