"""Knows an erased message when a client sends it again, without keeping its words.

People do say the same thing twice, so the words alone are no mark. A mark is a hash of the words with
their id, their exact time, or the message on either side of them.
"""

import hashlib
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, bindparam, select

from bethink.records.messages import INSTRUCTION_ROLES, Incoming
from bethink.store.database import Database
from bethink.store.prepared import Prepared, PreparedIn
from bethink.store.schema import marks

_FIND = PreparedIn(select(marks.c.mark).where(marks.c.owner == bindparam("user")).where, marks.c.mark)


def marks_of(digest: int, key: str | None, at: int | None, before: int | None, after: int | None) -> list[int]:
    """`before` and `after` are the digests of its neighbours."""
    beside = {"key": key, "at": at, "before": before, "after": after}
    return [_mark(digest, name, value) for name, value in beside.items() if value is not None]


def lone_mark(digest: int) -> int:
    """For a message that had no neighbour. It counts only where more shows that the message is history."""
    return _mark(digest, "alone", "")


def item_mark(path: str, key: str, updated: int) -> int:
    """For a LangGraph store's item, which only an export can bring back."""
    return _mark(updated, "item", (path, key))


def is_left(connection: Connection, user: int, mark: int) -> bool:
    return bool(_FIND.run(connection, [mark], user=user))


def leave(database: Database, connection: Connection, user: int, made: Iterable[int], until: int | None) -> None:
    insert = database.dialect.insert(marks)
    lasting = insert.on_conflict_do_update(index_elements=["owner", "mark"], set_={"until": insert.excluded.until})
    statement = Prepared(lasting if until is None else insert.on_conflict_do_nothing())
    statement.run_many(connection, [{"owner": user, "mark": mark, "until": until} for mark in sorted(set(made))])


def resent(connection: Connection, user: int, incoming: Sequence[Incoming], *, all_new: bool) -> set[int]:
    """Return the positions of the messages that were erased. With `all_new`, only an id or a time shows that."""
    dialogue = [at for at, message in enumerate(incoming) if message.role not in INSTRUCTION_ROLES]
    digests = [None, *(None if all_new else incoming[at].digest for at in dialogue), None]
    around = {at: (digests[place], digests[place + 2]) for place, at in enumerate(dialogue)}
    asked = max((at for at in dialogue if incoming[at].role == "user"), default=0)
    signs = [marks_of(m.digest, m.key, m.at, *around.get(at, (None, None))) for at, m in enumerate(incoming)]
    lone = [lone_mark(message.digest) for message in incoming]
    found = {row[0] for row in _FIND.run(connection, [*lone, *(mark for some in signs for mark in some)], user=user)}
    old = {at for at, some in enumerate(signs) if found.intersection(some)}
    if not all_new:
        old |= {at for at in dialogue if at < asked and lone[at] in found}
    return old | {at for at, mark in enumerate(lone) if old and at not in around and mark in found}


def _mark(digest: int, name: str, value: object) -> int:
    return int.from_bytes(hashlib.sha256(f"{digest} {name} {value}".encode()).digest()[:6])
