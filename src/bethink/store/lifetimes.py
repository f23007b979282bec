"""Queries on what hides a record for a while or ends it: resets and expiry times."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, case, delete, exists, func, insert, or_, select, union, update

from bethink.records.messages import NO_SESSION, NOTE
from bethink.records.statements import Key
from bethink.store import summaries as summary_rows
from bethink.store import traces
from bethink.store.messages import below, readable
from bethink.store.schema import audit, marks, messages, resets, statements, summaries
from bethink.store.summaries import WHOLE, StoredSummary, Thread

_m, _s, _r, _g = messages.c, statements.c, resets.c, summaries.c
_KINDS = {"facts": "fact", "cases": "case"}


class Ending(NamedTuple):
    """When a statement expires with its message, and what decides its own TTL."""

    at: int
    namespace: str
    layer: str | None
    """None where no layer's TTL applies to the statement itself."""
    learned: int


class Reset(NamedTuple):
    """A reset that can still be undone, and who asked for it."""

    number: int
    namespace: str
    actor: str | None


def reset(
    connection: Connection, user: int, number: int, namespace: str, until: int, learned: int, kept: Collection[int]
) -> None:
    """Hide a namespace's messages and traces under a reset's number, apart from the messages that are `kept`.

    Messages from `learned` on arrived during the reset, and stay: hidden unread, they would return without facts.
    """
    inside = (_m.owner == user, below(_m.namespace, namespace), _m.reset.is_(None), _m.seq < learned)
    connection.execute(update(messages).where(*inside, _m.seq.not_in(kept)).values(reset=number))
    connection.execute(insert(resets).values(owner=user, number=number, namespace=namespace, until=until))
    traces.hide(connection, user, namespace, number)
    summary_rows.clear(connection, user, namespace)


def undoable(connection: Connection, user: int, root: str, now: int) -> dict[int, str]:
    """Return the namespace of each reset that can still be undone, oldest first."""
    left = exists().where(_m.owner == user, _m.reset == _r.number)
    query = select(_r.number, _r.namespace).where(_r.owner == user, below(_r.namespace, root), _r.until > now, left)
    return dict(connection.execute(query.order_by(_r.number)).all())


def open_resets(connection: Connection, user: int, now: int) -> list[Reset]:
    """Return the resets that are neither undone nor final, each with the actor of its audit event."""
    its_event = (audit.c.owner == _r.owner) & (audit.c.number == _r.number)
    query = select(_r.number, _r.namespace, audit.c.actor).outerjoin_from(resets, audit, its_event)
    return [Reset(*row) for row in connection.execute(query.where(_r.owner == user, _r.until > now))]


def hidden_by(connection: Connection, user: int, number: int) -> Sequence[int]:
    """Return the seqs of the messages that a reset hides."""
    return connection.scalars(select(_m.seq).where(_m.owner == user, _m.reset == number)).all()


def undo(connection: Connection, user: int, number: int, namespace: str) -> None:
    """Show again what a reset hid. Each session gets one blank summary, from which its summaries are rewritten."""
    connection.execute(update(messages).where(_m.owner == user, _m.reset == number).values(reset=None))
    connection.execute(delete(resets).where(_r.owner == user, _r.number == number))
    traces.unhide(connection, user, number)
    summary_rows.clear(connection, user, namespace)
    threads = select(_m.namespace, _m.session).where(_m.owner == user, below(_m.namespace, namespace)).distinct()
    for under, session in connection.execute(threads.where(_m.session != NO_SESSION)).all():
        summary_rows.put(connection, Thread(user, under, session), StoredSummary(WHOLE, 0, 0, 0, None, None))


