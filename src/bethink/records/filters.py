"""The conditions that narrow a recall."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any, TypedDict

from bethink.errors import InputError
from bethink.records.conditions import Condition
from bethink.records.filter_notation import parse_filter
from bethink.records.messages import ROLES
from bethink.records.names import checked_name, checked_namespace
from bethink.records.times import When, moment, to_micros

KINDS = ("message", "passage", "fact", "summary")


class FilterArguments(TypedDict, total=False):
    """The keywords that narrow a recall.

    Attributes:
        session: Only this session, or these.
        role: Only this role, or these.
        kind: Only this kind of record, or these.
        namespace: Only this namespace, and those within it.
        since: Only what was said from this time on.
        until: Only what was said before this time.
        metadata: Only the messages whose metadata passes this filter, such as {"tags": "diy", "stars": {"gte": 4}}.
            It may also use eq, ne, gt, lt, lte, in, nin, all, contains, and lists under AND, OR and NOT.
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
    metadata: Condition | None = None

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
        metadata=parse_filter(given.get("metadata"), zone),
    )


def _choice(given: Mapping[str, Any], what: str, known: Collection[str] = ()) -> frozenset[str] | None:
    if what not in given:
        return None
    values = given[what] if isinstance(given[what], list | tuple | set | frozenset) else [given[what]]
    chosen = frozenset(checked_name(value, what) for value in values)
    if known and (unknown := chosen.difference(known)):
        raise InputError(f"unknown {what} {min(unknown)!r}; choose from {', '.join(known)}")
    return chosen
