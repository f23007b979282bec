"""What is known about a user, as the public methods return it."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, get_args

Status = Literal["active", "superseded", "pending", "disputed", "rejected", "reverted", "withdrawn"]
STATUSES = get_args(Status)


@dataclass(frozen=True, slots=True)
class Fact:
    """One value of a subject's slot, with where it came from and when it held."""

    id: str
    subject: str
    slot: str
    value: str
    text: str
    """The words that state it."""
    confidence: float
    """From 0 to 1: the chance that it is right."""
    sources: list[str]
    """The `message_id` of each message behind it."""
    source: str
    """The most trusted of system, operator, user and assistant to have stated it."""
    speaker: str | None
    """The name of whoever said it, if the message had one."""
    status: Status
    """Whether it holds and, if not, what became of it."""
    reason: str
    """Why it has that status."""
    pinned: bool
    """Whether it is in every prompt."""
    since: datetime
    """When it began to hold."""
    until: datetime | None
    """When it stopped holding, if it has."""
    learned: datetime
    """When bethink found out."""
    on: date | None
    """The day that its words name, such as a commitment's."""
    expires: datetime | None
    """When it will be deleted, if it has a TTL."""
    namespace: str
    rivals: list[str]
    """The facts that replaced it, or that it conflicts with."""


@dataclass(frozen=True, slots=True)
class Summary:
    """What a session, or a run of its turns, was about and came to."""

    session: str
    namespace: str
    problem: str
    """What was asked."""
    solution: str
    """What came of it."""
    entities: list[str]
    """The names and ids in it."""
    keywords: list[str]
    """Its most telling words."""
    first: str
    """The id of the first message that it covers."""
    last: str
    """The id of the last."""
    at: datetime
    whole: bool
    """Whether it covers its whole session, and not a few turns."""
    number: int
    """Its place among the user's summaries. `before` and `after` take it."""


@dataclass(frozen=True, slots=True)
class AuditEntry:
    """One decision or deletion: what was done, by whom and why."""

    number: int
    """Its place in the user's trail. `before` and `after` take it."""
    at: datetime
    action: str
    """What was done."""
    actor: str
    """Who did it."""
    reason: str
    """Why, or what an erasure or a reset reached."""
    record: str | None
    """The id of the message or fact that it concerned."""
    text: str | None
    """What it concerned, for as long as that is stored."""
    namespace: str = ""


@dataclass(frozen=True, slots=True)
class Write:
    """The write log's entry for one message: which triggers it fired, and which facts came of it."""

    message_id: str
    triggers: list[str]
    """The reasons for which it was read for facts."""
    why: str
    """The same in words, or why it was not read."""
    facts: list[str]
    """The ids of the facts that came of it."""
