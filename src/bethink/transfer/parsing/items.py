"""What reading yields, and the drafts that chats are made from."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from bethink.errors import InputError
from bethink.records.messages import Body


@dataclass(frozen=True, slots=True)
class ImportedChat:
    """Consecutive messages of one conversation. A long one comes as several chats."""

    position: str
    session: str
    user: str | None
    messages: list[dict[str, Any]]
    """In OpenAI's shape, with an `id` and, where known, `at` and `metadata`."""


@dataclass(frozen=True, slots=True)
class Note:
    """One of mem0's memories."""

    position: str
    id: str
    user: str | None
    text: str
    at: datetime | None
    metadata: dict[str, Any]
    role: str = "user"
    speaker: str | None = None
    """Who said it, if not the user or the assistant alone."""
    expires: datetime | None = None


@dataclass(frozen=True, slots=True)
class ExportedRow:
    """One message or note of bethink's own CSV export."""

    position: str
    namespace: str
    session: str
    message: Body


@dataclass(frozen=True, slots=True)
class Native:
    """One line of bethink's own export."""

    position: str
    record: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Bad:
    """A record that cannot be read."""

    position: str
    """Where it is in the file."""
    reason: str
    """What is wrong with it."""


@dataclass(frozen=True, slots=True)
class Line:
    """One record of a file whose records make a conversation only together."""

    position: str
    record: dict[str, Any]


@dataclass(slots=True)
class ChatDraft:
    """Messages that still carry their source's ids, if any."""

    position: str
    session: str | None
    user: str | None
    messages: list[Body]
    whole: bool = True
    """False for rows of a log, whose conversation may go on further down."""
    label: str | None = None
    """An id that may mean something else in the next file, such as a row number."""


Item = ImportedChat | Note | ExportedRow | Native | Bad
Found = ChatDraft | Note | ExportedRow | Native | Bad


class RecordError(Exception):
    """One record is unreadable, and the next may be fine."""


class DamageError(Exception):
    """Nothing after this point of a file can be read."""


class FormatError(InputError):
    """A file holds nothing of a known format."""
