"""Gives the OpenAI client's chat completions a memory."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import openai

from bethink import InputError, ModelWindow
from bethink.integrations.convert import Body
from bethink.integrations.scopes import ScopeSource, scope_for
from bethink.integrations.streaming import EventSplitter, Reply
from bethink.records.defaults import DEFAULT_RESERVE, DEFAULT_WINDOW
from bethink.records.names import checked_count

C = TypeVar("C", bound=openai.OpenAI | openai.AsyncOpenAI)

_PATH = "/chat/completions"
_USER, _SESSION = "x-bethink-user", "x-bethink-session"
_HOW = "pass safety_identifier=..., or the header X-Bethink-User"
# What `parse` adds to a reply.
_PARSED = {"parsed": True, "tool_calls": {"__all__": {"function": {"parsed_arguments"}}}}


def with_memory(
    client: C,
    memory: ScopeSource[Body],
    *,
    session: str | None = None,
    window: int = DEFAULT_WINDOW,
    reserve: int = DEFAULT_RESERVE,
) -> C:
    """Return a copy of the client whose chats are fitted to `window` and recorded. A function is given the request."""
    if not isinstance(client, openai.OpenAI | openai.AsyncOpenAI):
        raise InputError(f"client must be an OpenAI or an AsyncOpenAI, not {type(client).__name__}")
    settings = _Options(memory, session, checked_count(window, "window"), checked_count(reserve, "reserve"))
    wrapped: C = _copy(settings, client)
    return wrapped


def _copy(settings: "_Options", client: Any, **options: Any) -> Any:
    """Copy a client and intercept its `post`, in which `create`, `parse` and `stream` all end with plain JSON."""
    copy = type(client).copy(client, **options)
    relay = _relay_async if isinstance(copy, openai.AsyncOpenAI) else _relay
    post = copy.post

    def posting(path: str, **arguments: Any) -> Any:
        return relay(_Chat(settings, post, arguments)) if path == _PATH else post(path, **arguments)

    copy.post = posting
    copy.copy = copy.with_options = functools.partial(_copy, settings, copy)
    return copy


@dataclass
class _Options:
    """What `with_memory` was given."""

    source: ScopeSource[Body]
    session: str | None
    window: int
    reserve: int
    windows: dict[str, ModelWindow] = field(default_factory=dict)
    """What each model's server has since said of its window."""


class _Chat:
    """One request. Every method but `send` blocks."""

    def __init__(self, settings: _Options, post: Callable[..., Any], arguments: dict[str, Any]) -> None:
        self._settings, self._post, self._arguments = settings, post, arguments
        self._reply, self._splitter = Reply(), EventSplitter()
        self._recorded = False
        self.streamed = bool(arguments.get("stream"))

    def open(self) -> None:
        """Find the request's user and session, and fit its prompt."""
        settings, options = self._settings, dict(self._arguments.get("options") or {})
        headers: Mapping[str, Any] = options.get("headers") or {}
        ours = {name.lower(): value for name, value in headers.items() if name.lower() in (_USER, _SESSION)}
        self._arguments["options"] = options | {"headers": {k: v for k, v in headers.items() if k.lower() not in ours}}
        request = self._arguments["body"] | dict(options.get("extra_json") or {})
        user = ours.get(_USER) or request.get("user") or request.get("safety_identifier") or None
        scope = scope_for(settings.source, request, user, _HOW)
        window = settings.windows.setdefault(request["model"], ModelWindow(settings.window, settings.reserve))
        # The SDK retries within `post`, so no request comes here twice.
        self._exchange = scope.exchange(request, session=ours.get(_SESSION, settings.session), window=window)

    def send(self) -> Any:
        """Send the fitted request, and return the SDK's result, or an awaitable of it."""
        body = self._arguments["body"] | {"messages": self._exchange.context.messages}
        return self._post(_PATH, **self._arguments | {"body": body})

    def refit(self, error: openai.APIStatusError) -> bool:
        """Shorten the prompt if it was refused as too long, and say whether to send it again."""
        return self._exchange.refit(error.status_code, str(error), error.body)

    def take_whole(self, result: Any) -> None:
        """Record a reply that was not streamed."""
        if response := _response(result):
            self._reply.take_whole(response.content)
        elif isinstance(result, openai.BaseModel):
            left_out: Any = {"choices": {"__all__": {"message": _PARSED}}}
            self._reply.take_whole(result.model_dump_json(exclude=left_out, warnings=False).encode())
        if self._reply.complete:
            self.record()

    def ends_with(self, chunk: bytes) -> bool:
        """Take part of a stream, and say whether the reply is now due to be recorded. This does not block."""
        for event in self._splitter.feed(chunk):
            self._reply.take_event(event)
        return self._reply.complete and not self._recorded

    def record_question(self) -> None:
        """Keep what was asked as a stream opens, because the caller may leave it at any time without closing it."""
        self._exchange.record()

    def record(self) -> None:
        """Record the reply once, if it is complete, and learn from any usage that has come."""
        if not self._recorded:
            self._recorded = True
            if self._reply.complete:
                self._exchange.record(self._reply.message)
        prompt_tokens, self._reply.prompt_tokens = self._reply.prompt_tokens, None
        self._exchange.observe(prompt_tokens)

    def end(self, response: Any) -> None:
        """Finish a stream, and raise if it was cut off."""
        for event in self._splitter.rest():
            self._reply.take_event(event)
        self.record()
        if not self._reply.complete:  # the SDK ends quietly on a stream that just stops
            raise openai.APIConnectionError(message="The reply was cut off.", request=response.request)

    @property
    def counted(self) -> bool:
        """Whether a complete reply has usage that is still to be learned from."""
        return self._reply.complete and self._reply.prompt_tokens is not None


def _relay(chat: _Chat) -> Any:
    chat.open()
    while True:
        try:
            result = chat.send()
            break
        except openai.APIStatusError as error:
            if not chat.refit(error):
                raise
    response = _response(result)
    if not chat.streamed:
        if response:
            response.read()
        chat.take_whole(result)
        return result
    try:
        chat.record_question()
    except BaseException:
        response.close()
        raise
    read = response.iter_bytes

    def watched(*arguments: Any, **options: Any) -> Iterator[bytes]:
        for chunk in read(*arguments, **options):
            if chat.ends_with(chunk) or chat.counted:  # a caller who has seen the end may ask about it at once
                chat.record()
            yield chunk
        chat.end(response)

    response.iter_bytes = watched
    return result


async def _relay_async(chat: _Chat) -> Any:
    await asyncio.to_thread(chat.open)
    while True:
        try:
            result = await chat.send()
            break
        except openai.APIStatusError as error:
            if not await asyncio.to_thread(chat.refit, error):
                raise
    response = _response(result)
    if not chat.streamed:
        if response:
            await response.aread()
        await asyncio.to_thread(chat.take_whole, result)
        return result
    try:
        await asyncio.to_thread(chat.record_question)
    except BaseException:
        await response.aclose()
        raise
    read = response.aiter_bytes

    async def watched(*arguments: Any, **options: Any) -> AsyncIterator[bytes]:
        async with contextlib.aclosing(read(*arguments, **options)) as chunks:
            async for chunk in chunks:
                if chat.ends_with(chunk) or chat.counted:
                    await asyncio.to_thread(chat.record)
                yield chunk
        await asyncio.to_thread(chat.end, response)

    response.aiter_bytes = watched
    return result


def _response(result: Any) -> Any:
    """Return the HTTP response behind a stream or a raw response."""
    if isinstance(result, openai.Stream | openai.AsyncStream):
        return result.response
    return getattr(result, "http_response", None)
