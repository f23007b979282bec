"""What a knowledge base holds."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

DOCUMENTS, FIXES = "documents", "fixes"
"""The two namespaces of a base. In each, a session is one document or one fix."""


@dataclass(frozen=True, slots=True)
class Document:
    """A document in a knowledge base."""

    id: str
    title: str
    """The title that labels its lines in a prompt."""
    metadata: dict[str, Any]
    passages: int
    """How many passages it was divided into."""
    updated: datetime
    number: int
    """Its place in the listing. A replacement gets a new one."""
    text: str | None = None
    """The whole text, as it was stored. A listing leaves it out."""


@dataclass(frozen=True, slots=True)
class Fix:
    """A step that solved a problem, and for how many users it has worked and failed."""

    id: str | None
    """None in the preview of one that the base does not have yet."""
    text: str
    """The step."""
    problems: list[str]
    """What it solved, in the commonest few wordings."""
    tried: list[str]
    """The commonest steps that had failed before it worked."""
    worked: int
    """For how many users it has worked."""
    failed: int
    """For how many it has failed."""
    updated: datetime
    number: int
    """Its place in the listing."""


@dataclass(frozen=True, slots=True)
class SharedCase:
    """What sharing a case stored or, in a dry run, would store."""

    problem: str
    """The problem, without the person."""
    verified: list[str]
    """The steps that worked."""
    failed: list[str]
    """The steps that did not."""
    removed: list[str]
    """What was taken out of them because it may identify the person. It is not stored."""
    fixes: list[Fix]
    """The base's fixes that it counts for or against, with it counted."""
    dry_run: bool


@dataclass(frozen=True, slots=True)
class ListedBase:
    """A knowledge base, and how much it holds."""

    name: str
    """The knowledge base's name."""
    documents: int
    """How many documents it has."""
    fixes: int
    """How many fixes it has."""
