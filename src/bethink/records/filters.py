"""The conditions that narrow a recall."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any, TypedDict

from bethink.errors import InputError
from bethink.records.messages import ROLES
from bethink.records.names import checked_name, checked_namespace
from bethink.records.times import When, moment, to_micros

KINDS = ("message", "passage", "fact", "summary")


class FilterArguments(TypedDict, total=False):
    session: str | Collection[str] | None
    role: str | Collection[str] | None
    kind: str | Collection[str] | None
    namespace: str | None
    since: When | None
    until: When | None
    metadata: Mapping[str, Any] | None


@dataclass(frozen=True, slots=True)
class Filters:
    sessions: frozenset[str] | None = None
    roles: frozenset[str] | None = None
    kinds: frozenset[str] | None = None
    namespace: str = ""
    since: int | None = None
    until: int | None = None
    metadata: tuple[str, ...] = ()

    def only(self, kind: str) -> bool:
        return self.kinds == frozenset([kind])


def parse_filters(arguments: Mapping[str, Any], zone: tzinfo) -> Filters:
    known = list(FilterArguments.__annotations__)
    if unknown := arguments.keys() - known:
        raise InputError(f"unknown filter {min(unknown)!r}; the filters are {', '.join(known)}")
    given = {name: value for name, value in arguments.items() if value is not None}
    times = {name: to_micros(moment(given[name], zone, name)) for name in ("since", "until") if name in given}
    if (kinds := _choice(given, "kind", KINDS)) and "summary" in kinds and len(kinds) > 1:
        raise InputError("the kind 'summary' cannot be combined with another")
    return Filters(
        sessions=_choice(given, "session"),
        roles=_choice(given, "role", ROLES),
        kinds=kinds,
        namespace=checked_namespace(given["namespace"]) if "namespace" in given else "",
        since=times.get("since"),
        until=times.get("until"),
        metadata=metadata_pairs(given.get("metadata", {})),
    )


def metadata_pairs(metadata: Mapping[str, Any]) -> tuple[str, ...]:
    """Spell each key and value in one way, so that equal pairs are equal strings."""
    try:
        return tuple(json.dumps(pair, sort_keys=True) for pair in metadata.items())
    except (AttributeError, TypeError, ValueError):
        raise InputError("the metadata filter must be a dict of JSON values") from None


def _choice(given: Mapping[str, Any], what: str, known: Collection[str] = ()) -> frozenset[str] | None:
    if what not in given:
        return None
    values = given[what] if isinstance(given[what], list | tuple | set | frozenset) else [given[what]]
    chosen = frozenset(checked_name(value, what) for value in values)
    if known and (unknown := chosen.difference(known)):
        raise InputError(f"unknown {what} {min(unknown)!r}; choose from {', '.join(known)}")
    return chosen
