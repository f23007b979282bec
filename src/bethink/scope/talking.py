"""A scope's conversations: adding to them, recalling from them, and building the next prompt."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar, Unpack

from bethink.context.builder import Builder
from bethink.context.history import Layers, gather
from bethink.context.sources import Sources
from bethink.context.timing import Stopwatch
from bethink.errors import ArchiveError, BudgetError, InputError, StoreError
from bethink.facts import permissions
from bethink.index.index import Index
from bethink.ingest.validation import Messages, parse_messages, parse_tools
from bethink.ingest.writer import Batch, Mode, locate
from bethink.models.counters import Counter
from bethink.recall.results import Budget
from bethink.recall.search import SearchRequest
from bethink.recall.why import judge
from bethink.records.filters import FilterArguments, parse_filters
from bethink.records.lifetimes import Duration, micros_in
from bethink.records.messages import Incoming
from bethink.records.names import checked_count, checked_name
from bethink.records.results import Added, Context, Recalled, Verdict
from bethink.records.times import When, moment
from bethink.scope.base import Base, session_named
from bethink.store import messages as stored
from bethink.store import users
from bethink.store.users import Outdated, UserState
from bethink.text.content import repaired

Order = Literal["time", "relevance"]
T = TypeVar("T")
_ATTEMPTS = 5


class Talking(Base):
    def add(
        self,
        messages: Messages,
        *,
        session: str | None = None,
        transcript: bool | None = None,
        ttl: Duration | None = None,
    ) -> Added:
        """Store messages durably. Those that the session already holds are recognised and skipped.

        `transcript=True` says that this is the whole conversation, so stored messages that it no longer
        has are retracted. `transcript=False` says that all are new, except for known ids.
        """
        return self._add(messages, session, transcript, None if ttl is None else micros_in(ttl))

    def regenerate(self, reply: Messages, *, session: str | None = None) -> Added:
        """Put a new reply in the place of all that follows the session's last user message."""
        replies = [{"role": "assistant", "content": reply}] if isinstance(reply, str) else reply
        return self._add(replies, session, "regenerate", None)

    def retract(self, id: str) -> None:
        """Keep a message out of every recall and prompt. It stays stored."""
        identifier, now = checked_name(id, "id"), self._services.micros()
        with self._services.database.connection() as connection:
            head = users.head(connection, self._place.owner)
            if head and (seq := locate(connection, head.id, self._place, identifier, now)) is not None:
                permissions.require_own_messages(connection, head.id, self._place, [seq])
        self._services.writer.retract(self._place, identifier, now)
        self._services.notice(1)

    def recall(
        self,
        query: str,
        *,
        budget: int = 1000,
        now: When | None = None,
        rerank: bool = False,
        recent: Sequence[str] = (),
        threshold: float | None = None,
        order: Order | None = None,
        **filters: Unpack[FilterArguments],
    ) -> Recalled:
        """Find what best answers `query`, within `budget` tokens. `recent` is the exchange that it follows."""

        def read(index: Index | None, head: UserState | None) -> Recalled:
            request = self._request(head, query, budget, now, rerank, recent, threshold, order, filters)
            return self._services.recaller.recall(index, request).recalled

        return self._reading(read)

    def why(
        self,
        query: str,
        id: str,
        *,
        budget: int = 1000,
        now: When | None = None,
        rerank: bool = False,
        **filters: Unpack[FilterArguments],
    ) -> Verdict:
        """Say how far one message gets in the recall of `query`."""
        identifier = checked_name(id, "id")

        def read(index: Index | None, head: UserState | None) -> Verdict:
            request = self._request(head, query, budget, now, rerank, (), None, None, filters)
            with self._services.database.connection() as connection:
                seq = locate(connection, index.user, self._place, identifier, request.clock) if index else None
                if not index or seq is None:
                    return Verdict("not stored", f"This scope has no message {identifier!r}.")
                message = stored.fetch(connection, index.user, [seq], self._place.zone).get(seq)
            if not message or seq >= len(index.messages):
                raise Outdated
            outcome = self._services.recaller.recall(index, request)
            with index.lock:
                return judge(index, seq, message, request, outcome)

        return self._reading(read)

    def context(
        self,
        messages: Messages,
        *,
        session: str | None = None,
        window: int = 8192,
        reserve: int = 1000,
        tools: Iterable[Mapping[str, Any]] | None = None,
        transcript: bool | None = None,
        now: When | None = None,
        rerank: bool = False,
        filters: FilterArguments | None = None,
        counter: Counter | None = None,
        trace: bool = True,
    ) -> Context:
        """Build the prompt for the next reply, in at most `window - reserve` tokens. It stores no message.

        `counter` stands in for the Memory's tokenizer, where one Memory serves several models. With `trace=False`
        the call counts in no measure, and what it recalls does not count as used.
        """
        services, settings, watch = self._services, self._services.settings, Stopwatch()
        if checked_count(reserve, "reserve") >= checked_count(window, "window"):
            raise BudgetError(f"a reserve of {reserve} leaves nothing of a window of {window}", 1, 0)
        incoming, schemas = self._parse(messages), parse_tools(tools, settings.max_message_bytes)
        name, counting = session_named(session), counter or services.counter
        watch.lap("history")

        def read(index: Index | None, head: UserState | None) -> Context:
            watch.lap("index")
            request = self._request(head, "", 0, now, rerank, (), None, None, filters or {})
            watch.lap("facts")
            # Twice the setting, because a model's tokenizer may be that much thriftier than the stored sizes.
            history = 2 * min(settings.recent_tokens, window)
            layers = Layers(services.database, services.redis, head) if head else None
            talk = gather(layers, index, self._place, name, incoming, transcript, history, request.clock)
            watch.lap("history")
            sources = Sources(layers, services.recaller, services.mask, settings, index, request, name)
            builder = Builder(counting, settings, sources, talk, schemas, window, reserve, watch)
            context, plan = builder.build()
            if self._place.private or not trace:
                return context
            if index:
                services.usage.count(index.user, plan.outcome.used)
            turn = services.tracer.note(self._place, name, index, builder.makeup(plan), context.report)
            return replace(context, turn=turn)

        return self._reading(read)

    def preload(self) -> None:
        """Load the user's index, facts and archived messages, and the embedder, ahead of their first question."""
        self.recall("preload", budget=0)

    def _add(self, messages: Messages, session: str | None, mode: Mode, ttl: int | None) -> Added:
        services, batch = self._services, Batch(self._place, session_named(session), self._parse(messages), mode, ttl)
        if self._place.private or not batch.incoming:
            return Added([message.key or "" for message in batch.incoming], 0, 0, [], len(batch.incoming))
        for message in batch.incoming:
            permissions.require_past(self._place, message.at, services.micros())
        (added,) = services.writer.add([batch], services.micros())
        services.notice(added.stored + len(added.retracted))
        return added

    def _parse(self, messages: Messages) -> list[Incoming]:
        services = self._services
        return parse_messages(messages, self._place.zone, services.settings.max_message_bytes, services.mask)

    def _reading(self, read: Callable[[Index | None, UserState | None], T]) -> T:
        """A message may be erased, or the archive fail, between ranking and fetching. A new index knows that."""
        services = self._services
        for _ in range(_ATTEMPTS):
            with services.database.connection() as connection:
                head = users.head(connection, self._place.owner)
            index = services.indexes.current(self._place.owner, services.micros(), head) if head else None
            try:
                return read(index, head)
            except (Outdated, ArchiveError):
                if index:
                    services.indexes.drop(index.user)
        raise StoreError("this user's messages keep changing or cannot be fetched; try again")

    def _request(
        self,
        head: UserState | None,
        query: str,
        budget: int,
        now: When | None,
        rerank: bool,
        recent: Sequence[str],
        threshold: float | None,
        order: Order | None,
        filters: Mapping[str, Any],
    ) -> SearchRequest:
        services, zone = self._services, self._place.zone
        before = [recent] if isinstance(recent, str) else list(recent)
        if not all(isinstance(text, str) for text in (query, *before)):
            raise InputError("query and recent must be strings")
        if threshold is not None and not (isinstance(threshold, int | float) and 0 <= threshold <= 1):
            raise InputError(f"threshold must be from 0 to 1, not {threshold!r}")
        if order not in (None, "time", "relevance"):
            raise InputError(f"order must be 'time' or 'relevance', not {order!r}")
        services.notice()
        return SearchRequest(
            self._place,
            services.mask(repaired(query)),
            services.now(zone) if now is None else moment(now, zone, "now").astimezone(zone),
            Budget(checked_count(budget, "budget"), services.counter.exact),
            services.books.knowledge(self._place, services.micros(), head),
            services.micros(),
            parse_filters(filters, zone),
            [services.mask(repaired(text)) for text in before],
            rerank,
            services.settings.threshold if threshold is None else threshold,
            order or services.settings.order,
        )
