"""The conditions that narrow a recall."""

import json
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any, TypedDict

from bethink.errors import InputError
from bethink.records.messages import ROLES
from bethink.records.names import checked_name, checked_namespace
from bethink.records.times import When, moment, to_micros

KINDS = ("message", "passage", "fact", "summary")
# Each value in a list is indexed with its key, so a key of any length would make that quadratic.
_LONGEST_KEY = 1000


class FilterArguments(TypedDict, total=False):
    """The keywords that narrow a recall.

    Attributes:
        session: Only this session, or these.
        role: Only this role, or these.
        kind: Only this kind of record, or these.
        namespace: Only this namespace, and those within it.
        since: Only what was said from this time on.
        until: Only what was said before this time.
        metadata: Only the messages whose metadata has these values.
    """

    session: str | Collection[str] | None
    role: str | Collection[str] | None
    kind: str | Collection[str] | None
    namespace: str | None
    since: When | None
    until: When | None
    metadata: Mapping[str, Any] | None


@dataclass(frozen=True, slots=True)
class RecallFilters:
    """The checked filters of a recall. None sets no limit, and times are in microseconds."""

    sessions: frozenset[str] | None = None
    roles: frozenset[str] | None = None
    kinds: frozenset[str] | None = None
    namespace: str = ""
    since: int | None = None
    until: int | None = None
    metadata: tuple[str, ...] = ()

    def only(self, kind: str) -> bool:
        """Return whether the filters ask for this kind of record and no other."""
        return self.kinds == frozenset([kind])


def parse_filters(arguments: Mapping[str, Any], zone: tzinfo) -> RecallFilters:
    """Return the filters that a caller's keywords give. Raises InputError if one is not valid."""
    known = list(FilterArguments.__annotations__)
    if unknown := arguments.keys() - known:
        raise InputError(f"unknown filter {min(unknown)!r}; the filters are {', '.join(known)}")
    given = {name: value for name, value in arguments.items() if value is not None}
    times = {name: to_micros(moment(given[name], zone, name)) for name in ("since", "until") if name in given}
    if (kinds := _choice(given, "kind", KINDS)) and "summary" in kinds and len(kinds) > 1:
        raise InputError("the kind 'summary' cannot be combined with another")
    return RecallFilters(
        sessions=_choice(given, "session"),
        roles=_choice(given, "role", ROLES),
        kinds=kinds,
        namespace=checked_namespace(given["namespace"]) if "namespace" in given else "",
        since=times.get("since"),
        until=times.get("until"),
        metadata=_wanted_pairs(given.get("metadata", {})),
    )


def metadata_pairs(metadata: Mapping[str, Any]) -> set[str]:
    """Return each key and plain value by which a filter finds this stored metadata.

    A list is found by any of its members, and a nested value by its keys joined with dots.
    """
    return {pair for key, value in metadata.items() for pair in _pairs_under(key, value)}


def _pairs_under(key: str, value: Any) -> Iterator[str]:
    if len(key) > _LONGEST_KEY:
        return
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _pairs_under(f"{key}.{name}", item)
    elif isinstance(value, list):
        for item in value:
            yield from _pairs_under(key, item)
    else:
        yield _pair(key, value)


def _pair(key: str, value: str | float | None) -> str:
    """Spell a key and a value in one way, so that equal pairs are equal strings."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return json.dumps([key, value])


def _wanted_pairs(wanted: object) -> tuple[str, ...]:
    """Return the pairs that a metadata filter asks for. Raise `InputError` for a shape that could match nothing."""
    if not isinstance(wanted, Mapping):
        raise InputError(f"the metadata filter must be a dict, not {type(wanted).__name__}")
    for key, value in wanted.items():
        if not isinstance(key, str) or len(key) > _LONGEST_KEY:
            raise InputError(f"a metadata filter's key must be text of up to {_LONGEST_KEY} characters: {key!r:.40}")
        if cause := _why_unsupported(value):
            raise InputError(f"the metadata filter for {key!r} is {value!r:.60}: {cause}")
    return tuple(_pair(key, value) for key, value in wanted.items())


def _why_unsupported(value: object) -> str | None:
    if isinstance(value, Mapping):
        return "operators and ranges are not supported; for a nested value, join its keys with dots"
    if isinstance(value, list | tuple | set | frozenset):
        return "a list of values or conditions is not supported; give one value, which also matches in a stored list"
    if not isinstance(value, str | int | float | None) or (isinstance(value, float) and not math.isfinite(value)):
        return "a value must be text, a finite number, a boolean or None"
    return None


def _choice(given: Mapping[str, Any], what: str, known: Collection[str] = ()) -> frozenset[str] | None:
    if what not in given:
        return None
    values = given[what] if isinstance(given[what], list | tuple | set | frozenset) else [given[what]]
    chosen = frozenset(checked_name(value, what) for value in values)
    if known and (unknown := chosen.difference(known)):
        raise InputError(f"unknown {what} {min(unknown)!r}; choose from {', '.join(known)}")
    return chosen
