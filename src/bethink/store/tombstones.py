"""Knows an erased message when a client sends it again, without keeping its words.

A mark is a hash of the words with their id, their exact time, or the message on either side of them. People do say the
same thing twice, so a hash of the words alone counts only among messages that are plainly history.
"""

import functools
import hashlib
from collections.abc import Callable, Iterable, Sequence

from sqlalchemy import Connection, bindparam, select

from bethink.records.messages import INSTRUCTION_ROLES, Incoming
from bethink.store.database import Database
from bethink.store.prepared import Prepared, PreparedIn, Rows
from bethink.store.schema import marks

_FIND = PreparedIn(select(marks.c.mark).where(marks.c.owner == bindparam("user")).where, marks.c.mark)
_FIND_LASTING = PreparedIn(
    select(marks.c.mark).where(marks.c.owner == bindparam("user"), marks.c.until.is_(None)).where, marks.c.mark
)


def marks_of(digest: int, key: str | None, at: int | None, before: int | None, after: int | None) -> list[int]:
    """Return the marks that an erased message leaves. `before` and `after` are the digests of its neighbours."""
    return [*_signs(digest, key, at, before, after), _lone_mark(digest)]


def _lone_mark(digest: int) -> int:
    return _mark(digest, "alone", "")


def item_mark(path: str, key: str, updated: int) -> int:
    """Return the tombstone of a LangGraph store's item, which only an export can bring back."""
    return _mark(updated, "item", (path, key))


def is_left(connection: Connection, user: int, mark: int) -> bool:
    """Return whether a user has this tombstone."""
    return bool(_FIND.run(connection, [mark], user=user))


def leave(database: Database, connection: Connection, user: int, made: Iterable[int], until: int | None) -> None:
    """Store tombstones that last until a time, or for ever if it is None."""
    insert = database.dialect.insert(marks)
    lasting = insert.on_conflict_do_update(index_elements=["owner", "mark"], set_={"until": insert.excluded.until})
    statement = Prepared(lasting if until is None else insert.on_conflict_do_nothing())
    statement.run_many(connection, [{"owner": user, "mark": mark, "until": until} for mark in sorted(set(made))])


def resent(
    connection: Connection,
    user: int,
    incoming: Sequence[Incoming],
    *,
    all_new: bool,
    history: int = 0,
    expired: bool = True,
) -> set[int]:
    """Return the positions of the messages that were erased.

    With `all_new`, only an id or a time shows that. The first `history` messages are known to be old.
    Messages that were deleted because they had expired count only with `expired`.
    """
    find = functools.partial((_FIND if expired else _FIND_LASTING).run, connection, user=user)
    erased = _marked(find, incoming, [message.digest for message in incoming], all_new, history)
    if any(message.digest != message.whole_digest for message in incoming):  # by which format 1 marked them
        erased |= _marked(find, incoming, [message.whole_digest for message in incoming], all_new, history)
    return erased


def _marked(
    find: Callable[[list[int]], Rows], incoming: Sequence[Incoming], digests: list[int], all_new: bool, history: int
) -> set[int]:
    neighbours = [None] * (len(digests) + 2) if all_new else [None, *digests, None]
    signs = [
        _signs(digests[at], message.key, message.at, neighbours[at], neighbours[at + 2])
        for at, message in enumerate(incoming)
    ]
    lone = [] if all_new else [_lone_mark(digest) for digest in digests]
    found = {row[0] for row in find([*lone, *(mark for some in signs for mark in some)])}
    erased = {at for at, some in enumerate(signs) if found.intersection(some)}
    asked = max((at for at, message in enumerate(incoming) if message.role == "user"), default=0)
    old = min(max(history, max(erased, default=-1) + 2), asked)
    return erased | {at for at, mark in enumerate(lone[:old]) if mark in found}


def instructions(connection: Connection, user: int, incoming: Sequence[Incoming]) -> set[int]:
    """Return the positions of the system messages whose text was erased."""
    lone = {at: _lone_mark(m.digest) for at, m in enumerate(incoming) if m.role in INSTRUCTION_ROLES}
    found = {row[0] for row in _FIND.run(connection, list(lone.values()), user=user)}
    return {at for at, mark in lone.items() if mark in found}


def _signs(digest: int, key: str | None, at: int | None, before: int | None, after: int | None) -> list[int]:
    beside = {"key": key, "at": at, "before": before, "after": after}
    return [_mark(digest, name, value) for name, value in beside.items() if value is not None]


def _mark(digest: int, name: str, value: object) -> int:
    return int.from_bytes(hashlib.sha256(f"{digest} {name} {value}".encode()).digest()[:6])
