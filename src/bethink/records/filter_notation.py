"""Reads a metadata filter, in the notation of mem0 or of LangGraph, into conditions."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date, datetime, tzinfo
from typing import Any, Literal

from bethink.errors import InputError
from bethink.records.conditions import (
    MAX_DEPTH,
    Among,
    Condition,
    Contains,
    Exists,
    Group,
    KeyPath,
    Length,
    Range,
    frozen,
)
from bethink.records.times import moment, to_micros

MAX_CONDITIONS = 100
MAX_VALUES = 10_000
MAX_KEY_LENGTH = 1000

_BOUNDS = ("gt", "gte", "lt", "lte")
_OPERATORS = ("eq", "ne", *_BOUNDS, "in", "nin", "all", "contains", "icontains", "exists")
_GROUPS: dict[str, Literal["all", "any", "none"]] = {"AND": "all", "OR": "any", "NOT": "none"}
_LISTS = (list, tuple, set, frozenset)


def parse_filter(wanted: object, zone: tzinfo, *, langgraph: bool = False) -> Condition | None:
    """Return the condition that a filter states, or None if it is None or empty. Raises InputError if it is not valid.

    Args:
        zone: That of a time with no offset.
        langgraph: Where the two notations disagree, follow LangGraph's: a bare list is that very list, a dict
            without operators is a nested filter, and "*" is text.
    """
    if wanted is None or (isinstance(wanted, Mapping) and not wanted):
        return None
    return _Parser(zone, langgraph).fields(wanted, (), 1)


def number_in(value: object) -> float:
    """Return a number, or text that spells one, as a float. Anything else is NaN."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return math.nan
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return math.nan
    return number if math.isfinite(number) else math.nan


def time_in(value: object, zone: tzinfo) -> float:
    """Return a date, a datetime or ISO 8601 text in microseconds. Anything else is NaN."""
    try:
        parsed = datetime.fromisoformat(value) if isinstance(value, str) else value
        return to_micros(moment(parsed, zone, "a time")) if isinstance(parsed, date) else math.nan
    except (ValueError, InputError):
        return math.nan


