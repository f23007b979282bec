"""What a message says about somebody, before it is weighed against what is already known."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True, slots=True)
class Claim:
    # "user" for whoever is speaking, a name as written, or "user.sister" for a relative or pet with no name.
    subject: str
    slot: str
    # As written in the message, without articles and particles.
    value: str
    # The words of the message that support the claim. They contain the value.
    quote: str
    confidence: float = 0.9
    # It is not so, or no longer so.
    negated: bool = False
    # It is worded as an update or a correction.
    change: bool = False
    # The day that the clause names.
    on: date | None = None
