"""Deletes messages and all that was derived from them. Each function runs within the caller's transaction."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from sqlalchemy import Connection, Table, bindparam, delete, insert, select, update

from bethink.records.messages import INSTRUCTION_ROLES, NO_SESSION
from bethink.store import ann_state, archive, redis_purges, schema, shares, summaries, tombstones, traces, users
from bethink.store.database import Database
from bethink.store.prepared import PreparedIn
from bethink.store.schema import audit, jobs, messages, spaces, statements, vectors

ERASED = "(erased)"
"""Takes the place of a job's error that may have quoted an erased message, and of the names on an erased key."""


def _deleting(table: Table) -> PreparedIn:
    statement = delete(table).where(table.c.owner == bindparam("user"))
    if table is vectors:  # so that its key serves the lookup
        statement = statement.where(vectors.c.space.in_(select(spaces.c.id)))
    return PreparedIn(lambda among: statement.where(among).returning(table.c.seq), table.c.seq)


_DELETES = {
    table.name: _deleting(table)
    for table in (messages, vectors, statements, schema.sentences, schema.uses, schema.writes, schema.grades)
}


def remove(connection: Connection, user: int, seqs: Sequence[int]) -> Counter[str]:
    """Delete the messages with these sorted seqs and all that was derived from them, and return the counts.

    Summaries are left blank, to be written anew from the messages that remain.
    """
    gone = set(seqs)
    counts = Counter(
        summaries=summaries.blank(connection, user, seqs), archived=archive.release(connection, user, gone)
    )
    for name, statement in _DELETES.items():
        counts[name] = len(statement.run(connection, seqs, user=user))
    s, a = statements.c, audit.c
    seconds = set(connection.scalars(select(s.also).where(s.owner == user, s.also.is_not(None)))) & gone
    for seq in seconds:
        connection.execute(delete(statements).where(s.owner == user, s.also == seq))
    detailed = connection.execute(select(a.number, a.first, a.seq).where(a.owner == user, a.detail.is_not(None)))
    if rows := [{"which": number} for number, first, last in detailed.all() if _touches(seqs, first, last)]:
        connection.execute(
            update(audit).where(a.owner == user, a.number == bindparam("which")).values(detail=None), rows
        )
    counts["traces"] = traces.remove(connection, user, gone)
    _clear_jobs(connection, user, seqs)
    shares.unlink(connection, user, seqs)
    counts["shared"] = withdraw_shared(connection, user, gone)
    users.revise(connection, user, reindex=True)
    reported = ("messages", "vectors", "summaries", "archived", "traces", "grades", "shared")
    return Counter({name: counts[name] for name in reported})


def withdraw_shared(connection: Connection, user: int, seqs: Collection[int]) -> int:
    """Delete from every knowledge base the cases that were shared from any of these messages, and count them."""
    count = 0
    for base, entries in shares.made_from(connection, user, seqs).items():
        users.advance(connection, base)
        count += remove(connection, base, entries)["messages"]
        redis_purges.owe(connection, base)
        owe_scrub(connection)
    return count


def _clear_jobs(connection: Connection, user: int, seqs: Sequence[int]) -> None:
    """A provider's error may quote what it was sent, and an outage writes one error on everybody's jobs."""
    j, gone = jobs.c, set(seqs)
    waiting = connection.execute(select(j.kind, j.first, j.seq, j.outage).where(j.owner == user)).all()
    one = (j.owner == user, j.kind == bindparam("of"), j.seq == bindparam("number"))
    single = [{"of": kind, "number": seq} for kind, first, seq, _ in waiting if first is None and seq in gone]
    spanning = [
        {"of": kind, "number": seq}
        for kind, first, seq, _ in waiting
        if first is not None and _touches(seqs, first, seq)
    ]
    if single:
        connection.execute(delete(jobs).where(*one), single)
    if spanning:
        connection.execute(update(jobs).where(*one, j.error.is_not(None)).values(error=ERASED), spanning)
    if kinds := {kind for kind, *_, outage in waiting if outage}:
        connection.execute(update(jobs).where(j.kind.in_(kinds), j.outage, j.error != ERASED).values(error=ERASED))


def _touches(seqs: Sequence[int], first: int, last: int) -> bool:
    return (at := bisect_left(seqs, first)) < len(seqs) and seqs[at] <= last


def remove_unasked_traces(connection: Connection, user: int, session: str | None) -> int:
    """Delete the traces of questions that were never stored, unless a session is named and has none. Count them."""
    t = schema.traces.c
    in_session = select(t.number).where(t.owner == user, t.asked.is_(None), t.session == session).limit(1)
    if session is not None and connection.scalar(in_session) is None:
        return 0
    return traces.remove(connection, user, ())


def remove_user(connection: Connection, user: int, keeping_from: int) -> None:
    """Delete the rest of a user whose messages are gone, apart from tombstones and the latest audit events."""
    for table in (jobs, schema.resets, schema.summaries, schema.traces):
        connection.execute(delete(table).where(table.c.owner == user))
    connection.execute(delete(audit).where(audit.c.owner == user, audit.c.number < keeping_from))
    ann_state.doom(connection, user)
    users.change(connection, user, tenant=None, name=None, policies=None)


def mark(database: Database, connection: Connection, user: int, seqs: Sequence[int], until: int | None) -> None:
    """Leave tombstones for some messages. Call it before `remove`, while they and their neighbours are stored."""
    tombstones.leave(database, connection, user, _marks(connection, user, set(seqs)), until)
    users.change(connection, user, marked=True)


def _marks(connection: Connection, user: int, gone: set[int]) -> Iterator[int]:
    m = messages.c
    query = select(m.namespace, m.session, m.role, m.retracted, m.seq, m.digest, m.key, m.at).where(m.owner == user)
    sessions = select(m.session).where(m.owner == user, m.seq.between(min(gone, default=0), max(gone, default=-1)))
    query, threads = query.where(m.session.in_(sessions.correlate(None))), defaultdict(list)
    for namespace, session, role, retracted, seq, digest, key, time in connection.execute(query.order_by(m.seq)):
        if session != NO_SESSION and role not in INSTRUCTION_ROLES and not retracted:
            threads[namespace, session].append((seq, digest, key, time))
        elif seq in gone:
            yield from tombstones.marks_of(digest, key, time, None, None)
    for thread in threads.values():
        digests = [None, *(digest for _, digest, _, _ in thread), None]
        for at, (seq, digest, key, time) in enumerate(thread):
            if seq in gone:
                yield from tombstones.marks_of(digest, key, time, digests[at], digests[at + 2])


def owe_scrub(connection: Connection) -> None:
    """Record that the files hold deleted data, so that a scrub is run."""
    connection.execute(insert(schema.scrubs).values(rewritten=False))
