"""Which of a user's messages each shared case came from, so that it can go when they do."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from sqlalchemy import Connection, bindparam, delete, insert, select

from bethink.store.prepared import PreparedIn
from bethink.store.schema import shares

_c = shares.c
_UNLINK = PreparedIn(delete(shares).where(_c.base == bindparam("from")).where, _c.entry)


def link(connection: Connection, user: int, seqs: Iterable[int], base: int, entry: int) -> None:
    """Record that a base's message with the seq `entry` was made from some of a user's messages."""
    connection.execute(insert(shares), [{"owner": user, "seq": seq, "base": base, "entry": entry} for seq in seqs])


def made_from(connection: Connection, user: int, seqs: Collection[int]) -> dict[int, list[int]]:
    """Return, for each base in order, the sorted seqs of its messages that were made from any of these."""
    found = defaultdict(set)
    for seq, base, entry in connection.execute(select(_c.seq, _c.base, _c.entry).where(_c.owner == user)):
        if seq in seqs:
            found[base].add(entry)
    return {base: sorted(found[base]) for base in sorted(found)}


def unlink(connection: Connection, base: int, entries: Collection[int]) -> None:
    """Drop the links to some of a base's messages."""
    if connection.scalar(select(_c.entry).where(_c.base == base).limit(1)) is not None:
        _UNLINK.run(connection, list(entries), **{"from": base})
