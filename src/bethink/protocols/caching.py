"""Marks the parts of a Messages request that the next request will repeat. Nothing is cached without a mark."""

from typing import Any

from bethink.protocols.values import dicts_in
from bethink.records.messages import Body

_MARK = "cache_control"
_MARKABLE = ("text", "image", "document", "tool_use", "tool_result")


def with_cache_marks(fitted: Body, original: Body) -> Body:
    """Return a fitted request with up to three marks, of the four allowed, unless the client has set any itself.

    They end the system text, the earlier turns, and the work on this turn if tools may continue it. A question is not
    marked otherwise, because the next request has it without what was recalled for it.
    """
    if _is_marked(original) or _is_marked(fitted):
        return fitted
    messages = list(fitted["messages"])
    asked = max((at for at, message in enumerate(messages) if _is_question(message)), default=0)
    ends = {asked - 1, len(messages) - 1 if fitted.get("tools") else -1} - {-1}
    for at in ends:
        messages[at] = messages[at] | {"content": _marked(messages[at]["content"])}
    system = {"system": _marked(fitted["system"])} if fitted.get("system") else {}
    return fitted | system | {"messages": messages}


def _is_marked(request: Body) -> bool:
    contents = [message.get("content") for message in dicts_in(request["messages"])]
    blocks = [block for value in (request.get("tools"), request.get("system"), *contents) for block in dicts_in(value)]
    nested = [inner for block in blocks for inner in dicts_in(block.get("content"))]
    return any(holder.get(_MARK) for holder in (request, *blocks, *nested))


def _is_question(message: Body) -> bool:
    blocks = dicts_in(message["content"])
    return message["role"] == "user" and not any(block.get("type") == "tool_result" for block in blocks)


def _marked(content: Any) -> list[Body]:
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else list(content)
    for at in reversed(range(len(blocks))):
        if blocks[at].get("type") in _MARKABLE:
            blocks[at] = blocks[at] | {_MARK: {"type": "ephemeral"}}
            break
    return blocks
