"""Finds a model's files, in a folder or on the Hugging Face hub."""

import contextlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from bethink.errors import ModelUnavailableError

_ANSWER_SECONDS = 10.0
ADVICE = "If the hub is out of reach, set HF_ENDPOINT to a mirror of it"


def fetch(
    model: str, files: Sequence[str], *, enough: Sequence[str] = (), progress: Callable[[], object] = lambda: None
) -> Path:
    """Return the folder that holds the model, downloading those of `files` that it has.

    An earlier download that holds all of `enough` is used without asking the hub again. `progress` is called when
    the hub is first asked, and whenever more has come from it.
    """
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    from huggingface_hub import snapshot_download

    earlier = None
    with contextlib.suppress(OSError, ValueError):
        earlier = Path(snapshot_download(model, allow_patterns=list(files), local_files_only=True))
    if earlier and enough and all((earlier / name).exists() for name in enough):
        return earlier
    try:
        return _download(model, files, progress)
    except Exception as error:  # the hub raises its own, its HTTP client's and the file system's errors
        if earlier:
            return earlier
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        message = f"{model!r} is not a folder and could not be downloaded: {reason}. {ADVICE}"
        raise ModelUnavailableError(message, lasting=True) from error


def files_of(model: str) -> set[str] | None:
    """Return the names of the files at the top of a model's folder or repository, or None if the hub does not say."""
    if (folder := Path(model).expanduser()).is_dir():
        return {path.name for path in folder.iterdir()}
    from huggingface_hub import model_info

    try:
        listed = model_info(model, timeout=_ANSWER_SECONDS).siblings
    except Exception:  # as in `fetch`, which will use an earlier download or report it
        return None
    return {file.rfilename for file in listed} if listed else None


def _download(model: str, files: Sequence[str], progress: Callable[[], object]) -> Path:
    from huggingface_hub import model_info, snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class Reporting(tqdm):
        def update(self, n: float | None = 1) -> None:
            progress()
            super().update(n)

    progress()
    # `snapshot_download` asks the same with no time limit, and would wait for ever on a hub that says nothing.
    model_info(model, timeout=_ANSWER_SECONDS)
    progress()
    return Path(snapshot_download(model, allow_patterns=list(files), tqdm_class=Reporting))


def read_config(folder: Path, name: str) -> dict[str, Any]:
    """Return one of a model's optional JSON files, or nothing if it has none."""
    path = folder / name
    return dict(json.loads(path.read_bytes())) if path.exists() else {}
