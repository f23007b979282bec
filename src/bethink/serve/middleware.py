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
from bethink.serve.errors import ApiError, api_error_for
from bethink.serve.knowledge_rights import KnowledgeRights
from bethink.serve.logs import request_id

log = logging.getLogger("bethink.serve")

_PROBES = ("/healthz", "/readyz")
_OPEN = (*_PROBES, ROOT, "/openapi.json")
_CLIENT_LEFT = 499


class AuthMiddleware:
    """Checks each request, puts its `Caller` in the ASGI scope, and turns exceptions into error replies."""

    def __init__(self, app: ASGIApp, backend: Backend, paths: Collection[str], uploads: Collection[str]) -> None:
        """`paths` are those that metrics and logs may name. `uploads` are those that take larger bodies."""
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
        log_fields: dict[str, Any] = {"id": secrets.token_hex(8), "operation": path if path in self._paths else "other"}
        request_id.set(log_fields["id"])

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                log_fields["status"] = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-bethink-request", log_fields["id"].encode())]
            await send(message)

        try:
            self._check_sender(headers)
            preflight = scope["method"] == "OPTIONS" and "access-control-request-method" in headers
            if path not in _OPEN and not preflight:
                key = await self._keyring.admit(_secret(headers))
                log_fields["key"] = key.id
                bases = KnowledgeRights.of(key)
                scope["caller"] = Caller(key.tenant, key.user, key.right, key.store_wide, headers, knowledge=bases)
                self._check_names(scope["caller"], headers)
            await self._app(scope, self._limited(receive, headers, path), sending)
        except ClientDisconnect:
            pass
        except Exception as error:
            failure = api_error_for(error)
            log_fields["code"] = failure.code
            if "status" not in log_fields:
                response = failure.response(path)
                origin = headers.get("origin", "")
                if origin in self._config.origins:
                    response.headers["Access-Control-Allow-Origin"] = origin
                await response(scope, receive, sending)
        finally:
            self._report(log_fields, time.perf_counter() - started)

    def _is_allowed_host(self, host: str) -> bool:
        """Accept a configured name or an address. A web page can point its own name here, but not an address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name in self._hosts:
                return True
            address = ipaddress.ip_address(name)
        except ValueError:
            return False
        return address.is_loopback or not is_loopback(self._config.host)

    def _check_sender(self, headers: Headers) -> None:
        """Refuse a Host or an Origin that is not allowed."""
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._is_allowed_host(host):
            raise ApiError("forbidden_host", "this Host is not allowed; add it to the server's `hosts`")
        if origin is not None and origin not in (*self._config.origins, f"http://{host}", f"https://{host}"):
            raise ApiError("forbidden_origin", "this Origin is not allowed; add it to the server's `origins`")

    def _check_names(self, caller: Caller, headers: Headers) -> None:
        """Refuse headers that leave in doubt whose memory is meant."""
        naming = ("authorization", "x-api-key", self._config.user_header.lower(), self._config.session_header.lower())
        for name in set(headers.keys()):
            if (name in naming or name.startswith("x-bethink-")) and len(set(headers.getlist(name))) > 1:
                raise ApiError("invalid_request", f"the {name} header is sent more than once, with different values")
        if caller.header(TENANT_HEADER) not in (None, caller.tenant):
            raise ApiError("forbidden", f"the key decides the tenant, and {TENANT_HEADER} names another")

    def _limited(self, receive: Receive, headers: Headers, path: str) -> Receive:
        """Return `receive`, made to refuse a body that is over the limit for `path`."""
        setting = "max_upload_bytes" if path in self._uploads else "max_body_bytes"
        limit = getattr(self._config, setting)
        size = 0

        def check(length: int) -> None:
            if length > limit:
                raise ApiError("too_large", f"the body is over {limit:,} bytes ({setting})")

        async def receiving() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            check(size)
            return message

        check(int(headers.get("content-length", 0)))
        return receiving

    def _report(self, log_fields: dict[str, Any], seconds: float) -> None:
        operation, status = log_fields["operation"], log_fields.setdefault("status", _CLIENT_LEFT)
        self._metrics.requests.labels(operation, status).inc()
        self._metrics.seconds.labels(operation).observe(seconds)
        if operation not in (*_PROBES, ROOT) or status >= 400:
            log.info("request", extra={"fields": log_fields | {"ms": round(seconds * 1e3, 1)}})


def _secret(headers: Headers) -> str:
    """Return the key that a request has where OpenAI's SDKs put it, or Anthropic's. It is "" if there is none."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return (token if scheme.lower() == "bearer" else headers.get("x-api-key", "")).strip()


def is_loopback(host: str) -> bool:
    """Return whether a host can be reached only from this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
