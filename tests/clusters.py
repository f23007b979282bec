"""A PostgreSQL and a PgBouncer of a test's own, which it may kill, and whose files it may read."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest
from conftest import service
from servers import until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Cluster:
    """It has PostgreSQL's own defaults, fsync among them."""

    def __init__(self, programs, folder):
        self.programs, self.data, self.port = programs, folder / "data", free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        self._how = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # which PostgreSQL refuses
            shutil.chown(folder, "nobody")
            self._how["user"] = "nobody"
        subprocess.check_call(
            [programs / "initdb", "-D", self.data, "-U", "postgres", "-E", "UTF8", "--locale=C", "-N"], **self._how
        )
        self._process = None

    def start(self):
        def answers():
            # After a kill, it refuses to start until the last of the old processes has gone.
            if not self._process or self._process.poll() is not None:
                options = ["-D", self.data, "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
                self._process = subprocess.Popen([self.programs / "postgres", *options], **self._how)
            with contextlib.suppress(psycopg.OperationalError):
                return self.run("SELECT 1")

        until(answers)

    def run(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def kill(self):
        with psycopg.connect(self.url, autocommit=True) as connection:
            for pid in [self._process.pid, *(pid for (pid,) in connection.execute("SELECT pid FROM pg_stat_activity"))]:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        self._process.wait()

    def stop(self):
        if self._process:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()


@contextlib.contextmanager
def own_postgres():
    with psycopg.connect(service("BETHINK_TEST_POSTGRES", "a postgresql:// URL")) as connection:
        programs = Path(connection.execute("SELECT setting FROM pg_config WHERE name = 'BINDIR'").fetchone()[0])
    if not (programs / "initdb").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("BETHINK_TEST_POSTGRES must run on this machine")
    # Not under TMPDIR, which may be closed to the user that PostgreSQL runs as.
    with tempfile.TemporaryDirectory(prefix="bethink-", dir="/tmp") as folder:
        cluster = Cluster(programs, Path(folder))
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()


@contextlib.contextmanager
def pgbouncer(sessions):
    """Yield the URL of an empty database behind PgBouncer, in transaction mode and with so many server sessions."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pgbouncer is not installed")
    with own_postgres() as cluster, tempfile.TemporaryDirectory(prefix="bethink-", dir="/tmp") as folder:
        port, settings = free_port(), Path(folder, "pgbouncer.ini")
        lines = [
            "[databases]",
            f"postgres = host=127.0.0.1 port={cluster.port} user=postgres",
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            f"listen_port = {port}",
            "unix_socket_dir =",
            "auth_type = any",
            "pool_mode = transaction",
            f"default_pool_size = {sessions}",
            # Each transaction goes to another session, so that anything left in one is missed at once.
            "server_round_robin = 1",
        ]
        settings.write_text("\n".join(lines))
        url = f"postgresql://postgres@127.0.0.1:{port}/postgres"

        def answers():
            with contextlib.suppress(psycopg.OperationalError), psycopg.connect(url) as connection:
                return connection.execute("SELECT 1").fetchone()

        as_user = ["-u", "nobody"] if os.geteuid() == 0 else []
        with subprocess.Popen([program, "-q", *as_user, settings]) as process:
            try:
                until(answers)
                yield url
            finally:
                process.kill()
