"""Takes a model's reasoning, and what else is meant only for its provider, out of its reply."""

import re

from bethink.protocols.layout import protocol_of, with_layout
from bethink.protocols.values import without
from bethink.records.messages import SLOT, Body
from bethink.text.content import REASONING_FIELDS, REASONING_PARTS, layout_of, spoken

# Where gateways and Gemini keep reasoning and signatures, on a message or on a tool call.
_STATE_FIELDS = (
    *REASONING_FIELDS,
    "reasoning_details",
    "thinking_blocks",
    "thought_signature",
    "extra_content",
    "provider_specific_fields",
)
_OUTPUT_FIELDS = ("annotations", "images", "logprobs")
"""Replies have these, and no request does."""
_STANDARD_FIELDS = ("role", "content", "name", "tool_calls", "function_call")
_PLAIN_ITEMS = ("reasoning", "message", "function_call", "custom_tool_call")
_INVALID = re.compile(
    r"invalid\W{1,3}signature|encrypted[_ ]content|thinking\W.{0,80}cannot be modified|item\b.{0,20}\brs_",
    re.IGNORECASE,
)
_MISSING = re.compile(
    r"reasoning_content\W.{0,60}(?:passed back|missing)|missing\W{1,3}reasoning_content", re.IGNORECASE
)


def as_request(reply: Body) -> Body:
    """Return a reply without the fields that only a reply has."""
    return without(reply, *_OUTPUT_FIELDS)


def without_reasoning(reply: Body) -> Body:
    """Return a reply without its reasoning and signatures."""
    bare = without(reply, *_STATE_FIELDS)
    if "reasoning_content" in reply:  # DeepSeek refuses a reply without the field, where tools are in use
        bare["reasoning_content"] = ""
    if reply.get("tool_calls"):
        bare["tool_calls"] = [without(call, *_STATE_FIELDS) for call in reply["tool_calls"]]
    if isinstance(reply.get("content"), list):
        bare["content"] = [part for part in reply["content"] if part.get("type") not in REASONING_PARTS] or ""
    protocol = protocol_of(reply)
    return with_layout(bare, protocol, _without_reasoning_blocks(layout_of(reply), protocol)) if protocol else bare


def _without_reasoning_blocks(layout: list[Body], protocol: str) -> list[Body]:
    kept = [block for block in layout if block.get("type") not in REASONING_PARTS]
    if protocol != "responses" or len(kept) == len(layout):
        return kept
    # OpenAI refuses an item's id without the reasoning that came before it, and its own tools' items need their ids.
    if any(block.get("type", "message") not in _PLAIN_ITEMS for block in layout):
        return layout
    return [without(block, "id", "status") if SLOT in block else block for block in kept]


def for_another_model(reply: Body) -> Body:
    """Return a reply with only its words and tool calls, which every provider takes."""
    plain = {field: reply[field] for field in _STANDARD_FIELDS if reply.get(field)}
    text = spoken(reply) or reply.get("refusal")
    if "tool_calls" not in plain:
        return plain | {"content": text or ""}
    calls = [
        {key: call[key] for key in ("id", "type", "function", "custom") if key in call} for call in plain["tool_calls"]
    ]
    return plain | {"content": text or None, "tool_calls": calls}


def refuses_reasoning(error: str) -> bool:
    """Say whether a server's error is that it cannot verify some reasoning, as when the prompt has changed."""
    return bool(_INVALID.search(error))


def demands_reasoning(error: str) -> bool:
    """Say whether a server's error is that a reply lacks `reasoning_content`, as another model's does."""
    return bool(_MISSING.search(error))
