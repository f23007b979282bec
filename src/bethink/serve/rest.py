"""A route for each operation. All are POSTs, so that no text of a user's is ever in a URL."""

import asyncio
import contextlib
import json
import tempfile
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from fastapi import Body, FastAPI, Query, Request, Response
from fastapi.responses import FileResponse
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, create_model
from starlette.datastructures import MutableHeaders
from starlette.types import Receive, Scope, Send

from bethink.errors import InputError
from bethink.serve import idempotency
from bethink.serve.backend import Backend
from bethink.serve.errors import Error
from bethink.serve.operation import Call, Operation
from bethink.serve.schemas import Arguments, Whose

ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Error, "description": "Refused. Nothing was changed."},
    "5XX": {"model": Error, "description": "The store or a model is unavailable."},
}
_FILE = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
_REPLAY = {"name": idempotency.HEADER, "in": "header", "schema": {"type": "string", "maxLength": 256}}
_SUFFIXES = {"markdown": "md"}


def add_route(app: FastAPI, backend: Backend, operation: Operation) -> None:
    extra: dict[str, Any] = {"parameters": [_REPLAY]} if idempotency.is_replayable(operation) else {}
    download = operation.file == "download"
    needs = f"Needs the {operation.right} right" + ", on a key made with --store-wide" * (operation.reach == "store")
    app.router.add_api_route(
        operation.path,
        _endpoint(backend, operation),
        methods=["POST"],
        route_class_override=_AlwaysJson,
        operation_id=f"{operation.reach}_{operation.name}",
        tags=[operation.reach],
        summary=operation.summary,
        description=f"{needs}." + " Not for a key that is bound to a user." * (operation.end_users is False),
        response_model=None if download else operation.response,
        responses=ERRORS | ({200: _FILE} if download else {}),
        openapi_extra=extra | ({"requestBody": _FILE} if operation.file == "upload" else {}),
        **({"response_class": FileResponse} if download else {}),  # type: ignore[arg-type]
    )


def _endpoint(backend: Backend, operation: Operation) -> Callable[..., Awaitable[Response]]:
    bases = (operation.takes, Whose) if operation.takes is not Arguments else (Whose,)
    model = create_model(f"{operation.name.title()}Request", __base__=bases) if operation.reach == "memory" else None
    takes = model or operation.takes
    form: TypeAdapter[Any] = TypeAdapter(operation.response)

    def answer(call: Call, given: Arguments) -> Response:
        key = call.caller.headers.get(idempotency.HEADER.lower())
        if key is not None and idempotency.is_replayable(operation):
            result, replayed = idempotency.once(operation, call, given, key, form)
        else:
            result, replayed = operation.perform(call, given), False
        headers = {"Idempotent-Replayed": "true"} if replayed else None
        return Response(form.dump_json(result), headers=headers, media_type="application/json")

    async def endpoint(request: Request, given: Any = None) -> Response:
        given = takes.model_validate({}) if given is None else given
        call = Call(backend, request.scope["caller"], given if isinstance(given, Whose) else Whose.model_validate({}))
        operation.admit(call.caller)
        await _refuse_ignored_arguments(operation, request)
        if operation.file == "download":
            return _Download(operation, call, given)
        if operation.file != "upload":
            return await backend.run(operation.lane, answer, call, given)
        with _scratch("upload") as file:
            with file.open("wb") as upload:
                async for chunk in request.stream():
                    await asyncio.to_thread(upload.write, chunk)
            return await backend.run(operation.lane, answer, replace(call, file=file), given)

    endpoint.__annotations__["given"] = Annotated[takes, Query() if operation.file == "upload" else Body()]
    if operation.file == "upload" or any(field.is_required() for field in takes.model_fields.values()):
        endpoint.__defaults__ = None
    return endpoint


async def _refuse_ignored_arguments(operation: Operation, request: Request) -> None:
    """Refuse what the framework would drop silently: a query beside a body, or all but the last of one name."""
    if operation.file == "upload":
        _refuse_repeats(request.query_params.multi_items())
    elif request.query_params:
        raise InputError(f"{operation.path} takes its arguments in the JSON body, and none in the query")
    elif operation.destructive and (body := await request.body()):
        json.loads(body, object_pairs_hook=_refuse_repeats)


def _refuse_repeats(pairs: Sequence[tuple[str, object]]) -> None:
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise InputError(f"{name!r:.40} is given more than once")


class _AlwaysJson(APIRoute):
    """`curl -d` calls its body a form. A key is needed anyway, so there is no cross-site form to guard against."""

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        MutableHeaders(scope=scope)["content-type"] = "application/json"
        await super().handle(scope, receive, send)


class _Download(Response):
    """Its file lasts for just as long as it takes to send."""

    def __init__(self, operation: Operation, call: Call, given: Arguments) -> None:
        super().__init__()
        self._operation, self._call, self._given = operation, call, given

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        operation, format = self._operation, getattr(self._given, "format", "db")
        with _scratch(f"memory.{_SUFFIXES.get(format, format)}") as file:
            await self._call.backend.run(operation.lane, operation.perform, replace(self._call, file=file), self._given)
            await FileResponse(file, filename=file.name, media_type="application/octet-stream")(scope, receive, send)


@contextlib.contextmanager
def _scratch(name: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="bethink-") as folder:
        yield Path(folder, name)
