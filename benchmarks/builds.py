"""Today's code and the release's, each of which runs in processes of its own."""

import contextlib
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent
RELEASE = "cb5d740"


class Build(NamedTuple):
    name: str
    source: Path
    """The folder that holds its package."""

    def python(self, *arguments: str | Path, **options: Any) -> subprocess.Popen:
        """Start this Python with the build's package, and its output on a pipe."""
        # An installed package has its modules compiled.
        environment = os.environ | {"PYTHONPATH": str(self.source), "PYTHONDONTWRITEBYTECODE": ""}
        command = [sys.executable, *arguments]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, **options)

    @contextlib.contextmanager
    def library(self, store: Path) -> Iterator[Callable[..., Any]]:
        """Yield a function that calls one of `library.py` by name, on a store."""
        with self.python(Path(__file__).with_name("library.py"), store, stdin=subprocess.PIPE) as process:

            def call(name: str, **arguments: object) -> Any:
                print(json.dumps([name, arguments]), file=process.stdin, flush=True)
                return json.loads(process.stdout.readline())

            yield call


TODAY = Build("Today", ROOT / "src")


def released() -> Build:
    """Return release 0.1.0, which is taken from the repository's history on first use."""
    folder = ROOT / ".cache" / RELEASE
    if not folder.exists():
        with tempfile.TemporaryFile() as archive:
            subprocess.run(["git", "archive", RELEASE, "src", "benchmarks"], cwd=ROOT, stdout=archive, check=True)
            archive.seek(0)
            with tarfile.open(fileobj=archive) as files:
                files.extractall(folder, filter="data")
    return Build("0.1.0", folder / "src")
