"""Queries on vectors and the spaces that they belong to."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, exists, func, literal, or_, select, update

from bethink.errors import ModelUnavailableError
from bethink.store.database import Database
from bethink.store.prepared import Prepared, PreparedIn, Rows
from bethink.store.schema import items, messages, segments, spaces, users, vectors

_c = vectors.c
_CHANGED = Prepared(
    select(_c.seq, _c.part, _c.vector).where(
        _c.owner == bindparam("user"), _c.space == bindparam("space"), _c.version > bindparam("since")
    )
)
_PARTS = PreparedIn(
    select(_c.seq, _c.part).where(_c.owner == bindparam("user"), _c.space == bindparam("space")).where, _c.seq
)
_ARCHIVED = PreparedIn(
    select(messages.c.seq)
    .join(segments, segments.c.id == messages.c.segment)
    .where(messages.c.owner == bindparam("user"), segments.c.space == bindparam("space"))
    .where,
    messages.c.seq,
)


def space_named(database: Database, name: str) -> int:
    """Return the id of the embedding space with this name, creating it if it is new."""
    find = select(spaces.c.id).where(spaces.c.name == name)
    with database.connection() as connection:
        if (space := connection.scalar(find)) is not None:
            return int(space)

    def create(connection: Connection) -> int:
        connection.execute(database.dialect.insert(spaces).on_conflict_do_nothing(), {"name": name})
        return int(connection.execute(find).scalar_one())

    return database.write(create)


def space_names(connection: Connection) -> dict[int | None, str]:
    """Return the name of each embedding space, by id."""
    return {row.id: row.name for row in connection.execute(select(spaces))}


def check_dimensions(connection: Connection, space: int, dimensions: int) -> None:
    """Fix a space's number of dimensions, or raise if it has another, which means another model."""
    name, fixed = connection.execute(select(spaces.c.name, spaces.c.dimensions).where(spaces.c.id == space)).one()
    if fixed is None:
        connection.execute(update(spaces).where(spaces.c.id == space).values(dimensions=dimensions))
    elif fixed != dimensions:
        reason = f"{name} now gives {dimensions} dimensions, not {fixed}; give it a new name"
        raise ModelUnavailableError(reason, lasting=True)


def save(
    database: Database,
    connection: Connection,
    user: int,
    space: int,
    version: int,
    rows: list[tuple[int, int, bytes]],
) -> None:
    """Store vectors, each given as its seq, part and bytes. Those that are stored already are skipped."""
    shared = {"owner": user, "space": space, "version": version}
    values = [shared | {"seq": seq, "part": part, "vector": vector} for seq, part, vector in rows]
    connection.execute(database.dialect.insert(vectors).on_conflict_do_nothing(), values)


def changed(connection: Connection, user: int, space: int, since: int) -> Rows:
    """Return the vectors in a space that were stored after a version."""
    return _CHANGED.run(connection, user=user, space=space, since=since)


def stored_parts(connection: Connection, user: int, space: int, seqs: Sequence[int]) -> set[tuple[int, int | None]]:
    """Return the passages of some messages that have a vector. A part of None stands for all of an archived one's."""
    values = {"user": user, "space": space}
    archived = [(seq, None) for (seq,) in _ARCHIVED.run(connection, seqs, **values)]
    return {*map(tuple, _PARTS.run(connection, seqs, **values)), *archived}


def users_outside(connection: Connection, space: int, most: int) -> Sequence[int]:
    """Return users with messages that were added under another embedder, or none."""
    # There is usually nobody to find, which an index can tell only from ranges whose bounds the planner sees.
    own = literal(space, literal_execute=True)
    other = or_(users.c.space.is_(None), users.c.space < own, users.c.space > own)
    return connection.scalars(select(users.c.id).where(other).limit(most)).all()


def has_users(connection: Connection, space: int) -> bool:
    """Return whether any user who has not been erased is in a space."""
    return bool(connection.scalar(select(exists().where(users.c.space == space, users.c.name.is_not(None)))))


def held_by_unplaced_users(connection: Connection) -> Counter[int | None]:
    """Count, by space, the vectors, archived segments and items of the users who are in no space."""
    unplaced = select(users.c.id).where(users.c.space.is_(None))
    held = Counter[int | None]()
    for table in (vectors, segments, items):
        where = (table.c.owner.in_(unplaced), table.c.space.is_not(None))
        for space, count in connection.execute(
            select(table.c.space, func.count()).where(*where).group_by(table.c.space)
        ):
            held[space] += count
    return held


def lacking(connection: Connection, user: int, space: int) -> Sequence[int]:
    """Return the seqs of a user's messages that need a vector in a space and have none."""
    m = messages.c
    embedded = exists().where(_c.owner == m.owner, _c.space == space, _c.seq == m.seq)
    archived = exists().where(segments.c.id == m.segment, segments.c.space == space)
    query = select(m.seq).where(m.owner == user, m.passages != b"", ~m.retracted, ~embedded, ~archived)
    return connection.execute(query).scalars().all()
