"""A scope's conversations: adding to them, recalling from them, and building the next prompt."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

from bethink.context.service import ContextOptions
from bethink.facts import permissions
from bethink.ingest.validation import Messages, parse_messages
from bethink.ingest.writer import Batch, Mode, locate
from bethink.models.counters import Counter
from bethink.recall.service import Order, RecallOptions
from bethink.records.filters import FilterArguments
from bethink.records.lifetimes import Duration, micros_in
from bethink.records.messages import Incoming
from bethink.records.names import checked_name
from bethink.records.results import Added, Context, Recalled, Verdict
from bethink.records.times import When
from bethink.scope.base import Base, session_named
from bethink.store import users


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
        options = RecallOptions(
            budget=budget, now=now, rerank=rerank, filters=filters, recent=recent, threshold=threshold, order=order
        )
        self._services.notice()
        return self._services.recall.recall(self._place, query, options)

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
        options = RecallOptions(budget=budget, now=now, rerank=rerank, filters=filters)
        self._services.notice()
        return self._services.recall.why(self._place, query, id, options)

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
        options = ContextOptions(
            session=session_named(session),
            window=window,
            reserve=reserve,
            now=now,
            rerank=rerank,
            filters=filters or {},
            counter=counter or self._services.counter,
            tools=tools,
            transcript=transcript,
            trace=trace,
        )
        self._services.notice()
        return self._services.context.context(self._place, messages, options)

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
