"""Queries on summaries.

Level 0 covers a few turns, and each level above covers several rows of the one below. The row at WHOLE
covers its session. A stretch with nothing to say has a row too, so that the levels have no gaps.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection, bindparam, case, delete, insert, select, union_all, update

from bethink.records.claims import Gist
from bethink.store.listing import Found, RowRange
from bethink.store.messages import below
from bethink.store.prepared import Prepared, PreparedIn, Rows
from bethink.store.schema import messages, summaries
from bethink.text.content import to_json

T = TypeVar("T")
WHOLE = -1
EMPTY = Gist("", "")
_LEVELS = 8


class Thread(NamedTuple):
    """One session of one user."""

    user: int
    under: str
    of: str


class StoredSummary(NamedTuple):
    """The summary of the messages from seq `first` to `last`. With no gist it is blank, and is to be rewritten."""

    level: int
    first: int
    last: int
    at: int
    expires: int | None
    gist: Gist | None

    @property
    def number(self) -> int:
        """As `_NUMBER`: a session's summary follows that of its last few turns."""
        return 2 * self.last + (self.level == WHOLE)


_c = summaries.c
_ROW = [_c[field] for field in StoredSummary._fields]
_THREAD = (_c.owner == bindparam("user"), _c.namespace == bindparam("under"), _c.session == bindparam("of"))
_LEVEL = (*_THREAD, _c.level == bindparam("height"))
_WITHIN = select(*_ROW).where(*_LEVEL, _c.first >= bindparam("start"), _c.first < bindparam("end"))
_ONWARDS = Prepared(_WITHIN.order_by(_c.first))
_LATEST = Prepared(_WITHIN.order_by(_c.first.desc()).limit(1))
_WHOLES = PreparedIn(select(_c.session, *_ROW).where(*_THREAD[:2], _c.level == WHOLE).where, _c.session)
_BEFORE = select(*_ROW).where(*_THREAD, _c.first < bindparam("end")).order_by(_c.first.desc()).limit(bindparam("most"))
_EACH_LEVEL = Prepared(union_all(*(select(_BEFORE.where(_c.level == level).subquery()) for level in range(_LEVELS))))
_INSERT = Prepared(insert(summaries))
_DELETE = Prepared(delete(summaries).where(*_LEVEL, _c.first == bindparam("start")))
_BLANK = Prepared(
    update(summaries)
    .where(*_THREAD, _c.first <= bindparam("end"), _c.last >= bindparam("start"), _c.gist.is_not(None))
    .values(gist=bindparam("nothing"))
    .returning(_c.level)
)
_PLACES = PreparedIn(
    select(messages.c.namespace, messages.c.session, messages.c.seq).where(messages.c.owner == bindparam("user")).where,
    messages.c.seq,
)
_END = 2**31 - 1
_NUMBER = 2 * _c.last + case((_c.level == WHOLE, 1), else_=0)


def rows(connection: Connection, thread: Thread, level: int, start: int = 0, end: int = _END) -> list[StoredSummary]:
    """Return the rows of a level that start within a span of seqs."""
    return _rows(_ONWARDS.run(connection, height=level, start=start, end=end, **thread._asdict()))


def latest(connection: Connection, thread: Thread, level: int, end: int = _END) -> StoredSummary | None:
    """Return a session's last summary at one level, or its last before a seq."""
    return next(iter(_rows(_LATEST.run(connection, height=level, start=0, end=end, **thread._asdict()))), None)


def wholes(connection: Connection, threads: Sequence[Thread]) -> dict[Thread, StoredSummary]:
    """Return the summary of each of some sessions that has one."""
    found = {}
    for user, under in {thread[:2] for thread in threads}:
        sessions = [thread.of for thread in threads if thread[:2] == (user, under)]
        for session, *row in _WHOLES.run(connection, sessions, user=user, under=under):
            found[Thread(user, under, session)] = _rows([tuple(row)])[0]
    return found


