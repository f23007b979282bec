"""The interface that the rules, a chat model and an application's own extractors all implement."""

from collections.abc import Iterable, Sequence
from typing import Protocol, runtime_checkable

from bethink.records.claims import Claim, Said


@runtime_checkable
class Extractor(Protocol):
    """Reads claims about people and things from messages."""

    def extract(self, messages: Sequence[Said]) -> Iterable[Claim]:
        """Return the claims in `messages`, oldest first. Each quotes the words that support it, or is refused."""
