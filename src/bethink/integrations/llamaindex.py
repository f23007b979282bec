"""A memory for LlamaIndex's agents and chat engines."""

import asyncio
from collections.abc import Sequence
from typing import Any, Self

from pydantic import PrivateAttr

from bethink.errors import InputError, needing
from bethink.integrations import convert
from bethink.integrations.adapter import Bridge, MessageFormat
from bethink.integrations.scopes import AnyScope, plain
from bethink.records.messages import NATIVE, Body
from bethink.records.names import session_named
from bethink.text.content import spoken
from bethink.text.quoting import blocks_in

with needing("The LlamaIndex memory", "llamaindex"):
    from llama_index.core.agent.workflow import AgentOutput, FunctionAgent
    from llama_index.core.base.llms.types import ChatMessage, ImageBlock, TextBlock, ToolCallBlock
    from llama_index.core.memory import BaseMemory
    from llama_index.core.tools import AsyncBaseTool

_LATEST = 60
_MEDIA = ("image", "audio", "video", "document")
_ROLES = {"model": "assistant", "chatbot": "assistant", "function": "tool"}


class BethinkMemory(BaseMemory):
    """One conversation of one user. Each message is stored as it is put."""

    window: int = 8192
    reserve: int = 1000
    _bridge: Bridge[ChatMessage] = PrivateAttr()
    _asked: dict[str, ChatMessage] = PrivateAttr(default_factory=dict)
    """The question in hand by its stored id, since the model must see it unmasked."""
    _unput: str | None = PrivateAttr(None)
    """The question of a chat engine that puts it only once it has the reply."""

    def __init__(self, scope: AnyScope, session: str | None = None, *, window: int = 8192, reserve: int = 1000) -> None:
        super().__init__(**{"window": window, "reserve": reserve})  # noqa: PIE804
        self._bridge = Bridge(_DIALECT, plain(scope), session_named(session))

    @classmethod
    def class_name(cls) -> str:
        return "BethinkMemory"

    @classmethod
    def from_defaults(cls, **kwargs: Any) -> Self:
        return cls(**kwargs)

    def get(self, input: str | None = None, **kwargs: Any) -> list[ChatMessage]:
        """Return the fitted history. A chat engine gives its question as `input`, and adds it to the prompt itself."""
        if input and not (self._bridge.guard and any(one.content == input for one in self._asked.values())):
            self._bridge.begin()
            self._unput = input
        history = self._latest(_LATEST)
        asked = next((message for message in reversed(history) if message.role == "user"), None)
        answered = not asked or (history[-1].role == "assistant" and not _read(history[-1]).get("tool_calls"))
        if not input or (asked and not answered and asked.content == input):
            return self.fit(history) if history else []
        fitted = self._bridge.fit([*history, ChatMessage(input, role="user")], self.window, self.reserve)
        *history, question = fitted.items
        known = "\n\n".join(filter(None, [fitted.standing, *blocks_in(question.content or "")]))
        return _knowing(history, known) if history else [ChatMessage(known, role="system")] * bool(known)

    def fit(self, messages: Sequence[ChatMessage], tools: Sequence[AsyncBaseTool] = ()) -> list[ChatMessage]:
        """Fit a whole prompt, with its system text and its tools."""
        schemas = [tool.metadata.to_openai_tool(skip_length_check=True) for tool in tools]
        return _knowing(*self._bridge.fit(messages, self.window, self.reserve, tools=schemas))

    def get_all(self) -> list[ChatMessage]:
        return self._latest(None)

    def put(self, message: ChatMessage) -> None:
        self.put_messages([message])

    def put_messages(self, messages: list[ChatMessage]) -> None:
        if len(messages) == 1 and messages[0].role == "user":
            self._ask(messages[0])
        else:
            if any(message.role == "user" for message in messages[:1]):
                self._bridge.begin()
            self._bridge.relay(messages, _native)

    def set(self, messages: list[ChatMessage]) -> None:
        """Stored messages that `messages` no longer has are retracted."""
        self._bridge.append(messages, _native, whole=True)

    def reset(self) -> None:
        """Erases the conversation for good, with all that was learned from it."""
        self._asked = {}
        self._bridge.scope.erase(session=self._bridge.session)

    def _ask(self, question: ChatMessage) -> None:
        """A run that failed has left its question, which its retry must not store again."""
        scope, late, self._unput = self._bridge.scope, question.content == self._unput, None
        if not late:
            self._bridge.begin()
        elif self._bridge.overtaken:
            return
        last = [message for message in scope.messages(session=self._bridge.session, last=1) if message.role == "user"]
        waiting = last and len({m.digest for m in scope._parse([last[0].body, _read(question)])}) == 1
        (id,) = [last[0].message_id] if waiting else self._bridge.append([question], _native)
        self._asked = {id: question}

    def _latest(self, most: int | None) -> list[ChatMessage]:
        """Agents edit what they are given, so the question is copied."""
        scope, asked = self._bridge.scope, {id: one.model_copy(deep=True) for id, one in self._asked.items()}
        stored = scope.messages(session=self._bridge.session, last=most)
        found = [asked.get(message.message_id) or _write(message.body) for message in stored]
        return [*found, *asked.values()] if scope.private else found


