"""What an operation on a user's data did, or would do."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal


@dataclass(frozen=True, slots=True)
class Match:
    """A message that an erasure would delete."""

    message_id: str
    session: str
    role: str
    at: datetime
    text: str | None
    """How it begins. None if a reset or its expiry hides it."""


@dataclass(frozen=True, slots=True)
class Receipt:
    """What an erasure, reset, undo, expiry, sweep or archiving did or, in a dry run, would do."""

    action: Literal["erase", "reset", "undo", "expire", "sweep", "archive"]
    """Which operation it is for."""
    dry_run: bool = False
    """Whether nothing was changed."""
    counts: dict[str, int] = field(default_factory=dict)
    """How many records of each kind it reached. Kinds with none are left out."""
    id: str | None = None
    """Names it in the audit trail, and to `undo`. For the dry run of an undo, that of the reset."""
    scrub: Literal["done", "pending"] | None = None
    """Whether what was deleted has left the files too. A pending scrub finishes by itself."""
    undo_until: datetime | None = None
    """Until when a reset can be undone."""
    notes: list[str] = field(default_factory=list)
    """What else to know, such as what was spared."""
    matches: list[Match] = field(default_factory=list)
    """For the dry run of an erasure by id or by condition, the messages that would go, up to a thousand."""
    namespace: str | None = None
    """For an undo, the namespace that had been reset."""

    @property
    def messages(self) -> int:
        """How many messages it reached."""
        return self.counts.get("messages", 0)

    @property
    def facts(self) -> int:
        """How many facts it reached."""
        return self.counts.get("facts", 0)
