"""Shows what the proxy would send for a request, without sending it or storing anything."""

import functools
from dataclasses import dataclass, replace
from typing import Any

from fastapi import FastAPI, Request
from pydantic import Field

from bethink.protocols import MESSAGES, Protocol, codec_named
from bethink.records.results import Report
from bethink.serve.backend import Backend
from bethink.serve.chat_request import Decider, exchange_starter, memory_use
from bethink.serve.config import Use
from bethink.serve.rest import ERRORS, AlwaysJson
from bethink.serve.schemas import Arguments
from bethink.serve.upstream import Upstream


class InspectRequest(Arguments):
    """A request to the proxy. Its headers are those of this one."""

    request: dict[str, Any] = Field(description="The body that a client would send to the proxy.")
    protocol: Protocol = Field("chat", description="OpenAI's chat completions or Responses, or Anthropic's Messages.")
    window: int | None = Field(None, gt=1, le=10**9, description="A window to try, in place of the model's own.")


@dataclass(frozen=True)
class Inspection:
    """What the proxy would send upstream, and why."""

    request: dict[str, Any]
    """The body that the upstream would get."""
    memory: Use
    """Whether memory would be read and recorded, only read, or left out."""
    decided_by: Decider
    """The X-Bethink-Memory header, the pattern of a chat client's own task, or the model's settings."""
    session: str | None = None
    """The session that it would continue or start."""
    tokens: int | None = None
    """The prompt's size."""
    report: Report | None = None
    """What the prompt holds and lacks, and why. None if memory is left out."""


def add_inspection(app: FastAPI, backend: Backend, upstream: Upstream, anthropic: Upstream) -> None:
    """Add the route that the console's inspector calls."""

    async def inspect(request: Request, given: InspectRequest) -> Inspection:
        caller, codec, body = request.scope["caller"], codec_named(given.protocol), given.request
        use, decider = memory_use(backend, codec, body, caller)
        if use == "off":
            return Inspection(body, use, decider)
        start = exchange_starter(backend, codec, body, caller, use)
        window = await backend.profiles.limits_at(body["model"], anthropic if codec is MESSAGES else upstream)
        if given.window:
            window = replace(window, window=given.window, source="setting")
        exchange = await backend.run("read", functools.partial(start, window=window, trace=False))
        context = exchange.context
        return Inspection(exchange.request, use, decider, exchange.session, context.tokens, context.report)

    app.router.add_api_route(
        "/v1/proxy/inspect",
        inspect,
        methods=["POST"],
        route_class_override=AlwaysJson,
        operation_id="proxy_inspect",
        tags=["proxy"],
        summary="Show what the proxy would send",
        description="Needs the read right.",
        responses=ERRORS,
    )
