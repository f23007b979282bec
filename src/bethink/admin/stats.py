"""Reports how much a store, a scope or each of a tenant's users holds."""

from collections.abc import Iterator
from dataclasses import dataclass

from bethink.records.listings import ListedUser
from bethink.records.names import ScopeKey, UserKey
from bethink.records.times import from_micros, zone_named
from bethink.services import Services
from bethink.store import listing, schema, users
from bethink.store.listing import Found, Query, RowRange
from bethink.store.stats import count_derived, count_messages, database_bytes, files, unread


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


def stats(services: Services, place: ScopeKey | None) -> Stats:
    now, database = services.micros(), services.database
    fact_state = place and services.fact_cache.fact_state(place, now)
    with database.connection() as connection:
        head = place and users.head(connection, place.owner)
        within = (head.id if head else 0, place.namespace) if place else None
        counts = count_messages(connection, within, now) | count_derived(connection, within, now)
        tiers = {
            "database": Tier(counts.pop("database"), None if place else database_bytes(database, connection)),
            "archive": Tier(counts.pop("archive"), sum(file.bytes for file in files(connection, within))),
        }
        return Stats(
            users=int(bool(head and head.name)) if place else len(users.owners(connection)),
            facts=sum(map(len, fact_state.active.values())) if fact_state else None,
            cases=len(fact_state.cases) if fact_state else None,
            unread=unread(connection, within),
            tiers=tiers,
            index_bytes=services.indexes.nbytes,
            **counts,
        )


def directory(
    services: Services, tenant: str, containing: str | None, in_review: bool, span: RowRange
) -> list[ListedUser]:
    now, zone = services.micros(), zone_named("UTC")

    def fetch(query: Query) -> list[Found]:
        with services.database.connection() as connection:
            return list(connection.execute(query))

    def listed(rows: list[Found]) -> Iterator[ListedUser]:
        for number, name, stored, latest, doubted in rows:
            beliefs = (
                services.fact_cache.fact_state(ScopeKey(UserKey(tenant, name), "", zone), now).beliefs
                if doubted
                else ()
            )
            waiting = sum(belief.status in ("pending", "disputed") for belief in beliefs)
            if waiting or not in_review:
                yield ListedUser(name, number, stored, None if latest is None else from_micros(latest), waiting)

    query = listing.directory(tenant, containing, now)
    return span.sifted(fetch, query.where(listing.DOUBTED) if in_review else query, schema.users.c.id, listed)
