"""Builds each question's prompt under many settings, and says which to use."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from statistics import mean
from typing import NamedTuple

from numpy.typing import ArrayLike

from bethink.evaluate.runs import Moment, covers
from bethink.memory import Memory
from bethink.models.embedders import Embedder
from bethink.records.results import Context
from bethink.text.content import searchable

THRESHOLDS = (0.0, 0.005, 0.02, 0.1)
# Fewer questions than this may show that a setting finds more, but not that a cheaper one loses nothing.
_ENOUGH = 30
_AS_GOOD, _WORTH_SAVING = 0.01, 0.1


class Choice(NamedTuple):
    recall_tokens: int
    threshold: float
    relatedness: float


@dataclass(frozen=True)
class Trial:
    settings: dict[str, float]
    covered: float
    """The share of the questions with evidence whose prompt held all of it."""
    tokens: float
    """What a prompt spent on recalled memory, on average over all questions."""


@dataclass(frozen=True)
class Sweep:
    questions: int
    trials: list[Trial]
    current: Trial
    recommended: Trial
    why: str


class _Once:
    """Embeds a question once for all the settings."""

    def __init__(self, embedder: Embedder) -> None:
        self.name, self._embed = embedder.name, functools.lru_cache(maxsize=4)(embedder.embed)

    def embed(self, texts: Sequence[str], *, query: bool = False) -> ArrayLike:
        return self._embed(tuple(texts), query=query)


class Sweeper:
    """It changes the Memory's settings as it goes, so nothing else may be using that."""

    def __init__(self, memory: Memory, budgets: Sequence[int], window: int, reserve: int) -> None:
        self._services, self._settings, self._sizes = memory._services, memory.settings, (window, reserve)
        self._current = Choice(*(getattr(memory.settings, name) for name in Choice._fields))
        grid = product(budgets, THRESHOLDS, (0.0, self._current.relatedness))
        self._choices = sorted({self._current, *(Choice(*values) for values in grid)})
        self._covered: defaultdict[Choice, list[bool]] = defaultdict(list)
        self._tokens: defaultdict[Choice, list[int]] = defaultdict(list)
        if embedder := self._services.embedder:
            self._services.recaller = replace(self._services.recaller, embedder=_Once(embedder))

    def prompt(self, moment: Moment, system: str | None = None, *, rerank: bool = False) -> Context:
        (scope, question, session), (window, reserve) = moment, self._sizes
        messages = [{"role": "system", "content": system}] * bool(system) + [{"role": "user", "content": question.text}]
        return scope.context(
            messages,
            session=session,
            window=window,
            reserve=reserve,
            transcript=False,
            now=question.at,
            rerank=rerank,
            trace=False,
        )

    def take(self, moment: Moment) -> None:
        try:
            for choice in self._choices:
                self._services.settings = self._settings.model_copy(update=choice._asdict())
                context = self.prompt(moment)
                self._tokens[choice].append(context.report.sections["memory"])
                self._covered[choice] += [holds(context, moment)] * bool(moment.question.evidence)
        finally:
            self._services.settings = self._settings

    def result(self) -> Sweep | None:
        if not (asked := len(self._covered[self._current])):
            return None
        trials = {
            choice: Trial(choice._asdict(), round(mean(self._covered[choice]), 3), round(mean(self._tokens[choice]), 1))
            for choice in self._choices
        }
        current = trials[self._current]
        return Sweep(asked, list(trials.values()), current, *recommended(list(trials.values()), current, asked))


def holds(context: Context, moment: Moment) -> bool:
    return covers("\n".join(map(searchable, context.messages)), moment.question)


def recommended(trials: Sequence[Trial], current: Trial, asked: int) -> tuple[Trial, str]:
    def changes(trial: Trial) -> int:
        return sum(value != current.settings[name] for name, value in trial.settings.items())

    best = max(trial.covered for trial in trials)
    if asked < _ENOUGH:
        few = f"It takes {_ENOUGH} questions with evidence to show that a cheaper setting loses nothing."
        if current.covered == best:
            return current, f"No setting covered more. {few}"
        chosen = min((trial for trial in trials if trial.covered == best), key=lambda t: (changes(t), t.tokens))
        return chosen, f"It is the smallest change that covered the most. {few}"
    good = [trial for trial in trials if trial.covered >= round(best - _AS_GOOD, 3)]
    chosen = min(good, key=lambda trial: (trial.tokens, changes(trial), -trial.covered))
    if current in good and chosen.tokens >= current.tokens * (1 - _WORTH_SAVING):
        return current, "No setting covered clearly more, or as much for clearly fewer tokens."
    return chosen, "It spends the least of those within one point of the best coverage."
