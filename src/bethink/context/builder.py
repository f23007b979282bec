"""Assembles the prompt, and counts the result before handing it over."""

import math
from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace

from bethink.context import budget, refs, steps
from bethink.context.alternation import alternating, joined
from bethink.context.facts import Item, fitting, leading
from bethink.context.held import HeldMemories, TurnMemory
from bethink.context.history import JoinedHistory
from bethink.context.sources import Sources
from bethink.context.timing import Stopwatch
from bethink.context.turns import Group, grouped, turns_of
from bethink.errors import BudgetError, InputError
from bethink.models.counters import Counter
from bethink.recall.results import Budget
from bethink.recall.retriever import Outcome
from bethink.records.messages import Body
from bethink.records.results import Context, Dropped, Report, Stated
from bethink.records.traces import PromptTrace
from bethink.settings import Settings
from bethink.text.quoting import with_block_after, with_memory, with_standing_memory

_MEMORY_SHARE, _FACT_SHARE, _SUMMARY_SHARE, _UNRANKED_SHARE = 3, 6, 10, 4
_BESIDE_STEPS_SHARE, _PAGE_SHARE = 5, 3
# No tokenizer in use spends more than this on a token of cl100k_base, in ordinary text.
_DEAREST = 2.5
_FACTS, _SUMMARIES = "Known facts:", "Summaries:"


@dataclass
class PromptPlan:
    current: list[Group]
    instructions: list[Item] = field(default_factory=list)
    facts: list[Item] = field(default_factory=list)
    facts_without_room: int = 0
    summaries: list[str] = field(default_factory=list)
    recent: list[Group] = field(default_factory=list)
    related: list[Item] = field(default_factory=list)
    outcome: Outcome = field(default_factory=Outcome)
    memory_tokens: int = 0
    """What the settings and the window left for related facts and recall."""
    related_tokens: int = 0
    step_log: str = ""
    """What stands for the steps of this turn that are gone."""

    @property
    def items(self) -> list[Item]:
        return [*self.instructions, *self.facts, *self.related]

    @property
    def stated(self) -> list[Stated]:
        """Each item's line, with the reason for which it is there."""
        stated = [Stated(item.id, item.text, "instruction") for item in self.instructions]
        for item in self.facts:
            stated.append(
                Stated(item.id, item.text, "pinned" if item.pinned else "weighty" if item.sentence else "core")
            )
        return stated + [Stated(item.id, item.text, "related") for item in self.related]

    @property
    def spent_beside_passages(self) -> int:
        return self.related_tokens + self.outcome.excerpt_tokens


