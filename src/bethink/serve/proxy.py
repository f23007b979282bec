"""The OpenAI-compatible endpoints. No thread or lock is held while the upstream is at work."""

import asyncio
import functools
import logging
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast, get_args
from urllib.parse import quote

import httpx2
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from bethink import Exchange
from bethink.errors import BudgetError, InputError
from bethink.hosting import text_field
from bethink.integrations.streaming import Reply, events, json_object
from bethink.records.messages import Body
from bethink.records.names import checked_name
from bethink.serve.auth import Caller
from bethink.serve.backend import Backend
from bethink.serve.config import Use
from bethink.serve.errors import ApiError
from bethink.serve.upstream import Upstream

log = logging.getLogger("bethink.serve")
T = TypeVar("T")

_CHORE_PREFIX_LENGTH = 600
_FLAGS = {None: None, "true": True, "false": False}


class Completions:
    """The chat completions endpoint. It is plain ASGI, so that it can notice a client leaving at any moment."""

    def __init__(self, backend: Backend, upstream: Upstream) -> None:
        self._backend = backend
        self._upstream = upstream

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = _checked(json_object(await Request(scope, receive).body()))
        relay = Relay(self._backend, self._upstream, request, scope["caller"], send)
        relaying = asyncio.create_task(relay.run())
        disconnect = asyncio.ensure_future(receive())

        def stop_relaying(_: object) -> None:
            if not relay.complete:
                relaying.cancel()

        disconnect.add_done_callback(stop_relaying)
        try:
            await relaying
        except asyncio.CancelledError:
            if not disconnect.done():
                raise
        finally:
            disconnect.cancel()
            await relay.finish()


