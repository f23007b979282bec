"""Reports how much a store, a scope or each of a tenant's users holds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bethink.facts.cache import FactCache
from bethink.index.cache import Indexes
from bethink.records.listings import ListedUser
from bethink.records.names import ScopeKey, UserKey
from bethink.records.times import from_micros, zone_named
from bethink.store import listing, schema, users
from bethink.store.database import Database
from bethink.store.listing import Found, Query, RowRange
from bethink.store.stats import count_derived, count_messages, database_bytes, files, unread


@dataclass(frozen=True, slots=True)
class Tier:
    """How many messages one tier of storage holds, and its size."""

    messages: int
    """How many messages and notes it holds."""
    bytes: int | None
    """None where it is not known apart from the rest of the store."""


@dataclass(frozen=True, slots=True)
class Stats:
    """How much a store or a scope holds of each kind of record."""

    users: int
    """How many users."""
    sessions: int
    """How many sessions."""
    messages: int
    """How many messages."""
    notes: int
    """Facts that were stated with `remember` or `update`."""
    retracted: int
    """Messages that are stored, but kept out of recall."""
    hidden: int
    """Reset or expired, and not deleted yet."""
    facts: int | None
    """The facts that hold. None for a whole store."""
    cases: int | None
    """Facts and cases are worked out for one scope at a time, so a whole store has no count of them."""
    statements: int
    """The readings of messages that facts and cases are worked out from."""
    summaries: int
    """How many summaries."""
    vectors: int
    """How many vectors."""
    traces: int
    """How many prompts have a trace."""
    unread: int
    """Messages that have not been read for facts yet."""
    pending_jobs: int
    """Background jobs that wait."""
    failed_jobs: int
    """Background jobs that have used up their attempts."""
    tiers: dict[str, Tier]
    """Where the stored messages of every kind are: in the database or in the archive."""
    index_bytes: int
    """What this process's indexes take, for all of its active users."""


@dataclass(frozen=True)
class StatsService:
    """Counts what is stored, and lists users."""

    database: Database
    fact_cache: FactCache
    indexes: Indexes
    now: Callable[[], int]

    def stats(self, place: ScopeKey | None) -> Stats:
        """Return the counts of one scope, or of the whole store for None."""
        now = self.now()
        fact_state = self.fact_cache.fact_state(place, now) if place else None
        with self.database.connection() as connection:
            if place:
                head = users.head(connection, place.owner)
                within = (head.id if head else 0, place.namespace)
                user_count, size = (1 if head and head.name else 0), None
            else:
                within = None
                user_count, size = len(users.owners(connection)), database_bytes(self.database, connection)
            counts = count_messages(connection, within, now) | count_derived(connection, within, now)
            tiers = {
                "database": Tier(counts.pop("database"), size),
                "archive": Tier(counts.pop("archive"), sum(file.bytes for file in files(connection, within))),
            }
            return Stats(
                users=user_count,
                facts=sum(map(len, fact_state.active.values())) if fact_state else None,
                cases=len(fact_state.cases) if fact_state else None,
                unread=unread(connection, within),
                tiers=tiers,
                index_bytes=self.indexes.nbytes,
                **counts,
            )

    def user_names(self, tenant: str) -> list[str]:
        """Return the names of a tenant's users."""
        with self.database.connection() as connection:
            return [owner.user for owner in users.owners(connection, tenant)]

    def directory(self, tenant: str, containing: str | None, in_review: bool, page: RowRange) -> list[ListedUser]:
        """Return a page of a tenant's users: those whose name holds a text, or who have facts in review."""
        now = self.now()

        def fetch(query: Query) -> list[Found]:
            with self.database.connection() as connection:
                return list(connection.execute(query))

        def listed(rows: list[Found]) -> Iterator[ListedUser]:
            for number, name, stored, latest, doubted in rows:
                waiting = self._count_in_review(UserKey(tenant, name), now) if doubted else 0
                if waiting or not in_review:
                    yield ListedUser(name, number, stored, None if latest is None else from_micros(latest), waiting)

        query = listing.directory(tenant, containing, now)
        return page.sifted(fetch, query.where(listing.DOUBTED) if in_review else query, schema.users.c.id, listed)

    def _count_in_review(self, owner: UserKey, now: int) -> int:
        fact_state = self.fact_cache.fact_state(ScopeKey(owner, "", zone_named("UTC")), now)
        return sum(belief.status in ("pending", "disputed") for belief in fact_state.beliefs)