def expire_layer(connection: Connection, user: int, namespace: str, layer: str, ttl: int | None, now: int) -> None:
    """Apply a TTL to a layer's present records. It only brings an end forward; None lifts it.

    Nothing that has expired comes back.
    """
    end, inside = ttl and now + ttl, (_m.owner == user, below(_m.namespace, namespace))
    own_summaries = (_g.owner == user, below(_g.namespace, namespace))
    if layer in ("messages", "facts"):
        _expire(connection, messages, end, now, *inside, _m.role == NOTE if layer == "facts" else _m.role != NOTE)
    if layer in _KINDS:
        read_here = exists().where(*inside, _m.seq == _s.seq, _m.role != NOTE)
        shown = or_(_s.state.is_(None), _s.state.not_in(["withdrawn", "erased"]))
        _expire(connection, statements, end, now, _s.owner == user, _s.kind == _KINDS[layer], read_here, shown)
    elif ttl:
        _expire(connection, summaries, _g.at + ttl if layer == "summaries" else end, now, *own_summaries)
    else:
        connection.execute(update(summaries).where(*own_summaries, _g.expires.is_not(None)).values(gist=None))


def expire_messages(connection: Connection, user: int, seqs: Sequence[int], end: int | None) -> None:
    """Set when some messages expire, and have their summaries rewritten."""
    connection.execute(update(messages).where(_m.owner == user, _m.seq.in_(seqs)).values(expires=end))
    summary_rows.blank(connection, user, seqs)


def ending_with_messages(connection: Connection, user: int, now: int) -> dict[Key, Ending]:
    """Return the statements that end when one of their messages does."""
    also = messages.alias("also")
    query = (
        select(_s.seq, _s.part, _s.expires, _m.namespace, _s.kind, _m.role, _s.learned)
        .join_from(statements, messages, (_m.owner == _s.owner) & (_m.seq == _s.seq))
        .join(also, (also.c.owner == _s.owner) & (also.c.seq == func.coalesce(_s.also, _s.seq)))
        .where(_s.owner == user, _s.expires > now, (_s.expires == _m.expires) | (_s.expires == also.c.expires))
    )
    layers = {kind: layer for layer, kind in _KINDS.items()}
    return {
        (seq, part): Ending(end, namespace, None if role == NOTE else layers.get(kind), learned)
        for seq, part, end, namespace, kind, role, learned in connection.execute(query)
    }


def _expire(connection: Connection, table: Table, end: Any, now: int, *where: ColumnElement[bool]) -> None:
    expires = table.c.expires
    value = None if end is None else case((expires < end, expires), else_=end)
    connection.execute(update(table).where(*where, or_(expires.is_(None), expires > now)).values(expires=value))


def users_due(connection: Connection, now: int) -> Sequence[int]:
    """Return the users who have something expired, or a reset that can no longer be undone."""
    ended = [select(table.c.owner).where(table.c.expires <= now) for table in (messages, statements, summaries)]
    return sorted(connection.scalars(union(*ended, select(_r.owner).where(_r.until <= now))))


def messages_due(connection: Connection, user: int, now: int) -> tuple[list[int], list[int]]:
    """Return those that have expired, and those whose reset can no longer be undone."""
    final = _m.reset.in_(select(_r.number).where(_r.owner == user, _r.until <= now))
    query = select(_m.seq, _m.reset.is_(None)).where(_m.owner == user, ~readable(now), (_m.expires <= now) | final)
    rows = connection.execute(query.order_by(_m.seq)).all()
    return [seq for seq, expired in rows if expired], [seq for seq, expired in rows if not expired]


def purge_derived(connection: Connection, user: int, now: int) -> None:
    """Delete a user's expired statements and lapsed resets, and blank their expired summaries."""
    connection.execute(delete(statements).where(_s.owner == user, _s.expires <= now))
    connection.execute(update(summaries).where(_g.owner == user, _g.expires <= now).values(gist=None, expires=None))
    connection.execute(delete(resets).where(_r.owner == user, _r.until <= now))


def marks_due(connection: Connection, now: int) -> bool:
    """Return whether any tombstone has expired."""
    return connection.scalar(select(marks.c.owner).where(marks.c.until <= now).limit(1)) is not None


def purge_marks(connection: Connection, now: int) -> None:
    """Delete the expired tombstones."""
    connection.execute(delete(marks).where(marks.c.until <= now))
