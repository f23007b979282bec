"""Queries on knowledge bases. A base is a row of `users`, and what it holds are that row's messages.

A document is a session of one keyed message with its whole text, which is not searched, and one for each passage.
A step is a session of one message for each shared case that tried it. Where it worked, the message has a key, and the
step is a fix.
"""

from sqlalchemy import Connection, bindparam, func, select

from bethink.records.knowledge import DOCUMENTS, FIXES, ListedBase
from bethink.records.names import BASE_MARK
from bethink.store.listing import RowRange
from bethink.store.prepared import Prepared
from bethink.store.schema import messages, users
from bethink.store.users import IS_BASE

_m = messages.c
_CURRENT = (_m.owner == bindparam("base"), _m.namespace == bindparam("under"), ~_m.retracted)
_IN_SESSION = Prepared(select(_m.seq).where(*_CURRENT, _m.session == bindparam("of")).order_by(_m.seq))


def entry_seqs(connection: Connection, base: int, namespace: str, id: str) -> list[int]:
    """Return the seqs of a document's or a fix's current messages, in order."""
    return [row[0] for row in _IN_SESSION.run(connection, base=base, under=namespace, of=id)]


def entries(
    connection: Connection, base: int, namespace: str, containing: str | None, page: RowRange
) -> list[tuple[int, str]]:
    """Return the first seq and the id of each of a page of documents or fixes."""
    where = [_m.owner == base, _m.namespace == namespace, _m.key.is_not(None)]
    if containing is not None:
        where.append(_m.session.icontains(containing, autoescape=True))
    found = select(func.min(_m.seq).label("first"), _m.session).where(*where).group_by(_m.session).subquery()
    return [(first, id) for first, id in page.rows(connection, select(found), found.c.first)]


def steps(connection: Connection, base: int) -> list[int]:
    """Return the seq of the first current message of each step, whether or not it has ever worked."""
    query = select(func.min(_m.seq)).where(*_CURRENT).group_by(_m.session)
    return sorted(connection.scalars(query, {"base": base, "under": FIXES}))


def bases(connection: Connection, tenant: str) -> list[ListedBase]:
    """Return a tenant's bases, by name."""
    keyed = select(func.count(_m.session.distinct())).where(_m.owner == users.c.id, _m.key.is_not(None))
    counts = [keyed.where(_m.namespace == namespace).scalar_subquery() for namespace in (DOCUMENTS, FIXES)]
    rows = connection.execute(select(users.c.name, *counts).where(users.c.tenant == tenant, IS_BASE))
    return [ListedBase(name.removeprefix(BASE_MARK), documents, fixes) for name, documents, fixes in sorted(rows)]
