"""The job queue: a row for each message that still needs some kind of work.

Times here are the machine's, never the Memory's clock, which a test may have stopped.
"""

import functools
import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Update, bindparam, case, delete, exists, func, select, tuple_, update

from bethink.records.names import record_id
from bethink.records.results import Backlog, Job
from bethink.store.database import Database
from bethink.store.prepared import Prepared
from bethink.store.schema import jobs, messages, users

LEASE_SECONDS = 4.0
"""A claim lapses after this unless its worker renews it, which is how a dead worker's jobs resume."""
_FIRST_RETRY_SECONDS = 6  # longer than a lease, which tells a job that waits from one that runs
_HEAD_START = 3600 * 10**6
"""A conversation's jobs are taken as if queued this many microseconds earlier, and so pass an import's."""

_c = jobs.c
_ONE = (_c.owner == bindparam("user"), _c.kind == bindparam("of"), _c.seq == bindparam("number"))


class Task(NamedTuple):
    """One claimed job: a user's message, or the messages from `first` to `seq`."""

    user: int
    seq: int
    first: int | None = None


def now(after: float = 0) -> int:
    """Return the machine's time in microseconds, or the time `after` so many seconds."""
    return int((time.time() + after) * 1e6)


def _of_other_embedders(space: int | None) -> ColumnElement[bool]:
    """Match the jobs that make or index the vectors of any space but this one."""
    embedding = _c.kind.startswith("embed:") & (_c.kind != f"embed:{space}")
    paging = _c.kind.startswith("page:") & ~_c.kind.startswith(f"page:{space or ''}:")
    return embedding | paging


def kinds(connection: Connection, space: int | None) -> Sequence[str]:
    """Return the kinds of job that the store holds, except those of other embedders."""
    return connection.scalars(select(_c.kind).where(~_of_other_embedders(space)).distinct().order_by(_c.kind)).all()


def drop_other_embedders(database: Database, space: int | None, *, only_failed: bool = False) -> None:
    """Delete the jobs of other embedders. One that comes back looks for its missing vectors, and queues them anew."""
    unwanted = [_of_other_embedders(space)]
    if only_failed:
        unwanted.append(_c.due.is_(None))

    def drop(user: int, connection: Connection) -> None:
        unmarked = update(users).where(users.c.id == user, users.c.space.is_distinct_from(space)).values(space=None)
        connection.execute(unmarked)
        connection.execute(delete(jobs).where(_c.owner == user, *unwanted))

    with database.connection() as connection:
        owners = connection.scalars(select(_c.owner).where(*unwanted).distinct()).all()
    for user in owners:
        database.write(functools.partial(drop, user))


def _updating_free(*conditions: ColumnElement[bool]) -> Update:
    """Pass over the jobs that another transaction is changing. Waiting for several, in any order, could deadlock."""
    key = (_c.owner, _c.kind, _c.seq)
    free = select(*key).where(*conditions).correlate(None).with_for_update(skip_locked=True)
    # Without the conditions again, SQLite reads all of a user's jobs to find each one.
    return update(jobs).where(*conditions, tuple_(*key).in_(free))


