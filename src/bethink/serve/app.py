"""Puts the proxy, REST, MCP and the probes together as one ASGI application."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator
from importlib.metadata import version
from typing import Any, NoReturn

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from bethink import Memory
from bethink.errors import StoreError, describe
from bethink.protocols import CODECS, MESSAGES
from bethink.serve.backend import Backend
from bethink.serve.config import Config
from bethink.serve.console import add_console
from bethink.serve.errors import ApiError
from bethink.serve.inspection import add_inspection
from bethink.serve.mcp import mcp_server
from bethink.serve.middleware import AuthMiddleware
from bethink.serve.operation import Done
from bethink.serve.operations import OPERATIONS
from bethink.serve.proxy import ProxyEndpoint
from bethink.serve.reference import explain_fields
from bethink.serve.rest import ERRORS, add_route
from bethink.serve.upstream import Upstream

_DESCRIPTION = (
    "Lasting memory for LLM applications. Beside these operations, `/v1/chat/completions`, `/v1/responses` and "
    "`/v1/models` speak OpenAI's protocols, `/v1/messages` speaks Anthropic's, and `/mcp` is MCP's Streamable HTTP."
)
_UNROUTABLE = {
    404: ("not_found", "no such path; /docs lists ours, and those of a provider's that are proxied"),
    405: ("method_not_allowed", "this path takes another method; every operation is a POST"),
}


def create_app(config: Config | None = None, memory: Memory | None = None) -> FastAPI:
    """Return the server as an ASGI application.

    Pass a Memory to serve one with extractors or authorities of your own. Otherwise `config` opens one.
    """
    config = config or Config.load()
    backend, upstream, anthropic = Backend(config, memory), Upstream(config), Upstream(config, anthropic=True)
    mcp = _MCP(backend)

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with backend.running(), upstream.client, anthropic.client, mcp.manager.run():
            await asyncio.to_thread(backend.warm)
            yield

    app = FastAPI(
        title="bethink",
        version=version("bethink"),
        description=_DESCRIPTION,
        lifespan=lifespan,
        docs_url=None,  # Swagger would come from a CDN, so the console has the reference
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={RequestValidationError: _invalid, HTTPException: _unroutable},
    )
    for codec in CODECS:
        for path in filter(None, (codec.path, codec.count_path)):
            endpoint = ProxyEndpoint(backend, anthropic if codec is MESSAGES else upstream, codec, path)
            app.router.add_route(f"/v1/{path}", endpoint, ["POST"])  # type: ignore[arg-type]
    app.router.add_route("/mcp", mcp, ["GET", "POST", "DELETE"])  # type: ignore[arg-type]
    for operation in OPERATIONS:
        add_route(app, backend, operation)
    _add_plain_routes(app, backend, upstream, anthropic)
    add_inspection(app, backend, upstream, anthropic)
    add_console(app, backend)
    _complete_openapi(app)
    if config.origins:
        cors: dict[str, Any] = {"allow_methods": ["*"], "allow_headers": ["*"], "expose_headers": ["*"]}
        app.add_middleware(CORSMiddleware, allow_origins=config.origins, **cors)
    paths = {getattr(route, "path", "") for route in app.routes}
    uploads = {operation.path for operation in OPERATIONS if operation.file == "upload"}
    app.add_middleware(AuthMiddleware, backend, paths, uploads)
    return app


class _MCP:
    """The MCP endpoint. It is stateless, so that any worker can take any request."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        server = mcp_server(backend, lambda context: context.request.scope["caller"])  # type: ignore[union-attr]
        self.manager = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=backend.config.max_body_bytes
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["caller"] = scope["caller"].as_end_user(self._backend)
        await self.manager.handle_request(scope, receive, send)


def _add_plain_routes(app: FastAPI, backend: Backend, upstream: Upstream, anthropic: Upstream) -> None:
    @app.get("/v1/models", include_in_schema=False)
    async def models(request: Request) -> Response:
        asked = anthropic if "anthropic-version" in request.headers else upstream
        async with asked.calling("models", None, request.headers) as response:
            await response.aread()
        return asked.relayed(response)

    @app.get("/healthz", tags=["probes"], summary="The process is up", operation_id="health")
    async def health() -> Done:
        return Done()

    @app.get("/readyz", tags=["probes"], summary="The store answers", operation_id="ready", responses=ERRORS)
    async def ready() -> Done:
        await backend.promptly("keys", backend.hosting.keys.find, "")
        return Done()

    @app.get("/metrics", include_in_schema=False)
    async def metrics(request: Request) -> Response:
        request.scope["caller"].require("read", store_wide=True)
        backlog = None
        with contextlib.suppress(StoreError, TimeoutError):
            backlog = await backend.promptly("read", backend.hosting.backlog)
        return Response(backend.metrics.text(backlog), media_type=CONTENT_TYPE_LATEST)


def _complete_openapi(app: FastAPI) -> None:
    """Explain the OpenAPI document's fields, and say that a key is needed. No route checks the key, so none says so."""
    generate = app.openapi

    @functools.cache
    def openapi() -> dict[str, Any]:
        schema = generate()
        explain_fields(schema, (route.response_model for route in app.routes if isinstance(route, APIRoute)))
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for methods in schema["paths"].values():
            methods.get("post", {})["security"] = [{"key": []}]
        return schema

    app.openapi = openapi  # type: ignore[method-assign]


async def _invalid(_: Request, error: RequestValidationError) -> NoReturn:
    raise ApiError("invalid_request", describe(error.errors()))


async def _unroutable(_: Request, error: HTTPException) -> NoReturn:
    if isinstance(error.__cause__, ApiError | ClientDisconnect):  # met while the body was being read
        raise error.__cause__
    code, message = _UNROUTABLE.get(error.status_code, ("invalid_request", error.detail))
    raise ApiError(code, message, dict(error.headers or {}))
