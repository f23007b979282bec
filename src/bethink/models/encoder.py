"""Runs a converted encoder, sharing the cores between queries and background work."""

import hashlib
import json
import math
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numkong
import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from bethink._process import ForkAware, usable_cores
from bethink.errors import BethinkError, ModelUnavailableError
from bethink.models import hub
from bethink.models.tokenizing import Tokens, tokenizer_in

Floats = NDArray[np.float32]

_LANES = min(usable_cores(), 8)
_BATCH_TOKENS = 192
_QUIET_SECONDS = 1.0
_RETRY_SECONDS = 60.0
# How long a download may show no progress before a question, and before background work, goes on without it.
_URGENT_PATIENCE, _PATIENCE = 5.0, 900.0
_POLL_SECONDS = 0.1


class TokenStates(NamedTuple):
    """The last layer's state of each token of a text, and the characters that each stands for."""

    offsets: Callable[[], list[tuple[int, int]]]
    states: Floats


class Encoder:
    """One single-threaded replica for each core and one to spare, so that a query never queues.

    At these sizes that is faster than threads within one call, and they cannot spin against numpy's.
    """

    def __init__(self, folder: Path) -> None:
        # CTranslate2 takes AVX-512 only when told to. On the processors that do not slow down for it, it is faster.
        if sys.platform == "linux" and numkong.get_capabilities().get("icelake"):
            os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")
        import ctranslate2

        self.folder = folder
        self.card: dict[str, Any] = json.loads((folder / "card.json").read_bytes())
        self._tokenize = tokenizer_in(folder, self.card["max_tokens"])
        self._model = ctranslate2.Encoder(str(folder), compute_type="int8", inter_threads=_LANES + 1, intra_threads=1)
        self._last_urgent = -_QUIET_SECONDS

    def run(self, inputs: Sequence[str | tuple[str, str]], pool: Callable[[Floats], Floats], *, urgent: bool) -> Floats:
        """Return `pool` of each input's token states."""
        return np.stack(self._each([self._tokenize(self._cased(item)) for item in inputs], pool, urgent=urgent))

    def token_states(self, texts: Sequence[str]) -> list[TokenStates]:
        """Return each text's token states, as background work."""
        encodings = [self._tokenize(text) for text in texts]
        found = self._each(encodings, np.copy, urgent=False)
        return [TokenStates(encoding.offsets, states) for encoding, states in zip(encodings, found, strict=True)]

    def _cased(self, item: str | tuple[str, str]) -> str | tuple[str, str]:
        """Some models were trained on lower case, though their tokenizer keeps capitals."""
        if not self.card.get("lower_case"):
            return item
        return item.lower() if isinstance(item, str) else (item[0].lower(), item[1].lower())

    def _second_ids(self, encodings: Sequence[Tokens]) -> list[list[int]] | None:
        """Return the rows of the embeddings that are added to the words'."""
        if self.card.get("positions_as_types"):
            return [list(range(len(encoding.ids))) for encoding in encodings]
        return [encoding.type_ids for encoding in encodings] if self.card["token_types"] > 1 else None

    def _each(self, encodings: Sequence[Tokens], pool: Callable[[Floats], Floats], *, urgent: bool) -> list[Floats]:
        ids = [encoding.ids for encoding in encodings]
        batches = _batches([len(row) for row in ids])
        pooled: dict[int, Floats] = {}

        def work(polite: bool = False) -> None:
            while not (polite and time.monotonic() - self._last_urgent < _QUIET_SECONDS):
                try:
                    batch = batches.pop()
                except IndexError:
                    return
                types = self._second_ids([encodings[i] for i in batch])
                output = self._model.forward_batch([ids[i] for i in batch], token_type_ids=types)
                for i, states in zip(batch, np.asarray(output.last_hidden_state), strict=True):
                    pooled[i] = pool(states[: len(ids[i])])

        if urgent:
            self._last_urgent = time.monotonic()
        if (lanes := min(_LANES, len(batches))) > 1:
            with ThreadPoolExecutor(lanes) as threads:
                # While queries are coming in, background work leaves them a core.
                list(threads.map(work, [not urgent, *[False] * (lanes - 1)]))
        else:
            work()
        return [pooled[i] for i in range(len(ids))]