class Queue:
    """The jobs of one kind."""

    def __init__(self, database: Database, kind: str, attempts: int) -> None:
        self.kind = kind
        self._database = database
        self._attempts = attempts
        self._mine = _c.kind == kind
        self._insert = Prepared(database.dialect.insert(jobs).on_conflict_do_nothing())

    def put(
        self, connection: Connection, user: int, seqs: Sequence[int], first: int | None = None, *, urgent: bool = False
    ) -> None:
        """Queue a job for each of a user's messages. With `first`, each covers the messages from that seq on."""
        at = now()
        due = at - _HEAD_START if urgent else at
        shared = {"owner": user, "kind": self.kind, "created": at, "due": due, "attempts": 0, "outage": False}
        if seqs:
            self._insert.run_many(connection, [shared | {"seq": seq, "first": first, "error": None} for seq in seqs])

    def finish(self, connection: Connection, tasks: Iterable[Task]) -> None:
        """Delete jobs that are done."""
        if keys := self._keys(tasks):
            connection.execute(delete(jobs).where(*_ONE), keys)

    def release(self, connection: Connection, tasks: Sequence[Task]) -> None:
        """Give claimed jobs back, to be taken again at once."""
        self._lease(connection, tasks, seconds=0)

    def next_due(self) -> int | None:
        """Return when the next job is due, or None if none is waiting."""
        with self._database.connection() as connection:
            due: int | None = connection.scalar(select(func.min(_c.due)).where(self._mine, _c.due.is_not(None)))
        return due

    def has_due(self, created_by: int) -> bool:
        """Return whether a job that was created by a time is due."""
        query = select(_c.seq).where(self._mine, _c.due <= now(), _c.created <= created_by).limit(1)
        with self._database.connection() as connection:
            return connection.scalar(query) is not None

    def claim(self, most: int) -> list[Task]:
        """Lease at most so many of the jobs that are due, and return them."""

        def take(connection: Connection) -> list[Task]:
            ready = select(_c.owner, _c.seq, _c.first).where(self._mine, _c.due <= now()).order_by(_c.due).limit(most)
            tasks = [Task(*row) for row in connection.execute(ready.with_for_update(skip_locked=True))]
            self._lease(connection, tasks)
            return tasks

        return self._database.write(take)

    def renew(self, tasks: Sequence[Task]) -> None:
        """Extend the lease on some claimed jobs."""
        self._database.write(lambda connection: self._lease(connection, tasks))

    def fail(self, task: Task, error: str) -> None:
        """Record a job's error, and count the attempt."""
        statement = update(jobs).where(*_ONE).values(self._failure(error, outage=False))
        self._database.write(lambda connection: connection.execute(statement, self._keys([task])))

    def fail_all(self, tasks: Sequence[Task], error: str, *, wait: float = 0, final: bool = False) -> None:
        """Record an outage, which costs every job that is due an attempt.

        They are due again in no less than `wait` seconds or, if it is `final`, have failed.
        """

        def record(connection: Connection) -> None:
            self.release(connection, tasks)
            due = _updating_free(self._mine, _c.due <= now())
            connection.execute(due.values(self._failure(error, outage=True, wait=wait, final=final)))

        self._database.write(record)

    def any_finished(self, tasks: Sequence[Task]) -> bool:
        """Return whether any of some jobs is no longer stored."""
        with self._database.connection() as connection:
            return any(connection.scalar(select(_c.seq).where(*_ONE), key) is None for key in self._keys(tasks))

    def end_outage(self) -> None:
        """Give back the attempts that an outage cost, and queue again the jobs that ran out of them."""
        self._change([_c.outage, _c.attempts > 0], attempts=0, due=func.coalesce(_c.due, now()))

    def hurry(self) -> None:
        """Bring forward the jobs that are waiting to be tried again."""
        self._change([_c.error.is_not(None), _c.due > now(LEASE_SECONDS)], due=now())

    def revive(self, *, only_outages: bool) -> int:
        """Queue the failed jobs again, or only those that an outage failed. Return how many there were."""
        failed = [_c.due.is_(None), *([_c.outage] if only_outages else [])]
        return self._change(failed, due=now(), attempts=0)

    def backlog(self, created_by: int | None = None) -> Backlog:
        """Return how many jobs are pending and how many have failed, of those created by a time."""
        query = select(func.count(_c.due), func.count()).where(self._mine, _c.created <= (created_by or now()))
        with self._database.connection() as connection:
            pending, total = connection.execute(query).one()
        return Backlog(pending, total - pending)

    def listing(self, most: int, clock: int) -> list[Job]:
        """Return at most so many unfinished jobs. `clock` is the Memory's time, by which messages expire."""
        m, sent = messages.c, messages.alias("sent").c
        # A provider's error may quote what it was sent.
        covered = sent.seq.between(func.coalesce(_c.first, _c.seq), _c.seq)
        gone = sent.reset.is_not(None) | sent.retracted | (sent.expires <= clock)
        hidden = exists().where(sent.owner == _c.owner, covered, gone)
        shown = case((_c.error.is_not(None) & hidden, "(hidden with its message)"), else_=_c.error)
        query = (
            select(users.c.tenant, users.c.name, _c.owner, _c.seq, m.key, _c.due, _c.attempts, shown)
            .join_from(jobs, users, users.c.id == _c.owner)
            .outerjoin(messages, (m.owner == _c.owner) & (m.seq == _c.seq))
            .where(self._mine)
            .order_by(_c.due.nulls_first())
            .limit(most)
        )
        kind = self.kind.partition(":")[0]
        with self._database.connection() as connection:
            return [
                Job(
                    kind,
                    tenant,
                    user,
                    key or record_id(owner, seq),
                    "pending" if due else "failed",
                    tries,
                    error,
                )
                for tenant, user, owner, seq, key, due, tries, error in connection.execute(query)
            ]

    def _change(self, conditions: list[Any], **values: Any) -> int:
        """Looks first, so that a process with nothing to change takes no write lock."""
        with self._database.connection() as connection:
            if connection.scalar(select(_c.seq).where(self._mine, *conditions).limit(1)) is None:
                return 0
        statement = _updating_free(self._mine, *conditions).values(**values)
        return self._database.write(lambda connection: connection.execute(statement).rowcount)

    def _lease(self, connection: Connection, tasks: Sequence[Task], seconds: float = LEASE_SECONDS) -> None:
        if tasks:
            held = _updating_free(*_ONE, _c.due.is_not(None)).values(due=now(seconds))
            connection.execute(held, self._keys(tasks))

    def _failure(self, error: str, *, outage: bool, wait: float = 0, final: bool = False) -> dict[str, Any]:
        waits = {tried: now(max(_FIRST_RETRY_SECONDS * 4**tried, wait)) for tried in range(self._attempts - 1)}
        due = case(waits, value=_c.attempts) if waits and not final else None
        return {"due": due, "attempts": _c.attempts + 1, "error": error, "outage": outage}

    def _keys(self, tasks: Iterable[Task]) -> list[dict[str, Any]]:
        return [{"user": user, "of": self.kind, "number": seq} for user, seq, _ in tasks]
