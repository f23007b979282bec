"""Assembles the prompt, and counts the result before handing it over."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bethink.context import planning
from bethink.context.conversation import Conversation
from bethink.context.turns import Entry, Group, grouped, turns_of
from bethink.errors import BudgetError, InputError
from bethink.models.counters import Counter
from bethink.recall.finding import Budget
from bethink.recall.recaller import Outcome
from bethink.recall.searching import Request
from bethink.records.messages import Body
from bethink.records.results import Context, Dropped, Recalled, Report
from bethink.settings import Settings
from bethink.text.content import spoken
from bethink.text.quoting import with_memory

_MEMORY_SHARE = 3
# Passages below this score would mostly spend tokens to distract the model.
_LEAST_SCORE = 0.002
# No tokenizer in use spends more than this on a token of cl100k_base, in ordinary text.
_DEAREST = 2.5


@dataclass(frozen=True)
class Builder:
    counter: Counter
    settings: Settings
    recall: Callable[[Request], Outcome]
    request: Request
    """A request for this scope and moment, to be given its query and budget."""
    conversation: Conversation
    tools: list[Body]
    window: int
    reserve: int

    def build(self) -> tuple[Context, set[int]]:
        """Return the context, and the messages that were recalled into it."""
        groups, broken = grouped(self.conversation.entries)
        if not groups:
            raise InputError("there is no message to answer: pass at least the user's question")
        asked = max((at for at, group in enumerate(groups) if group[0].role == "user"), default=0)
        limit = self.window - self.reserve
        least = self._least(groups[asked:], limit)
        # A template may cost more than its messages seemed to, so the plan is redone until the count agrees.
        room = limit - self._count([])
        turns = turns_of(groups[:asked])
        for attempt in range(1, 9):
            current, recent, outcome = self._plan(turns, groups[asked:], room)
            messages = self._messages(current, recent, outcome.recalled)
            if (tokens := self._count(messages)) <= limit:
                break
            room -= (tokens - limit) * attempt
        else:
            current, recent, outcome = least, [], Outcome(Recalled("", 0, []))
            messages = self._messages(current, recent, outcome.recalled)
            tokens = self._count(messages)
        dropped = self._dropped(broken, len(turns) - len(recent), len(groups) - asked - len(current), outcome)
        if clipped := sum(item.clipped for group in [*recent, *current] for item in group):
            dropped.append(Dropped("parts of long messages", "clipped to fit, with a marker", clipped))
        sections = self._sections(current, recent, messages, tokens)
        found = outcome.recalled
        report = Report(
            self.window,
            self.reserve,
            sections,
            self.counter.name,
            len(recent),
            found.hits,
            dropped,
            found.degraded,
        )
        return Context([*self._system(), *messages], tokens, report, self.tools), outcome.used

    def _plan(self, turns: list[Group], groups: list[Group], room: int) -> tuple[list[Group], list[Group], Outcome]:
        counter, settings, limit = self.counter, self.settings, self.window - self.reserve
        question = groups[0][0]
        # Memory's share is set aside first, so that the turns which stay do not depend on what is recalled.
        share = min(room // _MEMORY_SHARE, math.ceil(settings.recall_tokens * _DEAREST))
        needed = sum(planning.cost(group, counter) for group in groups)
        current = planning.current_turn(groups, room if needed <= room else room - share, counter)
        room -= sum(planning.cost(group, counter) for group in current)
        share = min(share, room // 2)

        def keep(within: int) -> list[Group]:
            limits = (limit, settings.recent_turns, settings.recent_tokens)
            return planning.recent_turns(turns, self.conversation.earlier_turns, within, limits, counter)

        recent = keep(room - share)
        spare = room - sum(planning.cost(turn, counter) for turn in recent)
        outcome = self._recalled(question, turns, [*recent, *current], spare)
        if not outcome.recalled.hits and len(recent) < min(len(turns), settings.recent_turns - 1):
            recent = keep(room)
        return current, recent, outcome

    def _recalled(self, question: Entry, turns: list[Group], shown: list[Group], spare: int) -> Outcome:
        counter, most = self.counter, self.settings.recall_tokens
        framed = with_memory(question.body, "", self.request.now.date())
        room = spare - (counter.message(framed) - counter.message(question.body)) - 4
        if question.role != "user" or room <= 0 or not most:
            return Outcome(Recalled("", 0, []))
        tokens = min(most, room)

        def count(text: str) -> int:
            """Two limits in one: the setting, in plain tokens, and the room, counted as the prompt is."""
            return max(counter.exact(text) * tokens // most, math.ceil(counter.text(text) * tokens / room))

        verbatim = [item.seq for group in shown for item in group if item.seq is not None and not item.clipped]
        before = [spoken(item.body) for item in turns[-1] if item.role in ("user", "assistant")] if turns else []
        return self.recall(
            replace(
                self.request,
                query=spoken(question.body),
                budget=Budget(tokens, count),
                recent=before[:1] + before[1:][-1:],
                threshold=max(self.settings.threshold, _LEAST_SCORE),
                relatedness=self.settings.relatedness,
                shown=[*verbatim, *self.conversation.stale],
            )
        )

    def _least(self, groups: list[Group], limit: int) -> list[Group]:
        """Return the smallest current turn there can be, or say why even that does not fit."""
        ends = [groups[0], groups[-1]][: len(groups)]
        least = [planning.squeezed(group, 0, self.counter, results_only=True) for group in ends]
        if (needed := self._count(_bodies(least))) <= limit:
            return least
        sizes = self._sections(least, [], _bodies(least), needed)
        parts = ", ".join(f"{name} {size}" for name, size in sizes.items() if size)
        advice = " These are estimates; name the model's tokenizer for exact counts." * (
            self.counter.name == "estimate"
        )
        raise BudgetError(
            f"the prompt needs at least {needed} tokens ({parts}), but a window of {self.window} "
            f"with {self.reserve} reserved for the reply leaves {limit}.{advice}",
            needed,
            limit,
        )

    def _messages(self, current: list[Group], recent: list[Group], found: Recalled) -> list[Body]:
        question, *since = _bodies(current)
        if found.text:
            question = with_memory(question, found.text, self.request.now.date())
        return [*_bodies(recent), question, *since]

    def _system(self) -> list[Body]:
        return _bodies([self.conversation.system])

    def _count(self, messages: Sequence[Body]) -> int:
        return self.counter.prompt([*self._system(), *messages], self.tools)

    def _sections(self, current: list[Group], recent: list[Group], messages: list[Body], tokens: int) -> dict[str, int]:
        content = self.counter.content
        sections = {
            "system": sum(map(content, self._system())),
            "tools": tokens - self.counter.prompt([*self._system(), *messages], []) if self.tools else 0,
            "recent": sum(map(content, _bodies(recent))),
            "memory": content(messages[len(_bodies(recent))]) - content(current[0][0].body),
            "question": sum(map(content, _bodies(current))),
        }
        return sections | {"template": tokens - sum(sections.values())}

    def _dropped(self, broken: int, turns: int, steps: int, outcome: Outcome) -> list[Dropped]:
        eligible, ranked = int(outcome.eligible.sum()), len(outcome.eligible)
        unrelated = ranked and outcome.recalled.relatedness < self.settings.relatedness
        dropped = [
            Dropped(
                "earlier turns",
                "beyond the recent turns; recall still reaches those stored",
                turns + self.conversation.earlier_turns,
            ),
            Dropped("tool messages", "a call without all of its results, or a result without its call", broken),
            Dropped("earlier steps of this turn", "no room", steps),
            Dropped("passages", "no room in the memory budget", eligible - len(outcome.chosen)),
            Dropped(
                "passages",
                "the question is unrelated to them" if unrelated else "scored too low",
                ranked - eligible,
            ),
        ]
        return [item for item in dropped if item.count]


def _bodies(groups: Sequence[Group]) -> list[Body]:
    return [item.body for group in groups for item in group]
