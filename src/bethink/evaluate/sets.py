"""Reads a recall set: one conversation a line, with its questions and their evidence."""

import gzip
import zlib
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from bethink.errors import InputError, describe
from bethink.records.times import moment, zone_named


class _Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class Evidence(_Record):
    """A passage that an answer needs, with the id of its message."""

    id: str
    text: str


class Question(_Record):
    """A question about a conversation, with its evidence."""

    id: str
    text: str
    at: str | None = None
    type: str = ""
    answer: str | None = None
    before: str | None = None
    """The id of a message. If given, the question is asked when only the messages before that one are stored."""
    evidence: list[list[Evidence]]
    """A list of needs. Any one passage of a need meets it."""


class Conversation(_Record):
    """One line of a recall set."""

    id: str
    messages: list[dict[str, Any]]
    questions: list[Question]
    timezone: str = "UTC"

    def place_of(self, question: Question) -> int:
        """Return how many messages are stored when a question is asked."""
        return len(self.messages) if question.before is None else self._places[question.before]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {str(message["id"]): at for at, message in enumerate(self.messages) if "id" in message}

    @model_validator(mode="after")
    def _questions_can_be_asked(self) -> Self:
        """A fault is better found here, with its line, than late in a long run."""
        zone = zone_named(self.timezone)
        for question in self.questions:
            if question.at is not None:
                moment(question.at, zone, f"the `at` of question {question.id!r}")
            if question.before is not None and question.before not in self._places:
                raise ValueError(f"question {question.id!r} comes before {question.before!r}, which is no message's id")
        return self


def read_set(path: Path) -> list[Conversation]:
    """Return the conversations in a JSONL file, which may be gzipped. Raise `InputError` if it is faulty."""
    conversations, number = [], 0
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):  # noqa: B007
                if line.strip():
                    conversations.append(Conversation.model_validate_json(line))
    except ValidationError as error:
        raise InputError(f"{path}, line {number}: {describe(error.errors())}") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    questions = [question.id for conversation in conversations for question in conversation.questions]
    if not questions:
        raise InputError(f"{path} holds no questions")
    for what, ids in (
        ("conversation", [conversation.id for conversation in conversations]),
        ("question", questions),
    ):
        if repeated := [name for name, count in Counter(ids).items() if count > 1]:
            raise InputError(f"{path}: the {what} id {repeated[0]!r} is used more than once")
    return conversations
