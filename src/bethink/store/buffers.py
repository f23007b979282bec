"""The interface of a part that holds users' records in memory, and writes them to the store later."""

from collections.abc import Callable
from typing import Protocol

from bethink.records.names import UserKey


class WriteBuffer(Protocol):
    """Erasure, expiry and export tell one of these before they start, so that they miss none of its records."""

    def settle(self) -> None:
        """Write what is held for every user."""

    def settle_for(self, owner: UserKey) -> None:
        """Write what is held for one user."""

    def abandon(self, whose: Callable[[UserKey], bool]) -> None:
        """Drop what is held for the users whom `whose` picks, and cannot be written yet."""
