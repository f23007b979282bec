"""What an import, an export, a backup or a migration did."""

from collections.abc import Callable
from dataclasses import dataclass, field

from bethink.transfer.parsing.items import Bad

Progress = Callable[[float], object]

_MOST_PROBLEMS = 1000


@dataclass(slots=True)
class Imported:
    """What an import did. `stored` counts messages and notes; `duplicates`, `erased` and `expired`, items too."""

    stored: int = 0
    """How many messages and notes were new."""
    duplicates: int = 0
    """How many were stored already."""
    erased: int = 0
    """Left out because they were erased here earlier. `revive` takes them."""
    expired: int = 0
    """Left out because their TTL has passed."""
    bad: int = 0
    """How many records could not be read."""
    problems: list[Bad] = field(default_factory=list)
    """The position and the fault of each of the first thousand bad records."""
    users: dict[str, int] = field(default_factory=dict)
    """How many were stored for each user."""
    others: dict[str, int] = field(default_factory=dict)
    """How many were left out because they name another user, by that name."""
    items: int = 0
    """How many of a LangGraph store's were stored."""
    dry_run: bool = False
    """Nothing was stored: the counts say what would be."""

    def refuse(self, bad: Bad) -> None:
        """Count a bad record."""
        self.bad += 1
        if len(self.problems) < _MOST_PROBLEMS:
            self.problems.append(bad)

    def credit(self, user: str, stored: int) -> None:
        """Count messages that were stored for a user."""
        self.stored += stored
        self.users[user] = self.users.get(user, 0) + stored


@dataclass(frozen=True, slots=True)
class Exported:
    """A file that was exported, with its size and how many records of each kind it holds."""

    path: str
    format: str
    counts: dict[str, int]
    bytes: int
    hidden: int = 0
    """How many messages were left out because a reset that can still be undone hides them."""


@dataclass(frozen=True, slots=True)
class Backup:
    """A backup that was written or restored."""

    path: str
    users: int
    messages: int
    bytes: int
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Migrated:
    """A store that was copied to PostgreSQL."""

    to: str
    users: int
    messages: int
    rows: dict[str, int]
    """How many were copied and verified in each table."""
    notes: list[str]
