"""One user's memory. Each method hands its work to the service of its feature."""

import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import EllipsisType
from typing import Any, Literal, Self, TypeVar, Unpack

from bethink.admin.stats import Stats
from bethink.context.service import NEW_SESSION, ContextOptions
from bethink.context.shapes import in_given_shape
from bethink.conversations.conversation import Conversation, MessageFormat
from bethink.conversations.erase_guard import EraseGuard
from bethink.conversations.exchange import Exchange
from bethink.conversations.scope_parts import ScopeParts
from bethink.conversations.window import ModelWindow
from bethink.extract.slots import USER
from bethink.facts import permissions
from bethink.facts.notes import note_body
from bethink.facts.review import approve, pinning, reject, revert
from bethink.ingest.validation import Messages
from bethink.models.counters import Counter
from bethink.protocols import Protocol, codec_named
from bethink.recall.service import Order, RecallOptions
from bethink.records.cases import Case, CaseCorrection, CaseStatus, StepCorrection
from bethink.records.defaults import (
    DEFAULT_FETCH_BUDGET,
    DEFAULT_RECALL_BUDGET,
    DEFAULT_RESERVE,
    DEFAULT_TURNS,
    DEFAULT_WINDOW,
    DEFAULT_WRITES,
)
from bethink.records.facts import AuditEntry, Fact, Status, Summary, Write
from bethink.records.filters import FilterArguments
from bethink.records.graphs import Graph
from bethink.records.knowledge import SharedCase
from bethink.records.lifetimes import Duration, Layer, micros_in
from bethink.records.listings import Session
from bethink.records.messages import Message
from bethink.records.names import Actor, ScopeKey, checked_actor, checked_name, require_recording, session_named
from bethink.records.quality import Feedback, Grade, Judgement, Quality, RecallSet, Selection, Sorting, Thumbs, Turn
from bethink.records.receipts import Receipt
from bethink.records.results import Added, Context, Fetched, Recalled, Verdict
from bethink.records.statements import SourceName
from bethink.records.times import When
from bethink.services import Services
from bethink.store.listing import MessagePage, RowRange
from bethink.transfer.results import Exported, Imported, Progress

T = TypeVar("T")