def _batches(lengths: list[int]) -> list[list[int]]:
    """Group inputs of like length, so that little is spent on padding."""
    batches: list[list[int]] = [[]]
    for i in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batches[-1] and (len(batches[-1]) + 1) * lengths[i] > _BATCH_TOKENS:
            batches.append([])
        batches[-1].append(i)
    return batches


class _Load:
    """One attempt to download, convert and load a model. It has its own thread, so a caller can stop waiting."""

    def __init__(self, model: str, cache: Path, *, again: bool) -> None:
        self._model, self._cache = model, cache
        self._again = again
        self._done = threading.Event()
        self._last_progress = math.inf
        self._failed_at = math.inf
        self._reason = ""
        self.encoder: Encoder | None = None
        threading.Thread(target=self._run, name="bethink model", daemon=True).start()

    @property
    def expired(self) -> bool:
        """Whether it failed or stalled so long ago that another attempt is due."""
        return time.monotonic() > min(self._failed_at, self._last_progress + _PATIENCE) + _RETRY_SECONDS

    def result(self, *, urgent: bool) -> Encoder:
        patience = _PATIENCE
        if urgent:  # a hub that has failed once is not given a question's time again
            patience = 0.0 if self._again else _URGENT_PATIENCE
        while not self._done.is_set():
            if time.monotonic() > self._last_progress + patience:
                raise ModelUnavailableError(f"{self._model!r} is still being downloaded. {hub.ADVICE}", lasting=True)
            self._done.wait(_POLL_SECONDS)
        if not self.encoder:
            raise ModelUnavailableError(self._reason, lasting=True)
        return self.encoder

    def _run(self) -> None:
        try:
            self.encoder = Encoder(_converted(self._model, self._cache, self._fetch))
        except Exception as error:
            self._reason = str(error) if isinstance(error, BethinkError) else f"{self._model!r} did not load: {error}"
            self._failed_at = time.monotonic()
        finally:
            self._done.set()

    def _fetch(self, files: Sequence[str]) -> Path:
        def progress() -> None:
            self._last_progress = time.monotonic()

        try:
            return hub.fetch(self._model, files, progress=progress)
        finally:
            self._last_progress = math.inf  # the rest is local work, which every caller waits for


class _Encoders(ForkAware):
    """Loads each model once for the process, and does not repeat a failed download at every call."""

    def __init__(self) -> None:
        super().__init__()
        self._lock = threading.Lock()
        self._loads: dict[tuple[str, Path], _Load] = {}

    def get(self, model: str, cache: Path, *, urgent: bool = False) -> Encoder:
        """Return a model, loading it if need be. An `urgent` caller does not wait for a slow or silent hub."""
        with self._lock:
            load = self._loads.get((model, cache))
            if not load or load.expired:
                load = self._loads[model, cache] = _Load(model, cache, again=load is not None)
        return load.result(urgent=urgent)

    def is_loaded(self, model: str, cache: Path) -> bool:
        load = self._loads.get((model, cache))
        return bool(load and load.encoder)

    def after_fork_in_child(self) -> None:
        import ctypes

        # The models' threads stayed in the parent, and freeing one would wait for them for ever.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._loads))
        self._lock, self._loads = threading.Lock(), {}


encoders = _Encoders()


def identity(model: str) -> str:
    """Name a model so that other weights in the same folder are another model."""
    weights = Path(model).expanduser() / "model.safetensors"
    if not weights.exists():
        return model
    with weights.open("rb") as file:
        file.seek(max(weights.stat().st_size - 2**20, 0))
        return f"{weights.resolve().parent.name}@{hashlib.sha256(file.read()).hexdigest()[:16]}"


def _folder_of(model: str, cache: Path) -> Path:
    return cache / "models" / f"{Path(model).name}-{hashlib.sha256(identity(model).encode()).hexdigest()[:12]}"


def _converted(model: str, cache: Path, fetch: Callable[[Sequence[str]], Path]) -> Path:
    target = _folder_of(model, cache)
    if not target.exists():
        from bethink.models import convert

        # The weights are hundreds of megabytes, so a model that cannot run is refused by its small files.
        convert.check(model, fetch(convert.CONFIGS), hub.files_of(model))
        source = fetch(convert.FILES)
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"), tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            if not target.exists():
                (draft := Path(scratch, "model")).mkdir()
                convert.convert(model, source, draft)
                draft.rename(target)
    return target
