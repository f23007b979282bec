"""Gives the Anthropic client's messages a memory."""

import functools
from typing import Any, TypeVar

from bethink import InputError
from bethink.errors import needing
from bethink.integrations.clients import Sdk, Wrapper
from bethink.integrations.scopes import ScopeSource
from bethink.protocols import MESSAGES
from bethink.records.defaults import DEFAULT_RESERVE
from bethink.records.messages import Body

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
    window: int | None = None,
    reserve: int = DEFAULT_RESERVE,
) -> C:
    """Return a copy of the client whose chats are fitted and recorded. A function is given the request.

    With no `window`, each model's is looked up in a table.
    """
    if not isinstance(client, SyncAPIClient | AsyncAPIClient):
        raise InputError(f"client must be an Anthropic or an AsyncAnthropic, not {type(client).__name__}")
    is_async = isinstance(client, AsyncAPIClient)
    wrapped: C = Wrapper(_SDK, memory, session, window, reserve, is_async, str(client.base_url)).wrap(client)
    return wrapped
