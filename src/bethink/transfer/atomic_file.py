"""Files that appear whole or not at all, readable only by their owner."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bethink.errors import InputError
from bethink.store.database import Database
from bethink.store.dialects import SQLite

_SIDE_FILES = ("-wal", "-shm", "-journal", ".lock")


def checked_path(path: object) -> Path:
    """Return a caller's path with `~` expanded. Raise `InputError` if it is not a path."""
    if not isinstance(path, str | os.PathLike) or not (text := os.fsdecode(path)).strip() or "\0" in text:
        raise InputError(f"expected a file's path, not {path!r:.60}")
    return Path(os.path.expanduser(text))


def is_store(database: Database, path: Path) -> bool:
    """Return whether `path` is the SQLite store or one of the files that go with it."""
    if not isinstance(database.dialect, SQLite):
        return False
    own = [Path(f"{database.dialect.path}{suffix}") for suffix in ("", *_SIDE_FILES)]
    return path.resolve() in own or (path.exists() and any(file.exists() and path.samefile(file) for file in own))


@contextlib.contextmanager
def scratch(beside: Path) -> Iterator[Path]:
    """Yield a new empty file in the folder of `beside`, and remove it afterwards."""
    descriptor, name = tempfile.mkstemp(prefix=f".{beside.name:.40}.", suffix=".part", dir=beside.parent)
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        for suffix in ("", *_SIDE_FILES):
            Path(name + suffix).unlink(missing_ok=True)


@contextlib.contextmanager
def replacing(database: Database, path: Path) -> Iterator[Path]:
    """Yield a file to fill, which then takes the place of `path`."""
    try:
        target = path.resolve()
        if is_store(database, target):
            raise InputError(f"{path} is the store itself; name another file")
        if target.exists() and not target.is_file():
            raise InputError(f"{path} is a folder or a device; name a file")
        if Path(f"{target}-wal").exists():
            raise InputError(f"{path} is a database that is in use; name another file")
        target.parent.mkdir(parents=True, exist_ok=True)
        with scratch(target) as part:
            yield part
            with part.open("rb+") as file:
                os.fsync(file.fileno())
            part.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None
