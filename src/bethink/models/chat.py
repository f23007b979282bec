"""A chat model behind an OpenAI-compatible API."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from bethink.errors import ModelUnavailableError
from bethink.models.endpoint import Endpoint
from bethink.models.overflow import overflow_in
from bethink.records.messages import Body
from bethink.text.content import spoken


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
