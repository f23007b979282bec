"""Runs a recall set through the public API, and scores the run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from statistics import mean
from typing import NamedTuple, TypedDict

from bethink.errors import InputError, ModelUnavailableError
from bethink.evaluate.sets import Conversation, Question
from bethink.memory import Memory
from bethink.records.messages import NOTE
from bethink.scope import Scope
from bethink.text.tokens import count_tokens

BUDGETS = (250, 500, 1000, 2000, 4000)
_OF_A_NOTE = ("subject", "slot", "value", "source", "pin", "confidence", "at", "id", "metadata")


class Answer(TypedDict):
    """One line of a run."""

    question: str
    contexts: dict[str, str]
    ranked: list[str]


class Moment(NamedTuple):
    """A question, and a scope that holds just what had been said by then."""

    scope: Scope
    question: Question
    session: str | None


def replay(memory: Memory, conversation: Conversation) -> Iterator[Moment]:
    """Store the messages in order, and stop at each question. Nothing later can then reach a ranking or a fact."""
    scope, stored = memory.user(conversation.id, timezone=conversation.timezone), 0
    for place, questions in groupby(sorted(conversation.questions, key=conversation.place_of), conversation.place_of):
        load(scope, conversation, slice(stored, place))
        if memory.flush().failed:
            raise ModelUnavailableError(f"the run would not measure what was asked for: {memory.jobs(1)[0].error}")
        stored, ahead = place, conversation.messages[place : place + 1]
        session = ahead[0].get("session") if ahead else "a session of its own"
        yield from (Moment(scope, question, session) for question in questions)


def load(scope: Scope, conversation: Conversation, part: slice = slice(None)) -> None:
    """Store a conversation's messages and notes, or a slice of them."""
    for (session, notes), messages in groupby(
        conversation.messages[part], key=lambda message: (message.get("session"), message.get("role") == NOTE)
    ):
        plain = [{key: value for key, value in message.items() if key != "session"} for message in messages]
        try:
            if notes:
                for note in plain:
                    scope.remember(note.get("content"), **{key: note[key] for key in _OF_A_NOTE if key in note})
            else:
                scope.add(plain, session=session, transcript=False)
        except InputError as error:
            raise InputError(f"conversation {conversation.id!r}, session {session!r}: {error}") from None


def answer(scope: Scope, question: Question, budgets: Sequence[int], *, rerank: bool = False) -> Answer:
    """Return what is recalled for a question at each budget. The scope sees only its text and its time."""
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
    """Say whether every need has one of its passages in the text, white space aside. A blank one meets nothing."""
    shown = "".join(text.split())
    needs = ([words for passage in need if (words := "".join(passage.text.split()))] for need in question.evidence)
    return all(any(words in shown for words in need) for need in needs)


def score(questions: Iterable[Question], run: Iterable[Answer]) -> dict[str, float]:
    """Return the coverage at each budget, and the recall in the top ten. A text over its budget covers nothing."""
    answers = {row["question"]: row for row in run}
    figures: defaultdict[str, list[float]] = defaultdict(list)
    for question in (question for question in questions if question.type != "unneeded"):
        row = answers[question.id]
        for budget, text in row["contexts"].items():
            figures[f"covered@{budget}"].append(count_tokens(text) <= int(budget) and covers(text, question))
        met = [any(passage.id in row["ranked"][:10] for passage in need) for need in question.evidence]
        figures["recall@10"].append(mean(met or [1]))
    return {name: round(float(mean(values)), 3) for name, values in figures.items()}
