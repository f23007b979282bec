"""Finds a protocol's codec, by its name or by the shape of some messages."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bethink.errors import InputError
from bethink.protocols.chat import ChatCodec
from bethink.protocols.codec import Codec
from bethink.protocols.messages import MessagesCodec, has_own_blocks
from bethink.protocols.responses import ResponsesCodec, is_item
from bethink.records.messages import PROVIDER_STATE, RESULT_ROLES, Body

CHAT, RESPONSES, MESSAGES = ChatCodec(), ResponsesCodec(), MessagesCodec()
CODECS: tuple[Codec, ...] = (CHAT, RESPONSES, MESSAGES)


def codec_named(protocol: str) -> Codec:
    """Return the codec of a protocol, or raise InputError."""
    for codec in CODECS:
        if codec.name == protocol:
            return codec
    raise InputError(f"protocol must be one of {', '.join(codec.name for codec in CODECS)}, not {protocol!r:.40}")


def codec_of_messages(messages: Sequence[Body]) -> Codec | None:
    """Return the codec that some messages need, or None if they are plain enough for any."""
    if any(m.get("role") in RESULT_ROLES or m.get("tool_calls") or PROVIDER_STATE in m for m in messages):
        return CHAT
    if any(map(has_own_blocks, messages)):
        return MESSAGES
    return RESPONSES if any(map(is_item, messages)) else None


def codec_of_tools(tools: Iterable[Mapping[str, Any]]) -> Codec | None:
    """Return the codec of some tool definitions, if they show it."""
    for tool in tools:
        if "function" in tool:
            return CHAT
        if "input_schema" in tool:
            return MESSAGES
        if tool.get("type") == "function":
            return RESPONSES
    return None
