"""Takes out or shortens a model's reasoning and signatures, so that they never cost the conversation its place."""

from dataclasses import replace

from bethink.context.turns import Entry, Group
from bethink.facts.hidden import GAP
from bethink.models.counters import Counter
from bethink.records.messages import Body
from bethink.text.content import REASONING_FIELDS, REASONING_PARTS

# Where gateways and Gemini keep the same, on a message or on a tool call.
_STATE_FIELDS = (
    *REASONING_FIELDS,
    "reasoning_details",
    "thinking_blocks",
    "thought_signature",
    "extra_content",
    "provider_specific_fields",
)


def without_reasoning(turn: Group) -> Group:
    """Return a turn with only what was said and done in it."""
    return [_plain(item) if item.role == "assistant" else item for item in turn]


def with_reasoning_clipped(item: Entry, most: int, counter: Counter) -> Entry:
    """Keep only the last `most` tokens of a reply's unsigned reasoning, since its conclusions are at the end."""
    changed = {}
    for field in REASONING_FIELDS:
        text = item.body.get(field)
        if isinstance(text, str) and (size := counter.text(text)) > most:
            changed[field] = GAP + text[len(text) - len(text) * max(most, 0) // size :]
    return replace(item, body=item.body | changed, clipped=True) if changed else item


def _plain(item: Entry) -> Entry:
    body = _without_state(item.body)
    if isinstance(content := body.get("content"), list):
        body["content"] = [part for part in content if part.get("type") not in REASONING_PARTS] or content
    if calls := body.get("tool_calls"):
        body["tool_calls"] = [_without_state(call) for call in calls]
        if "reasoning_content" in item.body:  # DeepSeek refuses a tool call without the field
            body["reasoning_content"] = ""
    return item if body == item.body else replace(item, body=body)


def _without_state(fields: Body) -> Body:
    return {key: value for key, value in fields.items() if key not in _STATE_FIELDS}
