"""How much a store holds, or one scope of it, and where."""

from dataclasses import dataclass

from bethink.records.names import Place
from bethink.services import Services
from bethink.store import census, users


@dataclass(frozen=True, slots=True)
class Tier:
    messages: int
    bytes: int | None
    """None where it is not known apart from the rest of the store."""


@dataclass(frozen=True, slots=True)
class Stats:
    users: int
    sessions: int
    messages: int
    notes: int
    retracted: int
    hidden: int
    """Reset or expired, and not deleted yet."""
    facts: int | None
    cases: int | None
    """Facts and cases are worked out for one scope at a time, so a whole store has no count of them."""
    statements: int
    summaries: int
    vectors: int
    traces: int
    unread: int
    """Messages that have not been read for facts yet."""
    pending_jobs: int
    failed_jobs: int
    tiers: dict[str, Tier]
    """Where the stored messages of every kind are: in the database or in the archive."""
    index_bytes: int
    """What this process's indexes take, for all of its active users."""


def stats(services: Services, place: Place | None) -> Stats:
    now, database = services.micros(), services.database
    knowledge = place and services.books.knowledge(place, now)
    with database.connection() as connection:
        head = place and users.head(connection, place.owner)
        within = (head.id if head else 0, place.namespace) if place else None
        counts = census.count_messages(connection, within, now) | census.count_derived(connection, within, now)
        tiers = {
            "database": Tier(counts.pop("database"), None if place else census.database_bytes(database, connection)),
            "archive": Tier(counts.pop("archive"), sum(file.bytes for file in census.files(connection, within))),
        }
        return Stats(
            users=int(bool(head and head.name)) if place else len(users.owners(connection)),
            facts=sum(map(len, knowledge.active.values())) if knowledge else None,
            cases=len(knowledge.cases) if knowledge else None,
            unread=census.unread(connection, within),
            tiers=tiers,
            index_bytes=services.indexes.nbytes,
            **counts,
        )