@dataclass(frozen=True)
class Scope:
    """One user's memory, or one namespace of it, as `Memory.user` returns it.

    Nothing done through a scope can reach another user, or change another namespace.
    """

    _services: Services = field(repr=False)
    _place: ScopeKey

    # Identity

    @property
    def user(self) -> str:
        """The user's id."""
        return self._place.owner.user

    @property
    def tenant(self) -> str:
        """The tenant that the user belongs to."""
        return self._place.owner.tenant

    @property
    def namespace(self) -> str:
        """The namespace's path, or "" for all of the user's memory."""
        return self._place.namespace

    @property
    def private(self) -> bool:
        """Whether this scope reads memory without recording anything."""
        return self._place.private

    @property
    def knowledge(self) -> tuple[str, ...]:
        """The knowledge bases that `recall` and `context` read too."""
        return self._place.knowledge

    @property
    def actor(self) -> Actor:
        """Who acts through this scope. The audit trail names them."""
        return self._place.actor

    def acting_as(self, actor: Actor) -> Self:
        """Return the same memory for another actor. "user" and "model" have only an end user's powers."""
        place = replace(self._place, actor=checked_actor(actor))
        if not place.for_end_user:
            permissions.require_application(self._place, f"act as {actor!r}")
        return replace(self, _place=place)

    # Messages

    def add(
        self,
        messages: Messages,
        *,
        session: str | None = None,
        transcript: bool | None = None,
        ttl: Duration | None = None,
    ) -> Added:
        """Store messages durably, and return their ids and how many were new.

        Messages that the session already holds are recognised and skipped.

        Args:
            messages: Chat, Responses or Anthropic messages, each with an optional id, name, at and metadata; or a
                string that the user said.
            transcript: True says that this is the whole conversation, so stored messages that it no longer has are
                retracted. False says that all are new, except for known ids.
            ttl: How long the messages live.
        """
        return self._services.messages.add(
            self._place, messages, session, transcript, None if ttl is None else micros_in(ttl)
        )

    def regenerate(self, reply: Messages, *, session: str | None = None) -> Added:
        """Put a new reply in the place of all that follows the session's last user message. Returns as `add` does.

        Args:
            reply: The new reply's text, or its messages.
        """
        replies = [{"role": "assistant", "content": reply}] if isinstance(reply, str) else reply
        return self._services.messages.add(self._place, replies, session, "regenerate", None)

    def retract(self, id: str) -> None:
        """Keep the message with this id out of every recall and prompt. It stays stored."""
        self._services.messages.retract(self._place, id)

    def messages(
        self,
        *,
        session: str | None = None,
        words: str | None = None,
        ids: Iterable[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        retracted: bool = False,
        nested: bool = True,
        after: str | None = None,
        before: str | None = None,
        first: int | None = None,
        last: int | None = None,
    ) -> list[Message]:
        """Return stored messages whole, in the order added: the `first` or `last` so many between two `id`s.

        Args:
            words: Only those that hold all of these words, in any form.
            ids: Only these messages or notes.
            metadata: Only those whose metadata passes this filter, as in `recall`.
            retracted: Include those that were retracted.
            nested: With False, leave out the namespaces within this one.
            last: Only the latest so many.
        """
        page = MessagePage(after=after, before=before, first=first, last=last)
        return self._services.messages.find(
            self._place,
            page,
            session=session,
            words=words,
            ids=ids,
            retracted=retracted,
            metadata=metadata,
            nested=nested,
        )

    def sessions(
        self,
        *,
        containing: str | None = None,
        after: str | None = None,
        before: str | None = None,
        first: int | None = None,
        last: int | None = None,
    ) -> list[Session]:
        """Return the sessions. The one that was added to most lately is last.

        `first` or `last` keeps so many, from between the sessions whose latest messages are `after` and `before`.

        Args:
            containing: Only those whose name holds this.
        """
        page = MessagePage(after=after, before=before, first=first, last=last)
        return self._services.summaries.sessions(self._place, containing, page)

    def summaries(
        self,
        *,
        session: str | None = None,
        whole: bool | None = None,
        after: int | None = None,
        before: int | None = None,
        first: int | None = None,
        last: int | None = None,
    ) -> list[Summary]:
        """Return each session's summary or, for one session, those of its runs of turns too.

        Args:
            whole: Only those of whole sessions, or only those of runs of turns.
        """
        page = RowRange.checked(after=after, before=before, first=first, last=last)
        return self._services.summaries.summaries(self._place, session, whole, page)

    # Recall and prompts

    def recall(
        self,
        query: str,
        *,
        budget: int = DEFAULT_RECALL_BUDGET,
        now: When | None = None,
        rerank: bool = False,
        recent: Sequence[str] = (),
        threshold: float | None = None,
        order: Order | None = None,
        **filters: Unpack[FilterArguments],
    ) -> Recalled:
        """Return what best answers a query. The keywords of `FilterArguments` narrow the search.

        Args:
            query: A question, or the names and terms to look for, in the user's language.
            budget: The most tokens to return.
            now: When the query is asked.
            recent: The exchange that the query follows.
            threshold: Stands in for the setting of this name.
            order: Stands in for the setting of this name.
        """
        options = RecallOptions(
            budget=budget, now=now, rerank=rerank, filters=filters, recent=recent, threshold=threshold, order=order
        )
        self._services.background.notice()
        return self._services.recall.recall(self._place, query, options)

    def why(
        self,
        query: str,
        id: str,
        *,
        budget: int | None = None,
        in_session: str | None = None,
        system: str | None = None,
        words: str | None = None,
        window: int = DEFAULT_WINDOW,
        reserve: int = DEFAULT_RESERVE,
        now: When | None = None,
        rerank: bool = False,
        counter: Counter | None = None,
        **filters: Unpack[FilterArguments],
    ) -> Verdict:
        """Return why the message with this id is, or is not, in the prompt that `context` builds for `query`.

        Args:
            budget: Explain a plain `recall` of this many tokens instead.
            in_session: The session that the prompt is built in. By default, a new one.
            system: The prompt's system text.
            words: For a long message, some words of the part that is meant.
            window: The model's context window, in tokens.
            reserve: The tokens that are kept free for the reply.
            counter: Stands in for the Memory's tokenizer, as it does for `context`.
        """
        services = self._services
        services.background.notice()
        if budget is not None:
            recall = RecallOptions(budget=budget, now=now, rerank=rerank, filters=filters)
            return services.recall.why(self._place, query, id, recall)
        session = NEW_SESSION if in_session is None else checked_name(in_session, "in_session")
        options = ContextOptions(
            session=session,
            window=window,
            reserve=reserve,
            now=now,
            rerank=rerank,
            filters=filters,
            counter=counter or services.counter,
        )
        return services.context.why(self._place, query, id, options, system=system, words=words)

    def context(
        self,
        messages: Messages,
        *,
        session: str | None = None,
        window: int = DEFAULT_WINDOW,
        reserve: int = DEFAULT_RESERVE,
        tools: Iterable[Mapping[str, Any]] | None = None,
        transcript: bool | None = None,
        now: When | None = None,
        rerank: bool = False,
        filters: FilterArguments | None = None,
        counter: Counter | None = None,
        trace: bool = True,
        system: str | Sequence[Mapping[str, Any]] | None = None,
        protocol: Protocol | None = None,
    ) -> Context:
        """Return the prompt for the reply to `messages`, in at most `window - reserve` tokens. It stores no message.

        Args:
            messages: Chat, Responses or Anthropic messages, or a string that the user said.
            window: The model's context window, in tokens.
            reserve: The tokens that are kept free for the reply.
            counter: Stands in for the Memory's tokenizer, where one Memory serves several models.
            trace: With False the call counts in no measure, and what it recalls does not count as used.
            system: Anthropic's `system` or the Responses API's `instructions`. It comes back in the result's `system`.
            protocol: The shape to return. By default it is that of the messages, their tools or their session.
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
        return in_given_shape(messages, system, protocol, lambda chat: self._fit(chat, options))

    def _fit(self, messages: Messages, options: ContextOptions) -> Context:
        self._services.background.notice()
        return self._services.context.context(self._place, messages, options)

    def _conversation_parts(self) -> ScopeParts:
        def fit(messages: Messages, **keywords: Any) -> Context:
            defaults: dict[str, Any] = {"now": None, "rerank": False, "filters": {}, "counter": self._services.counter}
            return self._fit(messages, ContextOptions(**defaults | keywords))

        return self._services.conversations.parts(self._place, fit)

    def fetch(self, ref: str, *, budget: int = DEFAULT_FETCH_BUDGET) -> Fetched:
        """Return what a prompt clipped or left out, a page at a time. The message must have been added.

        Args:
            ref: As a marker in the prompt, or the page before, gives it.
            budget: The most tokens to return.
        """
        return self._services.context.fetch(self._place, ref, budget, self._services.counter)

    def exchange(
        self,
        request: dict[str, Any],
        *,
        protocol: Protocol = "chat",
        session: str | None = None,
        window: ModelWindow | None = None,
        transcript: bool | None = None,
        retried: bool = False,
        trace: bool = True,
    ) -> Exchange:
        """Fit the prompt of a request to a chat model, and return the exchange that will record its reply.

        Args:
            request: The request's body.
            protocol: The request's: OpenAI's chat completions or Responses, or Anthropic's Messages.
            session: With none, it is recognised from the messages, or else a new one is started.
            window: The model's limits. With none, they are looked up in a table by the request's `model`.
            transcript: As in `add`. It counts only with a `session`.
            retried: The client says that it has sent this request before, so the new reply replaces a lost one.
            trace: As in `context`.
        """
        return Exchange(
            self._conversation_parts(),
            codec_named(protocol),
            request,
            window,
            session=None if session is None else session_named(session),
            transcript=transcript,
            retried=retried,
            trace=trace,
        )

    def conversation(
        self, format: MessageFormat[T], *, session: str | None = None, guard: EraseGuard | None = None
    ) -> Conversation[T]:
        """Return one session, to be fitted and recorded in a framework's own message objects.

        Args:
            format: How those objects turn into OpenAI messages and back.
            guard: What `Conversation.begin` returned, to go on with that run.
        """
        parts = self._conversation_parts()
        return Conversation(parts, session_named(session), format, guard)

    def preload(self) -> None:
        """Load the user's index, facts and archived messages, and the embedder, ahead of their first question."""
        self.recall("preload", budget=0)

    # Facts and cases

    def remember(
        self,
        text: str | None = None,
        *,
        subject: str | None = None,
        slot: str | None = None,
        value: str | float | None = None,
        source: SourceName | None = None,
        pin: bool = False,
        ttl: Duration | None = None,
        confidence: float = 1.0,
        at: When | None = None,
        id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Fact:
        """Store a fact durably, and return it as it then stands. With no slot and value, they are read from `text`.

        Args:
            text: One fact in the user's own voice, such as 'I am allergic to mango'.
            source: Whose word it is: by default "operator", and for an end user always "user".
            confidence: From 0 to 1. A low one makes the fact wait for review.
            id: An id of your own for the note that states it.
            pin: Put it in every prompt. Only for what must never be missed.
            ttl: How long it holds. By default, for good.
        """
        body = note_body(text, subject, slot, value, permissions.source_for(self._place, source), confidence, pin)
        return self._services.notes.add(self._place, body | {"at": at, "id": id, "metadata": metadata}, ttl)

    def update(self, id: str, value: str | float, *, source: SourceName | None = None, at: When | None = None) -> Fact:
        """Replace a fact's value, and return the new fact.

        An active fact goes into the history, and one under review is rejected.

        Args:
            id: The fact's id, as another operation returned it.
            value: The new value alone, such as 'Leeds'.
            source: Whose word it is: by default "operator", and for an end user always "user".
        """
        return self._services.notes.update(self._place, id, value, source, at)

    def facts(
        self,
        *,
        as_of: When | None = None,
        status: Status | Literal["all"] = "active",
        subject: str | None = None,
        slot: str | None = None,
    ) -> list[Fact]:
        """Return the facts that hold, oldest first.

        Args:
            as_of: Those that held at this time.
            status: Those of another status, or "all".
            subject: Only facts about this person or thing. The user is 'user'.
            slot: Only facts of this slot.
        """
        return self._services.facts.find(self._place, as_of=as_of, status=status, subject=subject, slot=slot)

    def history(self, slot: str, *, subject: str = USER) -> list[Fact]:
        """Return every value that a subject's slot has held, oldest first."""
        facts = self.facts(status="all", subject=subject, slot=slot)
        return [fact for fact in facts if fact.status in ("active", "superseded")]

    def review(self) -> list[Fact]:
        """Return the facts that wait for a decision: those in doubt, and those in conflict."""
        return self._services.facts.in_review(self._place)

    def approve(self, id: str, *, by: str | None = None) -> Fact:
        """Accept a fact that waits for review, and return it.

        Args:
            by: A name for the audit trail, in place of the actor's.
        """
        permissions.require_application(self._place, "approve a fact")
        return self._services.facts.decide(self._place, id, "approved", approve, by)

    def reject(self, id: str, *, by: str | None = None) -> Fact:
        """Turn a fact down so that it does not hold, and return it.

        Args:
            by: A name for the audit trail, in place of the actor's.
        """
        permissions.require_application(self._place, "reject a fact")
        return self._services.facts.decide(self._place, id, "turned down", reject, by)

    def revert(self, id: str, *, by: str | None = None) -> Fact:
        """Undo the last thing that happened to a fact, and return it.

        That is its replacement, its withdrawal, its review, or its being learned.

        Args:
            by: A name for the audit trail, in place of the actor's.
        """
        permissions.require_application(self._place, "revert a fact")
        return self._services.facts.decide(self._place, id, "undone", revert, by)

    def pin(self, id: str, pinned: bool = True, *, by: str | None = None) -> Fact:
        """Pin a fact so that it is in every prompt, or unpin it, and return it.

        Args:
            pinned: With False, unpin it.
            by: A name for the audit trail, in place of the actor's.
        """
        action = "pinned" if pinned else "unpinned"
        return self._services.facts.decide(self._place, id, action, pinning(bool(pinned)), by)

    def graph(self) -> Graph:
        """Return the people and things that the facts name, and the relations between them."""
        return self._services.facts.graph(self._place)

    def cases(self, *, reference: str | None = None) -> list[Case]:
        """Return the problems that were reported, oldest first.

        Args:
            reference: Only those of this order or ticket.
        """
        return self._services.facts.cases(self._place, reference)

    def share(self, id: str, *, to: str, without: Sequence[str] = (), dry_run: bool = False) -> SharedCase:
        """Put a solved case's problem and steps into a knowledge base, without the person, and return what went in.

        An unsolved case counts against the base's fixes that failed in it. Forgetting the case withdraws it.

        Args:
            id: The case's id.
            to: The knowledge base's name.
            without: Further words to take out.
            dry_run: Return the preview, and store nothing.
        """
        return self._services.knowledge.sharing.share(self._place, id, to, without, dry_run=dry_run)

    def correct_case(
        self,
        id: str,
        *,
        step: str | None = None,
        outcome: StepCorrection | None = None,
        status: CaseStatus | None = None,
        problem: str | None = None,
        by: str | None = None,
    ) -> Case:
        """Put right what was read of a case, and return it as it then stands. Later messages still move it on.

        Args:
            id: The case's id, as another operation returned it.
            step: Words that only one of its steps has. Words that none has are added as a step.
            outcome: What came of that step, or "removed" if it is no step. "verified" also solves the case.
            status: Whether the case is open or solved.
            problem: A new wording of the problem.
            by: Who corrects it, for the audit trail.
        """
        correction = CaseCorrection(step=step, outcome=outcome, status=status, problem=problem)
        return self._services.notes.correct_case(self._place, id, correction, by)

    def audit(
        self, *, after: int | None = None, before: int | None = None, first: int | None = None, last: int | None = None
    ) -> list[AuditEntry]:
        """Return every decision and deletion, oldest first, or the `first` or `last` so many between two numbers."""
        page = RowRange.checked(after=after, before=before, first=first, last=last)
        return self._services.facts.audit(self._place, page)

    def writes(self, *, session: str | None = None, last: int = DEFAULT_WRITES) -> list[Write]:
        """Return the write log: for each of the `last` messages, which triggers fired or why none did."""
        return self._services.facts.writes(self._place, session, last)

    # Retention. With `dry_run`, each of these changes nothing, and its receipt says what it would have done.

    def forget(self, id: str, *, sources: bool = False, dry_run: bool = False) -> Receipt:
        """Erase one message, fact or case for good, with all that was derived from it, and return a receipt.

        Args:
            id: The record's id, as another operation returned it.
            sources: For a fact or a case, also erase the messages that stated it.
        """
        return self._services.retention.forget(self._place, id, sources=sources, dry_run=dry_run)

    def erase(
        self,
        *,
        session: str | EllipsisType = ...,
        since: When | EllipsisType = ...,
        until: When | EllipsisType = ...,
        containing: str | EllipsisType = ...,
        nested: bool = True,
        dry_run: bool = False,
    ) -> Receipt:
        """Erase the whole scope for good, or the messages that meet all the conditions given, and return a receipt.

        None is refused for each, so that a missing value can never widen an erasure.

        Args:
            containing: Whole words, in a script that has spaces.
            nested: With False, leave out the namespaces within this one.
            dry_run: List the messages that the conditions match, and erase nothing.
        """
        return self._services.retention.erase(
            self._place,
            session=session,
            since=since,
            until=until,
            containing=containing,
            nested=nested,
            dry_run=dry_run,
        )

    def reset(self, namespace: str | EllipsisType = ..., *, dry_run: bool = False) -> Receipt:
        """Hide a namespace and all within it, by default this scope's, and return a receipt.

        `undo` brings it back for `undo_days`.
        """
        return self._services.retention.reset(self._place, namespace, dry_run=dry_run)

    def undo(self, reset: Receipt | str | None = None, *, dry_run: bool = False) -> Receipt:
        """Undo a reset, and return a receipt.

        Args:
            reset: The reset's receipt, or the receipt's id. By default, the latest.
        """
        return self._services.retention.undo(self._place, reset, dry_run=dry_run)

    def expire(
        self,
        ttl: Duration | None,
        *,
        id: str | EllipsisType = ...,
        layer: Layer | EllipsisType = ...,
        dry_run: bool = False,
    ) -> Receipt:
        """Set a TTL from now, or lift it with None, and return a receipt.

        Args:
            id: One record. Without it, the TTL is for this namespace's present and future records.
            layer: Only this layer of the namespace's records.
        """
        return self._services.retention.expire(self._place, ttl, id=id, layer=layer, dry_run=dry_run)

    # Import and export

    def import_file(
        self,
        path: str | os.PathLike[str],
        *,
        format: str | None = None,
        encoding: str | None = None,
        day_first: bool | None = None,
        year_first: bool = False,
        columns: Mapping[str, str | None] | None = None,
        roles: Mapping[str, str] | None = None,
        source_user: str | None = None,
        revive: bool | None = None,
        parallel: bool = True,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Imported:
        """Store what an export or a chat log holds and this user lacks, and return a report of it.

        A record that names a user is taken only if that is this one, or `source_user`. `revive` takes messages
        that were erased here earlier. `parallel` is accepted, and has no effect. `progress` is
        told the fraction read.

        `columns` names the column or JSON field that holds a kind of value, as in `{"user": "customer_ref"}`; None says
        that there is none. `roles` says what the file's own words mean, as in `{"outbound": "assistant"}`.
        """
        from bethink.transfer.importer import Importer
        from bethink.transfer.reader import read

        require_recording(self._place)
        permissions.require_application(self._place, "import a file")  # an export says who stated each fact
        source = None if source_user is None else checked_name(source_user, "source_user")
        importer = Importer(self._services.import_target, self._place, revive, dry_run, source)
        reader = functools.partial(
            read,
            format=format,
            encoding=encoding,
            day_first=day_first,
            year_first=year_first,
            columns=columns,
            roles=roles,
            progress=progress,
        )
        return importer.run(path, reader)

    def export(self, path: str | os.PathLike[str], *, format: str | None = None) -> Exported:
        """Write this scope's memory to a file, and return a report of it.

        `format` is jsonl, parquet, csv or markdown. By default the file's suffix says which.
        """
        return self._services.exporter.export(self._place, path, format)

    def stats(self) -> Stats:
        """Return how much this scope holds of each kind of record."""
        return self._services.stats.stats(self._place)

    # Quality

    def feedback(
        self,
        turn: Context | str | None = None,
        *,
        session: str | None = None,
        thumbs: Thumbs | None = None,
        completed: bool | None = None,
    ) -> Feedback:
        """Record what the user thought of a turn, and return its feedback. What is left out stays as it was.

        Args:
            turn: A context or its `turn`, the proxy's `x-bethink-turn`, or the id of the question or the reply.
            session: With no turn, this session's latest is meant.
        """
        return self._services.quality.feedback(self._place, turn, session, thumbs, completed)

    def quality(self, *, since: When | None = None, until: When | None = None) -> Quality:
        """Return the measures of the traced turns: the hit rate, what prompts cost and saved, and users' feedback."""
        return self._services.quality.measure(self._place, self._place.zone, since, until)

    def turns(
        self,
        count: int = DEFAULT_TURNS,
        *,
        order: Sorting = "sample",
        only: Selection = "ungraded",
        since: When | None = None,
        until: When | None = None,
    ) -> list[Turn]:
        """Return up to `count` traced turns to grade. A sample is random, and the same each time."""
        return self._services.quality.turns(
            self._place, self._place.zone, count, order=order, only=only, since=since, until=until
        )

    def grade(self, turn: Context | str, verdict: Judgement, *, needed: Iterable[str] = ()) -> Grade:
        """Record whether a turn's memory was "present", "missing" or "unneeded", and return the grade.

        Args:
            turn: A context or its `turn`, the proxy's `x-bethink-turn`, or the id of the question or the reply.
            needed: The ids of the messages that the turn needed.
        """
        return self._services.quality.grade(self._place, turn, verdict, needed)

    def ungrade(self, turn: Context | str) -> None:
        """Take a turn's grade away, if it has one. The turn is named as for `grade`."""
        self._services.quality.ungrade(self._place, turn)

    def export_graded(self, path: str | os.PathLike[str]) -> RecallSet:
        """Write the graded turns and the messages before them as a recall set for `bethink eval`. Return its counts."""
        return self._services.quality.export_graded(self._place, path)
