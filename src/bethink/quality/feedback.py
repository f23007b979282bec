"""What people say of turns: an end user's feedback, and a grader's verdict on a sample."""

from collections.abc import Iterable
from datetime import tzinfo
from typing import Any, get_args

from sqlalchemy import Connection, Row

from bethink.errors import InputError, NotFoundError
from bethink.ingest.writer import locate
from bethink.records.names import ScopeKey, UserKey, checked_count, checked_name
from bethink.records.quality import (
    MOST_NEEDED,
    MOST_TURNS,
    Feedback,
    Grade,
    Judgement,
    Selection,
    Sorting,
    Thumbs,
    Turn,
)
from bethink.records.times import from_micros
from bethink.records.traces import TurnKey, turn_id, turn_key
from bethink.store import messages, schema, trace_stats, traces, users
from bethink.store.database import Database
from bethink.store.trace_stats import TraceRange
from bethink.store.traces import packed, unpacked

_t, _m = schema.traces.c, schema.messages.c
_RECENT_MESSAGES = 100
# How long another process may take to write a trace, or how far its clock may be ahead.
_UNWRITTEN = 900 * 10**6
_THUMBS: dict[bool | None, Thumbs | None] = {True: "up", False: "down", None: None}


def checked_rating(thumbs: Thumbs | None, completed: bool | None) -> dict[str, bool]:
    """Return the columns of a trace that some feedback sets. Raises InputError if it sets none."""
    rating = {}
    if thumbs is not None:
        rating["liked"] = _one_of(thumbs, Thumbs, "thumbs") == "up"
    if completed is not None:
        if not isinstance(completed, bool):
            raise InputError(f"completed must be True or False, not {completed!r:.40}")
        rating["completed"] = completed
    if not rating:
        raise InputError("give thumbs ('up' or 'down'), completed (True or False), or both")
    return rating


def rate(
    database: Database,
    span: TraceRange,
    place: ScopeKey,
    turn: str | None,
    session: str,
    rating: dict[str, bool],
    lifetime: int,
) -> Feedback:
    """Store a rating with a turn's trace, or with the session's latest, and return the turn's feedback."""

    def write(connection: Connection) -> Feedback:
        user = int(span.owners)
        traces.epoch_held(connection, user)
        found = _trace(connection, place, span, turn, session)
        key = TurnKey(found.at, found.number) if found else _unwritten(connection, place, span, turn)
        if not key:
            raise NotFoundError(_missing(turn, session))
        row = key._asdict() | {"owner": user, "namespace": place.namespace, "expires": key.at + lifetime}
        liked, done = traces.rate(database, connection, row, rating)
        return Feedback(turn_id(place.owner, key), _THUMBS[liked], done)

    return database.write(write)


def grade(
    database: Database, span: TraceRange, place: ScopeKey, turn: str, verdict: Judgement, needed: Iterable[str]
) -> Grade:
    """Store a verdict on a turn, with the messages that it needed, and return the grade."""
    listed = needed if isinstance(needed, Iterable) and not isinstance(needed, str) else [needed]
    ids = list(dict.fromkeys(checked_name(identifier, "needed") for identifier in listed))
    if _one_of(verdict, Judgement, "verdict") == "unneeded" and ids:
        raise InputError("a turn that needed no memory has no needed messages")
    if len(ids) > MOST_NEEDED:
        raise InputError(f"name at most {MOST_NEEDED} needed messages")

    def write(connection: Connection) -> Grade:
        user = int(span.owners)
        traces.epoch_held(connection, user)
        found = _trace(connection, place, span, turn, "")
        if not found:
            raise NotFoundError(_missing(turn, ""))
        if found.asked is None:
            raise InputError("this turn's question is not stored, so it cannot be graded")
        seqs, reach = [], ScopeKey(place.owner, found.namespace, place.zone)
        for identifier in ids:
            seq = locate(connection, user, reach, identifier, span.now)
            if seq is None:
                raise NotFoundError(f"the turn's scope has no message {identifier!r}")
            if seq >= found.asked:
                raise InputError(f"{identifier!r} was not stored before the question, so no prompt could have held it")
            seqs.append(seq)
        values = {"at": span.now, "verdict": verdict, "needed": packed(dict.fromkeys(seqs))}
        traces.grade(database, connection, user, found.asked, **values)
        stored = messages.fetch(connection, user, seqs, place.zone)
        return Grade(
            verdict, [stored[seq].message_id for seq in dict.fromkeys(seqs)], from_micros(span.now, place.zone)
        )

    return database.write(write)


