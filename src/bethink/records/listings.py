"""What a person who browses a store is shown of its users and their sessions."""

from dataclasses import dataclass
from datetime import datetime

from bethink.records.facts import Summary


@dataclass(frozen=True, slots=True)
class ListedUser:
    """One user in a tenant's directory."""

    user: str
    number: int
    """Rises with each new user. `before` and `after` take it."""
    stored: int
    """Their messages and notes, retracted and hidden ones too."""
    active: datetime | None
    """When the latest of them was said."""
    review: int
    """How many of their facts wait for a decision."""


@dataclass(frozen=True, slots=True)
class Session:
    """One conversation: its size, its times and its summary."""

    session: str
    namespace: str
    messages: int
    """How many it has, without those that were retracted."""
    started: datetime
    """When the earliest was said."""
    updated: datetime
    """When the latest was said."""
    latest: str
    """The id of the last message that was added to it. `before` takes it."""
    summary: Summary | None
    """That of the whole session, if it has one."""
    title: str | None = None
    """The `title` in its first message's metadata, where an import puts it."""
