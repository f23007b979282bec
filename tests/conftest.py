import contextlib
import functools
import os
import threading
import uuid

import pytest
from hypothesis import HealthCheck, settings
from mock_api import MockAPI
from tiny_model import WINDOW, model_folder, serving, write_gguf

from bethink import Memory
from bethink.testing import Clock, HashEmbedder

settings.register_profile(
    "quick", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_make_parametrize_id(val, argname):
    """An archive's bytes hold the time, and parallel workers must give each test the same name."""
    return argname if isinstance(val, bytes) else None


def service(variable, what):
    """A laptop may lack a server. CI may not."""
    if value := os.environ.get(variable):
        return value
    if os.environ.get("CI"):
        pytest.fail(f"{variable} must be set in CI")
    return pytest.skip(f"set {variable} to {what}")


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in os.environ:
        if name.startswith(("BETHINK_", "OPENAI_")) and not name.startswith(("BETHINK_TEST", "BETHINK_CACHE")):
            monkeypatch.delenv(name)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture
def postgres():
    import psycopg

    server, schema = service("BETHINK_TEST_POSTGRES", "a postgresql:// URL"), f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        yield f"{server}?options=-csearch_path%3D{schema}"
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture(params=["file", "postgres"])
def store(request):
    """Tests that take this are the contract that every database keeps."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def location(request, file):
    """Where `plain`, `real` and `serve` keep their data: the test's `store` if it takes one, or else a file."""
    return request.getfixturevalue("store") if "store" in request.fixturenames else file


@pytest.fixture
def clock():
    return Clock("2026-06-15T12:00:00Z")


@pytest.fixture
def opened(clock):
    """Opens a Memory with small stand-in models, whose jobs run only in `flush`."""
    memories = []

    def open_memory(store, *, settings=(), **options):
        options = {"embedder": HashEmbedder(), "clock": clock} | options
        memories.append(Memory(store, settings={"background": False, **dict(settings)}, **options))
        return memories[-1]

    yield open_memory
    for memory in memories:
        memory.close()


@pytest.fixture
def memory(opened, store):
    return opened(store)


@pytest.fixture
def mei(memory):
    return memory.user("mei")


@pytest.fixture
def plain(location, opened):
    """A user with keywords only."""
    return opened(location, embedder=None).user("mei")


@pytest.fixture
def real(location, opened):
    """A Memory with the real default embedder."""
    from bethink.models.embedders import DEFAULT_EMBEDDER

    return opened(location, embedder=DEFAULT_EMBEDDER)


@pytest.fixture
def api():
    with MockAPI() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def chat_model():
    return model_folder()


@pytest.fixture(scope="session")
def serve_llama(tmp_path_factory):
    """Takes a window, and gives a context in which llama.cpp serves the real chat model."""
    program = service("BETHINK_TEST_LLAMA", "llama.cpp's llama-server")
    model = write_gguf(tmp_path_factory.mktemp("llama") / "tiny.gguf")
    yield functools.partial(serving, program, model)
    model.unlink()


@pytest.fixture(scope="session")
def llama(serve_llama):
    """It reads about 100 tokens a second, so keep prompts short or ask only for `llama.count`."""
    with serve_llama(WINDOW) as server:
        yield server


@pytest.fixture
def upstream():
    from servers import Upstream

    with Upstream() as server:
        yield server
        server.shutdown()


@pytest.fixture
def serve(location, opened, upstream):
    """Takes a Memory and the server's settings, and serves it in front of the scripted upstream."""
    from servers import PROVIDER_KEY, in_thread

    with contextlib.ExitStack() as stack:

        def start(memory=None, **settings):
            settings = {"upstream": upstream.url, "upstream_key": PROVIDER_KEY} | settings
            return stack.enter_context(in_thread(memory or opened(location), **settings))

        yield start
