"""Queries by which the proxy tells where a transcript belongs. They read the messages' own digests."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from bethink.records.messages import INSTRUCTION_ROLES
from bethink.store.prepared import Prepared
from bethink.store.schema import audit, messages, unnamed

RELAYED = "relayed_from"
"""The key, in a reply's metadata, of the model that the proxy had it from."""

_c = messages.c
_CURRENT = (_c.owner == bindparam("user"), _c.namespace == bindparam("under"), ~_c.retracted, _c.reset.is_(None))


def _latest(*columns: Any, where: list[Any]) -> Prepared:
    return Prepared(select(*columns).where(*_CURRENT, *where).order_by(_c.seq.desc()).limit(bindparam("most")))


_SAYING = _latest(_c.session, where=[unnamed, _c.digest == bindparam("digest")])
_SPOKEN = [_c.role != role for role in INSTRUCTION_ROLES]
_THREAD = _latest(_c.role, _c.digest, _c.meta, where=[_c.session == bindparam("of"), *_SPOKEN])


class Line(NamedTuple):
    role: str
    digest: int
    relayed: bool


def saying(connection: Connection, user: int, namespace: str, digest: int, most: int) -> list[str]:
    """Return the unnamed sessions that hold a message, latest first."""
    return [row[0] for row in _SAYING.run(connection, user=user, under=namespace, digest=digest, most=most)]


def thread(connection: Connection, user: int, namespace: str, session: str, most: int) -> list[Line]:
    """Return a session's latest current messages, oldest first, without system text."""
    rows = _THREAD.run(connection, user=user, under=namespace, of=session, most=most)
    return [Line(role, digest, f'"{RELAYED}":' in (meta or "")) for role, digest, meta in reversed(rows)]


def erased_since(connection: Connection, user: int, since: int) -> bool:
    a = audit.c
    query = select(a.number).where(a.owner == user, a.action == "erased", a.at >= since).limit(1)
    return connection.scalar(query) is not None
