"""Gives a provider's own SDK a memory. OpenAI's and Anthropic's are built alike, so one relay serves both."""

import asyncio
import contextlib
import functools
import warnings
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from bethink import BudgetError, InputError, ModelWindow
from bethink.integrations.scopes import ScopeSource, scope_for
from bethink.protocols import Codec
from bethink.protocols.events import EventSplitter
from bethink.records.messages import Body
from bethink.records.names import checked_count

_USER, _SESSION = "x-bethink-user", "x-bethink-session"


class NoMemoryWarning(UserWarning):
    """A client from `with_memory` made a call that is not given memory, or whose reply is not recorded."""


@dataclass(frozen=True, kw_only=True)
class Sdk:
    """What differs between the SDKs."""

    module: ModuleType
    root: str
    """What its paths start with."""
    codecs: tuple[Codec, ...]
    without_memory: tuple[str, ...]
    """The other paths at which a model answers."""
    how: str
    """Tells a caller how to name the user."""
    plain: Callable[[Any], Body]
    """Return a request's body as it will be sent."""
    dumped: Callable[[Any], str]
    """Return a reply's object as the JSON that it came in."""


@dataclass
class Wrapper:
    """What `with_memory` was given."""

    sdk: Sdk
    source: ScopeSource[Body]
    session: str | None
    window: int | None
    reserve: int
    is_async: bool
    url: str
    windows: dict[str, ModelWindow] = field(default_factory=dict)
    """What each model's server has since said of its window."""

    def __post_init__(self) -> None:
        if self.window is not None:
            checked_count(self.window, "window")
        checked_count(self.reserve, "reserve")

    def window_of(self, model: str) -> ModelWindow:
        """Return a model's limits: those that were given, or else the table's."""
        if model not in self.windows:
            if self.window is None:
                self.windows[model] = ModelWindow.of(model, self.url, reserve=self.reserve)
            else:
                self.windows[model] = ModelWindow(self.window, self.reserve)
        return self.windows[model]

    def wrap(self, client: Any, **options: Any) -> Any:
        """Copy a client and intercept its `post`, in which `create`, `parse` and `stream` all end."""
        copy = type(client).copy(client, **options)
        copy.post = functools.partial(self._post, copy.post)
        copy.copy = copy.with_options = functools.partial(self.wrap, copy)
        return copy

    def _post(self, post: Callable[..., Any], path: str, **arguments: Any) -> Any:
        route = path.partition("?")[0].removeprefix(self.sdk.root)
        for codec in self.sdk.codecs:
            if route in (codec.path, codec.count_path):
                call = _Call(self, codec, functools.partial(post, path), arguments, counts=route != codec.path)
                return _relay_async(call) if self.is_async else _relay(call)
        if route in self.sdk.without_memory:
            warnings.warn(f"calls to {self.sdk.root}{route} get no memory and are not recorded", NoMemoryWarning, 3)
        return post(path, **arguments)


