"""A problem, what was tried for it, and what came of that."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Outcome = Literal["proposed", "failed", "verified"]


@dataclass(frozen=True, slots=True)
class Step:
    text: str
    outcome: Outcome
    at: datetime
    """When its outcome was last reported, or else when it was proposed."""


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    problem: str
    reference: str | None
    """Its order or ticket."""
    status: Literal["open", "solved", "reopened"]
    steps: list[Step]
    opened: datetime
    updated: datetime
    sources: list[str]
    """The `message_id` of each message behind it."""
