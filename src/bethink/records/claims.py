"""What a message says about somebody, before it is weighed against what is already known."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, NamedTuple

SURE, SOUND, LIKELY, HEDGED = 0.9, 0.85, 0.8, 0.6
"""The confidence of a reading that may displace a sound one, of a sound one, of a doubtful one, and of what its speaker
is not sure of."""


@dataclass(frozen=True, slots=True)
class Claim:
    """One thing that a message says about somebody, as an extractor returns it."""

    # "user" for whoever is speaking, a name as written, or "user.sister" for a relative or pet with no name.
    subject: str
    slot: str
    # As written in the message, without articles and particles.
    value: str
    # The words of the message that support the claim. They contain the value.
    quote: str
    confidence: float = SURE
    # It is not so, or no longer so.
    negated: bool = False
    # It is worded as an update or a correction.
    change: bool = False
    # The day that the clause names.
    on: date | None = None


class Said(NamedTuple):
    """A message as extractors see it: its spoken text, and its time in the user's zone."""

    seq: int
    role: str
    name: str | None
    text: str
    at: datetime


class Gist(NamedTuple):
    """What a stretch of conversation came to."""

    problem: str
    solution: str
    entities: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()


class Correction(NamedTuple):
    """A message's word that `old`, a value or the thing that has one, has changed. `new` may be empty."""

    old: str
    new: str
    quote: str


class CaseEvent(NamedTuple):
    """One thing that a message says about a problem."""

    kind: Literal["problem", "step", "failed", "verified", "cleared", "recurs", "misread", "corrected"]
    """A problem that went away with no step to thank is "cleared". A reply can show that the outcome in the turn before
    it was "misread". Only an operator's note is "corrected"."""
    quote: str
    step: str = ""
    """The step that it proposes or reports on, if the message names one."""
    reference: str = ""
    """The order or ticket that it names."""


class Lookup(NamedTuple):
    """What an authority is asked: the record for a slot, about which `claimed` has just been said."""

    tenant: str
    user: str
    subject: str
    slot: str
    claimed: str
