"""One evaluation from start to end: the prompt, recall at each budget, the sweep, and the judged answers."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import mean

from bethink.evaluate import runs
from bethink.evaluate.judge import ANSWERING, Judge, Judged
from bethink.evaluate.sets import Conversation, Question
from bethink.evaluate.sweep import Sweep, Sweeper, holds, prompt_tokens
from bethink.memory import Memory
from bethink.records.defaults import DEFAULT_RESERVE, DEFAULT_WINDOW


@dataclass(frozen=True)
class EvalPlan:
    """What an evaluation measures, and with which sizes of prompt."""

    budgets: Sequence[int] = runs.BUDGETS
    rerank: bool = False
    swept: int = 100
    """The most questions that the sweep takes."""
    window: int = DEFAULT_WINDOW
    reserve: int = DEFAULT_RESERVE
    judge: Judge | None = None


@dataclass(frozen=True)
class EvalCase:
    """The results for one question."""

    question: Question
    recalled: runs.Answer
    covered: bool | None
    """Whether its prompt held the evidence under the current settings. None if it has no evidence."""
    tokens: int
    """The size of that prompt, in cl100k tokens."""
    judged: Judged | None


@dataclass(frozen=True)
class PromptScore:
    """How the prompts that `context` built under the current settings turned out."""

    covered: float | None
    """The share of the questions with evidence whose prompt held all of it. None if no question has evidence."""
    tokens: float
    """The mean size of a prompt, in cl100k tokens."""


@dataclass(frozen=True)
class Evaluation:
    """The results for each question, the overall figures, and the sweep of settings."""

    cases: list[EvalCase]
    figures: dict[str, float]
    sweep: Sweep | None

    @property
    def prompt(self) -> PromptScore | None:
        """The prompts' coverage and size, or None if there was no question."""
        if not self.cases:
            return None
        covered = [case.covered for case in self.cases if case.covered is not None]
        share = round(float(mean(covered)), 3) if covered else None
        return PromptScore(share, round(float(mean(case.tokens for case in self.cases)), 1))

    @property
    def answers(self) -> dict[str, float | None] | None:
        """The judge's counts and the accuracy, or None with no judge. An unjudged answer counts neither way."""
        if not (counts := Counter(case.judged.verdict for case in self.cases if case.judged)):
            return None
        ruled = counts["correct"] + counts["wrong"]
        accuracy = round(counts["correct"] / ruled, 3) if ruled else None
        return {
            "accuracy": accuracy,
            "correct": counts["correct"],
            "wrong": counts["wrong"],
            "unjudged": counts["unjudged"],
        }


def evaluate(
    memory: Memory, conversations: Sequence[Conversation], plan: EvalPlan, progress: Callable[[], object] = lambda: None
) -> Evaluation:
    """Run the conversations through an empty Memory that has no other use. Call `progress` after each question."""
    questions = [question for conversation in conversations for question in conversation.questions]
    swept = {question.id for question in random.Random(0).sample(questions, min(plan.swept, len(questions)))}
    sweeper, cases = Sweeper(memory, plan.budgets, plan.window, plan.reserve), {}
    for conversation in conversations:
        for moment in runs.replay(memory, conversation):
            question = moment.question
            recalled = runs.answer(moment.scope, question, plan.budgets, rerank=plan.rerank)
            context = sweeper.prompt(moment, rerank=plan.rerank)
            if question.id in swept:
                sweeper.take(moment)
            judged = None
            if plan.judge and (question.answer or question.evidence):
                judged = plan.judge(question, sweeper.prompt(moment, ANSWERING, rerank=plan.rerank))
            covered = holds(context, moment) if question.evidence else None
            cases[question.id] = EvalCase(question, recalled, covered, prompt_tokens(context), judged)
            progress()
    ordered = [cases[question.id] for question in questions]
    return Evaluation(ordered, runs.score(questions, (case.recalled for case in ordered)), sweeper.result())