class _Parser:
    """Reads one filter, and counts its parts against the limits."""

    def __init__(self, zone: tzinfo, langgraph: bool) -> None:
        self._zone = zone
        self._langgraph = langgraph
        self._conditions = 0
        self._values = 0

    def fields(self, wanted: object, path: KeyPath, depth: int) -> Condition:
        """Read a dict of keys and groups, all of which must hold."""
        if not isinstance(wanted, Mapping):
            raise InputError(f"a metadata filter must be a dict, not {wanted!r:.40}")
        if not wanted:
            self._count_condition(depth)
        parts = []
        for key, value in wanted.items():
            if not isinstance(key, str) or len(key) > MAX_KEY_LENGTH:
                raise InputError(f"a filter's key must be text of up to {MAX_KEY_LENGTH:,} characters: {key!r:.40}")
            if _is_group(key, value):
                parts.append(self._group(key, value, path, depth))
            elif key.startswith("$"):
                raise InputError(f"a filter has {key!r:.40} where a key, AND, OR or NOT belongs")
            else:
                parts.append(self._field((*path, key), value, depth))
        return _all(parts)

    def _group(self, key: str, filters: object, path: KeyPath, depth: int) -> Condition:
        self._count_condition(depth)
        needs = _GROUPS[key.removeprefix("$").upper()]
        if needs == "none" and isinstance(filters, Mapping):
            filters = [filters]
        if not isinstance(filters, list | tuple) or not (filters or needs == "all"):
            raise InputError(f"a filter's {key} takes a list of one or more filters, not {filters!r:.40}")
        return Group(needs, tuple(self.fields(one, path, depth + 1) for one in filters))

    def _field(self, path: KeyPath, wanted: Any, depth: int) -> Condition:
        self._count_condition(depth)
        if isinstance(wanted, Mapping):
            if self._langgraph and not any(str(key).startswith("$") or key in _OPERATORS for key in wanted):
                return self.fields(wanted, path, depth + 1) if wanted else Exists(path)
            return self._operators(path, wanted, depth)
        if not self._langgraph:
            if isinstance(wanted, _LISTS):
                return self._among(path, wanted, depth)
            if isinstance(wanted, str) and wanted == "*":
                return Exists(path)
        elif isinstance(wanted, list | tuple) and any(isinstance(member, Mapping) for member in wanted):
            members = [self._field((*path, at), member, depth + 1) for at, member in enumerate(wanted)]
            return _all([Length(path, len(wanted)), *members])
        return self._among(path, [wanted], depth)

    def _operators(self, path: KeyPath, wanted: Mapping[Any, Any], depth: int) -> Condition:
        if not wanted:
            raise _invalid(path, "has no operator")
        parts = []
        # Bounds are tested together, so that 2 to 4 does not match the list [1, 5].
        ranges: defaultdict[Any, list[tuple[str, float | str]]] = defaultdict(list)
        for written, operand in wanted.items():
            name = str(written).removeprefix("$")
            if name not in _OPERATORS:
                raise _unknown_operator(path, written)
            if name in _BOUNDS:
                scale, bound = self._bound(path, name, operand)
                ranges[scale].append((name, bound))
            else:
                parts.append(self._operator(path, name, operand, depth))
        return _all([*parts, *(Range(path, scale, tuple(bounds)) for scale, bounds in ranges.items())])

    def _operator(self, path: KeyPath, name: str, operand: Any, depth: int) -> Condition:
        if name == "exists":
            if not isinstance(operand, bool):
                raise _invalid(path, f"needs true or false for exists, not {operand!r:.40}")
            return Exists(path) if operand else _not(Exists(path))
        if name in ("contains", "icontains"):
            if isinstance(operand, str):
                return Contains(path, operand, ignore_case=name == "icontains")
            if isinstance(operand, int | float):
                return self._among(path, [operand], depth)
            raise _invalid(path, f"needs text for {name}, not {operand!r:.40}; for several values, use in or all")
        if name in ("eq", "ne"):
            operand = [operand]
        elif not isinstance(operand, _LISTS):
            raise _invalid(path, f"needs a list for {name}, not {operand!r:.40}")
        if name == "all":
            return _all([self._field(path, {"eq": member}, depth) for member in operand])
        among = self._among(path, operand, depth)
        return _not(among) if name in ("ne", "nin") else among

    def _among(self, path: KeyPath, operands: Iterable[object], depth: int) -> Condition:
        values = frozenset(frozen(self._json(path, operand, depth)) for operand in operands)
        if None in values:  # a key that is absent counts as null
            return Group("any", (Among(path, values), _not(Exists(path))))
        return Among(path, values)

    def _bound(self, path: KeyPath, name: str, operand: object) -> tuple[Any, float | str]:
        """Return the scale on which a bound lies, and its place there."""
        if not math.isnan(number := number_in(operand)):
            return "number", number
        if not math.isnan(micros := time_in(operand, self._zone)):
            return self._zone, micros
        if isinstance(operand, str):
            return "text", operand
        raise _invalid(path, f"needs a number, a time or text for {name}, not {operand!r:.40}")

    def _json(self, path: KeyPath, value: object, depth: int) -> object:
        """Return an operand as it would be stored."""
        self._values += 1
        if self._values > MAX_VALUES:
            raise InputError(f"a filter may have up to {MAX_VALUES:,} values")
        _check_depth(depth)
        if isinstance(value, Mapping):
            return {key: self._json(path, item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._json(path, item, depth + 1) for item in value]
        if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
            return value
        raise _invalid(path, f"has {value!r:.40}; a value must be text, a finite number, a boolean or None")

    def _count_condition(self, depth: int) -> None:
        self._conditions += 1
        if self._conditions > MAX_CONDITIONS:
            raise InputError(f"a filter may have up to {MAX_CONDITIONS} conditions; `in` takes many values as one")
        _check_depth(depth)


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise InputError(f"a filter may be nested up to {MAX_DEPTH} deep")


def _is_group(key: str, value: object) -> bool:
    """In lower case and without a $, the word may also be a key of the metadata."""
    if key.removeprefix("$").upper() not in _GROUPS:
        return False
    holds_filters = isinstance(value, list | tuple) and any(isinstance(one, Mapping) for one in value)
    return key.isupper() or key.startswith("$") or holds_filters


def _all(parts: list[Condition]) -> Condition:
    return parts[0] if len(parts) == 1 else Group("all", tuple(parts))


def _not(condition: Condition) -> Condition:
    return Group("none", (condition,))


def _unknown_operator(path: KeyPath, name: object) -> InputError:
    cause = f"has the unknown operator {name!r:.40}; the operators are {', '.join(_OPERATORS)}, with or without a $"
    if str(name).isidentifier():
        cause += f". For a nested key, write {_dotted((*path, str(name)))!r:.80}"
    return _invalid(path, cause)


def _invalid(path: KeyPath, cause: str) -> InputError:
    return InputError(f"the filter for {_dotted(path)!r:.60} {cause}")


def _dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))
