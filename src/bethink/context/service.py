"""`context` for one scope: joins the passed messages to the stored ones, builds the prompt, and traces it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from bethink.context.builder import Builder, PromptPlan
from bethink.context.held import HeldMemories
from bethink.context.history import Layers, gather, turns_holding
from bethink.context.refs import page, refs_in
from bethink.context.replay import replayed
from bethink.context.sources import Sources
from bethink.context.timing import Stopwatch
from bethink.context.why import absent_part, judge_prompt
from bethink.errors import BudgetError, InputError, NotFoundError
from bethink.ingest.validation import Messages, parse_messages, parse_tools
from bethink.models.counters import Counter
from bethink.quality.tracer import Tracer
from bethink.recall.retriever import Recaller
from bethink.recall.service import find_message, not_stored
from bethink.recall.usage import Usage
from bethink.recall.view import ScopeView, ViewReader
from bethink.records.messages import Body, Incoming
from bethink.records.names import ScopeKey, checked_count, checked_name
from bethink.records.results import Context, Fetched, Verdict
from bethink.records.times import When
from bethink.settings import Settings
from bethink.store.database import Database
from bethink.store.messages import passage_texts
from bethink.store.redis import Shared

NEW_SESSION = "\x01"
"""A name that no stored session has."""


@dataclass(frozen=True, kw_only=True)
class ContextOptions:
    """The keywords of `Scope.context`. Only the session is checked already."""

    session: str
    window: int
    reserve: int
    now: When | None
    rerank: bool
    filters: Mapping[str, Any]
    counter: Counter
    tools: Iterable[Mapping[str, Any]] | None = None
    transcript: bool | None = None
    trace: bool = True
    model: str | None = None
    """The model that the prompt is for, if it is known."""


@dataclass(frozen=True)
class ContextService:
    database: Database
    redis: Shared | None
    views: ViewReader
    recaller: Recaller
    usage: Usage
    tracer: Tracer
    mask: Callable[[str], str]
    settings: Settings
    held: HeldMemories = field(default_factory=HeldMemories)

    def context(self, place: ScopeKey, messages: Messages, options: ContextOptions) -> Context:
        """Return the prompt for the next reply. It takes and gives chat messages, with their provider's state."""
        watch = Stopwatch()
        incoming, tools = self._parse(place, messages, options)
        watch.lap("history")

        def build(view: ScopeView) -> Context:
            watch.lap("index")
            builder, context, plan = self._build(view, incoming, tools, options, watch)
            if place.private or not options.trace:
                return context
            if view.index:
                self.usage.count(view.index.user, plan.outcome.used)
            turn = self.tracer.note(place, options.session, view.index, builder.prompt_trace(plan), context)
            return replace(context, turn=turn)

        return self.views.read(place, options.now, options.filters, build)

    def why(
        self, place: ScopeKey, query: str, id: str, options: ContextOptions, *, system: str | None, words: str | None
    ) -> Verdict:
        """Return why one message is, or is not, in the prompt that is built for a query."""
        identifier = checked_name(id, "id")
        if not isinstance(query, str):
            raise InputError("query must be a string")
        sought = None if words is None else checked_name(words, "words")
        lead = [{"role": "system", "content": system}] if system else []
        incoming, tools = self._parse(place, [*lead, {"role": "user", "content": query}], options)

        def explain(view: ScopeView) -> Verdict:
            if not (view.index and (found := find_message(self.database, view, identifier))):
                return not_stored(identifier)
            _, context, plan = self._build(view, incoming, tools, options, Stopwatch())
            seq, message = found
            with self.database.connection() as connection:
                passages = dict(passage_texts(connection, view.index.user, [seq])).get(seq, [])
            part = absent_part(passages, sought, context)
            with view.index.lock:
                return judge_prompt(view, view.index, seq, message, plan, self.settings, part)

        return self.views.read(place, options.now, options.filters, explain)

    def fetch(self, place: ScopeKey, ref: str, budget: int, counter: Counter) -> Fetched:
        """Return a page of the stored text that a prompt's ref names."""
        found = refs_in(checked_name(ref, "ref"))
        if not found:
            raise InputError(f"ref must be as a prompt's marker gives it, such as '0a1b2c3d4e5f678', not {ref!r:.40}")
        tokens = checked_count(budget, "budget")

        def read(view: ScopeView) -> Fetched | None:
            layers = Layers(self.database, None, view.head) if view.head else None
            return page(turns_holding(layers, view, found[0].first), found[0], tokens, counter) if layers else None

        if fetched := self.views.read(place, None, {}, read):
            return fetched
        raise NotFoundError(f"no stored message has the ref {found[0].name}; it was never added, or it is gone")

    def _parse(self, place: ScopeKey, messages: Messages, options: ContextOptions) -> tuple[list[Incoming], list[Body]]:
        window, reserve, most = options.window, options.reserve, self.settings.max_message_bytes
        if checked_count(reserve, "reserve") >= checked_count(window, "window"):
            raise BudgetError(f"a reserve of {reserve} leaves nothing of a window of {window}", 1, 0)
        return parse_messages(messages, place.zone, most, self.mask), parse_tools(options.tools, most)

    def _build(
        self,
        view: ScopeView,
        incoming: Sequence[Incoming],
        tools: list[Body],
        options: ContextOptions,
        watch: Stopwatch,
    ) -> tuple[Builder, Context, PromptPlan]:
        # Twice the setting, because a model's tokenizer may be that much thriftier than the stored sizes.
        history_tokens = 2 * min(self.settings.recent_tokens, options.window)
        whole_tokens = min(self.settings.longest_whole_session, options.window)
        layers = Layers(self.database, self.redis, view.head) if view.head else None
        history = gather(layers, view, options.session, incoming, options.transcript, history_tokens, whole_tokens)
        watch.lap("history")
        sources = Sources(
            layers, self.recaller, self.mask, self.settings, view, options.session, history.speaker, options.rerank
        )
        passed = {message.digest for message in incoming}

        def attempt(*, keeps_reasoning: bool) -> tuple[Builder, Context, PromptPlan]:
            entries = replayed(history.entries, layers, options.model, passed, keeps_reasoning=keeps_reasoning)
            conversation, counter = replace(history, entries=entries), options.counter
            builder = Builder(
                counter, self.settings, sources, conversation, tools, options.window, options.reserve, watch, self.held
            )
            return builder, *builder.build()

        try:
            return attempt(keeps_reasoning=True)
        except BudgetError:  # signed reasoning cannot be clipped, and a step without it is better than no prompt
            return attempt(keeps_reasoning=False)
