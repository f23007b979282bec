"""Queries that replace what was worked out from stored messages."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, bindparam, delete, select, update

from bethink.store import archive
from bethink.store.schema import messages, spaces, vectors
from bethink.text.analysis import Analysis

_m, _v = messages.c, vectors.c


def bring_back(connection: Connection, user: int, seqs: Collection[int]) -> None:
    """Thaw every segment that holds one of these messages, and give up any file that is being written."""
    archive.release(connection, user, ())
    if connection.scalar(select(_m.seq).where(_m.owner == user, _m.seq.in_(seqs), _m.segment.is_not(None))) is None:
        return
    for number, held in archive.holding(connection, user).items():
        if not held.isdisjoint(seqs):
            archive.thaw(connection, user, number, held)
            archive.doom(connection, number)


def set_spans(connection: Connection, user: int, spans: Mapping[int, str]) -> None:
    """Store the spans of some messages, by seq."""
    if rows := [{"number": seq, "divided": divided} for seq, divided in spans.items()]:
        one = (messages.c.owner == user, messages.c.seq == bindparam("number"))
        connection.execute(update(messages).where(*one).values(spans=bindparam("divided")), rows)


def set_analyses(connection: Connection, user: int, analyses: Mapping[int, Analysis]) -> None:
    """Store the passages and terms of some messages, by seq."""
    if rows := [{"number": seq, **analysis._asdict()} for seq, analysis in analyses.items()]:
        connection.execute(update(messages).where(_m.owner == user, _m.seq == bindparam("number")), rows)


def drop_vectors(connection: Connection, user: int, seqs: Collection[int], space: int | None) -> None:
    """Delete some messages' vectors in one space, or in every space for None."""
    among = _v.space.in_(select(spaces.c.id)) if space is None else _v.space == space
    connection.execute(delete(vectors).where(_v.owner == user, among, _v.seq.in_(seqs)))
