"""Queries that sum up traces and grades, for one scope or a whole tenant."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, Row, Select, case, cast, exists, func, select, tuple_

from bethink.records.quality import Selection, Sorting
from bethink.store.messages import below, readable
from bethink.store.schema import grades, messages, traces, users

_t, _g, _m = traces.c, grades.c, messages.c
QUARTER = 900 * 10**6
"""Every timezone's days begin on a quarter of an hour."""
# Feedback that was imported has a row, but no prompt was traced for it here.
_MEASURED = _t.tokens.is_not(None)
_PRIME = 2**31 - 1
_SPREAD = (_t.at + _t.number) % _PRIME * 1_327_217_885 % _PRIME
# Squared, so that neighbouring turns do not fall at even steps.
_SHUFFLED = _SPREAD * _SPREAD % _PRIME


class TraceRange(NamedTuple):
    """Whose turns, and from when to when."""

    owners: int | str
    """A user's number, or a tenant."""
    namespace: str
    since: int
    until: int
    now: int


def _owned(column: ColumnElement[Any], span: TraceRange) -> ColumnElement[bool]:
    if isinstance(span.owners, int):
        return column == span.owners
    return column.in_(select(users.c.id).where(users.c.tenant == span.owners))


def current(connection: Connection, span: TraceRange) -> list[ColumnElement[bool]]:
    """Return the conditions for a range's visible traces. A trace is hidden as soon as its messages expire."""
    where = [_owned(_t.owner, span), _t.at >= span.since, _t.at < span.until, below(_t.namespace, span.namespace)]
    ended = select(_m.owner, _m.seq).where(_m.expires <= span.now, _owned(_m.owner, span))
    if connection.execute(ended.limit(1)).first():
        where += [tuple_(_t.owner, func.coalesce(seq, -1)).not_in(ended) for seq in (_t.asked, _t.reply)]
    # Added to, so that the index of expiry times is not taken for the way to a user's rows.
    return [*where, _t.reset.is_(None), _t.expires + 0 > span.now]


def sums(connection: Connection, where: list[ColumnElement[bool]]) -> Sequence[Row[Any]]:
    """Return for each quarter of an hour its number, and its counts under the names that `Measures` has."""
    added = {"mentions": _t.mentions, "hits": _t.hits, "prompt_tokens": _t.tokens, "memory_tokens": _t.memory}
    counted = {"up": _t.liked, "down": ~_t.liked, "completed": _t.completed, "uncompleted": ~_t.completed}
    query = select(
        (_t.at // QUARTER).label("quarter"),
        func.count(_t.tokens).label("turns"),
        func.count(_t.reply).filter(_MEASURED).label("replies"),
        *(_sum(column).label(name) for name, column in (added | {"saved_tokens": _t.saved}).items()),
        *(func.count().filter(condition).label(name) for name, condition in counted.items()),
    )
    return connection.execute(query.where(*where).group_by("quarter").order_by("quarter")).all()


def cache_sums(connection: Connection, where: list[ColumnElement[bool]]) -> Sequence[Row[Any, int, int]]:
    """Return for each quarter of an hour its number, and the tokens that a provider's cache could have held.

    With the full history, all of a session's prompt before would have been cached.
    """
    full = _t.tokens + _t.saved
    before = func.lag(full).over(partition_by=(_t.owner, _t.namespace, _t.session), order_by=(_t.at, _t.number))
    each = select(_t.at, _t.cached, full.label("whole"), before.label("before")).where(*where, _MEASURED).subquery().c
    # Format 1 did not measure the cache, so its traces are at the plain price on both sides.
    repeated = case((each.cached.is_(None), 0), (each.before > each.whole, each.whole), else_=each.before)
    query = select(
        (each.at // QUARTER).label("quarter"),
        _sum(each.cached).label("cached_tokens"),
        _sum(repeated).label("full_history_cached"),
    )
    return connection.execute(query.group_by("quarter")).all()


def _sum(column: ColumnElement[Any]) -> ColumnElement[int]:
    return cast(func.coalesce(func.sum(column), 0), BigInteger)


def timings(connection: Connection, where: list[ColumnElement[bool]], one_in: int) -> bytes:
    """Return the packed stage timings of one in so many traces, joined."""
    query = select(_t.timings).where(*where, _t.timings.is_not(None), _SHUFFLED % one_in == 0)
    return b"".join(connection.scalars(query))


def sessions(connection: Connection, where: list[ColumnElement[bool]]) -> list[tuple[int, int]]:
    """Return each session's turns and microseconds. Several prompts for one question are one turn."""
    turns = func.count(_t.asked.distinct()) + func.count().filter(_t.asked.is_(None))
    query = select(turns, func.max(_t.at) - func.min(_t.at)).where(*where, _t.session.is_not(None), _MEASURED)
    return [(row[0], row[1]) for row in connection.execute(query.group_by(_t.owner, _t.namespace, _t.session))]


def _graded(span: TraceRange, *columns: Any) -> Select[*tuple[Any, ...]]:
    question = (_m.owner == _g.owner) & (_m.seq == _g.seq)
    where = (_owned(_g.owner, span), below(_m.namespace, span.namespace), readable(span.now))
    return select(*columns).join_from(grades, messages, question).where(*where, _m.at >= span.since, _m.at < span.until)


def verdicts(connection: Connection, span: TraceRange) -> dict[str, int]:
    """Return how many of a range's grades have each verdict."""
    return {row[0]: row[1] for row in connection.execute(_graded(span, _g.verdict, func.count()).group_by(_g.verdict))}


def graded(connection: Connection, span: TraceRange) -> Sequence[Row[Any]]:
    """Return a range's grades, by user, namespace and seq."""
    query = _graded(span, _g.owner, _m.namespace, _g.seq, _g.at, _g.verdict, _g.needed)
    return connection.execute(query.order_by(_g.owner, _m.namespace, _g.seq)).all()


def turns(
    connection: Connection, where: list[ColumnElement[bool]], only: Selection, order: Sorting, most: int
) -> Sequence[Row[Any]]:
    """Return at most so many traces. Of several prompts for one question, a sample takes only the answered ones."""
    has_grade = exists().where(_g.owner == _t.owner, _g.seq == _t.asked)
    conditions: dict[Selection, list[ColumnElement[bool]]] = {
        "ungraded": [~has_grade, _t.reply.is_not(None)],
        "graded": [has_grade, _t.reply.is_not(None)],
        "missed": [_t.missed.is_not(None)],
        "negative": [~_t.liked | ~_t.completed],
        "all": [],
    }
    query = select(traces).where(*where, _t.asked.is_not(None), _MEASURED, *conditions[only])
    ordering = [_SHUFFLED] if order == "sample" else []
    return connection.execute(query.order_by(*ordering, _t.at.desc(), _t.number.desc()).limit(most)).all()


def rated(connection: Connection, span: TraceRange) -> Sequence[Row[Any]]:
    """Return a range's traces that have feedback, oldest first."""
    query = select(traces).where(*current(connection, span), _t.liked.is_not(None) | _t.completed.is_not(None))
    return connection.execute(query.order_by(_t.at, _t.number)).all()


def grade_of(connection: Connection, user: int, seq: int) -> Row[Any] | None:
    """Return the grade of the question with this seq, if it has one."""
    return connection.execute(select(grades).where(_g.owner == user, _g.seq == seq)).first()
