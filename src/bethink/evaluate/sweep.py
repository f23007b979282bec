"""Builds each question's prompt under many settings, and says which to use."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import mean
from typing import NamedTuple

from numpy.typing import ArrayLike

from bethink.evaluate.runs import Moment, covers
from bethink.memory import Memory
from bethink.models.embedders import Embedder
from bethink.records.results import Context
from bethink.text.content import searchable
from bethink.text.tokens import count_tokens

MINIMUMS = (0, 250, 500, 1000)
# Fewer questions than this may show that a setting finds more, but not that a cheaper one loses nothing.
_ENOUGH = 30
_AS_GOOD, _WORTH_SAVING = 0.01, 0.1


class Choice(NamedTuple):
    """One combination of the settings that are swept."""

    recall_tokens: int
    min_recall_tokens: int


@dataclass(frozen=True)
class Trial:
    """How the prompts turned out under one combination of settings."""

    settings: dict[str, float]
    covered: float
    """The share of the questions with evidence whose prompt held all of it."""
    tokens: float
    """The size of a prompt in cl100k tokens, on average over all questions."""


@dataclass(frozen=True)
class Sweep:
    """Every trial, with the current one, the recommended one, and the reason for it."""

    questions: int
    trials: list[Trial]
    current: Trial
    recommended: Trial
    why: str


class _CachingEmbedder:
    """Embeds a question once for all the settings."""

    def __init__(self, embedder: Embedder) -> None:
        self.name, self._embed = embedder.name, functools.lru_cache(maxsize=4)(embedder.embed)

    def embed(self, texts: Sequence[str], *, query: bool = False) -> ArrayLike:
        return self._embed(tuple(texts), query=query)


class Sweeper:
    """Tries settings on each question. It changes the Memory as it goes, so nothing else may be using that."""

    def __init__(self, memory: Memory, budgets: Sequence[int], window: int, reserve: int) -> None:
        self._services = memory._services
        self._window = window
        self._reserve = reserve
        self._current = Choice(*(getattr(memory.settings, name) for name in Choice._fields))
        grid = (Choice(budget, least) for budget in budgets for least in MINIMUMS if least <= budget)
        self._choices = sorted({self._current, *grid})
        self._covered: defaultdict[Choice, list[bool]] = defaultdict(list)
        self._tokens: defaultdict[Choice, list[int]] = defaultdict(list)
        context, embedder = self._services.context, self._services.embedder
        if embedder:
            parts = context.recaller.parts._replace(embedder=_CachingEmbedder(embedder))
            self._services.context = replace(context, recaller=replace(context.recaller, parts=parts))

    def prompt(self, moment: Moment, system: str | None = None, *, rerank: bool = False) -> Context:
        """Return the prompt for a question, with an optional system message."""
        scope, question, session = moment
        messages = [{"role": "system", "content": system}] if system else []
        messages.append({"role": "user", "content": question.text})
        return scope.context(
            messages,
            session=session,
            window=self._window,
            reserve=self._reserve,
            transcript=False,
            now=question.at,
            rerank=rerank,
            trace=False,
        )

    def take(self, moment: Moment) -> None:
        """Build a question's prompt under every combination, and record its coverage and its size."""
        original = self._services.context
        try:
            for choice in self._choices:
                settings = original.settings.model_copy(update=choice._asdict())
                recaller = replace(original.recaller, settings=settings)
                self._services.context = replace(original, settings=settings, recaller=recaller)
                context = self.prompt(moment)
                self._tokens[choice].append(prompt_tokens(context))
                if moment.question.evidence:
                    self._covered[choice].append(holds(context, moment))
        finally:
            self._services.context = original

    def result(self) -> Sweep | None:
        """Return the sweep so far, or None if no question had evidence."""
        if not (asked := len(self._covered[self._current])):
            return None
        trials = {
            choice: Trial(choice._asdict(), round(mean(self._covered[choice]), 3), round(mean(self._tokens[choice]), 1))
            for choice in self._choices
        }
        current = trials[self._current]
        return Sweep(asked, list(trials.values()), current, *recommended(list(trials.values()), current, asked))


def holds(context: Context, moment: Moment) -> bool:
    """Return whether a prompt holds all of its question's evidence."""
    return covers(_text_of(context), moment.question)


def prompt_tokens(context: Context) -> int:
    """Return the size of a prompt's text in cl100k tokens, whichever counter it was built with."""
    return count_tokens(_text_of(context))


def _text_of(context: Context) -> str:
    return "\n".join(map(searchable, context.messages))


def recommended(trials: Sequence[Trial], current: Trial, asked: int) -> tuple[Trial, str]:
    """Return the trial to use and the reason, given how many questions with evidence were `asked`."""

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
