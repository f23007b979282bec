"""OpenAI's Responses, where a reply is a run of items: reasoning, messages and tool calls."""

import json
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from bethink.protocols.codec import Codec, Prompt, function_call, name_and_arguments, reply_text
from bethink.protocols.events import named_event
from bethink.protocols.layout import OWN_FIELDS, filled, layout_for, own_fields, with_layout
from bethink.protocols.parts import content_for
from bethink.protocols.replies import ResponsesReply
from bethink.protocols.values import arguments_text, as_dict, dicts_in, without
from bethink.records.messages import INSTRUCTION_ROLES, SLOT, Body
from bethink.text.content import spoken, text_field

_CALLS = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "computer_call": "action",
    "shell_call": "action",
    "local_shell_call": "action",
    "apply_patch_call": "operation",
    "tool_search_call": "arguments",
}
"""The calls that a client runs, each with the field of its arguments. The provider runs any other."""
_RESULTS = (*(f"{kind}_output" for kind in _CALLS), "tool_search_output")
_STANDING = ("compaction", "additional_tools", "configuration_update")
"""These bear on all that follows them, so an input that has one cannot be trimmed."""
_SEPARATOR = "\n\n"


class ResponsesCodec(Codec):
    """Reads each run of the model's items as one reply, and each tool's output as a tool message."""

    name = "responses"
    path = "responses"
    count_path = "responses/input_tokens"
    items_field = "input"
    system_field = "instructions"
    limit_fields = ("max_output_tokens",)
    reply = ResponsesReply

    def prompt_of(self, request: Body) -> Prompt:
        given = as_dict(request).get("input")
        if isinstance(given, str):
            request = request | {"input": [{"role": "user", "content": given}]}
        elif not given and isinstance(request, dict) and self.holds_history(request):
            return Prompt([], request.get("instructions") or "")
        return super().prompt_of(request)

    def with_prompt(self, request: Body, prompt: Prompt) -> Body:
        # llama.cpp does not know an assistant's message without its type.
        items = [{"type": "message"} | item if item.get("role") == "assistant" else item for item in prompt.items]
        fitted = super().with_prompt(request, Prompt(items, spoken({"content": prompt.system})))
        return fitted if items else without(fitted, "input")

    def holds_history(self, request: Body) -> bool:
        if request.get("previous_response_id") or request.get("conversation"):
            return True
        if request.get("prompt") and not request.get("input"):
            return True
        # The result of an asynchronous call may come turns later.
        return any(item.get("type") in _STANDING or item.get("async") for item in dicts_in(request.get("input")))

    def read_reply(self, reply: Body) -> Body:
        return self._read_reply(dicts_in(reply.get("output")))

    def error_body(self, error: Body, status: int) -> Body:
        return {"error": error | {"param": None}}

    def error_event(self, error: Body, status: int) -> bytes:
        # The protocol has the fields at the top, but OpenAI's own SDK raises only if there is an `error`.
        event = error | self.error_body(error, status) | {"type": "error", "param": None, "sequence_number": 0}
        return named_event(event)

    def _answer_format(self, request: Body) -> Any:
        answer_format = as_dict(as_dict(request.get("text")).get("format"))
        return answer_format if "schema" in answer_format else None

    # Reading

    def _read(self, items: Sequence[Body]) -> list[Body]:
        items = [part for item in items for part in (dicts_in(item.get("output")) if is_response(item) else [item])]
        hosted = {str(item.get("call_id")) for item in items if _kind(item) in _CALLS and not _is_call(item)}

        def role_of(item: Body) -> object:
            if _kind(item) in _RESULTS and item.get("call_id") and str(item["call_id"]) not in hosted:
                return "tool"
            return item.get("role") if _kind(item) == "message" else "assistant"

        bodies = []
        for role, run in groupby(items, role_of):
            if role == "assistant":
                bodies.append(self._read_reply(list(run)))
            else:
                bodies += map(self._read_result if role == "tool" else self._read_message, run)
        return bodies

    def _read_message(self, item: Body) -> Body:
        if "type" not in item:
            return item
        slot = without(item, "role", "content", "at", "metadata", "name") | {SLOT: "content"}
        return with_layout(without(item, *slot), self.name, [slot])

    def _read_result(self, item: Body) -> Body:
        field = "tools" if item["type"] == "tool_search_output" else "output"
        output = item.get(field)
        slot = without(item, field, "at", "metadata") | {SLOT: field}
        if item["type"] == "computer_call_output":
            output = [output]
        elif item["type"] in ("shell_call_output", "tool_search_output"):
            output = arguments_text(output)
        body = {"role": "tool", "tool_call_id": item["call_id"], "content": output or ""}
        return with_layout(body | without(own_fields(item), "id", "name"), self.name, [slot])

    def _read_reply(self, items: Sequence[Body]) -> Body:
        if len(items) == 1 and _is_chat_message(items[0]):
            return items[0]
        texts, calls, layout = [], [], []
        own: Body = {}
        for item in items:
            own |= without(own_fields(item), "id", "name")
            item = without(item, "at", "metadata")
            if _is_call(item):
                call, slot = _read_call(item)
                calls.append(call)
                layout.append(slot)
            elif _kind(item) == "message":
                text, slot = _read_text(item)
                texts.append(text)
                layout.append(slot)
            else:
                layout.append(item)
        body = {"role": "assistant", "content": _SEPARATOR.join(texts) or None, **own}
        return with_layout(body | ({"tool_calls": calls} if calls else {}), self.name, layout)

    # Writing

    def _write(self, bodies: Sequence[Body]) -> list[Body]:
        items: list[Body] = []
        result_types: dict[str, str] = {}
        """For the calls that had no slot: their results must match them, whatever those once were."""
        for body in bodies:
            layout = layout_for(body, self.name)
            if body["role"] == "assistant":
                pairs = filled(layout, reply_text(body), _SEPARATOR, body.get("tool_calls") or ())
                items += [_write_item(*pair) for pair in pairs] or [{"role": "assistant", "content": ""}]
                slotless = [call for block, call in pairs if not block and isinstance(call, dict)]
                result_types = {call["id"]: f"{_call_type(call)}_output" for call in slotless}
            elif body["role"] == "tool":
                kind = result_types.get(body["tool_call_id"])
                slot = layout[0] if layout and not kind else {"type": kind or "function_call_output"}
                items.append(self._write_result(body, slot))
            else:
                role = body["role"] if body["role"] in INSTRUCTION_ROLES else "user"
                fields = without(layout[0], SLOT) if layout else {}
                items.append(fields | {"role": role, "content": content_for(self.name, body["content"] or "")})
        return items

    def _write_result(self, body: Body, slot: Body) -> Body:
        content = body["content"] or ""
        item, kind = without(slot, SLOT) | {"call_id": body["tool_call_id"]}, slot.get("type")
        if kind == "computer_call_output":
            return item | {"output": next((part for part in dicts_in(content) if not text_field(part)), {})}
        if kind == "shell_call_output":
            clipped = [{"stdout": spoken(body), "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}]
            return item | {"output": _parsed(spoken(body), clipped)}
        if kind == "tool_search_output":
            return item | {"tools": _parsed(spoken(body), [])}
        if any(part.get("type") == "computer_screenshot" for part in dicts_in(content)):  # only that tool takes one
            content = content_for("chat", content)
        return item | {"output": content_for(self.name, content)}


def is_response(item: Body) -> bool:
    """Say whether a value is a whole response, and not one of its items."""
    return item.get("object") == "response"


def is_item(item: Body) -> bool:
    """Say whether a value can only be an item of this protocol."""
    if "role" not in item:
        return "type" in item or is_response(item)
    kinds = {str(part.get("type")) for part in dicts_in(item.get("content"))}
    # Anthropic's replies have the type "message" too.
    is_typed = "type" in item and "stop_reason" not in item and "text" not in kinds
    return is_typed or bool(kinds & {"input_text", "output_text", "input_image", "input_file"})


def referenced_ids(items: Sequence[Body]) -> list[str]:
    """Return the ids of the items that an input only refers to."""
    return [item["id"] for item in items if _kind(item) == "item_reference" and isinstance(item.get("id"), str)]


def resolved(items: Sequence[Body], known: Mapping[str, Body]) -> list[Body]:
    """Return an input with each reference to a known item replaced by that item."""
    return [known.get(str(item.get("id")), item) if _kind(item) == "item_reference" else item for item in items]


def _kind(item: Body) -> str:
    return str(item.get("type") or ("message" if "role" in item else "item_reference"))


def _call_type(call: Body) -> str:
    return "custom_tool_call" if call.get("custom") else "function_call"


def _is_chat_message(item: Body) -> bool:
    return item.keys() <= {"role", "content", *OWN_FIELDS} and isinstance(item.get("content"), str)


def _is_call(item: Body) -> bool:
    is_hosted = item.get("execution") == "server" or "container_id" in as_dict(item.get("environment"))
    return _kind(item) in _CALLS and not is_hosted


def _read_call(item: Body) -> tuple[Body, Body]:
    """Return a call as a chat tool call, and its slot."""
    kind = item["type"]
    field = "actions" if item.get("actions") else _CALLS[kind]
    arguments, slot = item.get(field), without(item, field) | {SLOT: field}
    if kind == "custom_tool_call":
        custom = {"name": item.get("name"), "input": arguments}
        return {"id": item.get("call_id"), "type": "custom", "custom": custom}, slot
    if kind == "function_call":
        return function_call(item.get("call_id"), item.get("name"), arguments), slot
    return function_call(item.get("call_id"), kind, arguments_text(arguments)), slot


def _read_text(item: Body) -> tuple[str, Body]:
    """Return the text of an assistant's message item, and its slot."""
    content, slot = item.get("content"), without(item, "content")
    if isinstance(content, str):
        return content, slot | {SLOT: len(content)}
    parts = dicts_in(content)
    text = "".join(part[field] for part in parts if (field := text_field(part)))
    field = text_field(parts[0]) if len(parts) == 1 else None
    part = parts[0] | {field: ""} if field else {"type": "output_text", "text": "", "annotations": []}
    return text, slot | {SLOT: len(text), "content": [part]}


def _write_item(block: Body, filling: str | Body | None) -> Body:
    """Return one item of a reply, from a pair that `filled` made."""
    item = without(block, SLOT)
    if filling is None:
        return item
    if isinstance(filling, str):
        parts = [part | {text_field(part) or "text": filling} for part in dicts_in(item.get("content"))]
        return {"role": "assistant", **item, "content": parts or filling}
    name, arguments = name_and_arguments(filling)
    if not block:
        kind = _call_type(filling)
        return {"type": kind, "call_id": filling["id"], "name": name, _CALLS[kind]: arguments}
    is_text = block.get("type") in ("function_call", "custom_tool_call")
    return item | {str(block[SLOT]): arguments if is_text else _parsed(arguments, {})}


def _parsed(text: str, otherwise: Any) -> Any:
    """Return the value of some JSON, or `otherwise` if clipping has broken it."""
    try:
        return json.loads(text)
    except ValueError:
        return otherwise
