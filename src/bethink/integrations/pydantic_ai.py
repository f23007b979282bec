"""A capability that gives a pydantic-ai agent a memory."""

import asyncio
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, NamedTuple, Self

from bethink import Conversation, EraseGuard, MessageFormat
from bethink.errors import needing
from bethink.integrations import convert
from bethink.integrations.convert import Body, spoken
from bethink.integrations.scopes import ScopeSource, scope_for
from bethink.records.defaults import DEFAULT_RESERVE, DEFAULT_WINDOW

with needing("The pydantic-ai capability", "pydantic-ai"):
    from pydantic_ai import AgentRunResult, RunContext
    from pydantic_ai import messages as ai
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.models import ModelRequestContext, ModelRequestParameters

_HOW = "pass user_id=... to the run"


class _Piece(NamedTuple):
    """A response, or one part of a request, which may hold system text, tool results and a question at once."""

    message: ai.ModelMessage
    part: Any = None
    unsaid: bool = False
    """A response that was rejected, or a prompt that a tool supplied and the user never said."""


@dataclass
class BethinkMemory(AbstractCapability[Any]):
    """The run's `user_id` is the user and its `conversation_id` the session. A function is given the RunContext."""

    memory: ScopeSource[RunContext[Any]]
    _: KW_ONLY
    window: int = DEFAULT_WINDOW
    reserve: int = DEFAULT_RESERVE
    _guard: EraseGuard | None = field(default=None, init=False, repr=False)

    @classmethod
    def get_serialization_name(cls) -> None:
        """Return None, because an open Memory cannot be written in an agent's spec."""

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        """Return a copy, so that each run has its own guard."""
        return replace(self)

    async def before_run(self, ctx: RunContext[Any]) -> None:
        """Begin the run's erasure guard."""
        self._guard = await asyncio.to_thread(lambda: self._conversation(ctx).begin())

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """Record the run's question, and return a fitted request, which is sent but not kept in the history."""
        return await asyncio.to_thread(self._fitted, ctx, request_context)

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        """Record the run's steps and its reply."""
        await asyncio.to_thread(self._record, ctx, result.all_messages())
        return result

    def _record(self, ctx: RunContext[Any], messages: Sequence[ai.ModelMessage]) -> None:
        self._conversation(ctx).record(_pieces(messages))

    def _conversation(self, ctx: RunContext[Any]) -> Conversation[_Piece]:
        scope = scope_for(self.memory, ctx, ctx.user_id, _HOW)
        return scope.conversation(_FORMAT, session=ctx.conversation_id, guard=self._guard)

    def _fitted(self, ctx: RunContext[Any], request: ModelRequestContext) -> ModelRequestContext:
        parameters = request.model_request_parameters
        instructions = parameters.instruction_parts or []
        text, pieces = "\n\n".join(part.content for part in instructions), _pieces(request.messages)
        conversation = self._conversation(ctx)
        # The run may be left before it ends, and recall should reach turns that memory has never seen.
        if not any(isinstance(m, ai.ModelResponse) and m.run_id == ctx.run_id for m in ctx.messages):
            conversation.record(_pieces(ctx.messages))
        tools = _schemas(parameters)
        fitted = conversation.fit(pieces, window=self.window, reserve=self.reserve, instructions=text, tools=tools)
        if fitted.known:
            known = ai.InstructionPart(fitted.known, dynamic=True)
            parameters = replace(parameters, instruction_parts=[*instructions, known])
        return replace(request, messages=_messages(fitted.items), model_request_parameters=parameters)


def _schemas(parameters: ModelRequestParameters) -> list[Body]:
    tools = [*parameters.declared_function_tools, *parameters.output_tools]
    schemas = [{"name": tool.name, "about": tool.description, "takes": tool.parameters_json_schema} for tool in tools]
    return schemas + ([parameters.output_object.json_schema] if parameters.output_object else [])


def _pieces(messages: Sequence[ai.ModelMessage]) -> list[_Piece]:
    pieces: list[_Piece] = []
    for message in messages:
        if isinstance(message, ai.ModelResponse):
            pieces.append(_Piece(message, None, message.state in ("incomplete", "interrupted")))
            continue
        if len(message.parts) == 1 and message.parts[0].part_kind == "user-prompt":  # most are, and histories are long
            pieces.append(_Piece(message, message.parts[0]))
            continue
        before = pieces[-1] if pieces and pieces[-1].part is None else None
        results = [part for part in message.parts if isinstance(part, ai.ToolReturnPart)]
        if before and not results and any(isinstance(part, ai.RetryFeedbackPart) for part in message.parts):
            pieces[-1] = before._replace(unsaid=True)
        from_tools = bool(before and results and message.run_id and message.run_id == before.message.run_id)
        pieces += [_Piece(message, part) for part in results]
        pieces += [_Piece(message, p, from_tools) for p in message.parts if not isinstance(p, ai.ToolReturnPart)]
    return pieces


