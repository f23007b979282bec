"""An API behind the proxy. Of a client's headers it gets only the protocol's own, and no client gets its key."""

import contextlib
import json
import logging
from collections.abc import AsyncIterator, Mapping
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2
from starlette.responses import Response

from bethink.hosting import window_at_server
from bethink.records.messages import Body
from bethink.serve.config import Config, revealed
from bethink.serve.errors import ApiError

log = logging.getLogger("bethink.serve")

_RELAYED = (
    "content-type",
    "retry-after",
    "x-request-id",
    "x-ratelimit-",
    "x-should-retry",
    "request-id",
    "anthropic-ratelimit-",
)
_ANTHROPIC_HEADERS = {"anthropic-version": "2023-06-01", "anthropic-beta": ""}
"""The client's headers that Anthropic's API gets, each with its default."""
_CONNECT_SECONDS = 10
_SHORTEST_SECRET = 8
"""A shorter key is a placeholder such as "none", and hiding it would mangle replies."""


class Upstream:
    """The HTTP client for the upstream API."""

    def __init__(self, config: Config, *, anthropic: bool = False) -> None:
        """With `anthropic`, this is the API that speaks Messages. A key goes only to the URL that it was set for."""
        url, secret = config.upstream, config.upstream_key
        if anthropic and config.messages_upstream:
            url, secret = config.messages_upstream, None
        key = revealed((anthropic and config.messages_upstream_key) or secret) or ""
        self.url, self._anthropic = (url or "").rstrip("/"), anthropic
        # Anthropic reads either header, and the servers that copy its API often read only one.
        credentials = {"Authorization": f"Bearer {key}"} | ({"x-api-key": key} if anthropic else {})
        self._credentials = credentials if key else {}
        forms = {key, json.dumps(key)[1:-1], key.replace("/", "\\/")}
        self._secrets = [form.encode() for form in forms if len(key) >= _SHORTEST_SECRET]
        self.client = httpx2.AsyncClient(
            headers={"Content-Type": "application/json"} | self._credentials,
            timeout=httpx2.Timeout(config.upstream_seconds, connect=_CONNECT_SECONDS),
            # With a limit, stalled replies would keep other users from a connection.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=64),
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )

    @contextlib.asynccontextmanager
    async def calling(
        self, path: str, body: Body | None, client_headers: Mapping[str, str]
    ) -> AsyncIterator[httpx2.Response]:
        """POST `body`, or GET without one, and yield the unread response. Its connection is closed on leaving."""
        if not self.url:
            raise ApiError("not_configured", "the server has no upstream; start it with --upstream URL")
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        headers = {name.encode(): value.encode("latin-1") for name, value in self._passed(client_headers).items()}
        url = f"{self.url}/{path}"
        try:
            async with self.client.stream(method, url, content=content, headers=headers) as response:
                if not response.is_success:
                    log.warning("the upstream answered with an error", extra={"fields": self.log_fields(response)})
                yield response
        except httpx2.HTTPError as error:
            log.warning("the upstream failed: %s", error, extra={"fields": {"url": url}})
            if isinstance(error, httpx2.TimeoutException):
                raise ApiError("upstream_timeout", "the upstream took too long") from error
            raise ApiError("upstream_failed", f"the upstream failed ({type(error).__name__})") from error

    def stated_window(self, model: str) -> int | None:
        """Ask the upstream for a model's window. This blocks."""
        return window_at_server(model, self.url, self._credentials | self._passed({})) if self.url else None

    def _passed(self, client_headers: Mapping[str, str]) -> dict[str, str]:
        defaults = _ANTHROPIC_HEADERS if self._anthropic else {}
        values = {name: client_headers.get(name, default) for name, default in defaults.items()}
        return {name: value for name, value in values.items() if value}

    def hidden(self, data: bytes) -> bytes:
        """Return `data` with the upstream's key masked."""
        for secret in self._secrets:
            data = data.replace(secret, b"[hidden]")
        return data

    def headers(self, response: httpx2.Response) -> dict[str, str]:
        """Return the response's headers that a client may see."""
        named = ((name.decode("latin-1").lower(), value) for name, value in response.headers.raw)
        return {name: self.hidden(value).decode("latin-1") for name, value in named if name.startswith(_RELAYED)}

    def log_fields(self, response: httpx2.Response) -> dict[str, object]:
        """Return what a provider's support would ask of a response that failed."""
        headers = self.headers(response)
        id = headers.get("x-request-id") or headers.get("request-id")
        return {"url": str(response.url), "upstream_status": response.status_code, "upstream_request": id}

    def relayed(self, response: httpx2.Response) -> Response:
        """Return a response that has been read, as the client is to get it."""
        return Response(self.hidden(response.content), response.status_code, self.headers(response))
