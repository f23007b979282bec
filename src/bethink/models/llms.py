"""The model that reads conversations in the background: any function from messages to a reply."""

import contextlib
import inspect
from collections.abc import Generator
from typing import Any, Protocol, cast

from bethink.errors import InputError, ModelError, ModelUnavailableError
from bethink.models.chat import OVERFLOW, OverflowRefusal, refusal_in
from bethink.models.endpoint import WRONG_SETUP, Endpoint, failure
from bethink.records.messages import Body
from bethink.text.tokens import count_tokens

_THINKING_TOKENS = 8000


class LLM(Protocol):
    def __call__(self, messages: list[Body], /) -> str:
        """Answer OpenAI-style messages. Raise ModelUnavailableError for a failure that is worth waiting out."""


class RemoteLLM:
    """Sends only the model and the messages, because each limit parameter is rejected or ignored somewhere.

    A model that runs on is stopped by hanging up. What it thinks before it answers has its own allowance.
    """

    def __init__(self, endpoint: Endpoint, reply_tokens: int) -> None:
        self._endpoint = endpoint
        self._reply_tokens = reply_tokens
        self._name = f"{endpoint.model} at {endpoint.host}"

    def __call__(self, messages: list[Body], /) -> str:
        text, spent, finish = "", 0, None
        with contextlib.closing(self._pieces(messages)) as pieces:
            for piece, reason in pieces:
                text, finish = text + piece, reason or finish
                spent += count_tokens(piece) or 1
                if spent > self._reply_tokens + _THINKING_TOKENS or (
                    spent > self._reply_tokens and self._runs_on(text)
                ):
                    raise ModelError(f"{self._name}: the reply ran past {self._reply_tokens} tokens and was cut off")
        # The SDK ends quietly when a stream is cut.
        if finish is None:
            raise ModelUnavailableError(f"{self._name}: the reply was cut off")
        if finish in ("length", "content_filter"):
            raise ModelError(f"{self._name}: the reply was cut off ({finish})")
        if not text.strip():
            raise ModelError(f"{self._name}: the reply was empty")
        return text

    def _runs_on(self, text: str) -> bool:
        _, closed, answer = text.rpartition("</think>")
        thinking = not closed and text.lstrip().startswith("<think>")
        return not thinking and count_tokens(answer) > self._reply_tokens

    def _pieces(self, messages: list[Body]) -> Generator[tuple[str, str | None], None, None]:
        """Each piece of the reply, with the reason for finishing once there is one."""
        import openai

        endpoint = self._endpoint
        request: dict[str, Any] = {"model": endpoint.model, "messages": messages}
        with endpoint.calling():
            try:
                chunks = endpoint.client.chat.completions.create(stream=True, **request)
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
