"""Checks items' keys, namespaces and values, and spells them as they are stored."""

import json
from collections.abc import Sequence
from typing import Any

from bethink.errors import InputError
from bethink.text.content import repaired

# A path and a key together must fit an entry of a PostgreSQL index.
_LONGEST_KEY = 1000


def storable(name: str) -> str:
    """Return a key or a path, or raise InputError if the database could not hold it."""
    if "\0" in name or repaired(name) != name or len(name.encode()) > _LONGEST_KEY:
        raise InputError(f"a key or a namespace must be text of at most {_LONGEST_KEY} bytes, not {name!r:.60}")
    return name


def path_of(labels: Sequence[str]) -> str:
    """Return a namespace as it is stored."""
    return storable("".join(f"{label}." for label in labels))


def labels_of(path: str) -> tuple[str, ...]:
    """Return the namespace that a stored path stands for."""
    return tuple(path.split(".")[:-1])


def exactly(value: dict[str, Any], max_bytes: int) -> str:
    """Return a value as JSON, or raise InputError if it is too large or would not come back the same."""
    try:
        text = json.dumps(value, separators=(",", ":"), allow_nan=False)
        same = len(text) > max_bytes or json.loads(text) == value
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"a value must be JSON: {error}") from None
    if len(text) > max_bytes:
        raise InputError(f"the value is {len(text):,} bytes; the limit (max_message_bytes) is {max_bytes:,}")
    if not same:
        raise InputError("the value would not come back as it is: use lists for tuples, and strings for keys")
    return text
