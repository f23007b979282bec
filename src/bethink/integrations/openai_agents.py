"""A session for the OpenAI Agents SDK, with recall."""

import asyncio
import json
import threading
import uuid
from collections.abc import Sequence
from typing import Any, cast

from bethink.errors import needing
from bethink.integrations import convert
from bethink.integrations.adapter import Bridge, MessageFormat
from bethink.integrations.scopes import AnyScope, plain
from bethink.records.messages import INSTRUCTION_ROLES, NATIVE, Body
from bethink.records.names import checked_name
from bethink.text.content import spoken, text_field

with needing("The Agents SDK session", "openai-agents"):
    from agents import (
        Agent,
        AgentOutputSchema,
        AgentOutputSchemaBase,
        Handoff,
        RunConfig,
        RunContextWrapper,
        SessionSettings,
        TResponseInputItem,
        handoff,
    )
    from agents.memory import SessionABC
    from agents.run import CallModelData, ModelInputData

Items = list[Any]
"""One message: an item, or all that the model put out in one step, since a call and its reasoning go together."""

_LATEST_ITEMS = 100
_ATTACHMENTS = ("input_image", "input_file", "input_audio", "computer_screenshot")


class BethinkSession(SessionABC):
    """One conversation of one user. Pass it to a run together with its `run_config()`."""

    def __init__(self, scope: AnyScope, session_id: str, *, window: int = 8192, reserve: int = 1000) -> None:
        self.session_id = checked_name(session_id, "session_id")
        self._scope, self._window, self._reserve = plain(scope), window, reserve
        self._bridge = Bridge(_DIALECT, self._scope, self.session_id)
        self._popping = threading.Lock()

    def run_config(self, **options: Any) -> RunConfig:
        """A session is never shown the question, so recall needs this too. Takes the keywords of `RunConfig`."""
        options.setdefault("session_settings", SessionSettings(limit=_LATEST_ITEMS))
        return RunConfig(call_model_input_filter=self.fit, **options)

    async def fit(self, data: CallModelData[Any]) -> ModelInputData:
        """A `call_model_input_filter`. What it adds goes to the model, and never into the session."""
        served = await data.agent.get_mcp_tools(RunContextWrapper(data.context))
        return await asyncio.to_thread(self._fit, data.model_data, data.agent, served)

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        return await asyncio.to_thread(self._latest, None if limit is None or limit < 0 else limit)

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        await asyncio.to_thread(self._add, _messages(items))

    async def pop_item(self) -> TResponseInputItem | None:
        """The item is retracted, which keeps it out of every recall and prompt."""
        return await asyncio.to_thread(self._pop)

    async def clear_session(self) -> None:
        """Erases the conversation for good, with all that was learned from it."""
        await asyncio.to_thread(self._scope.erase, session=self.session_id)

    def _add(self, messages: Sequence[Items]) -> None:
        # A new question follows a run that failed, or else the first prompt of a streamed run.
        if self._bridge.guard and messages and _role(messages[-1][0]) == "user":
            self._bridge.begin()
        self._bridge.relay(messages, list)

    def _latest(self, limit: int | None) -> Items:
        stored = self._scope.messages(session=self.session_id, last=limit)
        return [item for message in stored for item in _write(message.body)][-limit if limit else None :]

    def _pop(self) -> TResponseInputItem | None:
        with self._popping:
            for message in self._scope.messages(session=self.session_id, last=1):
                *rest, last = _write(message.body)
                self._bridge.append(_messages(rest), list)
                self._scope.retract(message.id)
                return cast(TResponseInputItem, last)
        return None

    def _fit(self, given: ModelInputData, agent: Agent[Any], served: Sequence[Any]) -> ModelInputData:
        if not self._bridge.guard:
            self._bridge.begin()
        messages = _messages(given.input)
        bridge = self._bridge if self._is_ours(messages) else Bridge(_DIALECT, self._scope, uuid.uuid4().hex)
        fitted = bridge.fit(messages, self._window, self._reserve, given.instructions, _schemas(agent, served))
        instructions = "\n\n".join(filter(None, [given.instructions, fitted.standing])) or None
        return ModelInputData([item for items in fitted.items for item in items], instructions)

    def _is_ours(self, messages: Sequence[Items]) -> bool:
        """An agent that is called as a tool inherits the filter. It may recall, but this is not its conversation."""
        asked = [items for items in messages if items[0].get("role") == "user"]
        if len(asked) != 1:
            return True
        stored = self._scope.messages(session=self.session_id, last=len(messages))
        said = self._scope._services.mask(spoken(_read(asked[0])))
        return any(message.role == "user" and spoken(message.body) == said for message in stored)


