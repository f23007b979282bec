"""One real Chromium and one server. A CSP violation, a script error or an outside request fails its test."""

import os
import re
import shutil
import uuid

import pytest
from playwright.sync_api import sync_playwright
from servers import PATIENCE, PROVIDER_KEY, Upstream, in_thread
from talk import user

from bethink import Memory
from bethink.testing import Clock, HashEmbedder


@pytest.fixture(scope="package")
def browser():
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("put chromium on the PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as launched:
        yield launched


@pytest.fixture
def page(browser):
    page, faults, urls = browser.new_page(locale="en-GB", timezone_id="UTC"), [], []
    page.set_default_timeout(PATIENCE * 1000)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("request", lambda request: urls.append(request.url.partition("#")[0]))
    page.faults = faults
    yield page
    page.close()
    assert [fault for fault in faults if not fault.startswith("Failed to load resource")] == []
    assert [url for url in urls if not re.match(r"(blob:)?http://127\.0\.0\.1:", url) or "bk_" in url] == []


@pytest.fixture(scope="package")
def shared_server(tmp_path_factory):
    clock, store = Clock("2026-06-15T12:00:00Z"), tmp_path_factory.mktemp("console") / "memory.db"
    models = {"plain": {"memory": "off"}, "narrow": {"window": 600, "reserve": 100}}
    with (
        Memory(store, embedder=HashEmbedder(), clock=clock, settings={"background": False}) as memory,
        Upstream() as upstream,
        in_thread(memory, upstream=upstream.url, upstream_key=PROVIDER_KEY, models=models) as server,
    ):
        server.upstream = upstream
        yield server
        upstream.shutdown()


@pytest.fixture
def empty(shared_server):
    """The shared server, as a new tenant sees it. Its `upstream` answers "Reply 1." first."""
    server, script = shared_server, shared_server.upstream.script
    server.tenant = uuid.uuid4().hex
    server.secret = server.key(right="admin", store_wide=True)
    yield server
    server.upstream.script = script
    server.upstream.requests.clear()


@pytest.fixture
def server(empty):
    """The shared server, with two users."""
    mei = empty.user("mei")
    mei.add([user("I live in Leeds. My sister Ana lives in Porto."), user("The kayak is teal.")], session="mon")
    mei.add([user("I moved to Bristol."), user("The shed key is under the blue pot.")], session="tue")
    empty.user("ivo").add("I like chess.")
    empty.memory.flush()
    return empty
