"""Streams chat exports and logs as messages in OpenAI's shape."""

from bethink.readers.items import Bad, Chat, ExportedRow, Native, Note
from bethink.readers.limits import Limits
from bethink.readers.reading import FORMATS, read

__all__ = ["FORMATS", "Bad", "Chat", "ExportedRow", "Limits", "Native", "Note", "read"]
