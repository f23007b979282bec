"""A conversation with a chat model that remembers: fit the prompt, stream the reply, record both."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from bethink.conversations.conversation import Conversation, MessageFormat
from bethink.conversations.window import ModelWindow
from bethink.errors import BudgetError
from bethink.models.chat import OverflowRefusal, stream_reply
from bethink.models.endpoint import Endpoint
from bethink.records.defaults import DEFAULT_RESERVE, DEFAULT_WINDOW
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
    window: int = DEFAULT_WINDOW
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

    def say(self, text: str) -> Iterator[str]:
        """Yield the reply as it comes. What the user said is kept even if no reply does."""
        messages = [{"role": "system", "content": self.system}] if self.system else []
        messages += [*self._unrecorded, {"role": "user", "content": text}]
        self._record(messages[-1])
        conversation = self.scope.conversation(_OPENAI_MESSAGES, session=self.session)
        conversation.begin()
        limits = ModelWindow(self.window, self.reserve, self.scope._services.counter)
        self.refits, self.prompt_tokens = 0, None
        while True:
            context = self.scope.context(messages, session=self.session, window=self.window, reserve=self.reserve)
            self.context = context
            try:
                yield from self._reply(context, conversation)
            except OverflowRefusal as refusal:
                self.refits += 1
                if self.refits > _MAX_REFITS:
                    raise BudgetError(f"the server still refuses the prompt: {refusal}") from refusal
                limits.shrink(context, refusal)
                self.window, self.reserve = limits.window, limits.reserve
            else:
                limits.observe(context, self.prompt_tokens)
                return

    def _reply(self, context: Context, conversation: Conversation[Body]) -> Iterator[str]:
        text = reasoning = ""
        for piece in stream_reply(self.endpoint, context.messages, **self.options):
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
