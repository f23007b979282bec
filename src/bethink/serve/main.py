"""Runs the server as a program: over HTTP, in one process or several, or as MCP on standard input and output."""

import asyncio
import contextlib
import functools
import logging
import os
import signal
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Callable, Mapping, Sequence
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI
from mcp.server.stdio import stdio_server
from uvicorn.supervisors import Multiprocess

from bethink import Memory
from bethink.errors import InputError
from bethink.records.defaults import DEFAULT_TENANT
from bethink.records.names import checked_bases, checked_name
from bethink.serve.app import create_app
from bethink.serve.auth import Caller
from bethink.serve.backend import Backend
from bethink.serve.config import Config
from bethink.serve.knowledge_rights import KnowledgeRights
from bethink.serve.logs import log_as_json
from bethink.serve.mcp import mcp_server
from bethink.serve.metrics import SHARED_FOLDER
from bethink.serve.middleware import is_loopback

_KEEP_ALIVE_SECONDS = 75
"""Longer than clients and load balancers keep an idle connection, so that they are the ones to close it."""


def serve(config: Config, tell: Callable[[str], object]) -> None:
    """Serve HTTP until SIGTERM or Ctrl-C. `tell` is given the addresses, and on a first start the key."""
    # Settings that cannot work are reported here, and not by each worker in turn.
    with contextlib.closing(Backend(config)) as backend:
        keys = backend.hosting.keys
        made = keys.all()
        if not is_loopback(config.host) and all(key.revoked for key in made):
            raise InputError(f"{config.host} is open to other machines, so make a key first: bethink keys create")
        listener = _bound(config)
        if not made:
            _, secret = keys.create(DEFAULT_TENANT, None, "admin", store_wide=True, label="first start")
            tell(f"Your first key, which has every right and is not shown again:\n\n  {secret}\n")
    host = f"[{config.host}]" if ":" in config.host else config.host
    url = f"http://{host}:{listener.getsockname()[1]}"
    tell(f"Serving {url} once the models are loaded. REST is described at /docs, and MCP is at /mcp.")
    tell(f"The console: {url}/console/")
    tell(f"OpenAI base URL: {url}/v1" if config.upstream else "Give --upstream to proxy chats too.")
    _run(config, listener, functools.partial(_worker, config))


def serve_console(config: Config, memory: Memory, language: str, tell: Callable[[str], object]) -> None:
    """Open a browser on a Memory, signed in with a key that lasts until the server stops."""
    listener = _bound(config)
    keys = memory.hosting.keys
    key, secret = keys.create(DEFAULT_TENANT, None, "admin", store_wide=True, label="demo")
    try:
        # A browser sends the fragment to no server.
        url = f"http://{config.host}:{listener.getsockname()[1]}/console/#/users?key={secret}&language={language}"
        tell(f"\nThe console is at this address until you press Ctrl+C:\n\n  {url}\n")
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()  # some browsers do not return
        alone = config.model_copy(update={"workers": 1})
        _run(alone, listener, functools.partial(create_app, alone, memory), logging.WARNING)
    finally:
        keys.revoke(key.id)


def _run(config: Config, listener: socket.socket, make: Callable[[], FastAPI], level: int = logging.INFO) -> None:
    log_as_json(level)
    options = uvicorn.Config(
        make,
        factory=True,
        workers=config.workers,
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=config.shutdown_seconds,
        timeout_worker_healthcheck=60,
    )
    with listener, contextlib.suppress(KeyboardInterrupt):
        if config.workers == 1:
            # uvicorn raises the signal again once it has stopped, and a clean stop should not look like a kill.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            uvicorn.Server(options).run([listener])
            return
        with tempfile.TemporaryDirectory(prefix="bethink-metrics-") as folder:
            os.environ[SHARED_FOLDER] = folder
            Multiprocess(options, [listener]).run()


def _worker(config: Config) -> FastAPI:
    log_as_json()
    return create_app(config)


def _bound(config: Config) -> socket.socket:
    """Return a socket that listens at the configured address."""
    # asyncio turns Nagle's algorithm off only for a socket that names its protocol. With it on, tokens wait 40 ms.
    listener = socket.socket(socket.AF_INET6 if ":" in config.host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    try:
        if os.name == "posix":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((config.host, config.port))
        listener.listen(2048)
    except OSError as error:
        listener.close()
        raise InputError(f"cannot listen on {config.host}:{config.port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve_stdio(
    config: Config, tenant: str, user: str, namespace: str | None, *, read_only: bool, knowledge: Sequence[str] = ()
) -> None:
    """Serve one user's memory as MCP on standard input and output, until the client leaves."""
    headers: Mapping[str, str] = {"x-bethink-namespace": quote(namespace)} if namespace else {}
    bases = KnowledgeRights(reads=checked_bases(knowledge))
    caller = Caller(
        tenant, checked_name(user, "user"), "read" if read_only else "write", headers=headers, knowledge=bases
    )
    backend = Backend(config)
    caller.scope(backend, user)  # a bad name is reported now, and not at the first call
    log_as_json()

    async def run() -> None:
        server = mcp_server(backend, lambda _: caller)
        # Clients give a server only seconds to answer, so the embedder loads meanwhile.
        threading.Thread(target=backend.warm, daemon=True).start()
        async with backend.running(), stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(run())
