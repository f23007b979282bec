"""A second interpreter that prepares messages on another core.

`multiprocessing` would fork a program that has threads, or run the user's script again. This starts only itself.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from bethink._process import usable_cores
from bethink.transfer.prepare import Prepared, Work, prepare


def is_possible() -> bool:
    """In a frozen or an embedding program, `sys.executable` is that program."""
    return (
        usable_cores() > 1
        and not hasattr(sys, "frozen")
        and Path(sys.executable or "").name.lower().startswith("python")
    )


class Sidecar:
    """It starts on first use. If it cannot, or dies, its work is done in this process."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "bethink import")
        self._process: subprocess.Popen[bytes] | None = None
        self.failed = False

    def submit(self, work: Work) -> Future[Prepared]:
        return self._thread.submit(self._ask, work)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        if self._process:
            self._process.kill()
            with contextlib.suppress(OSError, ValueError):
                self._process.communicate()

    def _ask(self, work: Work) -> Prepared:
        if not self.failed:
            try:
                process = self._process = self._process or _start()
                assert process.stdin and process.stdout
                process.stdin.write(pickle.dumps(work))
                process.stdin.flush()
                prepared: Prepared = pickle.load(process.stdout)
                return prepared
            except Exception:  # if the fault is the work's own, it is raised again below
                self.failed = True
        return prepare(work)


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        pipesize=2**20,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends when its input does
    with contextlib.suppress(EOFError):
        while True:
            sys.stdout.buffer.write(pickle.dumps(prepare(pickle.load(sys.stdin.buffer))))
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
