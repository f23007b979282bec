"""The model that reads conversations in the background: any function from messages to a reply."""

import contextlib
import inspect
from collections.abc import Generator
from typing import TYPE_CHECKING, Any, Protocol, cast

from bethink.errors import InputError, ModelError, ModelUnavailableError
from bethink.models.endpoint import WRONG_SETUP, Endpoint, failure
from bethink.models.overflow import OVERFLOW, OverflowRefusal, refusal_in
from bethink.records.messages import Body
from bethink.text.tokens import count_tokens

if TYPE_CHECKING:
    from openai import Stream
    from openai.types.chat import ChatCompletionChunk

_THINKING_TOKENS = 8000


class LLM(Protocol):
    def __call__(self, messages: list[Body], /) -> str:
        """Answer OpenAI-style messages. Raise ModelUnavailableError for a failure that is worth waiting out."""


class _StillThinkingError(Exception):
    """The limit ended a reply that was mostly spent on thinking."""


class RemoteLLM:
    """Asks for at most `reply_tokens`, and hangs up on a server that ignores the limit.

    A model that is found to think before it answers is given a further allowance for that.
    """

    def __init__(self, endpoint: Endpoint, reply_tokens: int) -> None:
        self._endpoint = endpoint
        self._reply_tokens = reply_tokens
        self._name = f"{endpoint.model} at {endpoint.host}"
        # Ollama reads only the first, and OpenAI's newer models take only the second.
        self._limit_fields = ["max_tokens", "max_completion_tokens"]
        self._thinks = False

    def __call__(self, messages: list[Body], /) -> str:
        if not self._thinks:
            with contextlib.suppress(_StillThinkingError):
                return self._reply(messages)
            self._thinks = True
        return self._reply(messages)

    def _reply(self, messages: list[Body]) -> str:
        text, spent, finish = "", 0, None
        with contextlib.closing(self._pieces(messages)) as pieces:
            for piece, reason in pieces:
                text, finish = text + piece, reason or finish
                spent += count_tokens(piece) or 1
                if spent > self._reply_tokens + _THINKING_TOKENS or (
                    spent > self._reply_tokens and count_tokens(_answer_in(text)) > self._reply_tokens
                ):
                    raise ModelError(f"{self._name}: the reply ran past {self._reply_tokens} tokens and was cut off")
        # The SDK ends quietly when a stream is cut.
        if finish is None:
            raise ModelUnavailableError(f"{self._name}: the reply was cut off")
        if finish in ("length", "content_filter"):
            # Reasoning that is never shown counts against the limit too, and leaves a short answer.
            is_short = count_tokens(_answer_in(text)) < self._reply_tokens / 2
            if finish == "length" and is_short and not self._thinks:
                raise _StillThinkingError
            raise ModelError(f"{self._name}: the reply was cut off ({finish})")
        if not text.strip():
            raise ModelError(f"{self._name}: the reply was empty")
        return text

    def _stream(self, messages: list[Body]) -> "Stream[ChatCompletionChunk]":
        """Send the request with the first kind of limit that the server takes, or with none."""
        import openai

        def create(**limit: Any) -> "Stream[ChatCompletionChunk]":
            request: dict[str, Any] = {"model": self._endpoint.model, "messages": messages, **limit}
            chunks: Stream[ChatCompletionChunk] = self._endpoint.client.chat.completions.create(stream=True, **request)
            return chunks

        limit = self._reply_tokens + (_THINKING_TOKENS if self._thinks else 0)
        for field in self._limit_fields:
            try:
                return create(**{field: limit})
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                # With the allowance for thinking, it may be the limit and not the prompt that overflows.
                is_about_limit = self._thinks if OVERFLOW.search(str(error)) else field in str(error)
                if not is_about_limit:
                    raise
                self._limit_fields = [other for other in self._limit_fields if other != field]
        return create()

    def _pieces(self, messages: list[Body]) -> Generator[tuple[str, str | None], None, None]:
        """Each piece of the reply, with the reason for finishing once there is one."""
        import openai

        endpoint = self._endpoint
        with endpoint.calling():
            try:
                chunks = self._stream(messages)
            except openai.APIStatusError as error:
                status = error.status_code
                if status in WRONG_SETUP:
                    raise
                # Any other answer may echo the prompt, and our errors are stored.
                if status not in (408, 429) and OVERFLOW.search(str(error)):
                    sizes = refusal_in(str(error), error.body)
                    reason = f"{self._name}: the prompt is too long"
                    raise OverflowRefusal(reason, sizes.prompt_tokens, sizes.window) from error
                raise failure(error, f"{self._name}: the server answered {status}") from error
            with chunks:
                try:
                    if "application/json" in chunks.response.headers.get("content-type", ""):
                        chunks.response.read()  # some servers answer whole, whatever they are asked
                        whole = chunks.response.json()["choices"][0]
                        yield whole["message"].get("content") or "", whole.get("finish_reason") or "stop"
                        return
                    for chunk in chunks:
                        for choice in (chunk.choices or ())[:1]:
                            yield (choice.delta and choice.delta.content) or "", choice.finish_reason
                except Exception as error:  # a broken body fails in many ways, and an error event may echo the prompt
                    reason = f"{self._name}: the reply broke off ({type(error).__name__})"
                    raise ModelUnavailableError(reason) from error


def _answer_in(reply: str) -> str:
    """Return what follows a reply's think block, which is nothing while that is open."""
    _, closed, answer = reply.rpartition("</think>")
    return "" if not closed and reply.lstrip().startswith("<think>") else answer


def llm_from(choice: object, reply_tokens: int) -> LLM | None:
    if choice is None:
        return None
    if isinstance(choice, Endpoint):
        return RemoteLLM(choice, reply_tokens)
    if callable(choice) and not isinstance(choice, type) and not inspect.iscoroutinefunction(choice):
        return cast(LLM, choice)
    raise InputError(
        "llm must be an Endpoint(model, base_url), a plain (not async) function from a list of messages "
        "to the reply's text, or None"
    )
