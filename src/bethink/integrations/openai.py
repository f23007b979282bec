"""Gives the OpenAI client's chat completions and responses a memory."""

from typing import Any, TypeVar

import openai

from bethink import InputError
from bethink.integrations.clients import Sdk, Wrapper
from bethink.integrations.scopes import ScopeSource
from bethink.protocols import CHAT, RESPONSES
from bethink.records.defaults import DEFAULT_RESERVE
from bethink.records.messages import Body

C = TypeVar("C", bound=openai.OpenAI | openai.AsyncOpenAI)

# What `parse` adds to a reply.
_PARSED: Any = {
    "choices": {
        "__all__": {"message": {"parsed": True, "tool_calls": {"__all__": {"function": {"parsed_arguments"}}}}}
    },
    "output": {"__all__": {"parsed_arguments": True, "content": {"__all__": {"parsed"}}}},
}
_SDK = Sdk(
    module=openai,
    root="/",
    codecs=(CHAT, RESPONSES),
    without_memory=("completions", "responses/compact", "batches"),
    how="pass safety_identifier=..., or the header X-Bethink-User",
    plain=lambda body: {name: value for name, value in body.items() if not isinstance(value, openai.Omit)},
    dumped=lambda reply: reply.model_dump_json(exclude=_PARSED, exclude_unset=True, by_alias=True, warnings=False),
)


def with_memory(
    client: C,
    memory: ScopeSource[Body],
    *,
    session: str | None = None,
    window: int | None = None,
    reserve: int = DEFAULT_RESERVE,
) -> C:
    """Return a copy of the client whose chats are fitted and recorded. A function is given the request.

    With no `window`, each model's is looked up in a table.
    """
    if not isinstance(client, openai.OpenAI | openai.AsyncOpenAI):
        advice = "for Anthropic's, use bethink.integrations.anthropic"
        raise InputError(f"client must be an OpenAI or an AsyncOpenAI, not {type(client).__name__}; {advice}")
    is_async = isinstance(client, openai.AsyncOpenAI)
    wrapped: C = Wrapper(_SDK, memory, session, window, reserve, is_async, str(client.base_url)).wrap(client)
    return wrapped