class _Call:
    """One request. Every method but `send` blocks."""

    def __init__(
        self, wrapper: Wrapper, codec: Codec, post: Callable[..., Any], arguments: dict[str, Any], *, counts: bool
    ) -> None:
        self.sdk = wrapper.sdk.module
        self.counts = counts
        """It only asks how many tokens the request would be."""
        self.streamed = bool(arguments.get("stream"))
        self._wrapper, self._codec, self._post, self._arguments = wrapper, codec, post, arguments
        self._reply, self._splitter = codec.reply(), EventSplitter()
        self._recorded = False

    def open(self) -> None:
        """Find the request's user and session, and fit its prompt."""
        wrapper, options = self._wrapper, dict(self._arguments.get("options") or {})
        headers: Mapping[str, Any] = options.get("headers") or {}
        ours = {name.lower(): value for name, value in headers.items() if name.lower() in (_USER, _SESSION)}
        self._request = wrapper.sdk.plain({**self._arguments["body"], **(options.pop("extra_json", None) or {})})
        self._arguments["options"] = options | {"headers": {k: v for k, v in headers.items() if k.lower() not in ours}}
        try:
            self._fit(ours.get(_USER), ours.get(_SESSION, wrapper.session))
        except (InputError, BudgetError) as error:
            if not self.counts:
                raise
            warnings.warn(f"the tokens were counted without memory: {error}", NoMemoryWarning, 2)

    def _fit(self, named: object, session: str | None) -> None:
        wrapper, request = self._wrapper, self._request
        user = next(filter(None, [named, *self._codec.users(request)]), None)
        scope = scope_for(wrapper.source, request, user, wrapper.sdk.how)
        window = wrapper.window_of(str(request.get("model", "")))
        # The SDK retries within `post`, so no request comes here twice.
        self._exchange = scope.exchange(
            request, protocol=self._codec.name, session=session, window=window, trace=not self.counts
        )
        self._request = self._exchange.request

    def send(self) -> Any:
        """Send the fitted request, and return the SDK's result, or an awaitable of it."""
        return self._post(**self._arguments | {"body": self._request})

    def refit(self, error: Any) -> bool:
        """Mend the prompt if the server's refusal says how, and say whether to send it again."""
        if self.counts or not self._exchange.refit(error.status_code, str(error), error.body):
            return False
        self._request = self._exchange.request
        return True

    def response_of(self, result: Any) -> Any:
        """Return the HTTP response behind a stream or a raw response."""
        if isinstance(result, self.sdk.Stream | self.sdk.AsyncStream):
            return result.response
        return getattr(result, "http_response", None)

    def take_whole(self, result: Any) -> None:
        """Record a reply that was not streamed."""
        if response := self.response_of(result):
            self._reply.take_whole(response.content)
        elif isinstance(result, self.sdk.BaseModel):
            self._reply.take_whole(self._wrapper.sdk.dumped(result).encode())
        if self._reply.complete:
            self.record()
        elif self._reply.pending:
            self.record_question()
            warnings.warn("the reply to a background request is not recorded", NoMemoryWarning, 2)

    def ends_with(self, chunk: bytes) -> bool:
        """Take part of a stream, and say whether the reply or its usage is now due to be noted. This does not block."""
        for event in self._splitter.feed(chunk):
            self._reply.take_event(event)
        return self._reply.complete and (not self._recorded or self._reply.prompt_tokens is not None)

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
        if not (self._reply.complete or self._reply.failed):  # the SDK ends quietly on a stream that just stops
            raise self.sdk.APIConnectionError(message="The reply was cut off.", request=response.request)


def _relay(call: _Call) -> Any:
    call.open()
    while True:
        try:
            result = call.send()
            break
        except call.sdk.APIStatusError as error:
            if not call.refit(error):
                raise
    if call.counts:
        return result
    response = call.response_of(result)
    if not call.streamed:
        if response:
            response.read()
        call.take_whole(result)
        return result
    try:
        call.record_question()
    except BaseException:
        response.close()
        raise
    read = response.iter_bytes

    def watched(*arguments: Any, **options: Any) -> Iterator[bytes]:
        for chunk in read(*arguments, **options):
            if call.ends_with(chunk):  # a caller who has seen the end may ask about it at once
                call.record()
            yield chunk
        call.end(response)

    response.iter_bytes = watched
    return result


async def _relay_async(call: _Call) -> Any:
    await asyncio.to_thread(call.open)
    while True:
        try:
            result = await call.send()
            break
        except call.sdk.APIStatusError as error:
            if not await asyncio.to_thread(call.refit, error):
                raise
    if call.counts:
        return result
    response = call.response_of(result)
    if not call.streamed:
        if response:
            await response.aread()
        await asyncio.to_thread(call.take_whole, result)
        return result
    try:
        await asyncio.to_thread(call.record_question)
    except BaseException:
        await response.aclose()
        raise
    read = response.aiter_bytes

    async def watched(*arguments: Any, **options: Any) -> AsyncIterator[bytes]:
        async with contextlib.aclosing(read(*arguments, **options)) as chunks:
            async for chunk in chunks:
                if call.ends_with(chunk):
                    await asyncio.to_thread(call.record)
                yield chunk
        await asyncio.to_thread(call.end, response)

    response.aiter_bytes = watched
    return result
