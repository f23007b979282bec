import contextlib
from pathlib import Path

import pytest
from conftest import service
from providers import Provider
from sdk_agents import Agent, client_for

from bethink.integrations import anthropic, openai


@pytest.fixture
def provider(upstream):
    upstream.script = Provider()
    return upstream.script


@pytest.fixture
def memory(opened, file):
    return opened(file, embedder=None)


@pytest.fixture
def connect(request, serve, memory, upstream, provider):
    """Takes a protocol, and gives its SDK with a memory: through the proxy, or by `with_memory` if a test asks."""
    wrapped = getattr(request, "param", "proxy") == "wrapper"
    server = None if wrapped else serve(memory)
    with contextlib.ExitStack() as stack:

        def client(protocol, **options):
            if not wrapped:
                return client_for(protocol, server.url, server.secret, http_client=server.http, **options)
            bare = stack.enter_context(client_for(protocol, upstream.url.removesuffix("/v1"), **options))
            return (anthropic if protocol == "messages" else openai).with_memory(bare, memory)

        client.server = server
        yield client


@pytest.fixture
def agent(connect):
    return lambda protocol, **options: Agent(protocol, connect(protocol), **options)


@pytest.fixture
def node_modules():
    return Path(
        service("BETHINK_TEST_VERCEL", "a folder in which npm has installed tests/vercel/package.json"), "node_modules"
    )
