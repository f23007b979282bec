"""What came of each request that had an idempotency key. Times here are the machine's."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, select, update

from bethink.store.database import Database
from bethink.store.jobs import now
from bethink.store.schema import replays

_RUNNING_SECONDS, _KEPT_SECONDS = 600, 86_400
_c = replays.c


class EarlierRequest(NamedTuple):
    """An earlier request with the same key. Its outcome is None while it is running."""

    request: str
    outcome: str | None


def claim(database: Database, hash: str, request: str) -> EarlierRequest | None:
    """Return the request that has this key already. If there is none, the key is now this one's."""

    def take(connection: Connection) -> EarlierRequest | None:
        connection.execute(delete(replays).where(_c.until < now()))
        new = database.dialect.insert(replays).values(hash=hash, request=request, until=now(_RUNNING_SECONDS))
        if connection.execute(new.on_conflict_do_nothing().returning(_c.hash)).all():
            return None
        found = connection.execute(select(_c.request, _c.outcome).where(_c.hash == hash)).first()
        return EarlierRequest(*found) if found else EarlierRequest(request, None)

    return database.write(take)


def finish(database: Database, hash: str, outcome: str) -> None:
    """Store a request's outcome, for its retries to be answered with."""
    statement = update(replays).where(_c.hash == hash).values(outcome=outcome, until=now(_KEPT_SECONDS))
    database.write(lambda connection: connection.execute(statement))


def release(database: Database, hash: str) -> None:
    """Free a key, so that its request can be run again."""
    database.write(lambda connection: connection.execute(delete(replays).where(_c.hash == hash)))
