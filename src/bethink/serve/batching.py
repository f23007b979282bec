"""Embedders for a busy server: questions that arrive together share a call, and storage reuses their vectors."""

import hashlib
import math
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path

import numpy as np
from cachetools import TTLCache
from numpy.typing import ArrayLike, NDArray

from bethink import Endpoint, LocalEmbedder
from bethink.errors import ModelUnavailableError
from bethink.hosting import RemoteEmbedder, TokenStates

Floats = NDArray[np.float32]

KEPT_SECONDS = 30.0
_MAX_KEPT = 8192
_BUSY_SHARE = 0.5
_PAUSE_SECONDS = 0.1
_MAX_PAUSES = 20
_LARGEST_BATCH = 10  # the least that a provider is known to take


class ReusingEmbedder:
    """Batches concurrent queries, and keeps their vectors for the jobs that will store the same texts.

    A vector is kept under a salted hash of its text, until a job takes it or half a minute passes.
    """

    def __init__(self, embed: Callable[[Sequence[str], bool, bool], ArrayLike], lanes: int) -> None:
        """`embed` takes the texts, whether they are queries, and whether somebody is waiting for them."""
        self._embed = embed
        self.symmetric = True
        """Whether a text has the same vector as a query and as a passage."""
        self._salt = secrets.token_bytes(16)
        self._kept: TTLCache[bytes, Floats] = TTLCache(_MAX_KEPT, KEPT_SECONDS)
        self._lock = threading.Lock()
        self._lanes = threading.Semaphore(lanes)
        self._waiting: deque[tuple[str, Future[Floats]]] = deque()
        self._load = (0.0, 0.0)

    def embed(self, texts: Sequence[str], query: bool, urgent: bool) -> Floats:
        """Return a vector for each text. `urgent` means that a request is waiting for these passages."""
        if query:
            vectors = [self._query(text) for text in texts]
            if self.symmetric:
                self._keep(dict(zip(map(self._hash, texts), vectors, strict=True)))
            return np.stack(vectors)
        hashes = [self._hash(text) for text in texts]
        found = {}
        with self._lock:
            for hash in hashes:
                # A job stores the vector, so nothing will need it again.
                vector = self._kept.get(hash) if urgent else self._kept.pop(hash, None)
                if vector is not None:
                    found[hash] = vector
        missing = {hash: text for hash, text in zip(hashes, texts, strict=True) if hash not in found}
        if missing:
            made = dict(zip(missing, self._run(list(missing.values()), False, urgent), strict=True))
            if urgent:
                self._keep(made)
            found |= made
        return np.stack([found[hash] for hash in hashes])

    def drop(self, older_than: float = KEPT_SECONDS) -> None:
        """Drop the vectors that are older than so many seconds."""
        with self._lock:
            self._kept.expire(time.monotonic() + KEPT_SECONDS - older_than)

    def pause_while_busy(self) -> None:
        """Pause a job while questions take most of the time. It can catch up later, and they cannot wait."""
        for _ in range(_MAX_PAUSES):
            if self._busy() < _BUSY_SHARE:
                return
            time.sleep(_PAUSE_SECONDS)

    def _busy(self) -> float:
        """About what share of the last second was spent on questions."""
        share, then = self._load
        return share * math.exp(then - time.monotonic())

    def _query(self, text: str) -> Floats:
        """Embed one query, in a batch with whatever arrived while the last batch ran."""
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
            for text, outcome in batch:
                if len(batch) == 1 or isinstance(error, ModelUnavailableError):
                    outcome.set_exception(error)
                else:  # one user's text must not fail another's, or be quoted to them
                    self._answer([(text, outcome)])
        else:
            for (_, outcome), vector in answers:
                outcome.set_result(vector)

    def _run(self, texts: Sequence[str], query: bool, urgent: bool) -> Floats:
        return np.asarray(self._embed(texts, query, urgent), np.float32)

    def _keep(self, vectors: dict[bytes, Floats]) -> None:
        with self._lock:
            self._kept.update(vectors)

    def _hash(self, text: str) -> bytes:
        return hashlib.blake2b(text.strip().encode(), key=self._salt, digest_size=16).digest()


class SharedLocal(LocalEmbedder):
    """A local embedder that batches queries and reuses their vectors."""

    def __init__(self, model: str, cache_dir: Path) -> None:
        super().__init__(model, cache_dir=cache_dir)
        embed = super().embed
        self.sharing = ReusingEmbedder(lambda texts, query, urgent: embed(texts, query=query, urgent=urgent), lanes=1)
        self.sharing.symmetric = False

    def load(self) -> None:
        """Load the model, and find out whether a query's vector can stand for a passage's."""
        as_query, as_passage = (LocalEmbedder.embed(self, ["ready"], query=query) for query in (True, False))
        self.sharing.symmetric = bool(np.allclose(as_query, as_passage))

    def embed(self, texts: Sequence[str], *, query: bool = False, urgent: bool = False) -> Floats:
        """Return a vector for each text. Background work waits while queries keep the model busy."""
        if not (query or urgent):
            self.sharing.pause_while_busy()
        return self.sharing.embed(texts, query, urgent)

    def embed_with_states(self, texts: Sequence[str]) -> tuple[Floats, list[TokenStates]]:
        """This is background work too. A query keeps no token states, so its pass cannot be reused here."""
        self.sharing.pause_while_busy()
        return super().embed_with_states(texts)


class SharedRemote(RemoteEmbedder):
    """A remote embedder that batches queries and reuses their vectors."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        embed = super().embed
        self.sharing = ReusingEmbedder(lambda texts, query, urgent: embed(texts, query=query), lanes=4)
        self.sharing.symmetric = self.prefixes.query == self.prefixes.passage

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Floats:
        """Return a vector for each text."""
        return self.sharing.embed(texts, query, False)
