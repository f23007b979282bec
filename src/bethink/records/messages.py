"""Messages, on their way in and as stored."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

Body = dict[str, Any]
"""A message in OpenAI's shape."""

ROLES = ("user", "assistant", "tool", "function", "system", "developer")
INSTRUCTION_ROLES = ("system", "developer")
RESULT_ROLES = ("tool", "function")


@dataclass(frozen=True, slots=True)
class Incoming:
    """A checked message that may or may not be stored already."""

    body: Body
    digest: int
    key: str | None
    at: int | None
    metadata: str | None

    @property
    def role(self) -> str:
        return str(self.body["role"])


class Trace(NamedTuple):
    """Enough of a stored message to recognise it when it is sent again."""

    seq: int
    role: str
    digest: int
    key: str | None
    at: int


@dataclass(frozen=True, slots=True)
class Message:
    id: str
    message_id: str
    """The caller's own id, or `id` if it gave none."""
    session: str
    namespace: str
    at: datetime
    body: Body
    metadata: dict[str, Any]
    retracted: bool

    @property
    def role(self) -> str:
        return str(self.body["role"])

    @property
    def name(self) -> str | None:
        return self.body.get("name")