def ungrade(database: Database, span: TraceRange, place: ScopeKey, turn: str) -> None:
    """Delete a turn's grade, if it has one."""

    def write(connection: Connection) -> None:
        found = _trace(connection, place, span, turn, "")
        if not found:
            raise NotFoundError(_missing(turn, ""))
        traces.ungrade(connection, int(span.owners), found.asked)

    database.write(write)


def turns(
    database: Database, span: TraceRange, zone: tzinfo, count: int, order: Sorting, only: Selection
) -> list[Turn]:
    """Return up to `count` turns from a range of traces, each with its messages, feedback and grade."""
    if checked_count(count, "count") > MOST_TURNS:
        raise InputError(f"count must be at most {MOST_TURNS}")
    _one_of(order, Sorting, "order")
    _one_of(only, Selection, "only")
    with database.connection() as connection:
        rows = trace_stats.turns(connection, trace_stats.current(connection, span), only, order, count)
        return [turn for row in rows if (turn := _turn(connection, row, span.now, zone))]


def _turn(connection: Connection, row: Row[Any], now: int, zone: tzinfo) -> Turn | None:
    """Return the turn of a trace's row, or None if its user or its question has gone."""
    user = row.owner
    head = users.numbered(connection, user)
    graded = trace_stats.grade_of(connection, user, row.asked)
    recalled = unpacked(row.recalled).tolist()
    missed = unpacked(row.missed).tolist()
    needed = unpacked(graded.needed).tolist() if graded else []
    before = (_m.seq >= (row.asked if row.verbatim is None else row.verbatim), _m.seq < row.asked)
    thread = (_m.namespace == row.namespace, *messages.spoken_in(row.session))
    recent = messages.listing(connection, user, "", now, *thread, *before, last=_RECENT_MESSAGES)
    wanted = {row.asked, row.reply, *recalled, *missed, *needed} - {None}
    readable = messages.listing(connection, user, "", now, _m.seq.in_(wanted))
    found = messages.fetch(connection, user, [*readable, *recent], zone)
    if not (head and head.tenant and head.name and row.asked in found):
        return None
    ids = [found[seq].message_id for seq in needed if seq in found]
    return Turn(
        id=turn_id(UserKey(head.tenant, head.name), TurnKey(row.at, row.number)),
        user=head.name,
        namespace=row.namespace,
        session=row.session,
        at=from_micros(row.at, zone),
        question=found[row.asked],
        reply=found.get(row.reply),
        recent=[found[seq] for seq in recent if seq in found],
        recalled=[found[seq] for seq in recalled if seq in found],
        missed=[found[seq] for seq in missed if seq in found],
        tokens=row.tokens,
        thumbs=_THUMBS[row.liked],
        completed=row.completed,
        grade=Grade(graded.verdict, ids, from_micros(graded.at, zone)) if graded else None,
    )


def _trace(
    connection: Connection, place: ScopeKey, span: TraceRange, turn: str | None, session: str
) -> Row[Any] | None:
    """Find a turn by its id, by its question's or its reply's, or as the latest of a session."""
    user = int(span.owners)
    if turn is None:
        which = [_t.session == session, _t.namespace == place.namespace]
    elif key := turn_key(place.owner, turn):
        which = [_t.at == key.at, _t.number == key.number]
    elif (seq := locate(connection, user, place, turn, span.now)) is not None:
        which = [(_t.asked == seq) | (_t.reply == seq)]
    else:
        return None
    return traces.find(connection, user, *trace_stats.current(connection, span), *which)


def _unwritten(connection: Connection, place: ScopeKey, span: TraceRange, turn: str | None) -> TurnKey | None:
    """The key of a turn whose trace may still be with another process."""
    key, head = turn and turn_key(place.owner, turn), users.head(connection, place.owner)
    if not (key and head and head.name and head.id == span.owners) or abs(span.now - key.at) > _UNWRITTEN:
        return None
    hidden = traces.find(connection, head.id, _t.at == key.at, _t.number == key.number)
    return None if hidden else key


def _missing(turn: str | None, session: str) -> str:
    what = f"session {session!r} has no traced turn" if turn is None else f"this scope has no turn {turn!r}"
    return f"{what}; a turn is traced by `context` once its user has a message, and is kept for `trace_days`"


def _one_of(value: object, kind: Any, what: str) -> object:
    if value not in get_args(kind):
        raise InputError(f"{what} must be one of {', '.join(get_args(kind))}, not {value!r:.40}")
    return value
