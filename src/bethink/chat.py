"""A conversation with a chat model that remembers: fit the prompt, stream the reply, record both."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from bethink.conversations.conversation import Conversation, MessageFormat
from bethink.conversations.window import ModelWindow
from bethink.errors import BudgetError, ModelError
from bethink.models.chat import stream_reply
from bethink.models.endpoint import Endpoint
from bethink.models.overflow import OverflowRefusal
from bethink.models.windows import window_at_server
from bethink.records.defaults import DEFAULT_RESERVE
from bethink.records.messages import Body
from bethink.records.results import Context
from bethink.scope import Scope

_MAX_REFITS = 8
_OPENAI_MESSAGES = MessageFormat[Body](read=dict, write=dict, reword=lambda body, text: body | {"content": text})


@dataclass
class Chat:
    """A conversation between one user and a chat model, whose prompts are built from the user's memory."""

    scope: Scope
    endpoint: Endpoint
    session: str | None = None
    system: str | None = None
    window: int | None = None
    """With none, the server is asked, and then a table of models."""
    reserve: int = DEFAULT_RESERVE
    options: dict[str, Any] = field(default_factory=dict)
    """Sent with each request. Nothing else is, because models differ in what they accept."""
    context: Context | None = None
    """The last prompt."""
    prompt_tokens: int | None = None
    """What the server counted for the last prompt, if it said."""
    refits: int = 0
    """How many times the last prompt was refused as too long, and built again."""
    _unrecorded: list[Body] = field(default_factory=list, init=False)
    """The turns so far, which a private scope does not keep."""
    _limits: ModelWindow | None = field(default=None, init=False)

    def say(self, text: str) -> Iterator[str]:
        """Yield the reply as it comes. What the user said is kept even if no reply does."""
        messages = [{"role": "system", "content": self.system}] if self.system else []
        messages += [*self._unrecorded, {"role": "user", "content": text}]
        self._record(messages[-1])
        conversation = self.scope.conversation(_OPENAI_MESSAGES, session=self.session)
        conversation.begin()
        limits = self._limits = self._limits or self._first_limits()
        self.refits, self.prompt_tokens = 0, None
        while True:
            context = self.scope.context(messages, session=self.session, window=limits.window, reserve=limits.reserve)
            self.context = context
            most = limits.reply_limit(context, self.options.get("max_tokens"))
            options = self.options | ({"max_tokens": most} if most else {})
            try:
                yield from self._reply(context, conversation, options)
            except OverflowRefusal as refusal:
                self.refits += 1
                if self.refits > _MAX_REFITS:
                    raise BudgetError(f"the server still refuses the prompt: {refusal}") from refusal
                limits.shrink(context, refusal, options.get("max_tokens"))
                self.window, self.reserve = limits.window, limits.reserve
            else:
                if not limits.notice_cut(context, self.prompt_tokens):
                    limits.observe(context, self.prompt_tokens)
                return

    def _first_limits(self) -> ModelWindow:
        counter, model, url = self.scope._services.counter, self.endpoint.model, self.endpoint.base_url
        if self.window is not None:
            return ModelWindow(self.window, self.reserve, counter)
        limits = ModelWindow.of(model, url)
        if url:
            with contextlib.suppress(ModelError):  # the chat itself will say what is wrong
                key = self.endpoint.api_key
                limits.take_stated(window_at_server(model, url, {"Authorization": f"Bearer {key}"} if key else {}))
        self.window, self.reserve = limits.window, min(self.reserve, limits.window // 2)
        limits.reserve, limits.counter = self.reserve, counter
        return limits

    def _reply(self, context: Context, conversation: Conversation[Body], options: dict[str, Any]) -> Iterator[str]:
        text = reasoning = ""
        for piece in stream_reply(self.endpoint, context.messages, **options):
            text += piece.text
            reasoning += piece.reasoning
            self.prompt_tokens = piece.prompt_tokens or self.prompt_tokens
            if piece.text:
                yield piece.text
        reply = {"role": "assistant", "content": text}
        if reasoning:
            reply["reasoning_content"] = reasoning
        if not conversation.erased():
            self._record(reply)

    def _record(self, message: Body) -> None:
        if self.scope.private:
            self._unrecorded.append(message)
        else:
            self.scope.add(message, session=self.session)
