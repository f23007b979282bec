"""What every request passes first: Host, Origin, key, rate and size. It also counts and logs the request."""

import ipaddress
import logging
import secrets
import time
from collections.abc import Collection
from typing import Any
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bethink.serve.auth import TENANT_HEADER, Caller, Keyring
from bethink.serve.backend import Backend
from bethink.serve.console import ROOT, is_page
from bethink.serve.errors import ApiError, refusal_for

log = logging.getLogger("bethink.serve")

_PROBES = ("/healthz", "/readyz")
_OPEN = (*_PROBES, ROOT, "/openapi.json")
_CLIENT_LEFT = 499


class AuthMiddleware:
    def __init__(self, app: ASGIApp, backend: Backend, paths: Collection[str], uploads: Collection[str]) -> None:
        self._app = app
        self._config, self._metrics = backend.config, backend.metrics
        self._keyring = Keyring(backend)
        self._paths, self._uploads = paths, uploads
        self._hosts = {name.lower() for name in ("localhost", self._config.host, *self._config.hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, headers = time.perf_counter(), Headers(scope=scope)
        path = ROOT if is_page(scope["path"]) else scope["path"]
        noted: dict[str, Any] = {"id": secrets.token_hex(8), "operation": path if path in self._paths else "other"}

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                noted["status"] = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-bethink-request", noted["id"].encode())]
            await send(message)

        try:
            self._check_sender(headers)
            if path not in _OPEN and not (scope["method"] == "OPTIONS" and "access-control-request-method" in headers):
                key = await self._keyring.admit(headers.get("authorization", ""))
                noted["key"] = key.id
                scope["caller"] = Caller(key.tenant, key.user, key.right, key.store_wide, headers)
                self._check_names(scope["caller"], headers)
            await self._app(scope, self._limited(receive, headers, path), sending)
        except ClientDisconnect:
            pass
        except Exception as error:
            refusal = refusal_for(error)
            noted["code"] = refusal.code
            if "status" not in noted:
                response = refusal.response()
                if (origin := headers.get("origin", "")) in self._config.origins:
                    response.headers["Access-Control-Allow-Origin"] = origin
                await response(scope, receive, sending)
        finally:
            self._report(noted, time.perf_counter() - started)

    def _check_sender(self, headers: Headers) -> None:
        """A page can point its own name at this machine, but it cannot be served from this machine's address."""
        host, origin = headers.get("host", ""), headers.get("origin")
        try:
            if (name := urlsplit(f"//{host}").hostname or "") not in self._hosts:
                address = ipaddress.ip_address(name)
                if is_loopback(self._config.host) and not address.is_loopback:
                    raise ValueError
        except ValueError:
            raise ApiError("forbidden_host", "this Host is not allowed; add it to the server's `hosts`") from None
        if origin is not None and origin not in (*self._config.origins, f"http://{host}", f"https://{host}"):
            raise ApiError("forbidden_origin", "this Origin is not allowed; add it to the server's `origins`")

    def _check_names(self, caller: Caller, headers: Headers) -> None:
        """Refuse headers that leave in doubt whose memory is meant."""
        naming = ("authorization", self._config.user_header.lower(), self._config.session_header.lower())
        for name in set(headers.keys()):
            if (name in naming or name.startswith("x-bethink-")) and len(set(headers.getlist(name))) > 1:
                raise ApiError("invalid_request", f"the {name} header is sent more than once, with different values")
        if caller.header(TENANT_HEADER) not in (None, caller.tenant):
            raise ApiError("forbidden", f"the key decides the tenant, and {TENANT_HEADER} names another")

    def _limited(self, receive: Receive, headers: Headers, path: str) -> Receive:
        setting = "max_upload_bytes" if path in self._uploads else "max_body_bytes"
        most, size = getattr(self._config, setting), 0

        def check(length: int) -> None:
            if length > most:
                raise ApiError("too_large", f"the body is over {most:,} bytes ({setting})")

        async def receiving() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            check(size)
            return message

        check(int(headers.get("content-length", 0)))
        return receiving

    def _report(self, noted: dict[str, Any], seconds: float) -> None:
        operation, status = noted["operation"], noted.setdefault("status", _CLIENT_LEFT)
        self._metrics.requests.labels(operation, status).inc()
        self._metrics.seconds.labels(operation).observe(seconds)
        if operation not in (*_PROBES, ROOT) or status >= 400:
            log.info("request", extra={"fields": noted | {"ms": round(seconds * 1e3, 1)}})


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
