"""Serves the console's files, which hold no data and so need no key."""

import mimetypes
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from bethink.serve.backend import Backend
from bethink.serve.rest import ERRORS
from bethink.store.keys import Role

FOLDER = Path(__file__).with_name("web")
ROOT = "/console"
# Relative, so that they hold behind a reverse proxy that adds a prefix.
_SHORTCUTS = {"/": "console/", ROOT: "console/", "/docs": "console/#/api"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@dataclass(frozen=True)
class Me:
    tenant: str
    user: str | None
    right: Role
    store_wide: bool
    version: str
    upstream: bool
    """Whether the server can proxy chats."""
    archive: bool
    window: int
    reserve: int
    recall_tokens: int
    session_header: str


def is_page(path: str) -> bool:
    return path in _SHORTCUTS or path.startswith(f"{ROOT}/")


def add_console(app: FastAPI, backend: Backend) -> None:
    # Windows' registry may call it text/plain, and a browser then refuses the module.
    mimetypes.add_type("text/javascript", ".js")
    for path in _SHORTCUTS:
        app.router.add_route(path, _shortcut, ["GET"], include_in_schema=False)
    app.mount(ROOT, _Files(directory=FOLDER, html=True))
    config, settings, release = backend.config, backend.memory.settings, version("bethink")

    @app.post("/v1/me", tags=["key"], summary="Describe this key and this server", operation_id="me", responses=ERRORS)
    async def me(request: Request) -> Me:
        caller = request.scope["caller"]
        who = (caller.tenant, caller.user, caller.right, caller.store_wide)
        sizes = (config.window, config.reserve, settings.recall_tokens)
        return Me(*who, release, bool(config.upstream), bool(settings.archive), *sizes, config.session_header)


async def _shortcut(request: Request) -> Response:
    return RedirectResponse(_SHORTCUTS[request.scope["path"]])


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response
