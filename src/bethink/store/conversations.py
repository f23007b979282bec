"""Queries by which the proxy tells where a transcript belongs. They read the messages' own digests."""

import re

from sqlalchemy import Connection, bindparam, select

from bethink.store.prepared import Prepared
from bethink.store.schema import audit, messages, unnamed

_c = messages.c
_CURRENT = (_c.owner == bindparam("user"), _c.namespace == bindparam("under"), ~_c.retracted, _c.reset.is_(None))
_SAYING = Prepared(
    select(_c.session)
    .where(*_CURRENT, unnamed, _c.digest == bindparam("digest"))
    .order_by(_c.seq.desc())
    .limit(bindparam("most"))
)
_WITH_METADATA = Prepared(
    select(_c.session, _c.meta)
    .where(_c.owner == bindparam("user"), _c.namespace == bindparam("under"), _c.reset.is_(None))
    .where(_c.seq >= bindparam("since"), _c.meta.like(bindparam("pattern"), escape="/"))
    .order_by(_c.seq.desc())
    .limit(1)
)


def latest_with_metadata(
    connection: Connection, user: int, namespace: str, text: str, since: int
) -> list[tuple[str, str]]:
    """Return the session and metadata of the latest message from seq `since` on whose metadata holds a text, if any."""
    pattern = "%" + re.sub("[%_/]", r"/\g<0>", text) + "%"
    rows = _WITH_METADATA.run(connection, user=user, under=namespace, pattern=pattern, since=since)
    return [(session, metadata) for session, metadata in rows]


def saying(connection: Connection, user: int, namespace: str, digest: int, most: int) -> list[str]:
    """Return the unnamed sessions that hold a message, latest first."""
    return [row[0] for row in _SAYING.run(connection, user=user, under=namespace, digest=digest, most=most)]


def erased_since(connection: Connection, user: int, since: int) -> bool:
    """Return whether the audit trail has an erasure for this user at or after a time."""
    a = audit.c
    query = select(a.number).where(a.owner == user, a.action == "erased", a.at >= since).limit(1)
    return connection.scalar(query) is not None
