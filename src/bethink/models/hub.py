"""Finds a model's files, in a folder or on the Hugging Face hub."""

import contextlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bethink.errors import ModelUnavailableError


def fetch(model: str, files: Sequence[str], *, enough: Sequence[str] = ()) -> Path:
    """Return the folder that holds the model, downloading those of `files` that it has.

    An earlier download that holds all of `enough` is used without asking the hub again.
    """
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    from huggingface_hub import snapshot_download

    with contextlib.suppress(OSError, ValueError):
        folder = Path(snapshot_download(model, allow_patterns=list(files), local_files_only=True))
        if enough and all((folder / name).exists() for name in enough):
            return folder
    try:
        return Path(snapshot_download(model, allow_patterns=list(files)))
    except Exception as error:  # the hub raises its own, its HTTP client's and the file system's errors
        reason = str(error).strip().partition("\n")[0]
        raise ModelUnavailableError(f"{model!r} is not a folder and could not be downloaded: {reason}") from error


def read_config(folder: Path, name: str) -> dict[str, Any]:
    """Return one of a model's optional JSON files, or nothing if it has none."""
    path = folder / name
    return dict(json.loads(path.read_bytes())) if path.exists() else {}
