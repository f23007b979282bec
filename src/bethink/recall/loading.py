"""Brings an index up to date with the database."""

from itertools import groupby
from operator import itemgetter

from sqlalchemy import Connection

from bethink.errors import ArchiveError
from bethink.recall.index import Index
from bethink.recall.paging import Pager
from bethink.store import cold, messages, users, uses, vectors
from bethink.store.prepared import Rows
from bethink.text.analysis import PASSAGE


def catch_up(pager: Pager, index: Index, head: users.Head) -> None:
    """If this fails, the index may hold half an update."""
    if not index.version:
        pager.open(index)
    # Messages are read last, so that all which the other two refer to are among them.
    with pager.database.connection() as connection:
        counts = uses.changed(connection, index.user, index.version)
        made = [] if pager.space is None else vectors.changed(connection, index.user, pager.space, index.version)
        changed = messages.changed(connection, index.user, index.version)
        if not index.version and any(map(itemgetter(-1), changed)):
            changed, archived = _thawed(connection, index, changed, pager.space)
            made = [*made, *archived]
    index.apply_messages(changed, head.messages)
    index.apply_vectors(made)
    index.apply_uses(counts)
    index.version = head.version


def _thawed(connection: Connection, index: Index, changed: Rows, space: int | None) -> tuple[Rows, Rows]:
    """Give archived rows their terms and vectors. If the archive is away, the rest can still be recalled."""
    rows, made = [row for row in changed if row[-1] is None], []
    for number, group in groupby(sorted(filter(itemgetter(-1), changed), key=itemgetter(-1)), key=itemgetter(-1)):
        try:
            segment = None if index.missing else cold.segment(connection, number)
        except ArchiveError as error:
            segment, index.missing = None, f"archived messages were not searched, because {error}"
        if not segment:
            continue
        for seq, *about, packed, _, _ in group:
            _, terms, joined = segment.rows[seq]
            rows.append((seq, *about, packed, terms, None))
            if joined and segment.space == space:
                size = len(joined) * PASSAGE.itemsize // len(packed)
                made += [(seq, at // size, joined[at : at + size]) for at in range(0, len(joined), size)]
    return rows, made