@dataclass(frozen=True)
class Builder:
    counter: Counter
    settings: Settings
    sources: Sources
    conversation: JoinedHistory
    tools: list[Body]
    window: int
    reserve: int
    watch: Stopwatch
    held: HeldMemories

    def build(self) -> tuple[Context, PromptPlan]:
        groups, broken = grouped(self.conversation.entries)
        if not groups:
            raise InputError("there is no message to answer: pass at least the user's question")
        groups = alternating(groups)
        asked = max((at for at, group in enumerate(groups) if group[0].role == "user"), default=0)
        limit = self.window - self.reserve
        page_tokens = limit // _PAGE_SHARE
        groups[asked:] = refs.with_asked_pages(groups[asked:], self.conversation.entries, page_tokens, self.counter)
        least = self._least(groups[asked:], limit)
        # A template may cost more than its messages seemed to, so the plan is redone until the count agrees.
        room = limit - self.counter.prompt(_bodies([self.conversation.system]), self.tools)
        turns = turns_of(groups[:asked])
        for attempt in range(1, 9):
            plan = self._plan(turns, groups[asked:], room)
            messages = self._messages(plan)
            if (tokens := self.counter.prompt(messages, self.tools)) <= limit:
                break
            room -= (tokens - limit) * attempt
        else:
            plan, messages, tokens = least, self._messages(least), self._count(least)
        dropped = self._dropped(plan, broken, len(turns), len(groups) - asked)
        found, facts = plan.outcome.recalled, [item.id for item in plan.items]
        sizes = (self.window, self.reserve, self._sections(plan, tokens), self.counter.name, len(plan.recent))
        report = Report(*sizes, found.hits, dropped, found.degraded, facts, self.watch.milliseconds(), plan.stated)
        return Context(messages, tokens, report, self.tools), plan

    def prompt_trace(self, plan: PromptPlan) -> PromptTrace:
        entries, question = [item for group in (*plan.recent, *plan.current) for item in group], plan.current[0][0]
        whole = {id(item) for item in entries}
        passed = (item for item in self.conversation.entries if item.seq is None)
        return PromptTrace(
            question.digest,
            question.seq,
            shown=[item.seq for item in entries if item.seq is not None and not item.clipped],
            unstored=[
                item.body for item in (*self.conversation.system, *entries) if item.seq is None and not item.clipped
            ],
            clipped=[item.body for item in entries if item.clipped],
            left_out=[item.body for item in passed if id(item) not in whole],
            memory=[*(item.text for item in plan.items), *plan.summaries, plan.outcome.recalled.text],
        )

    def _plan(self, turns: list[Group], groups: list[Group], room: int) -> PromptPlan:
        """Plan what comes before the turn's steps first, so that it stays the same while they grow."""
        counter, settings = self.counter, self.settings
        question, *work = groups
        wanted = settings.recall_tokens + settings.recent_tokens + settings.fact_tokens + settings.summary_tokens
        left = room - budget.cost(question, counter)
        for_steps = steps.allowance(work, left, min(left // _BESIDE_STEPS_SHARE, wanted), counter)
        plan = self._plan_front(turns, groups, room - for_steps)
        if work:
            before = self._front_cost(plan) + sum(map(counter.message, self._up_to_question(plan)))
            fitted = steps.fit(work, room - before, counter)
            plan.current, plan.step_log = [question, *fitted.shown], fitted.log
        return plan

    def _plan_front(self, turns: list[Group], groups: list[Group], room: int) -> PromptPlan:
        counter, settings, limit = self.counter, self.settings, self.window - self.reserve
        # Each share is set aside first, so that the front of the prompt does not depend on what is recalled.
        share = min(room // _MEMORY_SHARE, math.ceil(settings.recall_tokens * _DEAREST))
        plan = PromptPlan(groups)
        room -= budget.cost(groups[0], counter)
        frame = self._front_cost(PromptPlan([], summaries=["-"]))
        if instructions := self.sources.instructions:
            most = min(settings.fact_tokens // 2, room // 3 - self._front_cost(PromptPlan([], [Item("", "-")])))
            # The latest are kept, and stand last, since they overrule the earlier.
            plan.instructions = leading(instructions, most, counter.text)[::-1]
            room -= self._front_cost(plan)
        most = min(settings.fact_tokens, max(limit // _FACT_SHARE, room // 2), room - frame)
        pinned_room = (room - frame) * 2 // 3

        def choose_facts(verbatim: Set[int]) -> int:
            """Return what the choice costs."""
            with self.watch.stage("facts"):
                wanted = self.sources.standing(verbatim)
                plan.facts = fitting(wanted, most, counter.text, pinned_room)
            plan.facts_without_room = len(wanted) - len(plan.facts)
            return self._front_cost(PromptPlan([], facts=plan.facts))

        fact_cost = choose_facts(frozenset())
        room -= fact_cost
        share = min(share, room // 2)

        def keep(within: int) -> list[Group]:
            tokens = within if self._is_whole(turns, within) else settings.recent_tokens
            limits = budget.TurnLimits(limit, settings.recent_turns, tokens, settings.longest_whole_session)
            return budget.recent_turns(turns, self.conversation.earlier_turns, within, limits, counter)

        brief = min(settings.summary_tokens, limit // _SUMMARY_SHARE)
        plan.recent = keep(room - share - brief - frame)
        if len(plan.recent) < min(len(turns), settings.recent_turns - 1):  # verbatim turns come before summaries
            plan.recent, brief = keep(room - share), 0
        # Past a session's opening, a new fact joins the front when its turn leaves, so that the prefix moves only once.
        opening = settings.recent_turns if self._verbatim_from(plan, turns) is None else 0
        if brief and plan.facts and plan.recent[opening:]:
            room += fact_cost - choose_facts(set(_verbatim(plan.recent[opening:])))
        if brief and brief + frame <= room - share:
            with self.watch.stage("summaries"):
                plan.summaries = self.sources.recap.lines(self._verbatim_from(plan, turns), brief, counter.text)
            room -= self._front_cost(plan) - self._front_cost(replace(plan, summaries=[]))
        self._recall_or_keep(plan, turns, room - sum(budget.cost(turn, counter) for turn in plan.recent))
        if not (plan.outcome.recalled.hits or plan.related or brief):
            plan.recent = keep(room)
        return plan

    def _is_whole(self, turns: list[Group], room: int) -> bool:
        """Say whether the session is sent whole. Its images and reasoning are not in its stored size."""
        most = min(room, self.settings.longest_whole_session * _DEAREST)
        return self.conversation.is_short and sum(budget.cost(turn, self.counter) for turn in turns) <= most

    def _verbatim_from(self, plan: PromptPlan, turns: list[Group]) -> int | None:
        if len(plan.recent) == len(turns) and not self.conversation.earlier_turns:
            return None
        shown = (item.seq for group in (*plan.recent, *plan.current) for item in group if item.seq is not None)
        return next(shown, 2**31 - 1)

    def _recall_or_keep(self, plan: PromptPlan, turns: list[Group], spare: int) -> None:
        """Recall for the question. While an agent works on it, keep to what was recalled for an earlier step."""
        if len(plan.current) == 1:
            self._recall(plan, turns, spare)
            return
        sources, ample = self.sources, math.ceil(self.settings.recall_tokens * _DEAREST)
        shown = tuple(item.digest for turn in (*plan.recent, plan.current[0]) for item in turn)
        asked = (sources.session, sources.rerank, self.conversation.query, self.counter, shown, min(spare, ample))
        request = (asked, sources.recaller.shared_state(sources.view.place))
        if held := self.held.get(sources.view, request):
            plan.related, plan.outcome, plan.memory_tokens, plan.related_tokens = held
            return
        self._recall(plan, turns, spare)
        self.held.put(
            sources.view, request, TurnMemory(plan.related, plan.outcome, plan.memory_tokens, plan.related_tokens)
        )

    def _recall(self, plan: PromptPlan, turns: list[Group], spare: int) -> None:
        counter, most, question = self.counter, self.settings.recall_tokens, plan.current[0][0]
        framed = with_memory(question.body, "", self.sources.view.now.date())
        room = spare - (counter.message(framed) - counter.message(question.body)) - 4
        if question.role != "user" or room <= 0 or not most:
            return
        query = self.conversation.query or question.words
        plan.memory_tokens = min(most, room)
        verbatim = _verbatim([*plan.recent, *plan.current])
        with self.watch.stage("facts"):
            plan.related = self._related(plan, query, set(verbatim))
        if text := _listed("", [item.text for item in plan.related]):
            room, most = room - counter.text(text), max(most - counter.exact(text), 1)
            plan.related_tokens = counter.exact(text)
        tokens = max(min(most, room), 0)

        def count(text: str) -> int:
            """Two limits in one: the setting, in plain tokens, and the room, counted as the prompt is."""
            return max(counter.exact(text) * tokens // most, math.ceil(counter.text(text) * tokens / room))

        verbatim += [item.note for item in plan.items if item.note is not None]
        before = [item.words for item in turns[-1] if item.role in ("user", "assistant")] if turns else []
        recent, hidden = before[:1] + before[1:][-1:], [*verbatim, *self.conversation.stale]
        if tokens:
            with self.watch.stage("recall"):
                plan.outcome = self.sources.recall(
                    query, recent, Budget(tokens, count), hidden, plan.items, len(plan.recent)
                )

    def _related(self, plan: PromptPlan, query: str, verbatim: set[int]) -> list[Item]:
        """Return the facts that a request bears on, and that the prompt does not have yet."""
        count, room = self.counter.text, plan.memory_tokens
        ids = {item.id for item in plan.items if not item.sentence}
        texts = {item.text for item in plan.items}
        facts = fitting((item for item in self.sources.related(query) if item.id not in ids), room * 2 // 3, count)
        ids |= {item.id for item in facts}
        sentences = [
            item
            for item in self.sources.unranked(query)
            if item.id not in ids and item.text not in texts and item.sentence and item.sentence.seq not in verbatim
        ]
        return facts + leading(sentences, room // _UNRANKED_SHARE, count)

    def _least(self, groups: list[Group], limit: int) -> PromptPlan:
        """Return the smallest prompt there can be, or say why even that does not fit."""
        ends = [groups[0], groups[-1]][: len(groups)]
        least = PromptPlan([budget.squeezed(group, 0, self.counter, results_only=True) for group in ends])
        if (needed := self._count(least)) <= limit:
            return least
        parts = ", ".join(f"{name} {size}" for name, size in self._sections(least, needed).items() if size)
        advice = " These are estimates; name the model's tokenizer for exact counts."
        raise BudgetError(
            f"the prompt needs at least {needed} tokens ({parts}), but a window of {self.window} "
            f"with {self.reserve} reserved for the reply leaves {limit}.{advice * (self.counter.name == 'estimate')}",
            needed,
            limit,
        )

    def _messages(self, plan: PromptPlan) -> list[Body]:
        return [*self._front(plan), *self._up_to_question(plan), *_bodies(plan.current)[1:]]

    def _dialogue(self, plan: PromptPlan) -> list[Body]:
        """Return the recent turns and the question, without memory."""
        return joined([*(item for turn in plan.recent for item in turn), plan.current[0][0]])

    def _up_to_question(self, plan: PromptPlan) -> list[Body]:
        *recent, question = self._dialogue(plan)
        return [*recent, self._with_memory(question, plan)]

    def _with_memory(self, body: Body, plan: PromptPlan) -> Body:
        text = "\n".join(filter(None, [*(item.text for item in plan.related), plan.outcome.recalled.text]))
        if plan.step_log:
            body = with_block_after(body, plan.step_log)
        return with_memory(body, text, self.sources.view.now.date()) if text else body

    def _front(self, plan: PromptPlan) -> list[Body]:
        """Return the system text, followed by the standing instructions, facts and summaries."""
        system = _bodies([self.conversation.system])
        parts = [_listed(_FACTS, [item.text for item in plan.facts]), _listed(_SUMMARIES, plan.summaries)]
        known, instructions = "\n".join(filter(None, parts)), "\n".join(item.text for item in plan.instructions)
        if known or instructions:
            return [*system[:-1], with_standing_memory(system[-1] if system else None, instructions, known)]
        return system

    def _front_cost(self, plan: PromptPlan) -> int:
        """Return what a plan adds to the system text."""
        cost = self.counter.message
        return sum(map(cost, self._front(plan))) - sum(map(cost, self._front(PromptPlan([]))))

    def _count(self, plan: PromptPlan) -> int:
        return self.counter.prompt(self._messages(plan), self.tools)

    def _sections(self, plan: PromptPlan, tokens: int) -> dict[str, int]:
        content = self.counter.content
        bare, with_facts, whole = (
            sum(map(content, self._front(part))) for part in (PromptPlan([]), replace(plan, summaries=[]), plan)
        )
        *recent, question = self._dialogue(plan)
        sections = {
            "system": bare,
            "tools": tokens - self.counter.prompt(self._messages(plan), []) if self.tools else 0,
            "facts": with_facts - bare,
            "summaries": whole - with_facts,
            "recent": sum(map(content, [*recent, question])) - content(plan.current[0][0].body),
            "memory": content(self._with_memory(question, plan)) - content(question),
            "question": sum(map(content, _bodies(plan.current))),
        }
        return sections | {"template": tokens - sum(sections.values())}

    def _dropped(self, plan: PromptPlan, broken: int, turns: int, steps: int) -> list[Dropped]:
        outcome = plan.outcome
        eligible, ranked = int(outcome.eligible.sum()), len(outcome.eligible)
        unrelated = ranked and outcome.recalled.relatedness < self.settings.relatedness
        is_full = outcome.passage_tokens + plan.spent_beside_passages >= 0.9 * plan.memory_tokens
        earlier = turns - len(plan.recent) + self.conversation.earlier_turns
        clipped = sum(item.clipped for group in [*plan.recent, *plan.current] for item in group)
        dropped = [
            Dropped("earlier turns", "beyond the recent turns; recall still reaches those stored", earlier),
            Dropped("tool messages", "a call without all of its results, or a result without its call", broken),
            Dropped("earlier steps of this turn", "no room; a log stands for them", steps - len(plan.current)),
            Dropped("core or pinned facts", "no room", plan.facts_without_room),
            Dropped("standing instructions", "no room", len(self.sources.instructions) - len(plan.instructions)),
            Dropped(
                "passages",
                "no room in the memory budget" if is_full else "not worth their tokens",
                eligible - len(outcome.chosen),
            ),
            Dropped(
                "passages", "the question is unrelated to them" if unrelated else "scored too low", ranked - eligible
            ),
            Dropped("parts of long messages", "clipped to fit, with a marker", clipped),
        ]
        return [item for item in dropped if item.count]


def _listed(heading: str, lines: list[str]) -> str:
    return "\n".join([heading, *lines]) if lines else ""


def _verbatim(groups: Sequence[Group]) -> list[int]:
    """Return the seqs of the stored messages that are shown whole."""
    return [item.seq for group in groups for item in group if item.seq is not None and not item.clipped]


def _bodies(groups: Sequence[Group]) -> list[Body]:
    return [item.body for group in groups for item in group]
