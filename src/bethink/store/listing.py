"""Queries that list users, sessions and messages a page at a time."""

import functools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple, Self, TypeVar

from sqlalchemy import ColumnElement, Connection, LargeBinary, Row, Select, and_, exists, func, literal, or_, select

from bethink.errors import InputError
from bethink.records.conditions import Condition, required_text
from bethink.records.messages import NO_SESSION
from bethink.records.names import checked_count, checked_name, key_in
from bethink.store import parquet
from bethink.store.messages import below, readable
from bethink.store.metadata import matching
from bethink.store.schema import audit, messages, users
from bethink.store.users import IS_BASE
from bethink.text.content import repaired, to_json

T = TypeVar("T")
Query = Select[*tuple[Any, ...]]
Found = Row[*tuple[Any, ...]]
_LARGEST = 2**31 - 1
_BATCH = 200


@dataclass(frozen=True, slots=True)
class RowRange:
    """The `first` or the `last` so many of the rows whose numbers lie between `after` and `before`."""

    after: int | None = None
    before: int | None = None
    first: int | None = None
    last: int | None = None

    @classmethod
    def checked(cls, **given: object) -> Self:
        """Return the range that a caller's arguments give. Raises InputError if they are not valid."""
        counts = {name: min(checked_count(n, name), _LARGEST) for name, n in given.items() if n is not None}
        if "first" in counts and "last" in counts:
            raise InputError("give first or last, not both")
        return cls(**counts)

    @property
    def most(self) -> int | None:
        """The greatest number of rows, or None for all."""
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
        """Return this range of a query's rows that `sift` keeps, for a condition that SQL cannot test.

        Each row must begin with its number.
        """

        def kept(span: RowRange, size: int) -> Iterator[T]:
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


_m, _u = messages.c, users.c
_CODE_BYTES = 4

DOUBTED = exists().where(audit.c.owner == _u.id, audit.c.action.in_(["pending", "disputed"]))
"""Only a user with such an entry can have a fact under review, so no other's facts need be worked out."""


def directory(tenant: str, containing: str | None, now: int) -> Query:
    """Return a query for a tenant's users: each one's number, name, count of messages, latest time and `DOUBTED`."""
    stored = select(func.count()).where(_m.owner == _u.id).scalar_subquery()
    latest = select(func.max(_m.at)).where(_m.owner == _u.id, readable(now)).scalar_subquery()
    query = select(_u.id, _u.name, stored, latest, DOUBTED).where(_u.tenant == tenant, ~IS_BASE)
    return query if containing is None else query.where(_u.name.icontains(containing, autoescape=True))


def sessions(
    connection: Connection, user: int, namespace: str, containing: str | None, now: int, span: RowRange
) -> list[tuple[int, str, str, int, int, int]]:
    """Return each one's latest seq, name, namespace, count of current messages, and their first and last time."""
    # The index alone orders them, so the table is read only for those on the page.
    named = [] if containing is None else [_m.session.icontains(containing, autoescape=True)]
    threads = (
        select(func.max(_m.seq).label("latest"), _m.session, _m.namespace)
        .where(_m.owner == user, _m.session != NO_SESSION, below(_m.namespace, namespace), *named)
        .group_by(_m.session, _m.namespace)
        .subquery()
    )
    count = select(func.count(), func.min(_m.at), func.max(_m.at)).where(_m.owner == user, readable(now), ~_m.retracted)

    def counted(rows: list[Found]) -> Iterator[tuple[int, str, str, int, int, int]]:
        for latest, session, under in rows:
            size, start, end = connection.execute(count.where(_m.session == session, _m.namespace == under)).one()
            if size:
                yield latest, session, under, size, start, end

    return span.sifted(functools.partial(_all, connection), select(threads), threads.c.latest, counted)


def title(connection: Connection, user: int, namespace: str, session: str, now: int) -> str | None:
    """Return the title in the metadata of a session's first message, if there is one."""
    query = select(_m.meta).where(_m.owner == user, _m.session == session, _m.namespace == namespace, readable(now))
    found = json.loads(connection.scalar(query.order_by(_m.seq).limit(1)) or "{}").get("title")
    return found if isinstance(found, str) else None


class MessagePage(NamedTuple):
    """A page as a caller asks for it: the `first` or `last` so many between two message ids."""

    after: str | None
    before: str | None
    first: int | None
    last: int | None

    def rows(self, user: int) -> RowRange:
        """Return the checked range of one user's seqs. The two messages need not be stored any more."""
        after, before = _seq_in(self.after, user), _seq_in(self.before, user)
        return RowRange.checked(after=after, before=before, first=self.first, last=self.last)


def _seq_in(id: str | None, user: int) -> int | None:
    if id is None:
        return None
    key = key_in(checked_name(id, "id"), user)
    if not key:
        raise InputError(f"a page must start from the `id` of one of this user's messages, not {id!r:.40}")
    return key[0]


def seqs(
    connection: Connection,
    user: int,
    namespace: str,
    now: int,
    where: Sequence[ColumnElement[bool]],
    runs: Sequence[Sequence[bytes]],
    span: RowRange,
    metadata: Condition | None = None,
) -> list[int]:
    """Return the messages that a scope can read, that pass a filter, and whose terms hold some form of each run."""
    query = select(_m.seq).where(_m.owner == user, below(_m.namespace, namespace), readable(now), *where)
    if not (runs or metadata):
        return [row.seq for row in span.rows(connection, query, _m.seq)]
    if metadata:
        query = query.add_columns(_m.meta)
    if text := required_text(metadata):
        query = query.where(_m.meta.contains(to_json(repaired(text)), autoescape=True))
    if runs:
        found = (or_(*(_position(connection, form) > 0 for form in forms)) for forms in runs)
        query = query.add_columns(_m.terms, _m.segment).where(and_(*found) | _m.segment.is_not(None))

    def kept(rows: list[Found]) -> Iterator[int]:
        held = functools.cache(lambda number: parquet.segment(connection, number).rows)
        for row in matching(metadata, rows, attrgetter("meta")):
            if runs:
                stored = row.terms if row.segment is None else held(row.segment)[row.seq].terms
                if not all(any(_holds(stored, form) for form in forms) for forms in runs):
                    continue
            yield row.seq

    return span.sifted(functools.partial(_all, connection), query, _m.seq, kept)


def _all(connection: Connection, query: Query) -> list[Found]:
    return list(connection.execute(query))


def _position(connection: Connection, run: bytes) -> ColumnElement[int]:
    find = func.instr if connection.dialect.name == "sqlite" else func.pg_catalog.position
    return find(_m.terms, literal(run, LargeBinary))


def _holds(terms: bytes, run: bytes) -> bool:
    """The same bytes across the border of two codes are a coincidence."""
    at = terms.find(run)
    while at > 0 and at % _CODE_BYTES:
        at = terms.find(run, at + 1)
    return at >= 0
