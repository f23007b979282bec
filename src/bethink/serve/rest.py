"""A route for each operation. All are POSTs, so that no text of a user's is ever in a URL."""

import asyncio
import contextlib
import json
import tempfile
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, get_origin

from fastapi import Body, FastAPI, Query, Request, Response
from fastapi.responses import FileResponse
from fastapi.routing import APIRoute
from pydantic import TypeAdapter
from starlette.datastructures import MutableHeaders
from starlette.types import Receive, Scope, Send

from bethink.errors import InputError
from bethink.serve import idempotency, previews
from bethink.serve.backend import Backend
from bethink.serve.errors import Error
from bethink.serve.operation import Call, Operation
from bethink.serve.schemas import Arguments, Whose

ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Error, "description": "Refused. Nothing was changed."},
    "5XX": {"model": Error, "description": "The store or a model is unavailable."},
}
_FILE = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
_REPLAY = {
    "name": idempotency.HEADER,
    "in": "header",
    "description": "Any unique text. A repeat with the same one does nothing more, and gets the first result.",
    "schema": {"type": "string", "maxLength": 256},
}
_PREVIEW = {
    "name": previews.HEADER,
    "in": "header",
    "description": "This header of a dry run's reply. The request is refused if it would now do anything else.",
    "schema": {"type": "string"},
}
_SUFFIXES = {"markdown": "md"}
HIDDEN_HEADER = "X-Bethink-Hidden"
_HIDDEN = {
    "description": "How many messages were left out because a reset that can still be undone hides them.",
    "schema": {"type": "integer"},
}


def add_route(app: FastAPI, backend: Backend, operation: Operation) -> None:
    """Add an operation's route to `app`, with its part of the OpenAPI document."""
    description = f"Needs the {operation.right} right"
    description += ", on a key made with --store-wide." if operation.reach == "store" else "."
    if not operation.end_users:
        description += " Not for a key that is bound to a user."
    openapi: dict[str, Any] = {}
    if idempotency.is_replayable(operation):
        openapi["parameters"] = [_REPLAY]
    if operation.response in previews.PREVIEWED:
        openapi.setdefault("parameters", []).append(_PREVIEW)
    if operation.file == "upload":
        openapi["requestBody"] = _FILE
    reply: dict[str, Any] = {"response_model": operation.response, "responses": ERRORS}
    if operation.file == "download":
        file = (_FILE | {"headers": {HIDDEN_HEADER: _HIDDEN}}) if operation.name == "export" else _FILE
        reply = {"response_model": None, "responses": ERRORS | {200: file}, "response_class": FileResponse}
    app.router.add_api_route(
        operation.path,
        _endpoint(backend, operation),
        methods=["POST"],
        route_class_override=AlwaysJson,
        operation_id=f"{operation.reach}_{operation.name}",
        tags=[operation.reach],
        summary=operation.summary,
        description=description,
        openapi_extra=openapi,
        **reply,
    )


def _endpoint(backend: Backend, operation: Operation) -> Callable[..., Awaitable[Response]]:
    model = operation.request
    adapter: TypeAdapter[Any] = TypeAdapter(operation.response)

    def answer(call: Call, arguments: Arguments) -> Response:
        key = call.caller.headers.get(idempotency.HEADER.lower())
        if key is not None and idempotency.is_replayable(operation):
            result, replayed = idempotency.perform_once(operation, call, arguments, key, adapter)
        else:
            result, replayed = previews.perform_as_previewed(operation, call, arguments), False
        headers = {"Idempotent-Replayed": "true"} if replayed else {}
        if isinstance(result, previews.PREVIEWED) and result.dry_run:
            headers[previews.HEADER] = previews.tag_of(result)
        return Response(adapter.dump_json(result), headers=headers, media_type="application/json")

    async def endpoint(request: Request, given: Any = None) -> Response:
        arguments = model() if given is None else given
        call = Call(backend, request.scope["caller"], arguments if isinstance(arguments, Whose) else Whose())
        operation.admit(call.caller)
        await _refuse_ignored_arguments(operation, request)
        if operation.file == "download":
            return _Download(backend, operation, call, arguments)
        if operation.file != "upload":
            return await backend.run(operation.lane, answer, call, arguments)
        with _scratch("upload") as file:
            with file.open("wb") as upload:
                async for chunk in request.stream():
                    await asyncio.to_thread(upload.write, chunk)
            return await backend.run(operation.lane, answer, replace(call, file=file), arguments)

    # FastAPI reads the signature, for the model and for whether the request may have no body.
    endpoint.__annotations__["given"] = Annotated[model, Query() if operation.file == "upload" else Body()]
    if operation.file == "upload" or any(field.is_required() for field in model.model_fields.values()):
        endpoint.__defaults__ = None
    return endpoint


async def _refuse_ignored_arguments(operation: Operation, request: Request) -> None:
    """Refuse what the framework would drop silently: a query beside a body, or all but the last of one name."""
    if operation.file == "upload":
        lists = {name for name, field in operation.request.model_fields.items() if get_origin(field.annotation) is list}
        _refuse_repeats([pair for pair in request.query_params.multi_items() if pair[0] not in lists])
    elif request.query_params:
        raise InputError(f"{operation.path} takes its arguments in the JSON body, and none in the query")
    elif operation.destructive and await request.body():
        json.loads(await request.body(), object_pairs_hook=_refuse_repeats)


def _refuse_repeats(pairs: Sequence[tuple[str, object]]) -> None:
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise InputError(f"{name!r:.40} is given more than once")


class AlwaysJson(APIRoute):
    """Reads every body as JSON, though `curl -d` labels it a form. A cross-site form has no key, so this is safe."""

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        MutableHeaders(scope=scope)["content-type"] = "application/json"
        await super().handle(scope, receive, send)


class _Download(Response):
    """Performs an operation that writes a file, sends the file, and deletes it."""

    def __init__(self, backend: Backend, operation: Operation, call: Call, arguments: Arguments) -> None:
        super().__init__()
        self._backend = backend
        self._operation = operation
        self._call = call
        self._arguments = arguments

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        operation = self._operation
        format = "db" if operation.name == "backup" else getattr(self._arguments, "format", "jsonl")
        with _scratch(f"memory.{_SUFFIXES.get(format, format)}") as file:
            call = replace(self._call, file=file)
            result = await self._backend.run(operation.lane, operation.perform, call, self._arguments)
            headers = {HIDDEN_HEADER: str(result.hidden)} if operation.name == "export" else None
            response = FileResponse(file, headers=headers, filename=file.name, media_type="application/octet-stream")
            await response(scope, receive, send)


@contextlib.contextmanager
def _scratch(name: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="bethink-") as folder:
        yield Path(folder, name)
