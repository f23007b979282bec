"""Where archive files lie: a folder, or an S3 bucket."""

import contextlib
import functools
import os
import secrets
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any, Protocol

from bethink.errors import ArchiveError, InputError, needing

_S3 = "s3://"


class ObjectStore(Protocol):
    """Named files in one location."""

    def put(self, name: str, data: bytes) -> None:
        """Write a file durably."""

    def get(self, name: str) -> bytes:
        """Return a file's bytes."""

    def delete(self, name: str) -> None:
        """Delete a file. It succeeds if the file is gone already."""


class Folder:
    """An `ObjectStore` in a local folder."""

    def __init__(self, location: str) -> None:
        self._path = Path(location)

    def put(self, name: str, data: bytes) -> None:
        """Write a file that only its owner can read, and sync it to disk."""
        self._path.mkdir(parents=True, exist_ok=True)
        with open(self._path / name, "wb", opener=functools.partial(os.open, mode=0o600)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if os.name == "posix":  # the new name must be as durable as the bytes
            folder = os.open(self._path, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def get(self, name: str) -> bytes:
        """Return a file's bytes."""
        return (self._path / name).read_bytes()

    def delete(self, name: str) -> None:
        """Delete a file if it exists. It fails if the folder is missing."""
        # A folder that is missing may only be unmounted, with the file still in it.
        self._path.stat()
        (self._path / name).unlink(missing_ok=True)


class Bucket:
    """An `ObjectStore` in S3. Credentials, region and endpoint come from the usual AWS_ variables."""

    def __init__(self, location: str) -> None:
        with needing("An S3 archive", "archive"):
            from obstore.store import S3Store

        retries: Any = {"max_retries": 2, "retry_timeout": timedelta(seconds=10)}
        self._store = S3Store.from_url(location, retry_config=retries)

    def put(self, name: str, data: bytes) -> None:
        """Upload an object."""
        self._store.put(name, data, use_multipart=False)

    def get(self, name: str) -> bytes:
        """Return an object's bytes."""
        return bytes(self._store.get(name).bytes())

    def delete(self, name: str) -> None:
        """Delete an object."""
        self._store.delete(name)


def checked_location(location: object) -> str:
    """Return a location spelt so that any process finds it. Raises InputError unless it is a folder or S3."""
    if not isinstance(location, str | os.PathLike) or not (text := os.fspath(location)).strip():
        raise InputError("name the archive: a folder or an s3://bucket/prefix URL")
    if text.startswith(_S3):
        return text.rstrip("/")
    if "://" in text:
        raise InputError(f"{text.partition('://')[0]}:// is not an archive; give a folder or an s3:// URL")
    return str(Path(text).expanduser().resolve())


def check_writable(location: str) -> None:
    """Write, read and delete a small file. A folder that is yet to be made is judged by its nearest parent."""
    name = f"probe-{secrets.token_hex(12)}"
    with object_store_at(location) as objects:
        if isinstance(objects, Folder):
            path = Path(location)
            objects = Folder(str(next(folder for folder in (path, *path.parents) if folder.exists())))
        objects.put(name, b"probe")
        try:
            objects.get(name)
        finally:
            objects.delete(name)


@contextlib.contextmanager
def object_store_at(location: str) -> Iterator[ObjectStore]:
    """Open the object store at a location. Any failure within the block is raised as ArchiveError."""
    try:
        yield Bucket(location) if location.startswith(_S3) else Folder(location)
    except ImportError:
        raise
    except Exception as error:
        raise ArchiveError(f"the archive at {location} failed: {str(error).partition(chr(10))[0]:.300}") from error
