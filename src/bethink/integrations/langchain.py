"""Middleware that gives a LangChain agent a memory."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Annotated, Any, NotRequired

from bethink.errors import needing
from bethink.integrations import convert
from bethink.integrations.adapter import Bridge, MessageFormat
from bethink.integrations.erase_guard import EraseGuard
from bethink.integrations.scopes import Whose, scope_for
from bethink.records.messages import Body
from bethink.records.names import session_named
from bethink.text.content import spoken

with needing("The LangChain middleware", "langchain"):
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
    from langchain.agents.middleware.types import PrivateStateAttr
    from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
    from langchain_core.tools import BaseTool
    from langchain_core.utils.function_calling import convert_to_openai_tool
    from langgraph.config import get_config
    from langgraph.runtime import Runtime

_HOW = 'give its context a user_id, or pass config={"configurable": {"user_id": ...}}'
_MEDIA = ("image", "audio", "video", "file")
# With this, LangChain's retry middleware passes an error off as the model's reply.
_GAVE_UP = "Model call failed after "


class _State(AgentState[Any]):
    # In the checkpoint, because another process may resume an interrupted run.
    bethink_flight: NotRequired[Annotated[list[int], PrivateStateAttr]]


class BethinkMiddleware(AgentMiddleware[AgentState[Any], Any, Any]):
    """The run's `user_id` is the user and its `thread_id` the session. A function is given the run's Runtime."""

    state_schema = _State

    def __init__(self, memory: Whose[Runtime[Any]], *, window: int = 8192, reserve: int = 1000) -> None:
        self._whose, self._window, self._reserve = memory, window, reserve

    def before_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any]:
        return {"bethink_flight": list(EraseGuard.start(self._bridge(state, runtime).scope))}

    async def abefore_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any]:
        return await asyncio.to_thread(self.before_agent, state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._fitted(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(await asyncio.to_thread(self._fitted, request))

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """Only now is a reply final: other middleware may have retried, edited or refused it."""
        _record(self._bridge(state, runtime), state["messages"])

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await asyncio.to_thread(self.after_agent, state, runtime)

    def _fitted(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        bridge, history = self._bridge(request.state, request.runtime), request.state["messages"]
        if history and isinstance(history[-1], ToolMessage):  # a long run may be summarised before it ends
            _record(bridge, history)
        given = [*([request.system_message] if request.system_message else []), *request.messages]
        tools = [convert_to_openai_tool(tool) if isinstance(tool, BaseTool) else tool for tool in request.tools]
        fitted = bridge.fit(given, self._window, self._reserve, tools=tools + _forms(request), catch_up=True)
        messages: list[Any] = fitted.items
        system = messages.pop(0) if isinstance(messages[0], SystemMessage) else None
        if standing := fitted.standing:
            system = _reword(system, f"{spoken(_read(system))}\n\n{standing}") if system else SystemMessage(standing)
        return request.override(system_message=system, messages=messages)

    def _bridge(self, state: Mapping[str, Any], runtime: Runtime[Any]) -> Bridge[Any]:
        context, configured = runtime.context, get_config().get("configurable", {})
        user = context.get("user_id") if isinstance(context, Mapping) else getattr(context, "user_id", None)
        user, thread = configured.get("user_id") if user is None else user, configured.get("thread_id")
        session = session_named(None if thread is None else str(thread))
        guard = EraseGuard(*state.get("bethink_flight", ()))
        return Bridge(_DIALECT, scope_for(self._whose, runtime, user, _HOW), session, guard)


def _record(bridge: Bridge[Any], messages: Sequence[BaseMessage]) -> None:
    """An application's own ids may repeat, in another thread or for an edited message."""
    first = next((message for message in messages if isinstance(message, HumanMessage)), None)
    opening = first and first.id and ascii((bridge.scope.namespace, bridge.session, first.id, _read(first)))
    bridge.record(messages, hashlib.sha256(opening.encode()).hexdigest()[:32] if opening else None)


def _forms(request: ModelRequest[Any]) -> list[Body]:
    """The schemas of a structured reply."""
    form = request.response_format
    if specs := getattr(form, "schema_specs", None) or [*filter(None, [getattr(form, "schema_spec", None)])]:
        return [spec.json_schema for spec in specs]
    return [convert_to_openai_tool(schema)] if (schema := getattr(form, "schema", None)) else []


def _read(message: BaseMessage) -> Body:
    parts = [message.content] if isinstance(message.content, str) else message.content
    texts = [text for part in parts if (text := _text_of(part)) is not None]
    blocks: list[Any] = message.content_blocks if len(texts) < len(parts) else []
    attachments = [_attachment(block) for block in blocks if block["type"] in _MEDIA]
    unseen = [block for block in blocks if block["type"] not in ("text", "tool_call", *_MEDIA)]
    unseen += filter(None, [message.additional_kwargs.get("reasoning_content")])
    if isinstance(message, AIMessage):
        made: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
        calls = [convert.call(one["id"] or "", one["name"] or "", one["args"]) for one in made]
        failed = bool(texts) and texts[0].startswith(_GAVE_UP) and not message.response_metadata
        return convert.view("assistant", texts, attachments, unseen, tool_calls=calls, failed=failed)
    if isinstance(message, ToolMessage):
        return convert.view("tool", texts, attachments, unseen, tool_call_id=message.tool_call_id)
    # A summary is sent as the user's message, though they never said it.
    written = isinstance(message, SystemMessage) or message.additional_kwargs.get("lc_source") == "summarization"
    role = "system" if written else getattr(message, "role", "user")
    return convert.view(role, texts, attachments, unseen, name=message.name)


def _attachment(block: Body) -> Body:
    data = "base64" in block and f"data:{block.get('mime_type')};base64,{block['base64']}"
    return convert.attachment(data or block.get("url"), image=block["type"] == "image")


def _write(body: Body) -> BaseMessage:
    text = spoken(body)
    if body["role"] == "assistant":
        return AIMessage(text, tool_calls=[{"id": id, "name": name, "args": a} for id, name, a in convert.calls(body)])
    if body["role"] == "tool":
        return ToolMessage(text, tool_call_id=body["tool_call_id"])
    images: list[Any] = [convert.attachment(url, image=True) for url in convert.images(body)]
    return HumanMessage([_saying(None, text)] * bool(text) + images if images else text, name=body.get("name"))


def _reword(message: BaseMessage, text: str) -> BaseMessage:
    content = text if isinstance(message.content, str) else convert.reworded(message.content, text, _text_of, _saying)
    return message.model_copy(update={"content": content})


def _text_of(part: str | Body) -> str | None:
    return part if isinstance(part, str) else part.get("text") if part.get("type") == "text" else None


def _saying(part: str | Body | None, text: str) -> str | Body:
    return text if isinstance(part, str) else {"type": "text", **(part or {}), "text": text}


_DIALECT = MessageFormat(_read, _write, _reword)
