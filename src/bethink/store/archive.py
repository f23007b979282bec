"""Queries on archive segments: moving rows out to one, and back."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, exists, func, insert, select, update

from bethink.records.messages import NOTE
from bethink.store import parquet
from bethink.store.messages import readable
from bethink.store.prepared import PreparedIn, Rows
from bethink.store.schema import jobs, messages, segments, unsettled, uses, vectors
from bethink.text.analysis import PASSAGE

_c, _m, _v = segments.c, messages.c, vectors.c
_OWNED = _m.owner == bindparam("user")
_IN_SPACE = (_v.owner == bindparam("user"), _v.space == bindparam("space"))
_FIELDS = (_m.seq, _m.key, _m.namespace, _m.session, _m.role, _m.at, _m.body, _m.terms)
_ROWS = PreparedIn(select(*_FIELDS).where(_OWNED, _m.segment.is_(None)).where, _m.seq)
_VECTORS = PreparedIn(select(_v.seq, _v.part, _v.vector).where(*_IN_SPACE).where, _v.seq)
_DROP_VECTORS = PreparedIn(delete(vectors).where(*_IN_SPACE).where, _v.seq)
_EMPTIED = update(messages).values(body="", terms=b"", segment=bindparam("number"))
_EMPTY = PreparedIn(_EMPTIED.where(_OWNED).where, _m.seq)


def unused(connection: Connection, user: int, learned: int, since: int, now: int, kinds: Sequence[str]) -> Rows:
    """Return the seq and size of each message that may move: idle since then, and with no job of these kinds."""
    used = exists().where(uses.c.owner == _m.owner, uses.c.seq == _m.seq, uses.c.at > since)
    busy = select(jobs.c.seq).where(jobs.c.owner == user, jobs.c.kind.in_(kinds))
    idle = (_m.at <= since, _m.seq < learned, _m.role != NOTE, _m.segment.is_(None), ~used, _m.seq.not_in(busy))
    query = select(_m.seq, func.length(_m.body)).where(_m.owner == user, readable(now), *idle).order_by(_m.seq)
    return [tuple(row) for row in connection.execute(query)]


def contents(connection: Connection, user: int, space: int | None, seqs: Sequence[int]) -> list[dict[str, Any]]:
    """Return the rows to archive for some messages, each with its vectors in one space joined."""
    joined = dict.fromkeys(seqs, b"")
    for seq, _, vector in sorted(_VECTORS.run(connection, seqs, user=user, space=space)) if space else ():
        joined[seq] += vector
    names = [column.name for column in _FIELDS]
    rows = sorted(_ROWS.run(connection, seqs, user=user))
    return [dict(zip(names, row, strict=True)) | {"vectors": joined[row[0]]} for row in rows]


def begin(connection: Connection, **values: Any) -> int:
    """Record a segment that is about to be written, and return its number."""
    return int(connection.execute(insert(segments).values(state="writing", **values).returning(_c.id)).scalar_one())


def commit(connection: Connection, user: int, number: int, space: int | None, seqs: Sequence[int]) -> bool:
    """Empty the rows that a verified file now holds, unless the file has been given up meanwhile."""
    if not _finish(connection, number, "live"):
        return False
    _EMPTY.run(connection, seqs, user=user, number=number)
    if space:
        _DROP_VECTORS.run(connection, seqs, user=user, space=space)
    return True


def holding(connection: Connection, user: int) -> dict[int, set[int]]:
    """Return the seqs in each of a user's segments."""
    found: dict[int, set[int]] = {}
    for seq, number in connection.execute(select(_m.seq, _m.segment).where(_m.owner == user, _m.segment.is_not(None))):
        found.setdefault(number, set()).add(seq)
    return found


def release(connection: Connection, user: int, gone: Collection[int]) -> int:
    """Give up every file that holds one of these messages, and return how many of them were archived."""
    connection.execute(update(segments).where(_c.owner == user, _c.state == "writing").values(state="doomed"))
    if not connection.scalar(select(_c.id).where(_c.owner == user, _c.state == "live").limit(1)):
        return 0
    archived = 0
    for number, seqs in holding(connection, user).items():
        if lost := seqs.intersection(gone):
            thaw(connection, user, number, seqs - lost)
            doom(connection, number)
            archived += len(lost)
    return archived


def thaw(connection: Connection, user: int, number: int, seqs: Collection[int]) -> None:
    """Bring rows back from a segment. Follow it with a new epoch."""
    if not seqs:
        return
    segment = parquet.segment(connection, number)
    stored = select(_m.seq, func.length(_m.passages), _m.version).where(_m.owner == user, _m.segment == number)
    rows, made = [], []
    for seq, length, version in connection.execute(stored).all():
        if seq in seqs:
            body, terms, joined = segment.rows[seq]
            rows.append({"user": user, "number": seq, "body": body, "terms": terms, "segment": None})
            size = len(joined) * PASSAGE.itemsize // length if joined else 1
            shared = {"owner": user, "space": segment.space, "seq": seq, "version": version}
            made += [
                shared | {"part": at // size, "vector": joined[at : at + size]} for at in range(0, len(joined), size)
            ]
    connection.execute(update(messages).where(_OWNED, _m.seq == bindparam("number")), rows)
    if made:
        connection.execute(insert(vectors), made)


def doom(connection: Connection, number: int) -> None:
    """Mark a segment, so that the next scrub deletes its file."""
    connection.execute(update(segments).where(_c.id == number).values(state="doomed"))


def give_up(connection: Connection, number: int) -> bool:
    """Mark a segment for deletion if it is still being written, and return whether it was."""
    return _finish(connection, number, "doomed")


def state_of(connection: Connection, number: int) -> str | None:
    """Return a segment's state, or None if there is no such segment."""
    state: str | None = connection.scalar(select(_c.state).where(_c.id == number))
    return state


def _finish(connection: Connection, number: int, state: str) -> bool:
    writing = update(segments).where(_c.id == number, _c.state == "writing")
    return bool(connection.execute(writing.values(state=state)).rowcount)


def unwanted(connection: Connection, abandoned_before: int) -> Sequence[Row[Any]]:
    """Return the segments whose files are to be deleted: the marked ones, and those left half written."""
    abandoned = (_c.state == "writing") & (_c.created < abandoned_before)
    return connection.execute(select(segments).where(unsettled, (_c.state == "doomed") | abandoned)).all()


def forget(connection: Connection, number: int) -> None:
    """Delete the record of a segment."""
    connection.execute(delete(segments).where(_c.id == number))
