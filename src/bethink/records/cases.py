"""A problem, what was tried for it, and what came of that."""

from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from typing import Literal

Outcome = Literal["proposed", "failed", "verified"]
StepCorrection = Literal["proposed", "failed", "verified", "removed"]
CaseStatus = Literal["open", "solved"]


@dataclass(frozen=True, slots=True)
class Step:
    """One thing that was proposed or tried for a problem, and what came of it."""

    text: str
    """The words that describe it."""
    outcome: Outcome
    """Whether it has only been proposed, has failed, or has worked."""
    at: datetime
    """When its outcome was last reported, or else when it was proposed."""


@dataclass(frozen=True, slots=True)
class Case:
    """A problem that a user reported, with the steps that were tried for it."""

    id: str
    problem: str
    """The words that reported it."""
    reference: str | None
    """Its order or ticket."""
    status: Literal["open", "solved", "reopened"]
    """Whether it is still open, was solved, or came back after that."""
    steps: list[Step]
    """What was proposed or tried, in order."""
    opened: datetime
    """When it was first reported."""
    updated: datetime
    sources: list[str]
    """The `message_id` of each message behind it."""
    sessions: list[str]
    """The sessions in which it was discussed."""

    def in_zone(self, zone: tzinfo) -> "Case":
        """Return the same case with its times in a zone."""
        steps = [replace(step, at=step.at.astimezone(zone)) for step in self.steps]
        return replace(self, steps=steps, opened=self.opened.astimezone(zone), updated=self.updated.astimezone(zone))


@dataclass(frozen=True, slots=True)
class CaseCorrection:
    """What an operator changes in a case. A field that is None stays as it is."""

    step: str | None = None
    outcome: StepCorrection | None = None
    status: CaseStatus | None = None
    problem: str | None = None
