"""`context` for one scope: joins the passed messages to the stored ones, builds the prompt, and traces it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bethink.context.builder import Builder
from bethink.context.history import Layers, gather
from bethink.context.sources import Sources
from bethink.context.timing import Stopwatch
from bethink.errors import BudgetError
from bethink.ingest.validation import Messages, parse_messages, parse_tools
from bethink.models.counters import Counter
from bethink.quality.tracer import Tracer
from bethink.recall.retriever import Recaller
from bethink.recall.usage import Usage
from bethink.recall.view import ScopeView, ViewReader
from bethink.records.messages import Body, Incoming
from bethink.records.names import ScopeKey, checked_count
from bethink.records.results import Context
from bethink.records.times import When
from bethink.settings import Settings
from bethink.store.database import Database
from bethink.store.redis import Shared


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

    def context(self, place: ScopeKey, messages: Messages, options: ContextOptions) -> Context:
        """Return the prompt for the next reply."""
        watch = Stopwatch()
        incoming, tools = self._parse(place, messages, options)
        watch.lap("history")

        def build(view: ScopeView) -> Context:
            watch.lap("index")
            builder = self._builder(view, incoming, tools, options, watch)
            context, plan = builder.build()
            if place.private or not options.trace:
                return context
            if view.index:
                self.usage.count(view.index.user, plan.outcome.used)
            turn = self.tracer.note(place, options.session, view.index, builder.prompt_trace(plan), context.report)
            return replace(context, turn=turn)

        return self.views.read(place, options.now, options.filters, build)

    def _parse(self, place: ScopeKey, messages: Messages, options: ContextOptions) -> tuple[list[Incoming], list[Body]]:
        window, reserve, most = options.window, options.reserve, self.settings.max_message_bytes
        if checked_count(reserve, "reserve") >= checked_count(window, "window"):
            raise BudgetError(f"a reserve of {reserve} leaves nothing of a window of {window}", 1, 0)
        return parse_messages(messages, place.zone, most, self.mask), parse_tools(options.tools, most)

    def _builder(
        self,
        view: ScopeView,
        incoming: Sequence[Incoming],
        tools: list[Body],
        options: ContextOptions,
        watch: Stopwatch,
    ) -> Builder:
        # Twice the setting, because a model's tokenizer may be that much thriftier than the stored sizes.
        history_tokens = 2 * min(self.settings.recent_tokens, options.window)
        layers = Layers(self.database, self.redis, view.head) if view.head else None
        history = gather(layers, view, options.session, incoming, options.transcript, history_tokens)
        watch.lap("history")
        sources = Sources(layers, self.recaller, self.mask, self.settings, view, options.session, options.rerank)
        return Builder(options.counter, self.settings, sources, history, tools, options.window, options.reserve, watch)
