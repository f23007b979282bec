"""The endpoints that stand in for a provider's. No thread or lock is held while the upstream is at work."""

import asyncio
import contextlib
import functools
import json
import logging
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import quote

import httpx2
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from bethink import Exchange
from bethink.errors import BudgetError, InputError, StoreError
from bethink.protocols import Codec
from bethink.protocols.events import events
from bethink.protocols.values import json_object
from bethink.records.messages import Body
from bethink.records.results import Report
from bethink.serve.auth import Caller
from bethink.serve.backend import Backend
from bethink.serve.chat_request import exchange_starter, memory_use
from bethink.serve.errors import ApiError
from bethink.serve.upstream import Upstream

log = logging.getLogger("bethink.serve")
T = TypeVar("T")


class ProxyEndpoint:
    """One protocol's endpoint. It is plain ASGI, so that it can notice a client leaving at any moment."""

    def __init__(self, backend: Backend, upstream: Upstream, codec: Codec, path: str) -> None:
        """`path` is the codec's own, or the one at which it counts tokens."""
        self._backend, self._upstream, self._codec, self._path = backend, upstream, codec, path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = json_object(await Request(scope, receive).body())
        relay = Relay(self._backend, self._upstream, self._codec, self._path, request, scope["caller"], send)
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

    def __init__(
        self, backend: Backend, upstream: Upstream, codec: Codec, path: str, request: Body, caller: Caller, send: Send
    ) -> None:
        self._backend, self._upstream, self._codec, self._path = backend, upstream, codec, path
        self._request, self._caller, self._send = request, caller, send
        self._counts = path == codec.count_path
        self._use, _ = memory_use(backend, codec, request, caller)
        if self._counts and self._use != "off":
            # A request to count has no field for its user.
            self._use = "read" if caller.user or caller.header(backend.config.user_header) else "off"
        caller.require("write" if self._use == "on" else "read")
        self._state: str = self._use
        is_off = self._use == "off"
        self._start_exchange = None if is_off else exchange_starter(backend, codec, request, caller, self._use)
        self._exchange: Exchange | None = None
        self._reply = codec.reply()
        self._unrecorded = self._is_answered = False
        self.complete = False

    async def run(self) -> None:
        """Add memory to the request, send it upstream until it fits, and pass the reply on."""
        if self._start_exchange:
            window = await self._backend.profiles.limits_at(self._request["model"], self._upstream)
            try:
                self._exchange = await self._fit(self._open, functools.partial(self._start_exchange, window=window))
                self._note_prompt()
            except BudgetError as error:
                if not self._counts:
                    advice = "If the model has a larger window, set the server's `window`."
                    raise BudgetError(f"{error} {advice}") from error
                self._state = "off"  # clients count a text to learn whether it fits
        while True:
            request = self._exchange.request if self._exchange else self._request
            async with self._upstream.calling(self._path, request, self._caller.headers) as response:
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
        """Record the question of a reply that was cut off, and learn from its usage. Call it after `run`."""
        await self._record(None)
        await self._was_cut_short()
        if self._exchange and (self._reply.failed or not self._is_answered):
            with contextlib.suppress(StoreError, TimeoutError):
                await self._backend.promptly("write", self._exchange.abandon)
        if not self._counts:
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
        if self._exchange and not self._counts:
            self._backend.metrics.tokens.inc(self._exchange.context.tokens)
            if self._exchange.context.report.degraded:
                self._state = "degraded"

    async def _refitted(self, response: httpx2.Response) -> bool:
        """Mend the prompt if the upstream's refusal says how, and say whether to send it again."""
        if not self._exchange or response.is_success:
            return False
        refusal = json_object(response.content)
        words = json.dumps(refusal, ensure_ascii=False) if refusal else response.text
        if await self._fit(self._exchange.refit, response.status_code, words, refusal.get("error")) is False:
            return False
        self._note_prompt()
        return True

    async def _send_whole(self, response: httpx2.Response) -> None:
        if response.is_success:
            self._reply.take_whole(response.content)
            self._unrecorded = self._is_answered = self._reply.complete or self._reply.pending
            await self._record(self._reply.message if self._reply.complete else None)
            if self._reply.pending and self._exchange and self._use == "on":
                self._state = "unrecorded"
            await self._was_cut_short()
        relayed = self._upstream.relayed(response)
        relayed.headers.update(self._headers())
        await self._start(relayed.status_code, relayed.raw_headers)
        self.complete = True
        await self._write(bytes(relayed.body), more=False)

    async def _send_stream(self, response: httpx2.Response) -> None:
        headers = self._upstream.headers(response) | self._headers()
        headers |= {"cache-control": "no-cache", "x-accel-buffering": "no"}
        await self._start(response.status_code, [(k.encode(), v.encode("latin-1")) for k, v in headers.items()])
        reply = self._reply
        self._unrecorded = self._is_answered = True
        try:
            async for event in events(response.aiter_bytes()):
                relayed = reply.take_event(event)
                # A client that has seen the reply end may ask about it at once.
                if reply.complete and not await self._record(reply.message):
                    await self._write(b": x-bethink-memory: unrecorded\n\n")
                await self._write(self._upstream.hidden(relayed))
        except httpx2.HTTPError as error:
            log.warning("the upstream failed midway: %s", error, extra={"fields": self._upstream.log_fields(response)})
        # SDKs end quietly on a stream that just stops.
        if not (reply.complete or reply.failed):
            failure = ApiError("upstream_failed", "the upstream's reply was cut off")
            await self._write(self._codec.error_event(failure.detail, failure.status))
        elif await self._was_cut_short():
            await self._write(b": x-bethink-memory: truncated\n\n")

    async def _was_cut_short(self) -> bool:
        """Learn from the usage if that is still to be done, and say whether the upstream cut the prompt."""
        counted, self._reply.prompt_tokens = self._reply.prompt_tokens, None
        if not (self._exchange and counted and await self._backend.run("read", self._exchange.observe, counted)):
            return False
        if self._state != "unrecorded":
            self._state = "truncated"
        return True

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
            headers["x-bethink-window"] = str(exchange.window.window)
            headers["x-bethink-window-source"] = exchange.window.source
            if left_out := _left_out(exchange.context.report):
                headers["x-bethink-left-out"] = left_out
            limit = self._codec.max_tokens(exchange.request)
            if limit != self._codec.max_tokens(self._request):
                headers["x-bethink-max-tokens"] = str(limit)
            if exchange.context.turn:
                headers["x-bethink-turn"] = exchange.context.turn
        return headers

    async def _start(self, status: int, headers: list[tuple[bytes, bytes]]) -> None:
        await self._send({"type": "http.response.start", "status": status, "headers": headers})

    async def _write(self, data: bytes, *, more: bool = True) -> None:
        await self._send({"type": "http.response.body", "body": data, "more_body": more})


def _left_out(report: Report) -> str:
    """Return how much of each kind a prompt lacks, but for the passages that recall passed over."""
    dropped = (item for item in report.dropped if item.what != "passages")
    return ", ".join(f"{item.what.replace(' ', '-')}={item.count}" for item in dropped)