class Relay:
    """One chat, from the request to the last byte of its reply."""

    def __init__(self, backend: Backend, upstream: Upstream, request: Body, caller: Caller, send: Send) -> None:
        self._backend = backend
        self._upstream = upstream
        self._request = request
        self._send = send
        profile = backend.profiles.of(request["model"])
        self._use = _use(caller, "off" if _is_chore(request, backend.config.chores) else profile.memory)
        caller.require("write" if self._use == "on" else "read")
        self._state: str = self._use
        self._start_exchange: Callable[[], Exchange] | None = None
        self._exchange: Exchange | None = None
        self._reply = Reply()
        self._unrecorded = False
        self.complete = False
        if self._use != "off":
            user = caller.whose(backend, request.get("user"), request.get("safety_identifier"))
            named = caller.header(backend.config.session_header)
            transcript = caller.header("X-Bethink-Transcript")
            if transcript not in _FLAGS:
                raise InputError("X-Bethink-Transcript must be true or false")
            session = None if named is None else checked_name(named, "session")
            retried = caller.header("X-Stainless-Retry-Count") not in (None, "0")
            scope = caller.scope(backend, user, private=self._use == "read")
            self._start_exchange = functools.partial(
                scope.exchange, request, session=session, window=profile, transcript=_FLAGS[transcript], retried=retried
            )

    async def run(self) -> None:
        """Add memory to the request, send it upstream until it fits, and pass the reply on."""
        if self._start_exchange:
            try:
                self._exchange = await self._fit(self._open, self._start_exchange)
                self._note_prompt()
            except BudgetError as error:
                raise BudgetError(f"{error} If the model has a larger window, set the server's `window`.") from error
        while True:
            fitted = {"messages": self._exchange.context.messages} if self._exchange else {}
            async with self._upstream.calling("chat/completions", self._request | fitted) as response:
                if response.is_success and "text/event-stream" in response.headers.get("content-type", ""):
                    await self._send_stream(response)
                    break
                await response.aread()
            if not await self._refitted(response):
                await self._send_whole(response)
                return
        self.complete = True
        await self._write(b"", more=False)

    async def finish(self) -> None:
        """Record the question of a reply that was cut off, and learn from the usage. Call it after `run`."""
        await self._record(None)
        if self._exchange and self._reply.prompt_tokens:
            await self._backend.run("read", self._exchange.observe, self._reply.prompt_tokens)
        self._backend.metrics.chats.labels(self._state).inc()

    def _open(self, start: Callable[[], Exchange]) -> Exchange:
        with self._backend.metrics.fitting.time():
            return start()

    async def _fit(self, work: Callable[..., T], *arguments: Any) -> T | None:
        """Return the result of fitting the prompt, or None if the store failed and the chat goes on without memory."""
        try:
            return await self._backend.promptly("read", work, *arguments)
        except (InputError, BudgetError):
            raise
        except Exception as error:
            log.warning("a chat went on without memory: %s", error)
            self._exchange, self._state = None, "unavailable"
            return None

    def _note_prompt(self) -> None:
        if self._exchange:
            self._backend.metrics.tokens.inc(self._exchange.context.tokens)
            if self._exchange.context.report.degraded:
                self._state = "degraded"

    async def _refitted(self, response: httpx2.Response) -> bool:
        """Shorten the prompt if the upstream refused it as too long, and say whether to send it again."""
        if not self._exchange or response.is_success:
            return False
        error = json_object(response.content).get("error")
        if await self._fit(self._exchange.refit, response.status_code, response.text, error) is False:
            return False
        self._note_prompt()
        return True

    async def _send_whole(self, response: httpx2.Response) -> None:
        if response.is_success:
            self._reply.take_whole(response.content)
            self._unrecorded = self._reply.complete
            await self._record(self._reply.message)
        relayed = self._upstream.relayed(response)
        relayed.headers.update(self._headers())
        await self._start(relayed.status_code, relayed.raw_headers)
        self.complete = True
        await self._write(bytes(relayed.body), more=False)

    async def _send_stream(self, response: httpx2.Response) -> None:
        headers = self._upstream.headers(response) | self._headers()
        headers |= {"cache-control": "no-cache", "x-accel-buffering": "no"}
        await self._start(response.status_code, [(k.encode(), v.encode("latin-1")) for k, v in headers.items()])
        reply, self._unrecorded = self._reply, True
        try:
            async for event in events(response.aiter_bytes()):
                reply.take_event(event)
                # A client that has seen the reply end may ask about it at once.
                if reply.complete and not await self._record(reply.message):
                    await self._write(b": x-bethink-memory: unrecorded\n\n")
                await self._write(self._upstream.hidden(event))
        except httpx2.HTTPError as error:
            log.warning("the upstream failed midway: %s", error)
        # SDKs end quietly on a stream that just stops.
        if not (reply.complete or reply.failed):
            await self._write(b"data: %s\n\n" % ApiError("upstream_failed", "the upstream's reply was cut off").body)

    async def _record(self, reply: Body | None) -> bool:
        """Record the exchange if that is still to be done. Returns False if it could not be."""
        due, self._unrecorded = self._unrecorded, False
        if due and self._exchange and self._use == "on":
            try:
                await asyncio.shield(self._backend.promptly("write", self._exchange.record, reply))
            except Exception as error:
                log.warning("an exchange was not recorded: %s", error)
                self._state = "unrecorded"
                return False
        return True

    def _headers(self) -> dict[str, str]:
        headers = {"x-bethink-memory": self._state}
        exchange = self._exchange
        if exchange:
            headers["x-bethink-session"] = quote(exchange.session)
            headers["x-bethink-tokens"] = str(exchange.context.tokens)
            if exchange.context.turn:
                headers["x-bethink-turn"] = exchange.context.turn
        return headers

    async def _start(self, status: int, headers: list[tuple[bytes, bytes]]) -> None:
        await self._send({"type": "http.response.start", "status": status, "headers": headers})

    async def _write(self, data: bytes, *, more: bool = True) -> None:
        await self._send({"type": "http.response.body", "body": data, "more_body": more})


def _checked(request: Body) -> Body:
    messages = request.get("messages")
    if not (isinstance(messages, list) and messages and all(isinstance(message, dict) for message in messages)):
        raise InputError("the body must be a JSON object whose `messages` is a list of at least one message")
    if not all(isinstance(request.get(name) or [], list) for name in ("tools", "functions")):
        raise InputError("tools must be a list of tool definitions")
    if not isinstance(request.get("model"), str):
        raise InputError("name the `model`")
    checked_name(request["model"], "model")
    return request


def _use(caller: Caller, otherwise: Use) -> Use:
    use = caller.header("X-Bethink-Memory") or otherwise
    if use not in get_args(Use):
        raise InputError("X-Bethink-Memory must be on, read or off")
    return cast(Use, use)


def _is_chore(request: Body, patterns: Iterable[re.Pattern[str]]) -> bool:
    """Return whether the request is a chat UI's own task, such as titling the conversation."""
    last = request["messages"][-1]
    text = last.get("content")
    if isinstance(text, list):
        parts = [part for part in text if isinstance(part, dict)]
        text = " ".join(part[text_field(part)] for part in parts if text_field(part))
    if last.get("role") not in ("user", "system") or not isinstance(text, str):
        return False
    return any(pattern.search(text[:_CHORE_PREFIX_LENGTH]) for pattern in patterns)
