"""The formats that can be imported."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from bethink.transfer.formats import chatgpt, claude, mem0, openai, sharegpt
from bethink.transfer.parsing.fields import Record
from bethink.transfer.parsing.items import Found
from bethink.transfer.parsing.record_layout import Layout


class JsonFormat(NamedTuple):
    """How the records of one JSON format are recognised and read."""

    name: str
    """What `format=` calls it."""
    key: str
    """The field by which its records are recognised."""
    noun: str
    """What an error calls one of its records."""
    read: Callable[[Record, str, Layout], Iterator[Found]]
    """Takes a record, its position and the file's layout."""
    fixed_layout: bool = False
    """Whether the caller may not choose its columns."""


JSON_FORMATS = (
    JsonFormat("chatgpt", "mapping", "conversation", chatgpt.conversation, fixed_layout=True),
    JsonFormat("claude", "chat_messages", "conversation", claude.conversation, fixed_layout=True),
    JsonFormat("sharegpt", "conversations", "conversation", sharegpt.conversation),
    JsonFormat("openai", "messages", "conversation", openai.conversation),
    JsonFormat("mem0", "memory", "memory", mem0.memory),
)
"""A record is read by the first of these whose key it has."""

MESSAGE_LOG = JsonFormat("openai", "role", "message", openai.logged)
"""A log of single messages. It is tried last, because the other formats' records may have a role too."""

FORMATS = (*(json_format.name for json_format in JSON_FORMATS), "csv", "bethink")
