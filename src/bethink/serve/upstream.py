"""The OpenAI-compatible API behind the proxy. It gets none of a client's headers, and no client gets its key."""

import contextlib
import json
import logging
from collections.abc import AsyncIterator
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2
from starlette.responses import Response

from bethink.records.messages import Body
from bethink.serve.config import Config, revealed
from bethink.serve.errors import ApiError

log = logging.getLogger("bethink.serve")

_RELAYED = ("content-type", "retry-after", "x-request-id", "x-ratelimit-", "x-should-retry")
_CONNECT_SECONDS = 10
_SHORTEST_SECRET = 8
"""A shorter key is a placeholder such as "none", and hiding it would mangle replies."""


class Upstream:
    """The HTTP client for the upstream API."""

    def __init__(self, config: Config) -> None:
        self._url = (config.upstream or "").rstrip("/")
        key = revealed(config.upstream_key) or ""
        forms = {key, json.dumps(key)[1:-1], key.replace("/", "\\/")}
        self._secrets = [form.encode() for form in forms if len(key) >= _SHORTEST_SECRET]
        self.client = httpx2.AsyncClient(
            headers={"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {}),
            timeout=httpx2.Timeout(config.upstream_seconds, connect=_CONNECT_SECONDS),
            # With a limit, stalled replies would keep other users from a connection.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=64),
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )

    @contextlib.asynccontextmanager
    async def calling(self, path: str, body: Body | None = None) -> AsyncIterator[httpx2.Response]:
        """POST `body`, or GET without one, and yield the unread response. Its connection is closed on leaving."""
        if not self._url:
            raise ApiError("not_configured", "the server has no upstream; start it with --upstream URL")
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        try:
            async with self.client.stream(method, f"{self._url}/{path}", content=content) as response:
                yield response
        except httpx2.HTTPError as error:
            log.warning("the upstream failed: %s", error)
            if isinstance(error, httpx2.TimeoutException):
                raise ApiError("upstream_timeout", "the upstream took too long") from error
            raise ApiError("upstream_failed", f"the upstream failed ({type(error).__name__})") from error

    def hidden(self, data: bytes) -> bytes:
        """Return `data` with the upstream's key masked."""
        for secret in self._secrets:
            data = data.replace(secret, b"[hidden]")
        return data

    def headers(self, response: httpx2.Response) -> dict[str, str]:
        """Return the response's headers that a client may see."""
        named = ((name.decode("latin-1").lower(), value) for name, value in response.headers.raw)
        return {name: self.hidden(value).decode("latin-1") for name, value in named if name.startswith(_RELAYED)}

    def relayed(self, response: httpx2.Response) -> Response:
        """Return a response that has been read, as the client is to get it."""
        return Response(self.hidden(response.content), response.status_code, self.headers(response))