def _schemas(agent: Agent[Any], served: Sequence[Any]) -> list[Body]:
    tools = [
        {"name": tool.name, "about": getattr(tool, "description", ""), "takes": getattr(tool, "params_json_schema", {})}
        for tool in (*agent.tools, *served)
    ]
    for target in (one if isinstance(one, Handoff) else handoff(one) for one in agent.handoffs):
        tools.append({"name": target.tool_name, "about": target.tool_description, "takes": target.input_json_schema})
    if (form := agent.output_type) not in (None, str):
        form = form if isinstance(form, AgentOutputSchemaBase) else AgentOutputSchema(form)
        tools += [] if form.is_plain_text() else [form.json_schema()]
    return tools


def _role(item: Body) -> str:
    if item.get("call_id") and str(item.get("type")).endswith("_output"):
        return "tool"
    return role if (role := item.get("role")) in ("user", *INSTRUCTION_ROLES) else "assistant"


def _messages(items: Sequence[Any]) -> list[Items]:
    messages: list[Items] = []
    for item in items:
        if messages and _role(item) == _role(messages[-1][0]) == "assistant":
            messages[-1].append(item)
        else:
            messages.append([item])
    return messages


def _field(item: Body) -> str | None:
    """Return the key under which an item holds what was said. What was cut off is kept, but not read."""
    if _role(item) == "tool":
        return "output"
    return "content" if "role" in item and item.get("status") != "incomplete" else None


def _parts(item: Body) -> list[Any]:
    held = item.get(field) if (field := _field(item)) else None
    return held if isinstance(held, list) else [] if held is None else [held]


def _read(items: Items) -> Body:
    texts, attachments, calls, unseen = [], [], [], []
    for item in items:
        for part in _parts(item):
            if (text := _text_of(part)) is None:
                attachments.append(convert.attachment(part.get("image_url"), image=True))
            else:
                texts.append(text)
        if _field(item):
            continue
        if item.get("call_id"):
            arguments = next((item[key] for key in ("arguments", "input", "action", "operation") if key in item), "")
            calls.append(convert.call(item["call_id"], item.get("name") or item.get("type", ""), arguments))
        else:
            unseen.append(item)
    role = _role(items[0])
    answered = items[0]["call_id"] if role == "tool" else None
    return convert.view(role, texts, attachments, unseen, tool_calls=calls, tool_call_id=answered)


def _write(body: Body) -> Items:
    if isinstance(body.get(NATIVE), list):
        return list(body[NATIVE])
    text, role = spoken(body), body["role"]
    if role == "tool":
        return [{"type": "function_call_output", "call_id": body["tool_call_id"], "output": text}]
    calls = [
        {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(arguments, ensure_ascii=False)}
        for id, name, arguments in convert.calls(body)
    ]
    images = [{"type": "input_image", "image_url": url, "detail": "auto"} for url in convert.images(body)]
    content = [_saying(None, text), *images] if images and role == "user" else text
    return [{"role": role, "content": content}] * bool(text or not calls) + calls


def _reword(items: Items, text: str) -> Items:
    """The first item that speaks takes the text, and any other that spoke goes."""
    first, *others = [item for item in items if _field(item)] or [None]
    if first is None:
        return items
    field = _field(first) or ""
    said: Any = text if isinstance(first.get(field), str) else convert.reworded(_parts(first), text, _text_of, _saying)
    if first.get("type") == "shell_call_output":
        said = [{**_parts(first)[-1], "stdout": text, "stderr": ""}]
    return [first | {field: said} if item is first else item for item in items if not any(item is o for o in others)]


def _text_of(part: Any) -> str | None:
    if not isinstance(part, dict):
        return str(part)
    if field := text_field(part):
        return str(part[field])
    return None if part.get("type") in _ATTACHMENTS else json.dumps(part, ensure_ascii=False)


def _saying(part: Any, text: str) -> Body:
    field = text_field(part) if isinstance(part, dict) else None
    return part | {field: text} if field else {"type": "input_text", "text": text}


_DIALECT = MessageFormat(_read, _write, _reword)
