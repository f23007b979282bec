"""Lets `context` take the messages of any protocol, and return the same shape."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from bethink.ingest.validation import Messages, listed, plain_parts
from bethink.protocols import CHAT, MESSAGES, Codec, Prompt, codec_named
from bethink.protocols.codec import is_only_memory
from bethink.protocols.detection import codec_of_messages, codec_of_tools
from bethink.protocols.layout import protocol_of
from bethink.records.messages import INSTRUCTION_ROLES, Body
from bethink.records.results import Context


def in_given_shape(
    messages: Messages, system: Any, protocol: str | None, fit: Callable[[Iterable[Body]], Context]
) -> Context:
    """Have `fit` build a prompt from chat messages, and return it in `protocol`, or in the one that they show."""
    prompt = Prompt(listed(messages), plain_parts(system))
    shown = codec_of_messages(prompt.items)
    context = fit((shown or CHAT).read(prompt))
    codec = codec_named(protocol) if protocol else shown or _likely_codec(context, system is not None)
    fitted = codec.write(context.messages, prompt.system)
    return replace(context, messages=fitted.items, system=fitted.system)


def _likely_codec(context: Context, has_system_field: bool) -> Codec:
    """Choose for plain messages: by their tools, or else by the shape that their session's messages came in."""
    tools: list[Mapping[str, Any]] = list(context.tools)
    if codec := codec_of_tools(tools):
        return codec
    stored = next(filter(None, map(protocol_of, reversed(context.messages))), None)
    if has_system_field:
        return codec_named(stored) if stored else MESSAGES
    first = context.messages[0]
    has_system_message = first["role"] in INSTRUCTION_ROLES and not is_only_memory(first)
    return codec_named(stored) if stored and not has_system_message else CHAT
