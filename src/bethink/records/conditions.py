"""The conditions that a metadata filter is made of. `store/metadata.py` tests them."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any, Literal, NamedTuple

MAX_DEPTH = 10
# SQLite refuses a very long LIKE pattern.
_LONGEST_REQUIRED = 200

KeyPath = tuple[str | int, ...]
"""The keys, or places in a list, that lead to a value."""


class Frozen(NamedTuple):
    """A list, a dict or a boolean in a form that can be hashed, and that equals only its own kind."""

    kind: type
    content: Any


def frozen(value: Any, levels: int = MAX_DEPTH) -> Hashable:
    """Return a JSON value in a form that can be hashed. 4 equals 4.0, but True does not equal 1."""
    if isinstance(value, bool):
        return Frozen(bool, value)
    if not levels:  # no filter reaches this deep
        return ...
    if isinstance(value, list):
        return Frozen(list, tuple(frozen(item, levels - 1) for item in value))
    if isinstance(value, dict):
        return Frozen(dict, frozenset((key, frozen(item, levels - 1)) for key, item in value.items()))
    plain: Hashable = value
    return plain


@dataclass(frozen=True, slots=True)
class Among:
    """The value, or a member of it, is one of these frozen values."""

    path: KeyPath
    values: frozenset[Hashable]


@dataclass(frozen=True, slots=True)
class Range:
    """The value, or one member of it, is within all of these bounds."""

    path: KeyPath
    scale: Literal["number", "text"] | tzinfo
    """How values are ordered. A zone stands for times, in microseconds, and is that of a time with no offset."""
    bounds: tuple[tuple[str, float | str], ...]
    """Pairs such as ("gte", 4)."""


@dataclass(frozen=True, slots=True)
class Contains:
    """The value is text that holds this text, or a list that has it as a member."""

    path: KeyPath
    text: str
    ignore_case: bool


@dataclass(frozen=True, slots=True)
class Exists:
    """There is a value, and it is not null."""

    path: KeyPath


@dataclass(frozen=True, slots=True)
class Length:
    """The value is a list with this many members."""

    path: KeyPath
    members: int


@dataclass(frozen=True, slots=True)
class Group:
    """All, any or none of some conditions hold."""

    needs: Literal["all", "any", "none"]
    parts: tuple["Condition", ...]


ValueTest = Among | Range | Contains | Exists | Length
Condition = ValueTest | Group


def value_tests(condition: Condition) -> Iterator[ValueTest]:
    """Yield every test of a value within a condition."""
    if isinstance(condition, Group):
        for part in condition.parts:
            yield from value_tests(part)
    else:
        yield condition


def required_text(condition: Condition | None) -> str | None:
    """Return a text that whatever passes must have as a value, by which a database can rule out rows unparsed."""
    texts: list[object] = []
    if isinstance(condition, Among) and len(condition.values) == 1:
        texts = list(condition.values)
    elif isinstance(condition, Group) and condition.needs == "all":
        texts = [required_text(part) for part in condition.parts]
    usable = [text for text in texts if isinstance(text, str) and len(text) <= _LONGEST_REQUIRED]
    return max(usable, key=len, default=None)
