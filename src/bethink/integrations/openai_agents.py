"""A session for the OpenAI Agents SDK, with recall."""

import asyncio
import json
import threading
import uuid
import weakref
from collections.abc import Sequence
from typing import Any, cast

from bethink import MessageFormat
from bethink.errors import needing
from bethink.integrations import convert
from bethink.integrations.convert import INSTRUCTION_ROLES, NATIVE, Body, spoken, text_field
from bethink.integrations.scopes import AnyScope, sync_scope
from bethink.records.defaults import DEFAULT_RESERVE, DEFAULT_WINDOW
from bethink.records.names import checked_name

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
    """One conversation of one user. Pass it to a run together with its `run_config()`.

    The SDK passes a run's context as `wrapper` if all four history methods take it, which shows when a run begins.
    """

    def __init__(
        self, scope: AnyScope, session_id: str, *, window: int = DEFAULT_WINDOW, reserve: int = DEFAULT_RESERVE
    ) -> None:
        self.session_id = checked_name(session_id, "session_id")
        self._scope, self._window, self._reserve = sync_scope(scope), window, reserve
        self._conversation = self._scope.conversation(_FORMAT, session=self.session_id)
        self._run: weakref.ref[RunContextWrapper[Any]] | None = None
        self._popping = threading.Lock()

    def run_config(self, **options: Any) -> RunConfig:
        """Return the configuration that recalls and fits each prompt. Takes the keywords of `RunConfig`."""
        options.setdefault("session_settings", SessionSettings(limit=_LATEST_ITEMS))
        return RunConfig(call_model_input_filter=self.fit, **options)

    async def fit(self, data: CallModelData[Any]) -> ModelInputData:
        """Fit a prompt, as a `call_model_input_filter`. What it adds goes to the model, and not into the session."""
        served = await data.agent.get_mcp_tools(RunContextWrapper(data.context))
        return await asyncio.to_thread(self._fit, data.model_data, data.agent, served)

    async def get_items(
        self, limit: int | None = None, *, wrapper: RunContextWrapper[Any] | None = None
    ) -> list[TResponseInputItem]:
        """Return the latest `limit` items, oldest first."""
        if wrapper is not None and (self._run is None or self._run() is not wrapper):
            self._run = weakref.ref(wrapper)
            await asyncio.to_thread(self._conversation.begin)
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        return await asyncio.to_thread(self._latest, None if limit is None or limit < 0 else limit)

    async def add_items(
        self, items: list[TResponseInputItem], *, wrapper: RunContextWrapper[Any] | None = None
    ) -> None:
        """Store items, unless their run has met an erasure."""
        await asyncio.to_thread(self._add, _messages(items))

    async def pop_item(self, *, wrapper: RunContextWrapper[Any] | None = None) -> TResponseInputItem | None:
        """Retract the last item, which keeps it out of every recall and prompt, and return it."""
        return await asyncio.to_thread(self._pop)

    async def clear_session(self, *, wrapper: RunContextWrapper[Any] | None = None) -> None:
        """Erase the conversation for good, with all that was learned from it."""
        await asyncio.to_thread(self._scope.erase, session=self.session_id)

    def _add(self, messages: Sequence[Items]) -> None:
        # A new question follows a run that failed, or else the first prompt of a streamed run.
        if self._conversation.guard and messages and _role(messages[-1][0]) == "user":
            self._conversation.begin()
        self._conversation.append_output(messages, list)

    def _latest(self, limit: int | None) -> Items:
        stored = self._scope.messages(session=self.session_id, last=limit)
        items = [item for message in stored for item in _write(message.body)]
        return items[-limit:] if limit else items

    def _pop(self) -> TResponseInputItem | None:
        with self._popping:
            for message in self._scope.messages(session=self.session_id, last=1):
                *rest, last = _write(message.body)
                self._conversation.append(_messages(rest), list)
                self._scope.retract(message.id)
                return cast(TResponseInputItem, last)
        return None

    def _fit(self, given: ModelInputData, agent: Agent[Any], served: Sequence[Any]) -> ModelInputData:
        if not self._conversation.guard:
            self._conversation.begin()
        messages = _messages(given.input)
        conversation = self._conversation
        if not self._is_ours(messages):
            conversation = self._scope.conversation(_FORMAT, session=uuid.uuid4().hex)
        fitted = conversation.fit(
            messages,
            window=self._window,
            reserve=self._reserve,
            instructions=given.instructions,
            tools=_schemas(agent, served),
        )
        instructions = "\n\n".join(filter(None, [given.instructions, fitted.known])) or None
        return ModelInputData([item for items in fitted.items for item in items], instructions)

    def _is_ours(self, messages: Sequence[Items]) -> bool:
        """Say whether a prompt is of this session. An agent that is called as a tool inherits the filter."""
        asked = [items for items in messages if items[0].get("role") == "user"]
        if len(asked) != 1:
            return True
        stored = self._scope.messages(session=self.session_id, last=len(messages))
        return any(self._conversation.same(message.body, asked[0]) for message in stored if message.role == "user")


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
    field = _field(item)
    held = item.get(field) if field else None
    if held is None:
        return []
    return held if isinstance(held, list) else [held]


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
    content = [_with_text(None, text), *images] if images and role == "user" else text
    return [{"role": role, "content": content}, *calls] if text or not calls else calls


def _reword(items: Items, text: str) -> Items:
    """Put the text in the first item that has any, and drop the others that have."""
    first, *others = [item for item in items if _field(item)] or [None]
    if first is None:
        return items
    field = _field(first) or ""
    said: Any = (
        text if isinstance(first.get(field), str) else convert.reworded(_parts(first), text, _text_of, _with_text)
    )
    if first.get("type") == "shell_call_output":
        said = [{**_parts(first)[-1], "stdout": text, "stderr": ""}]
    return [first | {field: said} if item is first else item for item in items if not any(item is o for o in others)]


def _text_of(part: Any) -> str | None:
    if not isinstance(part, dict):
        return str(part)
    if field := text_field(part):
        return str(part[field])
    return None if part.get("type") in _ATTACHMENTS else json.dumps(part, ensure_ascii=False)


def _with_text(part: Any, text: str) -> Body:
    field = text_field(part) if isinstance(part, dict) else None
    return part | {field: text} if field else {"type": "input_text", "text": text}


_FORMAT = MessageFormat(_read, _write, _reword)
