"""The formats that can be imported."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from bethink.transfer.formats import chatgpt, claude, claude_code, mem0, open_webui, openai, sharegpt, sillytavern
from bethink.transfer.parsing.fields import Record
from bethink.transfer.parsing.items import Found, Line
from bethink.transfer.parsing.record_layout import Layout


class JsonFormat(NamedTuple):
    """How the records of one JSON format are recognised and read."""

    name: str
    """What `format=` calls it."""
    recognises: Callable[[Record], bool]
    noun: str
    """What an error calls one of its records."""
    read: Callable[[Record, str, Layout], Iterator[Found]]
    """Takes a record, its position and the file's layout."""
    fixed_layout: bool = False
    """Whether the caller may not choose its columns."""


class TranscriptFormat(NamedTuple):
    """A format whose lines make a conversation only together. One line shows that the whole file is of it."""

    name: str
    recognises: Callable[[Record], bool]
    read: Callable[[Iterator[Line], Layout], Iterator[Found]]


def _has(key: str) -> Callable[[Record], bool]:
    return lambda record: record.get(key) is not None


JSON_FORMATS = (
    JsonFormat("chatgpt", _has("mapping"), "conversation", chatgpt.conversation, fixed_layout=True),
    JsonFormat("claude", _has("chat_messages"), "conversation", claude.conversation, fixed_layout=True),
    JsonFormat("open-webui", open_webui.is_chat, "chat", open_webui.conversation, fixed_layout=True),
    JsonFormat("sharegpt", _has("conversations"), "conversation", sharegpt.conversation),
    JsonFormat("openai", _has("messages"), "conversation", openai.conversation),
    JsonFormat("mem0", _has("memory"), "memory", mem0.memory),
)
"""A record is read by the first of these that recognises it."""

MESSAGE_LOG = JsonFormat("openai", _has("role"), "message", openai.logged)
"""A log of single messages. It is tried last, because the other formats' records may have a role too."""

TRANSCRIPT_FORMATS = (
    TranscriptFormat("claude-code", claude_code.is_line, claude_code.sessions),
    TranscriptFormat("sillytavern", sillytavern.is_line, sillytavern.chats),
)

FORMATS = (*(known.name for known in JSON_FORMATS + TRANSCRIPT_FORMATS), "csv", "bethink")
