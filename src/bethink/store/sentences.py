"""Queries on the classified sentences of users' messages."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, select, update

from bethink.store.database import Database
from bethink.store.prepared import Prepared, PreparedIn
from bethink.store.schema import messages, rereading, sentences, users

_MOST_LOADED = 20_000


class StoredSentence(NamedTuple):
    seq: int
    start: int
    end: int
    tokens: int
    kind: str
    probability: float
    weight: float
    vector: bytes


_c = sentences.c
_CHANGED = Prepared(
    select(*(_c[field] for field in StoredSentence._fields))
    .where(_c.owner == bindparam("user"), _c.space == bindparam("space"))
    .where(_c.version > bindparam("since"), _c.version <= bindparam("until"))
    .order_by(_c.probability.desc())
    .limit(_MOST_LOADED)
)
_DROP = PreparedIn(delete(sentences).where(_c.owner == bindparam("user")).where, _c.seq)


def save(
    database: Database, connection: Connection, user: int, space: int, version: int, rows: Sequence[StoredSentence]
) -> None:
    shared = {"owner": user, "space": space, "version": version}
    if rows:
        connection.execute(
            database.dialect.insert(sentences).on_conflict_do_nothing(), [shared | r._asdict() for r in rows]
        )


def changed(connection: Connection, user: int, space: int, since: int, until: int) -> list[StoredSentence]:
    """Return the sentences saved between two versions, in order. Of very many, they are the likeliest to matter."""
    return sorted(map(StoredSentence._make, _CHANGED.run(connection, user=user, space=space, since=since, until=until)))


def drop(connection: Connection, user: int, seqs: Sequence[int]) -> None:
    """Delete the sentences of some messages, in every space."""
    _DROP.run(connection, seqs, user=user)


def ask_to_reread(connection: Connection) -> None:
    """Have every user's sentences classified again."""
    connection.execute(update(users).where(users.c.name.is_not(None)).values(reread=True))


def users_to_reread(connection: Connection, most: int) -> Sequence[int]:
    return connection.scalars(select(users.c.id).where(rereading).limit(most)).all()


def begin_rereading(connection: Connection, user: int) -> tuple[Sequence[int], bool]:
    """Drop a user's sentences. Return the seqs of the messages to read again, and whether there were any to drop."""
    connection.execute(update(users).where(users.c.id == user).values(reread=None))
    dropped = connection.execute(delete(sentences).where(_c.owner == user)).rowcount
    m = messages.c
    spoken = select(m.seq).where(m.owner == user, m.role.in_(("user", "assistant")), m.passages != b"", ~m.retracted)
    return connection.scalars(spoken).all(), dropped > 0