def _messages(pieces: Sequence[_Piece]) -> list[ai.ModelMessage]:
    messages: list[ai.ModelMessage] = []
    names: dict[str, str] = {}
    for message, part, _ in pieces:
        if isinstance(message, ai.ModelResponse):
            names = {call.tool_call_id: call.tool_name for call in message.tool_calls}
        else:
            if isinstance(part, ai.ToolReturnPart) and not part.tool_name:  # a stored result names only its call
                part = replace(part, tool_name=names[part.tool_call_id])
            joined: Any = messages.pop().parts if messages and isinstance(messages[-1], ai.ModelRequest) else []
            message = replace(message, parts=[*joined, part])
        messages.append(message)
    return messages


def _read(piece: _Piece) -> Body:
    message, part, unsaid = piece
    if isinstance(message, ai.ModelResponse):
        texts = [one.content for one in message.parts if isinstance(one, ai.TextPart)]
        calls = [convert.call(one.tool_call_id, one.tool_name, one.args) for one in message.tool_calls]
        files = [_attachment(file) for file in message.files]
        seen = ai.TextPart | ai.ToolCallPart | ai.FilePart
        unseen = [vars(one) for one in message.parts if not isinstance(one, seen)]
        return convert.view("assistant", texts, files, unseen, tool_calls=calls, failed=unsaid)
    if isinstance(part, ai.ToolReturnPart):
        files = [_attachment(file) for file in part.files]
        return convert.view("tool", [part.model_response_str()], files, tool_call_id=part.tool_call_id)
    if isinstance(part, ai.UserPromptPart):
        items = [part.content] if isinstance(part.content, str) else part.content
        texts = [text for item in items if (text := _text_of(item)) is not None]
        files = [_attachment(item) for item in items if isinstance(item, ai.MULTI_MODAL_CONTENT_TYPES)]
        return convert.view("system" if unsaid else "user", texts, files)
    if isinstance(part, ai.RetryFeedbackPart):
        return convert.view("system", [part.model_response()], failed=True)
    return convert.view("system", [str(getattr(part, "content", None) or part)])


def _attachment(file: Any) -> Body:
    if isinstance(file, ai.BinaryContent):
        return convert.attachment(file.data_uri if file.is_image else None, image=True)
    return convert.attachment(getattr(file, "url", None), image=isinstance(file, ai.ImageUrl))


def _write(body: Body) -> _Piece:
    text = spoken(body)
    if body["role"] == "assistant":
        calls = [ai.ToolCallPart(name, arguments, id) for id, name, arguments in convert.calls(body)]
        return _Piece(ai.ModelResponse([ai.TextPart(text), *calls] if text else calls))
    if body["role"] == "tool":
        return _Piece(ai.ModelRequest([]), ai.ToolReturnPart("", text, body["tool_call_id"]))
    urls = convert.images(body)
    images = [ai.BinaryContent.from_data_uri(url) if url.startswith("data:") else ai.ImageUrl(url) for url in urls]
    return _Piece(ai.ModelRequest([]), ai.UserPromptPart([text, *images] if images else text))


def _reword(piece: _Piece, text: str) -> _Piece:
    message, part, _ = piece
    if isinstance(message, ai.ModelResponse):
        parts = convert.reworded(message.parts, text, _text_of, _with_text)
        return piece._replace(message=replace(message, parts=parts))
    if isinstance(part, ai.ToolReturnPart):
        return piece._replace(part=replace(part, content=[text, *part.files] if part.files else text))
    if isinstance(part, ai.UserPromptPart) and not isinstance(part.content, str):
        return piece._replace(part=replace(part, content=convert.reworded(part.content, text, _text_of, _bare_text)))
    plain = isinstance(part, ai.UserPromptPart | ai.SystemPromptPart)
    return piece._replace(part=replace(part, content=text) if plain else ai.SystemPromptPart(text))


def _text_of(item: Any) -> str | None:
    if isinstance(item, str):
        return item
    return item.content if isinstance(item, ai.TextContent | ai.TextPart) else None


def _with_text(part: Any, text: str) -> Any:
    return replace(part, content=text) if part else ai.TextPart(text)


def _bare_text(_: Any, text: str) -> Any:
    return text


_FORMAT = MessageFormat(_read, _write, _reword)
