"""Anthropic's Messages, where tool calls, their results and thinking are blocks of a message's content."""

import re
from collections.abc import Sequence
from itertools import groupby, zip_longest
from typing import Any

from bethink.protocols.caching import with_cache_marks
from bethink.protocols.codec import Codec, Prompt, function_call, is_only_memory, name_and_arguments, reply_text
from bethink.protocols.layout import filled, layout_for, own_fields, protocol_of, with_layout
from bethink.protocols.parts import content_for
from bethink.protocols.replies import MessagesReply
from bethink.protocols.values import arguments_text, as_dict, dicts_in, json_object, without
from bethink.records.messages import INSTRUCTION_ROLES, PROVIDER_STATE, SLOT, Body
from bethink.text.content import spoken, without_spans
from bethink.text.quoting import STAND_INS, with_text_before
from bethink.text.spans import divide

_OWN_BLOCKS = ("redacted_thinking", "search_result", "compaction")
_NOT_IN_AN_ID = re.compile(r"[^A-Za-z0-9_-]")
_LEAST_THINKING = 1024
_EMPTY = "…"
"""Stands for a message with nothing in it, which the protocol refuses."""
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
}


class MessagesCodec(Codec):
    """Reads `tool_use` blocks as tool calls, and each `tool_result` block as a tool message."""

    name = "messages"
    path = "messages"
    count_path = "messages/count_tokens"
    system_field = "system"
    limit_fields = ("max_tokens",)
    reply = MessagesReply

    def write(self, bodies: Sequence[Body], system: Any = None) -> Prompt:
        # A caller who sends no system text through us would not know to look for it.
        if system is None and len(bodies) > 1 and is_only_memory(bodies[0]) and bodies[1]["role"] == "user":
            bodies = [with_text_before(bodies[1], spoken(bodies[0])), *bodies[2:]]
        return super().write(bodies, system)

    def with_prompt(self, request: Body, prompt: Prompt) -> Body:
        return with_cache_marks(super().with_prompt(request, prompt), request)

    def with_max_tokens(self, request: Body, most: int) -> Body:
        """The budget for thinking must stay under the limit."""
        thinking = as_dict(request.get("thinking"))
        if isinstance(budget := thinking.get("budget_tokens"), int) and budget >= most:
            request = request | {"thinking": thinking | {"budget_tokens": max(most * 3 // 4, _LEAST_THINKING)}}
        return super().with_max_tokens(request, most)

    def users(self, request: Body) -> list[object]:
        user = as_dict(request.get("metadata")).get("user_id")
        # Some agents put a JSON record of their device and session here, which would make each session a new user.
        return [] if user is None or json_object(str(user)) else [user]

    def holds_history(self, request: Body) -> bool:
        contents = (dicts_in(message.get("content")) for message in dicts_in(request.get("messages")))
        return any(block.get("type") == "compaction" for blocks in contents for block in blocks)

    def is_prefill(self, last: Body) -> bool:
        return last.get("role") == "assistant" and PROVIDER_STATE not in last

    def read_reply(self, reply: Body) -> Body:
        body = self._read_reply([reply | {"content": _blocks(reply.get("content"))}])
        return body if PROVIDER_STATE in body else {"role": "assistant", "content": spoken(body)}

    def error_body(self, error: Body, status: int) -> Body:
        kind = _ERROR_TYPES.get(status, "invalid_request_error" if status < 500 else "api_error")
        return {"type": "error", "error": error | {"type": kind}}

    def _answer_format(self, request: Body) -> Any:
        return as_dict(request.get("output_config")).get("format")

    # Reading

    def _read(self, items: Sequence[Body]) -> list[Body]:
        bodies = []
        for is_reply, run in groupby(items, lambda item: item.get("role") == "assistant"):
            if is_reply:
                bodies.append(self._read_reply(list(run)))
            else:
                bodies += [body for item in run for body in self._read_results(item)]
        return bodies

    def _read_reply(self, messages: Sequence[Body]) -> Body:
        """Read an assistant's messages that follow one another, which the protocol takes as one."""
        first = messages[0]
        # The id of a reply, as it came from the provider, is not the caller's.
        own = without(own_fields(first), "id") if "stop_reason" in first else own_fields(first)
        if len(messages) == 1 and _is_plain(first.get("content")):
            return {"role": "assistant", "content": first.get("content"), **own}
        texts, calls, layout = [], [], []
        for block in (block for message in messages for block in _blocks(message.get("content"))):
            if block.get("type") == "text" and isinstance(block.get("text"), str):
                texts.append(block["text"])
                layout.append(without(block, "text") | {SLOT: len(block["text"])})
            elif block.get("type") == "tool_use":
                calls.append(function_call(block.get("id"), block.get("name"), arguments_text(block.get("input", {}))))
                layout.append(without(block, "input") | {SLOT: "input"})
            else:
                layout.append(block)
        body = {"role": "assistant", "content": "".join(texts) or None, **own}
        return with_layout(body | ({"tool_calls": calls} if calls else {}), self.name, layout)

    def _read_results(self, message: Body) -> list[Body]:
        """Return a tool message for each result in a user's message, and then what the user has added."""
        blocks = dicts_in(message.get("content"))
        results = [block for block in blocks if block.get("type") == "tool_result"]
        if not results:
            return [message]
        added = [block for block in blocks if block.get("type") != "tool_result"]
        layouts = [[without(block, "content") | {SLOT: "content"}] for block in results]
        # An agent's reminder to its model does not begin a new turn.
        if all(map(_is_reminder, added)):
            layouts[-1] += added
            added = []
        shared = without(own_fields(message), "id", "name")
        bodies = []
        for block, layout in zip(results, layouts, strict=True):
            body = {"role": "tool", "tool_call_id": block.get("tool_use_id"), "content": block.get("content") or ""}
            bodies.append(with_layout(body | shared, self.name, layout))
        if added:
            bodies.append(with_layout(without(message, "id") | {"content": added}, self.name, []))
        if "id" in message:
            bodies[-1]["id"] = message["id"]
        return bodies

    # Writing

    def _write(self, bodies: Sequence[Body]) -> list[Body]:
        messages: list[Body] = []
        ids = _CallIds()
        follows_result = False
        for body, following in zip_longest(bodies, bodies[1:]):
            role, layout = body["role"], layout_for(body, self.name)
            if follows_result and following and came_with_results(following) and spoken(body) == STAND_INS.get(role):
                continue
            if role == "assistant":
                content = self._write_reply(body, layout, ids)
            elif role == "tool":
                content = self._write_result(body, layout, ids)
            else:
                content = self._content(body["content"]) or _EMPTY
            if follows_result and role in ("tool", "user"):
                messages[-1]["content"] += _blocks(content)
            else:
                written = "system" if role in INSTRUCTION_ROLES else "assistant" if role == "assistant" else "user"
                messages.append({"role": written, "content": content})
            follows_result = role == "tool"
        return messages

    def _write_reply(self, body: Body, layout: list[Body], ids: "_CallIds") -> Any:
        text, calls = reply_text(body), body.get("tool_calls") or ()
        if not (layout or calls):
            is_unchanged = _is_plain(body.get("content")) and text == spoken(body)
            if text.strip():
                return body["content"] if is_unchanged else text
            return _EMPTY
        blocks = []
        for block, filling in filled(layout, text if layout else text.strip(), "", calls):
            fields = without(block, SLOT)
            if filling is None:
                blocks.append(fields)
            elif isinstance(filling, str):
                blocks.append({"type": "text", "text": filling, **fields})
            else:
                name, arguments = name_and_arguments(filling)
                given = json_object(arguments) or ({"input": arguments} if arguments.strip("{} \n") else {})
                blocks.append(
                    fields | {"type": "tool_use", "id": ids.of_call(filling["id"]), "name": name, "input": given}
                )
        return blocks or _EMPTY

    def _write_result(self, body: Body, layout: list[Body], ids: "_CallIds") -> list[Body]:
        slot, *reminders = layout or [{}]
        block = without(slot, SLOT) | {"type": "tool_result", "tool_use_id": ids.of_result(body["tool_call_id"])}
        content = self._content(body["content"])
        return [block | {"content": content} if content else block, *reminders]

    def _content(self, content: Any) -> Any:
        if not isinstance(content, list):
            return content
        return [block for block in content_for(self.name, content) if block.get("text") != ""]


class _CallIds:
    """Gives each tool call an id that is unique and has no punctuation, which another provider's need not be."""

    def __init__(self) -> None:
        self._latest: dict[str, str] = {}
        self._used: set[str] = set()

    def of_call(self, id: str) -> str:
        valid = _NOT_IN_AN_ID.sub("_", id) or "call"
        while valid in self._used:
            valid = f"{valid}_{len(self._used)}"
        self._used.add(valid)
        self._latest[id] = valid
        return valid

    def of_result(self, id: str) -> str:
        return self._latest.get(id, id)


def has_own_blocks(message: Body) -> bool:
    """Say whether a message can only be of this protocol."""
    for block in dicts_in(message.get("content")):
        kind = str(block.get("type"))
        if (
            kind.endswith(("tool_use", "tool_result"))
            or kind in _OWN_BLOCKS
            or "signature" in block
            or "source" in block
        ):
            return True
    return "stop_reason" in message and message.get("type") == "message"


def came_with_results(body: Body) -> bool:
    """Say whether a user's words shared their message with tool results. To the provider, they continue the turn."""
    return body["role"] == "user" and protocol_of(body) == "messages"


def _is_reminder(block: Body) -> bool:
    """Say whether a block is text with none of the user's own words."""
    text = block.get("text")
    return (
        isinstance(text, str) and not without_spans(text, divide(text, "user").spans, ("attached", "wrapping")).strip()
    )


def _is_plain(content: object) -> bool:
    """Say whether content is a chat message's too: a string, or one text without citations."""
    if not isinstance(content, list):
        return True
    return len(content) == 1 and as_dict(content[0]).get("type") == "text" and not content[0].get("citations")


def _blocks(content: object) -> list[Body]:
    return [{"type": "text", "text": content}] if content and isinstance(content, str) else dicts_in(content)
