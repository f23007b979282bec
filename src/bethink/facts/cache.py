"""The ledgers of recently active users. Each use checks the database, so none is ever stale."""

import functools
import math
import threading
from collections.abc import Mapping

from cachetools import LRUCache
from sqlalchemy import Connection

from bethink._process import ForkAware
from bethink.errors import ArchiveError
from bethink.extract.rules.extractor import RuleExtractor
from bethink.extract.slots import slot_named
from bethink.facts.pipeline import ExtractionPass
from bethink.facts.reconcile import Policy
from bethink.facts.state import FactOwner, FactState, StatementLog
from bethink.facts.statement_factory import StatementFactory
from bethink.records.lifetimes import Lifetimes
from bethink.records.messages import Source
from bethink.records.names import ScopeKey
from bethink.settings import Settings
from bethink.store import messages, statements, users
from bethink.store.database import Database
from bethink.store.users import UserState

# A reader looks at no more than this many of the messages that the background pass has not reached.
_MOST_AHEAD = 400
_STATEMENT_BYTES, _BOOK_BYTES = 1500, 4000


class _Book:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.head: UserState | None = None
        self.statement_log: StatementLog | None = None
        self.ahead: ExtractionPass | None = None
        self.reached = 0
        self.size = 0


class FactCache(ForkAware):
    def __init__(
        self, database: Database, extractor: RuleExtractor, settings: Settings, ttls: Mapping[str, int], most_bytes: int
    ) -> None:
        self._database = database
        self._extractor = extractor
        self._ttls, self._most_bytes = ttls, most_bytes
        self._policy = Policy(settings.confidence, frozenset(map(slot_named, settings.single_slots)))
        self.after_fork_in_child()
        super().__init__()

    def after_fork_in_child(self) -> None:
        self._lock = threading.Lock()
        # `_account` applies the limit, because the latest user must stay even if they alone are larger.
        self._fact_cache: LRUCache[int, _Book] = LRUCache(math.inf, getsizeof=lambda book: book.size)

    def fact_state(self, place: ScopeKey, now: int, seen: UserState | None = None) -> FactState:
        """Return what a scope knows, from every acknowledged message. `seen` is a head that was just read."""
        with self._database.connection() as connection:
            if seen := seen or users.head(connection, place.owner):
                book = self._book(seen.id)
                with book.lock:
                    if found := self._refresh(connection, book, seen.id, seen):
                        statement_log = self._read_ahead(connection, book, *found, now)
                        self._account(seen.id, book, statement_log)
                        return statement_log.fact_state(place.namespace, now)
        return FactState(FactOwner(0, None, self._policy), [])

    def saved(self, connection: Connection, user: int) -> tuple[UserState, StatementLog] | None:
        """Return a copy of just what the database holds, for work that will change it."""
        book = self._book(user)
        with book.lock:
            if found := self._refresh(connection, book, user, None):
                self._account(user, book, found[1])
            return found and (found[0], found[1].copy())

    def statement_factory(self, connection: Connection, head: UserState, now: int) -> StatementFactory:
        return StatementFactory(Lifetimes(self._ttls, head.policies), statements.guarded_slots(connection), now)

    def extraction_pass(self, statement_log: StatementLog) -> ExtractionPass:
        return ExtractionPass(statement_log, self._extractor)

    def drop(self, user: int) -> None:
        with self._lock:
            self._fact_cache.pop(user, None)

    def _book(self, user: int) -> _Book:
        with self._lock:
            return self._fact_cache.setdefault(user, _Book())

    def _account(self, user: int, book: _Book, statement_log: StatementLog) -> None:
        size = _BOOK_BYTES + _STATEMENT_BYTES * len(statement_log.statements)
        with self._lock:
            if self._fact_cache.get(user) is book:
                book.size = size
                self._fact_cache[user] = book  # which measures it again
            while self._fact_cache.currsize > self._most_bytes and len(self._fact_cache) > 1:
                self._fact_cache.popitem()

    def _refresh(
        self, connection: Connection, book: _Book, user: int, seen: UserState | None
    ) -> tuple[UserState, StatementLog] | None:
        if seen and seen == book.head and book.statement_log:
            return seen, book.statement_log
        # Unless it is plainly newer, read it again under the book's lock, so that a slow thread cannot turn it back.
        onwards = seen and (not book.head or (seen.epoch == book.head.epoch and seen.version > book.head.version))
        if not (head := seen if onwards else users.numbered(connection, user)):
            return None
        old, book.head = book.head, None
        if not old or not book.statement_log or (old.state, old.name) != (head.state, head.name):
            earlier, book.statement_log = book.statement_log, StatementLog(FactOwner(user, head.name, self._policy))
            if earlier and old and old.epoch == head.epoch:  # or else they may hold what was erased
                book.statement_log.workings = earlier.workings
            old = None
        new = statements.current(connection, user, old.version if old else 0)
        book.statement_log.put(new)
        if new or not old or old.learned != head.learned:
            book.ahead = None
        book.head = head
        return head, book.statement_log

    def _read_ahead(
        self, connection: Connection, book: _Book, head: UserState, statement_log: StatementLog, now: int
    ) -> StatementLog:
        if head.learned == head.messages:
            return statement_log
        extraction_pass, book.ahead = book.ahead, None
        if not extraction_pass:
            extraction_pass, book.reached = self.extraction_pass(statement_log.copy()), head.learned
        if book.reached < head.messages:
            batch = messages.sources(connection, head.id, max(book.reached, head.messages - _MOST_AHEAD), head.messages)
            extraction_pass.take(
                batch, self.statement_factory(connection, head, now), functools.partial(before, connection, head.id)
            )
        book.ahead, book.reached = extraction_pass, head.messages
        return extraction_pass.statement_log


def before(connection: Connection, user: int, message: Source) -> Source | None:
    """While the archive is away, a message is read without the turn before it, which is better than not at all."""
    thread = (user, message.namespace, message.session)
    try:
        earlier = messages.said(connection, *thread, range(message.seq), 1, latest=True)
    except ArchiveError:
        return None
    return earlier[0] if earlier else None
