"""Gives the OpenAI client's chat completions a memory."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import openai

from bethink.errors import BudgetError, InputError
from bethink.integrations.exchange import Exchange
from bethink.integrations.limits import MOST_REFITS, Window
from bethink.integrations.scopes import Whose, scope_for
from bethink.integrations.sessions import Answers
from bethink.integrations.streaming import Reply, Splitter
from bethink.models.chat import overflow_in
from bethink.models.counters import Counter
from bethink.records.messages import Body
from bethink.records.names import checked_count, checked_name

C = TypeVar("C", bound=openai.OpenAI | openai.AsyncOpenAI)

_PATH = "/chat/completions"
_USER, _SESSION = "x-bethink-user", "x-bethink-session"
_HOW = "pass safety_identifier=..., or the header X-Bethink-User"
# What `parse` adds to a reply.
_PARSED = {"parsed": True, "tool_calls": {"__all__": {"function": {"parsed_arguments"}}}}


def with_memory(
    client: C, memory: Whose[Body], *, session: str | None = None, window: int = 8192, reserve: int = 1000
) -> C:
    """Return a copy of the client whose chats are fitted to `window` and recorded. A function is given the request."""
    if not isinstance(client, openai.OpenAI | openai.AsyncOpenAI):
        raise InputError(f"client must be an OpenAI or an AsyncOpenAI, not {type(client).__name__}")
    chats = _Chats(memory, session, checked_count(window, "window"), checked_count(reserve, "reserve"))
    wrapped: C = _copy(chats, client)
    return wrapped


def _copy(chats: "_Chats", client: Any, **options: Any) -> Any:
    """`create`, `parse` and `stream` all end in `post`, by which time their arguments are plain JSON."""
    copy = type(client).copy(client, **options)
    relay = _relay_async if isinstance(copy, openai.AsyncOpenAI) else _relay
    post = copy.post

    def posting(path: str, **arguments: Any) -> Any:
        return relay(_Chat(chats, post, arguments)) if path == _PATH else post(path, **arguments)

    copy.post = posting
    copy.copy = copy.with_options = functools.partial(_copy, chats, copy)
    return copy


@dataclass
class _Chats:
    whose: Whose[Body]
    session: str | None
    window: int
    reserve: int
    windows: dict[tuple[str, Counter], Window] = field(default_factory=dict)
    """What each model's server has since said of its window."""


class _Chat:
    """One request. Every method but `send` blocks."""

    def __init__(self, chats: _Chats, post: Callable[..., Any], arguments: dict[str, Any]) -> None:
        self._chats, self._post, self._arguments = chats, post, arguments
        self._reply, self._splitter = Reply(), Splitter()
        self._refits, self._recorded = 0, False
        self.streamed = bool(arguments.get("stream"))

    def open(self) -> None:
        chats, options = self._chats, dict(self._arguments.get("options") or {})
        headers: Mapping[str, Any] = options.get("headers") or {}
        ours = {name.lower(): value for name, value in headers.items() if name.lower() in (_USER, _SESSION)}
        self._arguments["options"] = options | {"headers": {k: v for k, v in headers.items() if k.lower() not in ours}}
        request = self._arguments["body"] | dict(options.get("extra_json") or {})
        if not all(isinstance(message, dict) for message in request["messages"]):
            raise InputError("messages must be a list of OpenAI messages")
        user = ours.get(_USER) or request.get("user") or request.get("safety_identifier") or None
        scope, named = scope_for(chats.whose, request, user, _HOW), ours.get(_SESSION, chats.session)
        counter = scope._services.counter
        window = chats.windows.setdefault((request["model"], counter), Window(chats.window, chats.reserve, counter))
        session = None if named is None else checked_name(named, "session")
        # The SDK retries within `post`, so no request comes here twice.
        self._exchange = Exchange(Answers(), scope, request, window, session, None, retried=False, brief=True)
        self._exchange.open()

    def send(self) -> Any:
        body = self._arguments["body"] | {"messages": self._exchange.context.messages}
        return self._post(_PATH, **self._arguments | {"body": body})

    def refitted(self, error: openai.APIStatusError) -> bool:
        self._refits += 1
        if self._refits <= MOST_REFITS and (refusal := overflow_in(error.status_code, str(error), error.body)):
            with contextlib.suppress(BudgetError):  # then the server's own refusal says it best
                self._exchange.refit(refusal)
                return True
        return False

    def take_whole(self, result: Any) -> None:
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

    def record(self) -> None:
        """Of a reply that failed, only the question is kept."""
        if not self._recorded:
            self._recorded = True
            self._exchange.record(self._reply.message if self._reply.complete else None)
        prompt_tokens, self._reply.prompt_tokens = self._reply.prompt_tokens, None
        self._exchange.observe(prompt_tokens)

    def end(self, response: Any) -> None:
        for event in self._splitter.rest():
            self._reply.take_event(event)
        self.record()
        if not self._reply.complete:  # the SDK ends quietly on a stream that just stops
            raise openai.APIConnectionError(message="The reply was cut off.", request=response.request)

    @property
    def counted(self) -> bool:
        return self._reply.complete and self._reply.prompt_tokens is not None


def _relay(chat: _Chat) -> Any:
    chat.open()
    while True:
        try:
            result = chat.send()
            break
        except openai.APIStatusError as error:
            if not chat.refitted(error):
                raise
    response = _response(result)
    if not chat.streamed:
        if response:
            response.read()
        chat.take_whole(result)
        return result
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
            if not await asyncio.to_thread(chat.refitted, error):
                raise
    response = _response(result)
    if not chat.streamed:
        if response:
            await response.aread()
        await asyncio.to_thread(chat.take_whole, result)
        return result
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
