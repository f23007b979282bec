"""A real server on loopback, and a scripted upstream that can misbehave byte by byte."""

import contextlib
import json
import re
import socket
import struct
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import openai
import uvicorn

from bethink.serve import Config, create_app

PROVIDER_KEY = "sk-provider-0123456789abcdef"
PATIENCE = 30


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


class Upstream(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Answering)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.headers, self.listings = [], [], []
        self.pages = {"/v1/models": {"object": "list", "data": [{"id": "small", "object": "model"}]}}
        self.script = lambda out, body: out.say(f"Reply {len(self.requests)}.")
        """Takes the handler and the request's body."""
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def saying(self, text):
        self.script = lambda out, body: out.say(text)

    @property
    def prompt(self):
        return json.dumps(self.requests[-1]["messages"], ensure_ascii=False)


class Answering(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.listings.append(self.headers)
        self.whole(200, self.server.pages.get(self.path, {}))

    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(self.body)
        self.server.headers.append(self.headers)
        self.server.script(self, self.body)

    def whole(self, status, reply, **headers):
        self.begin("application/json", status, **headers)
        self.wfile.write(json.dumps(reply).encode())

    def begin(self, kind="text/event-stream", status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def say(self, text, **fields):
        if self.body.get("stream"):
            self.begin()
            self.wfile.write(delta(content=text, **fields) + END)
        else:
            message = {"role": "assistant", "content": text, **fields}
            self.whole(200, {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.rfile.close()
        self.connection.close()

    def is_hung_up_on(self):
        self.connection.settimeout(PATIENCE)
        return self.connection.recv(1) == b""

    def log_message(self, *arguments):
        pass


def event(value):
    return f"data: {json.dumps(value, ensure_ascii=False)}\n\n".encode()


def delta(finish=None, **fields):
    return event({"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]})


END = delta("stop") + b"data: [DONE]\n\n"


class Served:
    tenant = "default"

    def __init__(self, url, memory=None, secret=None):
        self.url, self.memory = url, memory
        self.secret = secret or self.key(right="admin", store_wide=True)
        self.http = httpx2.Client(base_url=url, timeout=PATIENCE, verify=False, limits=httpx2.Limits())

    def key(self, tenant=None, user=None, right="write", **more):
        return self.memory.hosting.keys.create(tenant or self.tenant, user, right, **more)[1]

    def user(self, name, **more):
        return self.memory.user(name, tenant=self.tenant, **more)

    def post(self, path, body=None, key=None, headers=None, **more):
        headers = {"Authorization": f"Bearer {key or self.secret}", **(headers or {})}
        return self.http.post(path, json=body, headers=headers, **more)

    def call(self, name, key=None, status=200, headers=None, **body):
        """Run an operation, by default on the memory of mei."""
        path, body = (f"/v1/{name}", body) if "/" in name else (f"/v1/memory/{name}", {"user": "mei", **body})
        response = self.post(path, body, key, headers)
        assert response.status_code == status, response.text
        return response.json() if status == 200 else response.json()["error"]["code"]

    def sdk(self, key=None, user="mei", **headers):
        named = {f"X-Bethink-{name.title()}": value for name, value in {"user": user, **headers}.items() if value}
        options = {"default_headers": named, "max_retries": 0, "http_client": self.http}
        return openai.OpenAI(base_url=f"{self.url}/v1", api_key=key or self.secret, **options)

    def chat(self, *messages, **headers):
        """Return the reply as a client would send it back."""
        reply = self.sdk(**headers).chat.completions.create(model="small", messages=messages)
        return {"role": "assistant", "content": reply.choices[0].message.content}

    def sessions(self, user="mei"):
        """What each session holds now."""
        found = {}
        for message in self.user(user).messages():
            found.setdefault(message.session, []).append(message.body["content"])
        return list(found.values())


@contextlib.contextmanager
def in_thread(memory, **settings):
    listener = socket.socket(proto=socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen(256)
    app = create_app(Config.load(**settings), memory)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=5))
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    served = Served(f"http://127.0.0.1:{listener.getsockname()[1]}", memory)
    try:
        until(lambda: server.started)
        yield served
    finally:
        served.http.close()
        server.should_exit = True
        thread.join()


@contextlib.contextmanager
def as_program(folder, *options):
    """Yields the process too. Its log is `folder`/log."""
    command = [sys.executable, "-m", "bethink", "serve", "--port", "0", "--embedder", "none", *options]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            said = ""
            while "Serving" not in said:
                said += (line := process.stdout.readline())
                assert line, (folder / "log").read_text()
            secret = re.search(r"bk_\w+", said)
            served = Served(re.search(r"http://\S+", said)[0], secret=secret[0] if secret else "none printed")
            with served.http:
                yield served, process
        finally:
            process.terminate()
