"""A real S3 server on loopback."""

import contextlib
import json
import socket
import subprocess
import time

from obstore.store import S3Store


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [one.getsockname()[1] for one in sockets]
    for one in sockets:
        one.close()
    return ports


@contextlib.contextmanager
def serving_s3(program, folder):
    names = [f"-{part}.port{grpc}" for part in ("s3", "master", "volume", "filer") for grpc in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    identity = {"name": "test", "credentials": [{"accessKey": "id", "secretKey": "secret"}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}", "-s3", f"-s3.config={folder}/s3.json"]
    options += [
        "-master.volumeSizeLimitMB=16",
        "-master.raftHashicorp",
        "-s3.port.iceberg=0",
        "-master.telemetry=false",
    ]
    command = [program, "server", *options, *(f"{name}={port}" for name, port in ports.items())]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        settings = {"endpoint": f"http://127.0.0.1:{ports['-s3.port']}", "access_key_id": "id"}
        settings |= {"secret_access_key": "secret"}
        try:
            deadline = time.monotonic() + 90
            while True:
                try:
                    S3Store(
                        "cold", **settings, client_options={"allow_http": True}, retry_config={"max_retries": 0}
                    ).put("ready", b"1")
                    break
                except Exception:
                    if time.monotonic() > deadline or server.poll() is not None:
                        raise
                    time.sleep(0.3)
            yield settings
        finally:
            server.kill()
