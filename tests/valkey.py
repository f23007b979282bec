"""A Valkey server of a test's own, which it may kill, freeze and start again."""

import signal
import socket
import subprocess
import time

import redis

PASSWORD = "sesame-0451"


class Valkey:
    def __init__(self, program, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        options = {"port": port, "bind": "127.0.0.1", "dir": folder, "save": "", "requirepass": PASSWORD}
        self._command = [program, *(str(part) for name, value in options.items() for part in (f"--{name}", value))]
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{port}/0"
        self.client = redis.Redis.from_url(self.url, socket_timeout=30)

    def __enter__(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        while True:
            try:
                return self.client.ping() and self
            except redis.ConnectionError:
                assert self.process.poll() is None, "valkey-server did not start"
                time.sleep(0.01)

    def __exit__(self, *_):
        self.client.close()
        self.process.kill()
        self.process.wait()

    start, kill = __enter__, __exit__

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def held(self):
        """Return every entry of every user, joined."""
        keys = [key for key in self.client.scan_iter() if b":rate:" not in key]
        return b"".join(name + value for key in keys for name, value in self.client.hgetall(key).items() if name)
