"""A stretch of a numbered list, found through its index and not by counting from the start."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, Select

from bethink.errors import InputError
from bethink.records.names import checked_count

T = TypeVar("T")
Query = Select[*tuple[Any, ...]]
Found = Row[*tuple[Any, ...]]
_LARGEST = 2**31 - 1
_BATCH = 200


@dataclass(frozen=True, slots=True)
class Span:
    """The `first` or the `last` so many of the rows whose numbers lie between `after` and `before`."""

    after: int | None = None
    before: int | None = None
    first: int | None = None
    last: int | None = None

    @classmethod
    def checked(cls, **given: object) -> Self:
        counts = {name: min(checked_count(n, name), _LARGEST) for name, n in given.items() if n is not None}
        if "first" in counts and "last" in counts:
            raise InputError("give first or last, not both")
        return cls(**counts)

    @property
    def most(self) -> int | None:
        return self.first if self.last is None else self.last

    def rows(self, connection: Connection, query: Query, number: ColumnElement[int]) -> list[Found]:
        """Return the span's rows, lowest number first."""
        return self._ascending(connection.execute(self._ordered(query, number).limit(self.most)))

    def sifted(
        self,
        fetch: Callable[[Query], list[Found]],
        query: Query,
        number: ColumnElement[int],
        sift: Callable[[list[Found]], Iterable[T]],
    ) -> list[T]:
        """The same where SQL cannot tell which rows count. Each row begins with its number."""

        def kept(span: Span, size: int) -> Iterator[T]:
            while rows := fetch(span._ordered(query, number).limit(size)):
                yield from sift(rows)
                if len(rows) < size:
                    return
                span = replace(span, after=rows[-1][0]) if self.last is None else replace(span, before=rows[-1][0])
                size = max(size, _BATCH)

        return self._ascending(islice(kept(self, self.most or _LARGEST), self.most))

    def _ordered(self, query: Query, number: ColumnElement[int]) -> Query:
        if self.after is not None:
            query = query.where(number > self.after)
        if self.before is not None:
            query = query.where(number < self.before)
        return query.order_by(number if self.last is None else number.desc())

    def _ascending(self, found: Iterable[T]) -> list[T]:
        return list(found)[:: 1 if self.last is None else -1]