def cover(connection: Connection, thread: Thread, end: int, fan: int) -> list[StoredSummary]:
    """Cover the turns before a seq with as few rows as the levels allow. None gives more than its last `fan`."""
    found = _EACH_LEVEL.run(connection, end=end, most=fan, **thread._asdict())
    chosen, start = [], 0
    for row in sorted(found, key=lambda row: (-row[0], row[1])):
        level, first, last = row[:3]
        if first >= start and (last < end or not level):
            chosen.append(row)
            start = last + 1
    return _rows(chosen)


def put(connection: Connection, thread: Thread, row: StoredSummary) -> None:
    """Store one summary of a session."""
    place = {"owner": thread.user, "namespace": thread.under, "session": thread.of}
    _INSERT.run_many(connection, [place | row._asdict() | {"gist": row.gist and to_json(row.gist)}])


def remove(connection: Connection, thread: Thread, level: int, first: int) -> None:
    """Delete the summary at one level that starts at a seq."""
    _DELETE.run(connection, height=level, start=first, **thread._asdict())


def blank(connection: Connection, user: int, seqs: Sequence[int]) -> int:
    """Empty every summary that draws on these messages, which must still be stored. Return how many there were."""
    spans: dict[tuple[str, str], list[list[int]]] = {}
    for namespace, session, seq in sorted(_PLACES.run(connection, seqs, user=user)):
        runs = spans.setdefault((namespace, session), [])
        # Each span costs a pass over its session's summaries, so past a few they are joined.
        if runs and (seq - runs[-1][1] < 3 or len(runs) > 20):
            runs[-1][1] = seq
        else:
            runs.append([seq, seq])
    return sum(
        len(_BLANK.run(connection, user=user, under=namespace, of=session, start=start, end=end, nothing=None))
        for (namespace, session), runs in spans.items()
        for start, end in runs
    )


def blanks(connection: Connection, user: int) -> dict[Thread, list[StoredSummary]]:
    """Return a user's blank summaries, by session."""
    found: dict[Thread, list[StoredSummary]] = {}
    query = select(_c.namespace, _c.session, *_ROW).where(_c.owner == user, _c.gist.is_(None))
    for namespace, session, *rest in connection.execute(query):
        found.setdefault(Thread(user, namespace, session), []).append(StoredSummary(*rest))
    return found


def users_with_blanks(connection: Connection, most: int) -> Sequence[int]:
    """Return at most so many users who have a blank summary."""
    return connection.scalars(select(_c.owner).where(_c.gist.is_(None)).distinct().limit(most)).all()


def clear(connection: Connection, user: int, namespace: str) -> int:
    """Delete the summaries of a namespace and of those within it, and return how many there were."""
    return connection.execute(delete(summaries).where(_c.owner == user, below(_c.namespace, namespace))).rowcount


def listing(
    connection: Connection, user: int, namespace: str, session: str | None
) -> list[tuple[Thread, StoredSummary]]:
    """Return all the summaries of a namespace or of one session, each with its session."""
    return page(connection, user, namespace, session, None, RowRange(), lambda thread, row: (thread, row))


def page(
    connection: Connection,
    user: int,
    namespace: str,
    session: str | None,
    whole: bool | None,
    span: RowRange,
    made: Callable[[Thread, StoredSummary], T | None],
) -> list[T]:
    """Return what can be `made` of the summary of each session or, for one session, those of its stretches too."""
    which = [_c.level == WHOLE] if session is None else [_c.session == session, _c.level.in_([0, WHOLE])]
    if whole is not None:
        which.append(_c.level == (WHOLE if whole else 0))
    query = select(_NUMBER, _c.namespace, _c.session, *_ROW).where(_c.owner == user, below(_c.namespace, namespace))

    def sift(found: list[Found]) -> Iterable[T]:
        threads = (Thread(user, *row[1:3]) for row in found)
        return filter(None, map(made, threads, _rows([row[3:] for row in found])))

    return span.sifted(lambda one: list(connection.execute(one)), query.where(*which), _NUMBER, sift)


def _rows(found: Rows) -> list[StoredSummary]:
    return [StoredSummary._make((*row[:-1], row[-1] and gist_from(*json.loads(row[-1])))) for row in found]


def gist_from(problem: str, solution: str, entities: list[str], keywords: list[str]) -> Gist:
    """Return the gist whose fields were read from JSON."""
    return Gist(problem, solution, tuple(entities), tuple(keywords))