class BethinkAgent(FunctionAgent):
    """A FunctionAgent whose every prompt fits. A memory alone is never shown the tools or this run's results."""

    async def take_step(
        self, ctx: Any, llm_input: list[ChatMessage], tools: Sequence[AsyncBaseTool], memory: BaseMemory
    ) -> AgentOutput:
        if not isinstance(memory, BethinkMemory):
            raise InputError("this run names no user: pass memory=BethinkMemory(scope, session)")
        steps = await ctx.store.get(self.scratchpad_key, default=[])
        prompt = await asyncio.to_thread(memory.fit, [*llm_input, *steps], tools)
        # The parent would append the run's steps again, unclipped.
        await ctx.store.set(self.scratchpad_key, [])
        try:
            return await super().take_step(ctx, prompt, tools, memory)
        finally:
            await ctx.store.set(self.scratchpad_key, steps + await ctx.store.get(self.scratchpad_key))


def _knowing(messages: list[ChatMessage], known: str) -> list[ChatMessage]:
    """It joins the first message: the agent may yet add system text, and some servers take that only once."""
    if not known:
        return messages
    first, text = messages[0], messages[0].content or ""
    if first.role not in ("system", "user"):
        return [ChatMessage(known, role="user"), *messages]
    return [_reword(first, f"{text}\n\n{known}" if first.role == "system" else f"{known}\n\n{text}"), *messages[1:]]


def _native(message: ChatMessage) -> Body:
    return message.model_dump(mode="json", exclude_none=True, fallback=str)


def _read(message: ChatMessage) -> Body:
    texts, attachments, calls, unseen = [], [], [], []
    for block in message.blocks:
        if isinstance(block, TextBlock):
            texts.append(block.text)
        elif isinstance(block, ToolCallBlock):  # a provider that gives no ids knows a result by the tool's name
            calls.append(convert.call(block.tool_call_id or block.tool_name, block.tool_name, block.tool_kwargs))
        elif block.block_type in _MEDIA:
            url = getattr(block, "url", None)
            attachments.append(convert.attachment(url and str(url), image=block.block_type == "image"))
        else:
            unseen.append(block.model_dump(mode="json", exclude_none=True, fallback=str))
    role, more = _ROLES.get(message.role.value, message.role.value), message.additional_kwargs
    if not calls and more.get("tool_calls"):
        calls = [*map(_older_call, _native(message)["additional_kwargs"]["tool_calls"])]
    answered = str(more.get("tool_call_id", "")) if role == "tool" else None
    return convert.view(role, texts, attachments, unseen, tool_calls=calls, tool_call_id=answered)


def _older_call(made: Body) -> Body:
    """Before there were blocks for them, each LLM kept its calls in its provider's shape."""
    fields = made | (made.get("function") or {})
    name = fields.get("name") or fields.get("tool_name") or ""
    arguments = next((fields[key] for key in ("arguments", "tool_kwargs", "input", "args") if key in fields), "")
    return convert.call(fields.get("id") or fields.get("tool_id") or name, name, arguments)


def _write(body: Body) -> ChatMessage:
    if isinstance(body.get(NATIVE), dict):
        return ChatMessage.model_validate(body[NATIVE])
    blocks: list[Any] = [TextBlock(text=text)] if (text := spoken(body)) else []
    blocks += [ImageBlock(url=url) for url in convert.images(body)]
    blocks += [ToolCallBlock(tool_call_id=id, tool_name=name, tool_kwargs=a) for id, name, a in convert.calls(body)]
    more = {"tool_call_id": body["tool_call_id"]} if body["role"] == "tool" else {}
    return ChatMessage(role=body["role"], blocks=blocks, additional_kwargs=more)


def _reword(message: ChatMessage, text: str) -> ChatMessage:
    blocks = convert.reworded(message.blocks, text, _text_of, lambda _, said: TextBlock(text=said))
    return message.model_copy(update={"blocks": blocks})


def _text_of(block: Any) -> str | None:
    return block.text if isinstance(block, TextBlock) else None


_DIALECT = MessageFormat(_read, _write, _reword)
