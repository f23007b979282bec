"""A scripted OpenAI-compatible server on loopback, for the real SDK to talk to."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class MockAPI(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.answer = None
        """From a request's body, path and headers to a status and either JSON or a list of chunks to stream.

        A third item, if there is one, holds headers.
        """


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request := {"path": self.path, "headers": self.headers, **body})
        status, reply, *headers = self.server.answer(request)
        streamed = isinstance(reply, list)
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        for name, value in dict(*headers).items():
            self.send_header(name, value)
        self.end_headers()
        text = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in reply) if streamed else json.dumps(reply)
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


def streamed(*pieces, finish="stop", prompt_tokens=None):
    chunks = [{"choices": [{"index": 0, "delta": {"content": piece}}]} for piece in pieces]
    if finish:
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
    if prompt_tokens:
        chunks.append({"choices": [], "usage": {"prompt_tokens": prompt_tokens}})
    return 200, chunks


def embeddings(vectors):
    return 200, {"data": [{"index": i, "embedding": vector.tolist()} for i, vector in enumerate(vectors)][::-1]}


def refusal(status, message, **details):
    return status, {"error": {"message": message, **details}}
