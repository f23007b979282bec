"""A model hub that is silent or slow. Each program has its own process, since HF_ENDPOINT is read on import."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bethink.models import convert, hub

pytestmark = pytest.mark.slow

COMMIT = "c0ffee" + "0" * 34
START = """
import json, sys
from bethink import Memory
from bethink.models import encoder, hub

encoder._URGENT_PATIENCE, hub._ANSWER_SECONDS = 1, 4
memory = Memory("memory.db", embedder="acme/small", settings={"cache_dir": "cache", "background": False})
mei = memory.user("mei")
mei.add("My puppy chewed a slipper", session="monday")
mei.add("The invoice is overdue", session="tuesday")

def tell(question):
    found = mei.recall(question)
    print(json.dumps([found.hits[0].text, found.degraded]), flush=True)
"""


class Hub(ThreadingHTTPServer):
    """Serves a folder as any model. A request whose path holds `held` gets no answer until `release` is set."""

    daemon_threads = True

    def __init__(self, held, folder=None):
        super().__init__(("127.0.0.1", 0), Serving)
        self.held, self.release = held, threading.Event()
        self.files = {name: folder / name for name in convert.FILES if folder and (folder / name).exists()}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.release.set()
        self.shutdown()
        self.server_close()

    def start(self, program, folder):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}", "HF_HOME": str(folder / "hub")}
        command = [sys.executable, "-c", START + program]
        return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)


class Serving(BaseHTTPRequestHandler):
    def do_GET(self):
        files = self.server.files
        if self.command == "GET" and self.server.held in self.path:
            self.server.release.wait(120)
        if "/resolve/" in self.path:
            body = files[self.path.partition(f"/resolve/{COMMIT}/")[2]].read_bytes()
        elif "/tree/" in self.path:
            tree = [{"type": "file", "path": name, "size": files[name].stat().st_size, "oid": "0"} for name in files]
            body = json.dumps(tree).encode()
        else:
            body = json.dumps({"id": "acme/small", "sha": COMMIT}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(self.path.encode()).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


def test_a_hub_that_never_answers_holds_up_neither_recall_nor_flush(tmp_path):
    program = "tell('slipper'); print(json.dumps([memory.flush().failed, memory.jobs()[0].error])); memory.close()"
    with Hub(held="/") as silent, silent.start(program, tmp_path) as process:
        try:
            (text, degraded), (failed, error) = map(json.loads, process.communicate(timeout=90)[0].splitlines())
        finally:
            process.kill()
    assert (text, failed) == ("My puppy chewed a slipper", 2)
    assert "keywords only" in degraded and "HF_ENDPOINT" in degraded
    assert "could not be downloaded" in error and "HF_ENDPOINT" in error


@pytest.mark.parametrize("held", ["/tree/", "model.safetensors"])
def test_a_slow_download_goes_on_behind_recall_and_finishes(tmp_path, held):
    source = hub.fetch("sentence-transformers/all-MiniLM-L6-v2", convert.FILES)
    program = "tell('slipper'); assert not memory.flush().failed; tell('What did the dog destroy?')"
    with Hub(held, source) as slow, slow.start(program, tmp_path) as process:
        try:
            text, degraded = json.loads(process.stdout.readline())
            assert text == "My puppy chewed a slipper" and "still being downloaded" in degraded
            slow.release.set()
            assert json.loads(process.communicate(timeout=90)[0]) == ["My puppy chewed a slipper", None]
        finally:
            process.kill()
