"""Streams chat exports and logs as messages in OpenAI's shape."""

from bethink.transfer.formats.items import Bad, ExportedRow, ImportedChat, Native, Note
from bethink.transfer.formats.limits import Limits
from bethink.transfer.formats.reading import FORMATS, read

__all__ = ["FORMATS", "Bad", "ExportedRow", "ImportedChat", "Limits", "Native", "Note", "read"]
