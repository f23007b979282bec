"""Lists one scope's summaries, and its sessions with the summary of each."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

from bethink.facts.cache import FactCache
from bethink.records.facts import Summary
from bethink.records.listings import Session
from bethink.records.names import ScopeKey, UserKey, checked_name, record_id, session_named
from bethink.records.times import from_micros
from bethink.store import listing, summaries
from bethink.store.database import Database
from bethink.store.listing import MessagePage, RowRange
from bethink.store.summaries import WHOLE, Thread
from bethink.summaries.rendering import summary_of


@dataclass(frozen=True)
class SummaryService:
    """Runs `Scope.summaries` and `Scope.sessions`."""

    database: Database
    fact_cache: FactCache
    now: Callable[[], int]
    catch_up: Callable[[UserKey], int]
    """Brings a user's summaries up to date, and returns the user's row id, or 0 if there is no such user."""

    def summaries(self, place: ScopeKey, session: str | None, whole: bool | None, page: RowRange) -> list[Summary]:
        """Return a page of a scope's summaries, or of one session's."""
        user, now = self.catch_up(place.owner), self.now()
        fact_state = self.fact_cache.fact_state(place, now)
        name = None if session is None else session_named(session)
        to_summary = functools.partial(summary_of, fact_state=fact_state, now=now, zone=place.zone)
        with self.database.connection() as connection:
            return summaries.page(connection, user, place.namespace, name, whole, page, to_summary)

    def sessions(self, place: ScopeKey, containing: str | None, page: MessagePage) -> list[Session]:
        """Return a page of a scope's sessions, or of those whose name holds a text."""
        user, now = self.catch_up(place.owner), self.now()
        if not user:
            return []
        rows = page.rows(user)
        text = None if containing is None else checked_name(containing, "containing")
        fact_state = self.fact_cache.fact_state(place, now)
        sessions = []
        with self.database.connection() as connection:
            listed = listing.sessions(connection, user, place.namespace, text, now, rows)
            for last_seq, name, namespace, size, first_at, last_at in listed:
                thread = Thread(user, namespace, name)
                row = summaries.latest(connection, thread, WHOLE)
                summary = summary_of(thread, row, fact_state, now, place.zone) if row else None
                started, updated = from_micros(first_at, place.zone), from_micros(last_at, place.zone)
                latest, title = record_id(user, last_seq), listing.title(connection, user, namespace, name, now)
                sessions.append(Session(name, namespace, size, started, updated, latest, summary, title))
        return sessions
