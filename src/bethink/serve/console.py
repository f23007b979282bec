"""Serves the console's files, which hold no data and so need no key."""

import mimetypes
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from bethink.hosting import Role
from bethink.serve.backend import Backend
from bethink.serve.rest import ERRORS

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
    """What the console needs to know about its key and the server."""

    tenant: str
    user: str | None
    """The one user that the key is bound to, if any."""
    right: Role
    """What the key may do."""
    store_wide: bool
    """Whether it may act on what all tenants share."""
    knowledge: list[str]
    """The knowledge bases that the key reads unless a request names others."""
    knowledge_write: list[str]
    """The knowledge bases that it may change."""
    version: str
    """The server's release."""
    upstream: bool
    """Whether the server can proxy chats."""
    archive: bool
    """Whether the server has an archive."""
    window: int
    """The window of a model of which nothing is known."""
    reserve: int
    """The tokens that are kept for a reply by default."""
    recall_tokens: int
    """The most tokens of memory that a prompt recalls."""
    session_header: str
    """The header that names a session."""


def is_page(path: str) -> bool:
    """Return whether a path is one of the console's files, or redirects to one."""
    return path in _SHORTCUTS or path.startswith(f"{ROOT}/")


def add_console(app: FastAPI, backend: Backend) -> None:
    """Add the console's files, and the `/v1/me` route that it signs in with."""
    # Windows' registry may call it text/plain, and a browser then refuses the module.
    mimetypes.add_type("text/javascript", ".js")
    for path in _SHORTCUTS:
        app.router.add_route(path, _shortcut, ["GET"], include_in_schema=False)
    app.mount(ROOT, _Files(directory=FOLDER, html=True))
    config, settings, release = backend.config, backend.memory.settings, version("bethink")

    @app.post("/v1/me", tags=["key"], summary="Describe this key and this server", operation_id="me", responses=ERRORS)
    async def me(request: Request) -> Me:
        caller = request.scope["caller"]
        return Me(
            tenant=caller.tenant,
            user=caller.user,
            right=caller.right,
            store_wide=caller.store_wide,
            knowledge=list(caller.knowledge.reads),
            knowledge_write=list(caller.knowledge.writes),
            version=release,
            upstream=bool(config.upstream),
            archive=bool(settings.archive),
            window=backend.profiles.of("").limits.window,
            reserve=config.reserve,
            recall_tokens=settings.recall_tokens,
            session_header=config.session_header,
        )


async def _shortcut(request: Request) -> Response:
    return RedirectResponse(_SHORTCUTS[request.scope["path"]])


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response
