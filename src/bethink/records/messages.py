"""Messages, on their way in and as stored."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

Body = dict[str, Any]
"""A message in OpenAI's shape."""

ROLES = ("user", "assistant", "tool", "function", "system", "developer")
INSTRUCTION_ROLES = ("system", "developer")
NOTE, NO_SESSION = "note", ""
"""What is remembered outside any conversation is stored as a message with this role and session."""
RESULT_ROLES = ("tool", "function")
NATIVE = "native"
"""The field in which an adapter stores a framework's own form of a message. No prompt holds it."""
UNSEEN = "unseen"
"""The field in which an adapter shows what costs tokens but is not stored, such as reasoning."""
FAILED = "failed"
"""The field by which an adapter marks a reply that was cut off or rejected. It is not stored, or shown again."""
RELAYED = "relayed_from"
"""The key, in a reply's metadata, of the model that the proxy had it from."""
PROVIDER_IDS = "provider_ids"
"""The key, in a reply's metadata, of the ids by which a later Responses request may name it."""
PROVIDER_STATE, SLOT = "provider_state", "slot"
"""The field in which a message keeps what only its own protocol has, and the key of a place there for its words."""


class Span(NamedTuple):
    """A stretch of a message's text that is not simply the speaker's own words.

    What is attached is searched, but gives no facts. Wrapping, and what was said in private, is only stored.
    """

    start: int
    end: int
    kind: Literal["attached", "wrapping", "private"]


@dataclass(frozen=True, slots=True)
class Incoming:
    """A checked message that may or may not be stored already."""

    body: Body
    digest: int
    """A hash of its own words and tool calls, which is the same however a client has dressed it."""
    whole_digest: int
    """A hash of all that it holds, by which format 1 knew it."""
    spans: tuple[Span, ...]
    name: str | None
    """The speaker, as the message or its envelope names them."""
    key: str | None
    at: int | None
    metadata: str | None
    sent: Body
    """The body before masking. It goes back into the sender's own prompt, and nowhere else."""

    @property
    def role(self) -> str:
        """The message's role."""
        return str(self.body["role"])

    @property
    def hollow(self) -> bool:
        """System text with nothing in it, as ours is once its memory block is taken out."""
        return self.role in INSTRUCTION_ROLES and not self.body["content"]


class MessageFingerprint(NamedTuple):
    """Enough of a stored message to recognise it when it is sent again."""

    seq: int
    role: str
    digest: int
    key: str | None
    at: int
    follows: int | None
    """The message that it goes on from, if that is not the one before it in its session."""
    meta: str | None

    @property
    def relayed(self) -> bool:
        """Whether it is a reply that we had from the model ourselves."""
        return f'"{RELAYED}":' in (self.meta or "")


class Source(NamedTuple):
    """A stored message, as what is learned from it needs it."""

    seq: int
    gone: bool
    namespace: str
    session: str
    role: str
    name: str | None
    at: int
    zone: str
    key: str | None
    expires: int | None
    spans: tuple[Span, ...]
    body: Body


@dataclass(frozen=True, slots=True)
class Message:
    """A stored message. `body` is the OpenAI message itself."""

    id: str
    message_id: str
    """The caller's own id, or `id` if it gave none."""
    session: str
    namespace: str
    at: datetime
    body: Body
    """The message itself, in OpenAI's chat shape."""
    metadata: dict[str, Any]
    retracted: bool
    """Whether it is kept out of recall and prompts."""

    @property
    def role(self) -> str:
        """The message's role, such as "user" or "assistant"."""
        return str(self.body["role"])

    @property
    def name(self) -> str | None:
        """The speaker's name, if the message has one."""
        return self.body.get("name")
