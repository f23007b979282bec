"""Runs a recall set through the public API, and scores the run."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from statistics import mean
from typing import TypedDict

from bethink.errors import InputError, ModelUnavailableError
from bethink.evaluate.sets import Conversation, Question
from bethink.scope import Scope
from bethink.text.tokens import count_tokens

BUDGETS = (250, 500, 1000, 2000, 4000)


class Answer(TypedDict):
    """One line of a run."""

    question: str
    contexts: dict[str, str]
    ranked: list[str]


def load(scope: Scope, conversation: Conversation) -> None:
    for session, messages in groupby(conversation.messages, key=lambda message: message.get("session")):
        plain = [{key: value for key, value in message.items() if key != "session"} for message in messages]
        try:
            scope.add(plain, session=session, transcript=False)
        except InputError as error:
            raise InputError(f"conversation {conversation.id!r}, session {session!r}: {error}") from None


def answer(scope: Scope, question: Question, budgets: Sequence[int], *, rerank: bool = False) -> Answer:
    """The scope sees the question's text and time, and nothing else of it."""
    found = {budget: scope.recall(question.text, budget=budget, now=question.at, rerank=rerank) for budget in budgets}
    widest = found[max(budgets)]
    if widest.degraded:
        raise ModelUnavailableError(f"the run would not measure what was asked for: {widest.degraded}")
    ranked = list(dict.fromkeys(hit.message_id for hit in widest.hits))
    return {
        "question": question.id,
        "contexts": {str(b): found[b].text for b in budgets},
        "ranked": ranked[:10],
    }


def covers(text: str, question: Question) -> bool:
    """Say whether every need has one of its passages in the text, white space aside."""
    shown = "".join(text.split())
    return all(any("".join(passage.text.split()) in shown for passage in need) for need in question.evidence)


def score(questions: Iterable[Question], run: Iterable[Answer]) -> dict[str, float]:
    """A text over its budget covers nothing."""
    answers = {row["question"]: row for row in run}
    figures: defaultdict[str, list[float]] = defaultdict(list)
    for question in questions:
        row = answers[question.id]
        for budget, text in row["contexts"].items():
            figures[f"covered@{budget}"].append(count_tokens(text) <= int(budget) and covers(text, question))
        met = [any(passage.id in row["ranked"][:10] for passage in need) for need in question.evidence]
        figures["recall@10"].append(mean(met or [1]))
    return {name: round(float(mean(values)), 3) for name, values in figures.items()}
