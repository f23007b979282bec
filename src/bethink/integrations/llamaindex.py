"""A memory for LlamaIndex's agents and chat engines."""

import asyncio
from collections.abc import Sequence
from typing import Any, Self

from pydantic import PrivateAttr

from bethink import Conversation, InputError, MessageFormat, Scope
from bethink.errors import needing
from bethink.integrations import convert
from bethink.integrations.convert import NATIVE, Body, spoken
from bethink.integrations.scopes import AnyScope, sync_scope
from bethink.records.defaults import DEFAULT_RESERVE, DEFAULT_WINDOW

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

    window: int = DEFAULT_WINDOW
    reserve: int = DEFAULT_RESERVE
    _scope: Scope = PrivateAttr()
    _conversation: Conversation[ChatMessage] = PrivateAttr()
    _asked: dict[str, ChatMessage] = PrivateAttr(default_factory=dict)
    """The question in hand by its stored id, since the model must see it unmasked."""
    _pending_question: str | None = PrivateAttr(None)
    """The question of a chat engine that puts it only once it has the reply."""

    def __init__(
        self,
        scope: AnyScope,
        session: str | None = None,
        *,
        window: int = DEFAULT_WINDOW,
        reserve: int = DEFAULT_RESERVE,
    ) -> None:
        super().__init__(**{"window": window, "reserve": reserve})  # noqa: PIE804
        self._scope = sync_scope(scope)
        self._conversation = self._scope.conversation(_FORMAT, session=session)

    @classmethod
    def class_name(cls) -> str:
        """Return the name by which LlamaIndex knows this class."""
        return "BethinkMemory"

    @classmethod
    def from_defaults(cls, **kwargs: Any) -> Self:
        """Make a memory from the constructor's keywords."""
        return cls(**kwargs)

    def get(self, input: str | None = None, **kwargs: Any) -> list[ChatMessage]:
        """Return the fitted history. A chat engine gives its question as `input`, and adds it to the prompt itself."""
        if input and not (self._conversation.guard and any(one.content == input for one in self._asked.values())):
            self._conversation.begin()
            self._pending_question = input
        history = self._latest(_LATEST)
        asked = next((message for message in reversed(history) if message.role == "user"), None)
        answered = not asked or (history[-1].role == "assistant" and not _read(history[-1]).get("tool_calls"))
        if not input or (asked and not answered and asked.content == input):
            return self.fit(history) if history else []
        fitted = self._conversation.fit(
            [*history, ChatMessage(input, role="user")], window=self.window, reserve=self.reserve
        )
        history = fitted.items[:-1]
        known = "\n\n".join(filter(None, [fitted.known, fitted.recalled]))
        if history:
            return _with_memory(history, known)
        return [ChatMessage(known, role="system")] if known else []

    def fit(self, messages: Sequence[ChatMessage], tools: Sequence[AsyncBaseTool] = ()) -> list[ChatMessage]:
        """Fit a whole prompt, with its system text and its tools."""
        schemas = [tool.metadata.to_openai_tool(skip_length_check=True) for tool in tools]
        fitted = self._conversation.fit(messages, window=self.window, reserve=self.reserve, tools=schemas)
        return _with_memory(fitted.items, fitted.known)

    def get_all(self) -> list[ChatMessage]:
        """Return the whole conversation, unfitted."""
        return self._latest(None)

    def put(self, message: ChatMessage) -> None:
        """Store one message."""
        self.put_messages([message])

    def put_messages(self, messages: list[ChatMessage]) -> None:
        """Store messages. A question begins a run, and a run that meets an erasure stores no more."""
        if len(messages) == 1 and messages[0].role == "user":
            self._ask(messages[0])
        else:
            if messages and messages[0].role == "user":
                self._conversation.begin()
            self._conversation.append_output(messages, _native)

    def set(self, messages: list[ChatMessage]) -> None:
        """Replace the conversation. Stored messages that `messages` no longer has are retracted."""
        self._conversation.replace(messages, _native)

    def reset(self) -> None:
        """Erase the conversation for good, with all that was learned from it."""
        self._asked = {}
        self._scope.erase(session=self._conversation.session)

    def _ask(self, question: ChatMessage) -> None:
        """Store a question, unless a run that failed has left it at the session's end."""
        conversation = self._conversation
        is_answered = question.content == self._pending_question
        self._pending_question = None
        if not is_answered:
            conversation.begin()
        elif conversation.erased():
            return
        last = self._scope.messages(session=conversation.session, last=1)
        if last and conversation.same(last[0].body, question):
            id = last[0].message_id
        else:
            (id,) = conversation.append([question], _native)
        self._asked = {id: question}

    def _latest(self, most: int | None) -> list[ChatMessage]:
        """Return the latest messages. The question in hand is a copy, because agents edit what they are given."""
        asked = {id: question.model_copy(deep=True) for id, question in self._asked.items()}
        stored = self._scope.messages(session=self._conversation.session, last=most)
        found = [asked.get(message.message_id) or _write(message.body) for message in stored]
        return [*found, *asked.values()] if self._scope.private else found


class BethinkAgent(FunctionAgent):
    """A FunctionAgent whose every prompt fits. A memory alone is never shown the tools or this run's results."""

    async def take_step(
        self, ctx: Any, llm_input: list[ChatMessage], tools: Sequence[AsyncBaseTool], memory: BaseMemory
    ) -> AgentOutput:
        """Fit the prompt with the tools and this run's results, and call the model."""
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


def _with_memory(messages: list[ChatMessage], known: str) -> list[ChatMessage]:
    """Add memory to the first message, since the agent may add system text and some servers take only one."""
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


_FORMAT = MessageFormat(_read, _write, _reword)
