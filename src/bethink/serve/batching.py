"""Embedders for a busy server: questions that arrive together share a call, and storage reuses their vectors."""

import hashlib
import math
import secrets
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from bethink.errors import ModelUnavailableError
from bethink.models.embedders import LocalEmbedder, RemoteEmbedder
from bethink.models.encoder import Floats
from bethink.models.endpoint import Endpoint

_KEPT_SECONDS, _MOST_KEPT = 30.0, 8192
_BUSY, _PAUSE_SECONDS, _MOST_PAUSES = 0.5, 0.1, 20
_LARGEST_BATCH = 10  # the least that a provider is known to take


class ReusingEmbedder:
    """A vector waits, under a salted hash of its text, until its message's job takes it or half a minute passes."""

    def __init__(self, embed: Callable[[Sequence[str], bool, bool], ArrayLike], lanes: int) -> None:
        """`embed` takes the texts, whether they are queries, and whether somebody is waiting for them."""
        self._embed = embed
        self.symmetric = True
        """Whether a text has the same vector as a query and as a passage."""
        self._salt = secrets.token_bytes(16)
        self._kept: OrderedDict[bytes, tuple[float, Floats]] = OrderedDict()
        self._lock = threading.Lock()
        self._lanes = threading.Semaphore(lanes)
        self._waiting: deque[tuple[str, Future[Floats]]] = deque()
        self._load = (0.0, 0.0)

    def embed(self, texts: Sequence[str], query: bool, urgent: bool) -> Floats:
        if query:
            vectors = [self._query(text) for text in texts]
            if self.symmetric:
                self._keep(dict(zip(map(self._hash, texts), vectors, strict=True)))
            return np.stack(vectors)
        hashes = list(map(self._hash, texts))
        with self._lock:
            take = self._kept.get if urgent else lambda hash: self._kept.pop(hash, None)
            found = {hash: kept[1] for hash in hashes if (kept := take(hash))}
        if missing := {hash: text for hash, text in zip(hashes, texts, strict=True) if hash not in found}:
            made = dict(zip(missing, self._run(list(missing.values()), False, urgent), strict=True))
            self._keep(made if urgent else {})
            found |= made
        return np.stack([found[hash] for hash in hashes])

    def drop(self, older_than: float = _KEPT_SECONDS) -> None:
        with self._lock:
            limit = time.monotonic() - older_than
            while self._kept and (len(self._kept) > _MOST_KEPT or next(iter(self._kept.values()))[0] <= limit):
                self._kept.popitem(last=False)

    def give_way(self) -> None:
        """Pause a job while questions take most of the time. It can catch up later, and they cannot wait."""
        for _ in range(_MOST_PAUSES):
            if self._busy() < _BUSY:
                return
            time.sleep(_PAUSE_SECONDS)

    def _busy(self) -> float:
        """About what share of the last second was spent on questions."""
        share, then = self._load
        return share * math.exp(then - time.monotonic())

    def _query(self, text: str) -> Floats:
        """Nobody waits for a batch to fill: it is whatever came while the last one ran."""
        outcome: Future[Floats] = Future()
        self._waiting.append((text, outcome))
        while not (outcome.running() or outcome.done()):
            with self._lanes:
                with self._lock:
                    size = 0 if outcome.running() or outcome.done() else min(len(self._waiting), _LARGEST_BATCH)
                    batch = [self._waiting.popleft() for _ in range(size)]
                    for _, taken in batch:
                        taken.set_running_or_notify_cancel()
                if batch:
                    started = time.monotonic()
                    self._answer(batch)
                    self._load = (self._busy() + time.monotonic() - started, time.monotonic())
        return outcome.result()

    def _answer(self, batch: list[tuple[str, Future[Floats]]]) -> None:
        try:
            answers = list(zip(batch, self._run([text for text, _ in batch], True, True), strict=True))
        except Exception as error:
            for one in batch:
                if len(batch) == 1 or isinstance(error, ModelUnavailableError):
                    one[1].set_exception(error)
                else:  # one user's text must not fail another's, or be quoted to them
                    self._answer([one])
        else:
            for (_, outcome), vector in answers:
                outcome.set_result(vector)

    def _run(self, texts: Sequence[str], query: bool, urgent: bool) -> Floats:
        return np.asarray(self._embed(texts, query, urgent), np.float32)

    def _keep(self, vectors: dict[bytes, Floats]) -> None:
        with self._lock:
            for hash, vector in vectors.items():
                self._kept.pop(hash, None)
                self._kept[hash] = (time.monotonic(), vector)
        self.drop()

    def _hash(self, text: str) -> bytes:
        return hashlib.blake2b(text.strip().encode(), key=self._salt, digest_size=16).digest()


class SharedLocal(LocalEmbedder):
    def __init__(self, model: str, cache_dir: Path) -> None:
        super().__init__(model, cache_dir=cache_dir)
        embed = super().embed
        self.sharing = ReusingEmbedder(lambda texts, query, urgent: embed(texts, query=query, urgent=urgent), lanes=1)
        self.sharing.symmetric = False

    def load(self) -> None:
        as_query, as_passage = (LocalEmbedder.embed(self, ["ready"], query=query) for query in (True, False))
        self.sharing.symmetric = bool(np.allclose(as_query, as_passage))

    def embed(self, texts: Sequence[str], *, query: bool = False, urgent: bool = False) -> Floats:
        if not (query or urgent):
            self.sharing.give_way()
        return self.sharing.embed(texts, query, urgent)


class SharedRemote(RemoteEmbedder):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        embed = super().embed
        self.sharing = ReusingEmbedder(lambda texts, query, urgent: embed(texts, query=query), lanes=4)

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Floats:
        return self.sharing.embed(texts, query, False)
