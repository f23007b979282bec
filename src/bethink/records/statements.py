"""One thing read from one message. Facts, cases and corrections are all worked out from these."""

from typing import Literal, NamedTuple

Key = tuple[int, int]
"""A statement's seq and part."""

SOURCES = ("assistant", "user", "operator", "system")
"""From the least trusted to the most. The last is a system of record."""

SourceName = Literal["system", "system_of_record", "operator", "user", "assistant"]
"""What a caller may name as a fact's source. The first two mean the same."""

State = Literal["approved", "rejected", "reverted", "withdrawn", "erased", "unchecked", "unconfirmed"]
FORGOTTEN = ("withdrawn", "erased")
"""The states in which a statement keeps its message out of recall."""

PRIVATE, PRIVATE_SESSION, TOPIC = "private", "private session", "topic"
"""The slots of a "forgetting" statement that withdraws no fact. Its value has the words that are to stay hidden."""
ECHO = "echo"
"""The slot of one whose value has the hashes of its message's sentences that repeat an erased fact.

An erased case event leaves one with no hashes and no subject, which hides its whole message."""
PARTLY = "partly"
"""The subject of one whose message has other words too, and so is still recalled."""

PROFILE = "profile"
"""The origin of a fact that is a whole sentence, found by the classifier."""

BY_WORDS, BY_STATES = "words", "reader"
"""The origins of what the tagger found by words alone, and with the embedder's token states."""

Kind = Literal["fact", "case", "correction", "forgetting", "news", "scene"]

LAYER_OF = {"fact": "facts", "news": "facts", "case": "cases"}
"""The layer whose TTL applies to each kind of statement."""


class Statement(NamedTuple):
    """One thing read from one message: a fact, a case event, a correction or a request to forget.

    A case event keeps its reference, kind and step as subject, slot and value.
    A correction keeps the old as its subject, and the new as its value.
    News is a sentence that may change a value in its slot. A scene is where a role-play begins or is left.
    """

    seq: int
    part: int
    kind: Kind
    subject: str
    slot: str
    value: str
    quote: str
    confidence: float
    negated: bool
    change: bool
    day: int | None
    source: str
    origin: str
    also: int | None
    state: State | None
    pinned: bool
    learned: int
    expires: int | None
    weight: float | None
    """For a sentence of the profile, how much it matters, from 1 to 3."""
    # The rest are its message's.
    at: int
    message_key: str | None
    session: str
    namespace: str
    speaker: str | None

    @property
    def is_noted(self) -> bool:
        """Whether a note was stored to say this. An update's note was not stored to end the old value."""
        return self.origin == "note" and (self.also is None or self.kind == "case")

    @property
    def key(self) -> Key:
        """The seq and part that identify it."""
        return self.seq, self.part


OWN_FIELDS = Statement._fields[: Statement._fields.index("at")]
