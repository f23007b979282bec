"""A chat model behind an OpenAI-compatible API."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from bethink.errors import ModelError, ModelUnavailableError
from bethink.models.endpoint import Endpoint
from bethink.records.messages import Body
from bethink.text.content import spoken

OVERFLOW = re.compile(
    r"context[_ ](?:length|size|window)|prompt is too long"
    r"|too many (?:input )?tokens|input length|maximum.{0,20}tokens",
    re.IGNORECASE,
)


class OverflowRefusal(ModelError):
    """The server will not take a prompt this long. Some say how long it was, and what they would take."""

    def __init__(self, message: str, prompt_tokens: int | None, window: int | None) -> None:
        super().__init__(message)
        self.prompt_tokens = prompt_tokens
        self.window = window


class Piece(NamedTuple):
    text: str = ""
    reasoning: str = ""
    prompt_tokens: int | None = None


def stream_reply(endpoint: Endpoint, messages: Sequence[Body], **options: Any) -> Iterator[Piece]:
    import openai

    finished = False
    with endpoint.calling():
        request: dict[str, Any] = {"messages": messages, "stream_options": {"include_usage": True}, **options}
        try:
            chunks = endpoint.client.chat.completions.create(model=endpoint.model, stream=True, **request)
        except openai.APIStatusError as error:
            if refusal := overflow_in(error.status_code, str(error), error.body):
                raise refusal from error
            raise
        with chunks:
            for chunk in chunks:
                if chunk.usage:
                    yield Piece(prompt_tokens=chunk.usage.prompt_tokens)
                for choice in chunk.choices[:1]:
                    finished |= choice.finish_reason is not None
                    # Azure sends chunks with no delta, and Mistral sends content as a list of parts.
                    delta = choice.delta.model_dump(warnings=False) if choice.delta else {}
                    yield Piece(spoken(delta), delta.get("reasoning_content") or "")
    # The SDK ends quietly when a stream is cut.
    if not finished:
        raise ModelUnavailableError(f"{endpoint.model} at {endpoint.host}: the reply was cut off")


def overflow_in(status: int, message: str, body: object) -> OverflowRefusal | None:
    """None unless the server's error says that the prompt is too long."""
    return refusal_in(message, body) if status in (400, 413, 422) and OVERFLOW.search(message) else None


def refusal_in(message: str, body: object) -> OverflowRefusal:
    details = body if isinstance(body, dict) else {}
    stated = re.search(r"maximum context length is (\d+)", message)
    window = details.get("n_ctx") or (stated and int(stated[1]))
    return OverflowRefusal(message[:300], details.get("n_prompt_tokens"), window)
