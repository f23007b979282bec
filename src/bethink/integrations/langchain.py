"""Middleware that gives a LangChain agent a memory."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any, NotRequired

from bethink import Conversation, EraseGuard, MessageFormat, Scope
from bethink.errors import needing
from bethink.integrations import convert
from bethink.integrations.convert import Body, spoken
from bethink.integrations.scopes import ScopeSource, scope_for
from bethink.records.defaults import DEFAULT_RESERVE, DEFAULT_WINDOW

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
    # The run's EraseGuard. It is in the checkpoint, because another process may resume an interrupted run.
    bethink_flight: NotRequired[Annotated[list[int], PrivateStateAttr]]


class BethinkMiddleware(AgentMiddleware[AgentState[Any], Any, Any]):
    """The run's `user_id` is the user and its `thread_id` the session. A function is given the run's Runtime."""

    state_schema = _State

    def __init__(
        self, memory: ScopeSource[Runtime[Any]], *, window: int = DEFAULT_WINDOW, reserve: int = DEFAULT_RESERVE
    ) -> None:
        self._source, self._window, self._reserve = memory, window, reserve

    def before_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any]:
        """Begin the run's erasure guard."""
        return {"bethink_flight": list(_conversation(self._scope(runtime), state).begin())}

    async def abefore_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any]:
        """Like `before_agent`, on a thread."""
        return await asyncio.to_thread(self.before_agent, state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        """Record the history so far, and call the model with a fitted prompt."""
        return handler(self._fitted(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        """Like `wrap_model_call`, with memory's work on a thread."""
        return await handler(await asyncio.to_thread(self._fitted, request))

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """Record the reply. It is final only now: other middleware may have retried, edited or refused it."""
        self._record(state, runtime)

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """Like `after_agent`, on a thread."""
        await asyncio.to_thread(self.after_agent, state, runtime)

    def _fitted(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        # The run may be left or summarised before it ends, and recall should reach turns that memory has never seen.
        history = request.state["messages"]
        if history and not isinstance(history[-1], AIMessage):
            self._record(request.state, request.runtime)
        given = [request.system_message, *request.messages] if request.system_message else request.messages
        tools = [convert_to_openai_tool(tool) if isinstance(tool, BaseTool) else tool for tool in request.tools]
        conversation = _conversation(self._scope(request.runtime), request.state)
        fitted = conversation.fit(
            given, window=self._window, reserve=self._reserve, tools=tools + _output_schemas(request)
        )
        messages: list[Any] = fitted.items
        system = messages.pop(0) if isinstance(messages[0], SystemMessage) else None
        if fitted.known and system:
            system = _reword(system, f"{spoken(_read(system))}\n\n{fitted.known}")
        elif fitted.known:
            system = SystemMessage(fitted.known)
        return request.override(system_message=system, messages=messages)

    def _record(self, state: Mapping[str, Any], runtime: Runtime[Any]) -> None:
        scope = self._scope(runtime)
        conversation = _conversation(scope, state)
        first = next((message for message in state["messages"] if isinstance(message, HumanMessage)), None)
        first_id = None
        if first and first.id:  # an application's own ids may repeat, in another thread or for an edited message
            identity = ascii((scope.namespace, conversation.session, first.id, _read(first)))
            first_id = hashlib.sha256(identity.encode()).hexdigest()[:32]
        conversation.record(state["messages"], first_id=first_id)

    def _scope(self, runtime: Runtime[Any]) -> Scope:
        context = runtime.context
        user = context.get("user_id") if isinstance(context, Mapping) else getattr(context, "user_id", None)
        if user is None:
            user = get_config().get("configurable", {}).get("user_id")
        return scope_for(self._source, runtime, user, _HOW)


def _conversation(scope: Scope, state: Mapping[str, Any]) -> Conversation[Any]:
    """Return the conversation of the run's thread, with the run's guard."""
    thread = get_config().get("configurable", {}).get("thread_id")
    guard = EraseGuard(*state["bethink_flight"]) if state.get("bethink_flight") else None
    return scope.conversation(_FORMAT, session=None if thread is None else str(thread), guard=guard)


def _output_schemas(request: ModelRequest[Any]) -> list[Body]:
    """Return the schemas of a structured reply."""
    form = request.response_format
    specs = getattr(form, "schema_specs", None) or [getattr(form, "schema_spec", None)]
    if any(specs):
        return [spec.json_schema for spec in specs if spec]
    schema = getattr(form, "schema", None)
    return [convert_to_openai_tool(schema)] if schema else []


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
    parts = [_with_text(None, text), *images] if text else images
    return HumanMessage(parts if images else text, name=body.get("name"))


def _reword(message: BaseMessage, text: str) -> BaseMessage:
    content = (
        text if isinstance(message.content, str) else convert.reworded(message.content, text, _text_of, _with_text)
    )
    return message.model_copy(update={"content": content})


def _text_of(part: str | Body) -> str | None:
    if isinstance(part, str):
        return part
    return part.get("text") if part.get("type") == "text" else None


def _with_text(part: str | Body | None, text: str) -> str | Body:
    return text if isinstance(part, str) else {"type": "text", **(part or {}), "text": text}


_FORMAT = MessageFormat(_read, _write, _reword)
