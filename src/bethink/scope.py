"""One user's memory."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Unpack

from bethink.context import conversation
from bethink.context.building import Builder
from bethink.errors import BudgetError, InputError
from bethink.intake.parsing import Messages, parse_messages, parse_tools
from bethink.intake.writing import Mode, locate
from bethink.recall.finding import Budget
from bethink.recall.searching import Request
from bethink.recall.verdicts import judge
from bethink.records.filters import FilterArguments, parse_filters
from bethink.records.messages import Incoming, Message
from bethink.records.names import DEFAULT_SESSION, Place, checked_count, checked_name
from bethink.records.results import Added, Context, Recalled, Verdict
from bethink.records.times import When, moment, to_micros
from bethink.services import Services
from bethink.store import messages as stored
from bethink.store import users
from bethink.text.content import repaired

Order = Literal["time", "relevance"]


@dataclass(frozen=True)
class Scope:
    """Made by `Memory.user`. Nothing done through it can reach another user, or leave its namespace."""

    _services: Services = field(repr=False)
    _place: Place

    @property
    def user(self) -> str:
        return self._place.owner.user

    @property
    def tenant(self) -> str:
        return self._place.owner.tenant

    @property
    def namespace(self) -> str:
        return self._place.namespace

    def add(self, messages: Messages, *, session: str | None = None, transcript: bool | None = None) -> Added:
        """Store messages durably. Those that the session already holds are recognised and skipped.

        `transcript=True` says that this is the whole conversation, so stored messages that it no longer
        has are retracted. `transcript=False` says that all are new, except for known ids.
        """
        return self._add(messages, session, transcript)

    def regenerate(self, reply: Messages, *, session: str | None = None) -> Added:
        """Put a new reply in the place of all that follows the session's last user message."""
        replies = [{"role": "assistant", "content": reply}] if isinstance(reply, str) else reply
        return self._add(replies, session, "regenerate")

    def retract(self, id: str) -> None:
        """Keep a message out of every recall and prompt. It stays stored."""
        self._services.writer.retract(self._place, checked_name(id, "id"))

    def messages(
        self, *, session: str | None = None, last: int | None = None, retracted: bool = False
    ) -> list[Message]:
        """Return stored messages whole, in the order added."""
        place, name = self._place, None if session is None else _session(session)
        most = None if last is None else checked_count(last, "last")
        with self._services.database.connection() as connection:
            if not (head := users.head(connection, place.owner)):
                return []
            seqs = stored.listing(connection, head.id, place.namespace, name, most, retracted)
            found = stored.fetch(connection, head.id, seqs, place.zone)
        return [found[seq] for seq in seqs]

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
        request = self._request(query, budget, now, rerank, recent, threshold, order, filters)
        return self._services.recaller.recall(self._services.indexes.current(self._place.owner), request).recalled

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
        request, identifier = (
            self._request(query, budget, now, rerank, (), None, None, filters),
            checked_name(id, "id"),
        )
        found = None
        with self._services.database.connection() as connection:
            if head := users.head(connection, self._place.owner):
                found = locate(connection, head.id, self._place, identifier)
        if not found or not (index := self._services.indexes.current(self._place.owner)):
            return Verdict("not stored", f"This scope has no message {identifier!r}.")
        outcome = self._services.recaller.recall(index, request)
        with index.lock:
            return judge(index, *found, request, outcome)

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
    ) -> Context:
        """Build the prompt for the next reply, in at most `window - reserve` tokens. It stores no message."""
        services, settings = self._services, self._services.settings
        if checked_count(reserve, "reserve") >= checked_count(window, "window"):
            raise BudgetError(f"a reserve of {reserve} leaves nothing of a window of {window}", 1, 0)
        request = self._request("", 0, now, rerank, (), None, None, filters or {})
        incoming, schemas = self._parse(messages), parse_tools(tools, settings.max_message_bytes)
        index = services.indexes.current(self._place.owner)
        # Twice the setting, because a model's tokenizer may be that much thriftier than the stored sizes.
        history = 2 * min(settings.recent_tokens, window)
        talk = conversation.gather(
            services.database, index, self._place, _session(session), incoming, transcript, history
        )
        recall = functools.partial(services.recaller.recall, index)
        context, used = Builder(services.counter, settings, recall, request, talk, schemas, window, reserve).build()
        if index:
            services.usage.count(index.user, used)
        return context

    def _add(self, messages: Messages, session: str | None, mode: Mode) -> Added:
        services = self._services
        added = services.writer.add(
            self._place, _session(session), self._parse(messages), mode, to_micros(services.now())
        )
        services.notice(added.stored)
        return added

    def _parse(self, messages: Messages) -> list[Incoming]:
        return parse_messages(messages, self._place.zone, self._services.settings.max_message_bytes)

    def _request(
        self,
        query: str,
        budget: int,
        now: When | None,
        rerank: bool,
        recent: Sequence[str],
        threshold: float | None,
        order: Order | None,
        filters: Mapping[str, Any],
    ) -> Request:
        services, zone = self._services, self._place.zone
        before = [recent] if isinstance(recent, str) else list(recent)
        if not all(isinstance(text, str) for text in (query, *before)):
            raise InputError("query and recent must be strings")
        if threshold is not None and not (isinstance(threshold, int | float) and 0 <= threshold <= 1):
            raise InputError(f"threshold must be from 0 to 1, not {threshold!r}")
        if order not in (None, "time", "relevance"):
            raise InputError(f"order must be 'time' or 'relevance', not {order!r}")
        services.notice()
        return Request(
            self._place,
            repaired(query),
            services.now(zone) if now is None else moment(now, zone, "now").astimezone(zone),
            Budget(checked_count(budget, "budget"), services.counter.exact),
            parse_filters(filters, zone),
            [repaired(text) for text in before],
            rerank,
            services.settings.threshold if threshold is None else threshold,
            order or services.settings.order,
        )


def _session(session: str | None) -> str:
    return DEFAULT_SESSION if session is None else checked_name(session, "session")
