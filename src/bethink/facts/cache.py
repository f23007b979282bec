"""The statement logs of recently active users. Each use checks the database, so none is ever stale."""

import functools
import math
import threading
from collections.abc import Iterable, Mapping

from cachetools import LRUCache
from sqlalchemy import Connection

from bethink._process import ForkAware
from bethink.errors import ArchiveError
from bethink.extract.profile import KeywordProfile
from bethink.extract.rules.extractor import RuleExtractor
from bethink.extract.slots import slot_named
from bethink.facts.pipeline import ExtractionPass
from bethink.facts.reconcile import Policy
from bethink.facts.state import FactOwner, FactState, StatementLog
from bethink.facts.statement_factory import StatementFactory
from bethink.records.lifetimes import Lifetimes
from bethink.records.messages import Source
from bethink.records.names import ScopeKey
from bethink.records.statements import Statement
from bethink.settings import Settings
from bethink.store import messages, statements, users
from bethink.store.database import Database
from bethink.store.users import UserState

_BATCH = 500
_STATEMENT_BYTES, _ENTRY_BYTES = 1500, 4000


class _CacheEntry:
    """One user's log as of `head`, and the unsaved pass that has read ahead of it up to the seq `reached`."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.head: UserState | None = None
        self.statement_log: StatementLog | None = None
        self.ahead: ExtractionPass | None = None
        self.reached = 0
        self.size = 0


class FactCache(ForkAware):
    """Keeps the statement logs of the most recently used users, within about `most_bytes`."""

    def __init__(
        self,
        database: Database,
        extractor: RuleExtractor,
        profile: KeywordProfile,
        settings: Settings,
        ttls: Mapping[str, int],
        most_bytes: int,
    ) -> None:
        self._database = database
        self._extractor, self._profile = extractor, profile
        self._ttls, self._most_bytes = ttls, most_bytes
        self._policy = Policy(settings.confidence, frozenset(map(slot_named, settings.single_slots)))
        self.after_fork_in_child()
        super().__init__()

    def after_fork_in_child(self) -> None:
        """Start empty, with a new lock."""
        self._lock = threading.Lock()
        # `_account` applies the limit, because the latest user must stay even if they alone are larger.
        self._entries: LRUCache[int, _CacheEntry] = LRUCache(math.inf, getsizeof=lambda entry: entry.size)

    def fact_state(self, place: ScopeKey, now: int, seen: UserState | None = None) -> FactState:
        """Return what a scope knows, from every acknowledged message. `seen` is a head that was just read."""
        with self._database.connection() as connection:
            seen = seen or users.head(connection, place.owner)
            if seen:
                entry = self._entry_for(seen.id)
                with entry.lock:
                    if found := self._refresh(connection, entry, seen.id, seen):
                        statement_log = self._read_ahead(connection, entry, *found, now)
                        self._update_size(seen.id, entry, statement_log)
                        return statement_log.fact_state(place.namespace, now)
        return FactState(FactOwner(0, None, self._policy), [])

    def saved(self, connection: Connection, user: int) -> tuple[UserState, StatementLog] | None:
        """Return a copy of just what the database holds, for work that will change it."""
        entry = self._entry_for(user)
        with entry.lock:
            found = self._refresh(connection, entry, user, None)
            if not found:
                return None
            head, statement_log = found
            self._update_size(user, entry, statement_log)
            return head, statement_log.copy()

    def statement_factory(self, connection: Connection, head: UserState, now: int) -> StatementFactory:
        """Return a factory with this user's TTLs and the store's guarded slots."""
        return StatementFactory(Lifetimes(self._ttls, head.policies), statements.guarded_slots(connection), now)

    def extraction_pass(self, statement_log: StatementLog) -> ExtractionPass:
        """Return a new pass that reads messages into `statement_log`."""
        return ExtractionPass(statement_log, self._extractor, self._profile)

    def drop(self, user: int) -> None:
        """Remove a user from the cache."""
        with self._lock:
            self._entries.pop(user, None)

    def _entry_for(self, user: int) -> _CacheEntry:
        with self._lock:
            return self._entries.setdefault(user, _CacheEntry())

    def _update_size(self, user: int, entry: _CacheEntry, statement_log: StatementLog) -> None:
        size = _ENTRY_BYTES + _STATEMENT_BYTES * len(statement_log.statements)
        with self._lock:
            if self._entries.get(user) is entry:
                entry.size = size
                self._entries[user] = entry  # which measures it again
            while self._entries.currsize > self._most_bytes and len(self._entries) > 1:
                self._entries.popitem()

    def _refresh(
        self, connection: Connection, entry: _CacheEntry, user: int, seen: UserState | None
    ) -> tuple[UserState, StatementLog] | None:
        if seen and seen == entry.head and entry.statement_log:
            return seen, entry.statement_log
        # Unless it is plainly newer, read it again under the entry's lock, so that a slow thread cannot turn it back.
        is_newer = seen and (not entry.head or (seen.epoch == entry.head.epoch and seen.version > entry.head.version))
        head = seen if is_newer else users.numbered(connection, user)
        if not head:
            return None
        old, entry.head = entry.head, None
        if not old or not entry.statement_log or (old.state, old.name) != (head.state, head.name):
            earlier = entry.statement_log
            entry.statement_log = StatementLog(FactOwner(user, head.name, self._policy))
            if earlier and old and old.epoch == head.epoch:  # or else they may hold what was erased
                entry.statement_log.workings = earlier.workings
            old = None
        new = statements.current(connection, user, old.version if old else 0)
        entry.statement_log.put(new)
        # A pass that is still ahead is kept, or each batch of learning would have readers go through the rest again.
        if not old or head.learned >= entry.reached or not (entry.ahead and _has_read(entry.ahead, new)):
            entry.ahead = None
        entry.head = head
        return head, entry.statement_log

    def _read_ahead(
        self, connection: Connection, entry: _CacheEntry, head: UserState, statement_log: StatementLog, now: int
    ) -> StatementLog:
        if head.learned == head.messages:
            return statement_log
        extraction_pass, entry.ahead = entry.ahead, None
        if not extraction_pass:
            extraction_pass, entry.reached = self.extraction_pass(statement_log.copy()), head.learned
        for start in range(entry.reached, head.messages, _BATCH):
            batch = messages.sources(connection, head.id, start, min(start + _BATCH, head.messages))
            extraction_pass.take(
                batch, self.statement_factory(connection, head, now), functools.partial(before, connection, head.id)
            )
        entry.ahead, entry.reached = extraction_pass, head.messages
        return extraction_pass.statement_log


def _has_read(extraction_pass: ExtractionPass, saved: Iterable[Statement]) -> bool:
    """Say whether a pass has found these statements itself, apart from the times that depend on when it ran."""
    for statement in saved:
        own = extraction_pass.statement_log.statements.get(statement.key)
        if not own or own._replace(learned=statement.learned, expires=statement.expires) != statement:
            return False
    return True


def before(connection: Connection, user: int, message: Source) -> Source | None:
    """Return the stored message that precedes one in its session.

    While the archive is away this is None: to read a message without that turn is better than not to read it.
    """
    thread = (user, message.namespace, message.session)
    try:
        earlier = messages.said(connection, *thread, range(message.seq), 1, latest=True)
    except ArchiveError:
        return None
    return earlier[0] if earlier else None
