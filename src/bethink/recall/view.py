"""What one scope's memory holds at one moment, as every recall and prompt needs it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from bethink.errors import ArchiveError, StoreError
from bethink.facts.cache import FactCache
from bethink.facts.state import FactState
from bethink.index.cache import Indexes
from bethink.index.index import Index
from bethink.records.filters import RecallFilters, parse_filters
from bethink.records.names import ScopeKey
from bethink.records.times import When, from_micros, moment
from bethink.store import users
from bethink.store.database import Database
from bethink.store.users import Outdated, UserState

T = TypeVar("T")
_ATTEMPTS = 5


@dataclass(frozen=True, slots=True)
class ScopeView:
    place: ScopeKey
    head: UserState | None
    index: Index | None
    """It and `head` are None for a user who has nothing stored."""
    fact_state: FactState
    now: datetime
    """When the question is asked, in the user's zone."""
    clock: int
    """The real time, by which records expire."""
    filters: RecallFilters


@dataclass(frozen=True)
class ViewReader:
    database: Database
    indexes: Indexes
    fact_cache: FactCache
    clock: Callable[[], int]

    def read(self, place: ScopeKey, now: When | None, filters: Mapping[str, Any], work: Callable[[ScopeView], T]) -> T:
        """Return what `work` makes of a scope's current view.

        A message may be erased, or the archive fail, between ranking and fetching. Then it runs again on a new index.
        """
        zone = place.zone
        asked = from_micros(self.clock(), zone) if now is None else moment(now, zone, "now").astimezone(zone)
        parsed = parse_filters(filters, zone)
        for _ in range(_ATTEMPTS):
            with self.database.connection() as connection:
                head = users.head(connection, place.owner)
            clock = self.clock()
            index = self.indexes.current(place.owner, clock, head) if head else None
            try:
                fact_state = self.fact_cache.fact_state(place, clock, head)
                return work(ScopeView(place, head, index, fact_state, asked, clock, parsed))
            except (Outdated, ArchiveError):
                if index:
                    self.indexes.drop(index.user)
        raise StoreError("this user's messages keep changing or cannot be fetched; try again")
