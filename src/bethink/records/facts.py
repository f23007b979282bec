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
    sources: list[str]
    """The `message_id` of each message behind it."""
    source: str
    """The most trusted of system, operator, user and assistant to have stated it."""
    speaker: str | None
    status: Status
    reason: str
    """Why it has that status."""
    pinned: bool
    since: datetime
    until: datetime | None
    """When it held. `learned` is when bethink found out."""
    learned: datetime
    on: date | None
    """The day that its words name, such as a commitment's."""
    expires: datetime | None
    namespace: str
    rivals: list[str]
    """The facts that replaced it, or that it conflicts with."""


@dataclass(frozen=True, slots=True)
class Summary:
    """What a session, or a run of its turns, was about and came to."""

    session: str
    namespace: str
    problem: str
    solution: str
    entities: list[str]
    keywords: list[str]
    first: str
    last: str
    """The ids of the first and the last message that it covers."""
    at: datetime
    whole: bool
    """Whether it covers its whole session, and not a few turns."""
    number: int
    """Its place among the user's summaries. `before` and `after` take it."""


@dataclass(frozen=True, slots=True)
class AuditEntry:
    """One decision or deletion: what was done, by whom and why."""

    number: int
    at: datetime
    action: str
    actor: str
    reason: str
    record: str | None
    text: str | None
    """What it concerned, for as long as that is stored."""


@dataclass(frozen=True, slots=True)
class Write:
    """The write log's entry for one message: which triggers it fired, and which facts came of it."""

    message_id: str
    triggers: list[str]
    why: str
    facts: list[str]
