"""Tests a filter against many JSON objects at once: messages' metadata, or the values of items."""

import json
import operator
from array import array
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from datetime import tzinfo
from functools import partial
from itertools import compress, islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bethink.records.conditions import (
    Among,
    Condition,
    Contains,
    Exists,
    Frozen,
    Group,
    KeyPath,
    Length,
    Range,
    ValueTest,
    frozen,
    value_tests,
)
from bethink.records.filter_notation import number_in, time_in

T = TypeVar("T")
Mask = NDArray[np.bool_]
_COMPARISONS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_MOST_COLUMNS = 32
_BYTES_PER_VALUE, _BYTES_PER_ENTRY = 160, 9
_BATCH = 200


class MetadataTable:
    """The values in a growing list of JSON objects. A key is read when a filter first names it, and then kept."""

    def __init__(self) -> None:
        self._columns: dict[KeyPath, _Column] = {}
        self._last: tuple[Condition, Mask] | None = None

    @property
    def nbytes(self) -> int:
        """About how much memory it takes."""
        return sum(column.nbytes for column in list(self._columns.values()))

    def passing(self, condition: Condition, texts: Collection[str | None]) -> Mask:
        """Say for each object whether it meets a condition. `texts` must begin with those of the last call."""
        # One prompt asks several times.
        if self._last and self._last[0] == condition and len(self._last[1]) == len(texts):
            return self._last[1]
        self._read({test.path for test in value_tests(condition)}, texts)
        mask = self._evaluate(condition, len(texts))
        self._last = (condition, mask)
        return mask

    def _read(self, paths: set[KeyPath], texts: Collection[str | None]) -> None:
        """Bring the columns of some paths up to date, parsing each object at most once."""
        if len(paths | self._columns.keys()) > _MOST_COLUMNS:
            self._columns = {path: column for path, column in self._columns.items() if path in paths}
        columns = [self._columns.setdefault(path, _Column(path)) for path in paths]
        start = min((column.read for column in columns), default=len(texts))
        if start == len(texts):
            return
        for row, text in enumerate(islice(texts, start, None), start):
            if text:
                parsed = json.loads(text)
                for column in columns:
                    if row >= column.read:
                        column.add(row, parsed)
        for column in columns:
            column.read = len(texts)

    def _evaluate(self, condition: Condition, count: int) -> Mask:
        if not isinstance(condition, Group):
            mask = np.zeros(count, bool)
            mask[self._columns[condition.path].rows_passing(condition)] = True
            return mask
        needs_all = condition.needs == "all"
        mask = np.full(count, needs_all)
        for part in condition.parts:
            passed = self._evaluate(part, count)
            mask = mask & passed if needs_all else mask | passed
        return ~mask if condition.needs == "none" else mask


def matching(condition: Condition | None, rows: Iterable[T], text_of: Callable[[T], str | None]) -> Iterator[T]:
    """Yield the rows whose JSON meets a condition, reading them a batch at a time. None lets all through."""
    rest = iter(rows)
    if condition is None:
        yield from rest
        return
    while batch := list(islice(rest, _BATCH)):
        yield from compress(batch, MetadataTable().passing(condition, [text_of(row) for row in batch]))


class _Column:
    """The values at one path. Each distinct value is tested once, and has an entry for every place where it stands."""

    def __init__(self, path: KeyPath) -> None:
        self.read = 0
        """How many objects have been read."""
        self._path = path
        self._codes: dict[Hashable, int] = {}
        self._entry_rows, self._entry_codes, self._entry_is_member = array("i"), array("i"), array("b")
        self._scaled: dict[str | tzinfo, NDArray[np.float64]] = {}

    @property
    def nbytes(self) -> int:
        return len(self._codes) * _BYTES_PER_VALUE + len(self._entry_rows) * _BYTES_PER_ENTRY

    def add(self, row: int, parsed: Any) -> None:
        for value in _values_at(parsed, self._path):
            self._add_entry(row, value, is_member=False)
            if isinstance(value, list):
                for member in value:
                    self._add_entry(row, member, is_member=True)

    def rows_passing(self, test: ValueTest) -> NDArray[np.intc]:
        """Return the rows that have a value which passes a test, some perhaps more than once."""
        codes = np.array(self._entry_codes, np.intc)
        if isinstance(test, Contains):
            fold = str.casefold if test.ignore_case else str
            wanted = fold(test.text)
            holds = self._where(lambda value: isinstance(value, str) and wanted in fold(value))
            passed = holds[codes]
            if (is_member := np.array(self._entry_is_member, bool)).any():
                equals = self._where(lambda value: isinstance(value, str) and wanted == fold(value))
                passed = np.where(is_member, equals[codes], passed)
        else:
            passed = self._values_passing(test)[codes]
        return np.array(self._entry_rows, np.intc)[passed]

    def _add_entry(self, row: int, value: Any, *, is_member: bool) -> None:
        self._entry_rows.append(row)
        self._entry_codes.append(self._codes.setdefault(frozen(value), len(self._codes)))
        self._entry_is_member.append(is_member)

    def _values_passing(self, test: Among | Exists | Range | Length) -> Mask:
        if isinstance(test, Among):
            return self._among(test.values)
        if isinstance(test, Exists):
            return ~self._among([None])
        if isinstance(test, Range):
            return self._within(test)
        return self._where(
            lambda value: isinstance(value, Frozen) and value.kind is list and len(value.content) == test.members
        )

    def _among(self, values: Iterable[Hashable]) -> Mask:
        mask = np.zeros(len(self._codes), bool)
        mask[[self._codes[value] for value in values if value in self._codes]] = True
        return mask

    def _within(self, test: Range) -> Mask:
        mask = np.ones(len(self._codes), bool)
        for name, bound in test.bounds:
            compare = _COMPARISONS[name]
            if test.scale == "text":
                mask &= np.array([isinstance(value, str) and compare(value, bound) for value in self._codes], bool)
            else:
                mask &= compare(self._on_scale(test.scale), bound)
        return mask

    def _on_scale(self, scale: str | tzinfo) -> NDArray[np.float64]:
        """Return each distinct value as a number or a time, or as NaN, which is within no bound."""
        known = self._scaled.get(scale, np.empty(0))
        if len(known) < len(self._codes):
            convert = partial(time_in, zone=scale) if isinstance(scale, tzinfo) else number_in
            new = np.fromiter(map(convert, islice(self._codes, len(known), None)), np.float64)
            known = self._scaled[scale] = np.concatenate([known, new])
        return known

    def _where(self, test: Callable[[Any], bool]) -> Mask:
        return np.fromiter(map(test, self._codes), bool, len(self._codes))


def _values_at(value: Any, path: KeyPath) -> list[Any]:
    """Return what a path leads to. A key may join several with dots, and reaches into each object of a list."""
    if not path:
        return [value]
    step, rest = path[0], path[1:]
    if isinstance(step, int):
        return _values_at(value[step], rest) if isinstance(value, list) and step < len(value) else []
    if isinstance(value, list):
        return [found for member in value if isinstance(member, dict) for found in _values_at(member, path)]
    if not isinstance(value, dict):
        return []
    found = _values_at(value[step], rest) if step in value else []
    if "." in step:
        for key, inner in value.items():
            if step.startswith(f"{key}."):
                found += _values_at(inner, (step[len(key) + 1 :], *rest))
    return found
