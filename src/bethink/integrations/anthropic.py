"""Gives the Anthropic client's messages a memory."""

import functools
from typing import Any, TypeVar

from bethink import InputError
from bethink.errors import needing
from bethink.integrations.clients import Sdk, Wrapper
from bethink.integrations.scopes import ScopeSource
from bethink.protocols import MESSAGES
from bethink.records.defaults import DEFAULT_RESERVE, DEFAULT_WINDOW
from bethink.records.messages import Body
from bethink.records.names import checked_count

with needing("The Anthropic client's memory", "anthropic"):
    import anthropic
    from anthropic._base_client import AsyncAPIClient, SyncAPIClient
    from anthropic._utils import prepare_request_data

C = TypeVar("C", bound=SyncAPIClient | AsyncAPIClient)

# What `parse` adds to a reply.
_PARSED: Any = {"content": {"__all__": {"parsed_output"}}}
_SDK = Sdk(
    module=anthropic,
    root="/v1/",
    codecs=(MESSAGES,),
    without_memory=("complete", "messages/batches"),
    how='pass metadata={"user_id": ...}, or the header X-Bethink-User',
    plain=functools.partial(prepare_request_data, location="body"),
    dumped=lambda reply: reply.model_dump_json(exclude=_PARSED, exclude_unset=True, by_alias=True, warnings=False),
)


def with_memory(
    client: C,
    memory: ScopeSource[Body],
    *,
    session: str | None = None,
    window: int = DEFAULT_WINDOW,
    reserve: int = DEFAULT_RESERVE,
) -> C:
    """Return a copy of the client whose chats are fitted to `window` and recorded. A function is given the request."""
    if not isinstance(client, SyncAPIClient | AsyncAPIClient):
        raise InputError(f"client must be an Anthropic or an AsyncAnthropic, not {type(client).__name__}")
    limits = (checked_count(window, "window"), checked_count(reserve, "reserve"))
    wrapped: C = Wrapper(_SDK, memory, session, *limits, is_async=isinstance(client, AsyncAPIClient)).wrap(client)
    return wrapped
