"""Embedders: the protocol, the local one and the OpenAI-compatible one."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bethink.errors import InputError, ModelError, ModelUnavailableError
from bethink.models.encoder import Floats, TokenStates, encoders, identity
from bethink.models.endpoint import Endpoint, status_of
from bethink.models.prefixes import Prefixes, prefixes_of

DEFAULT_EMBEDDER = "ibm-granite/granite-embedding-107m-multilingual"
FORMER_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
"""The default of release 0.1.0."""
AUTO_EMBEDDER = "auto"
"""Names no model, and leaves the choice between those two to the store."""

_POOLS: dict[str, Callable[[Floats], Floats]] = {
    "mean": lambda states: states.mean(axis=0),
    "cls": lambda states: states[0].copy(),
    "max": lambda states: states.max(axis=0),
}
_QUERY_SECONDS = 5.0
_REST_SECONDS, _LONGEST_REST = 15.0, 600.0
SAFE_BATCH = 10
"""Every known provider takes this many texts in one request."""
PROBE = "hello"
"""A text that any working embedder takes."""


@runtime_checkable
class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Names the vector space. Vectors made under different names are never compared."""

    def embed(self, texts: Sequence[str], *, query: bool = False) -> ArrayLike:
        """Return one vector for each text. May be called from several threads."""


class LocalEmbedder:
    """A BERT, RoBERTa, XLM-R or MPNet model, by its name on the hub or its folder. It is loaded on first use."""

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_EMBEDDER,
        *,
        prefixes: tuple[str, str] | None = None,
        cache_dir: Path | None = None,
    ) -> None:
        """`prefixes` are for the query and the passage, for a model whose files do not give them."""
        from bethink.settings import Settings

        self._model = os.fspath(model)
        self._cache = cache_dir or Settings().cache_dir
        self.name = identity(self._model) + (f" {prefixes!r}" if prefixes else "")
        self._prefixes = prefixes or prefixes_of(self._model)

    @property
    def loaded(self) -> bool:
        return encoders.is_loaded(self._model, self._cache)

    def embed(self, texts: Sequence[str], *, query: bool = False, urgent: bool = False) -> Floats:
        encoder = encoders.get(self._model, self._cache, urgent=query or urgent)
        prefixes = self._prefixes or (encoder.card["query_prefix"], encoder.card["passage_prefix"])
        inputs = [prefixes[0 if query else 1] + text for text in texts]
        return encoder.run(inputs, _POOLS[encoder.card["pooling"]], urgent=query or urgent)

    def embed_with_states(self, texts: Sequence[str]) -> tuple[Floats, list[TokenStates]]:
        """Return passages' vectors and, from the same pass, their token states. The model must need no prefix."""
        encoder = encoders.get(self._model, self._cache)
        found = encoder.token_states(texts)
        return np.stack([_POOLS[encoder.card["pooling"]](one.states) for one in found]), found


class RemoteEmbedder:
    """A model behind an OpenAI-compatible API. Servers add no prefixes, so they are added here."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self.prefixes = prefixes_of(endpoint.model) or Prefixes()
        # Passages that were embedded without their prefix are of another space.
        self.name = f"{endpoint.model} at {endpoint.host}" + (", prefixed" if self.prefixes.passage else "")
        self._outage = (0.0, "")

    def embed(self, texts: Sequence[str], *, query: bool = False) -> ArrayLike:
        """A person is waiting on a query, so it gets a short time, and none just after an outage."""
        if query and time.monotonic() < self._outage[0]:
            raise ModelUnavailableError(self._outage[1])
        timeout = min(self._endpoint.timeout, _QUERY_SECONDS) if query else self._endpoint.timeout
        prefix = self.prefixes.query if query else self.prefixes.passage
        try:
            vectors = self._checked_request([prefix + text for text in texts], timeout)
        except ModelUnavailableError as error:
            rest = min(max(error.retry_after, _REST_SECONDS), _LONGEST_REST)
            self._outage = (time.monotonic() + rest, str(error))
            raise
        self._outage = (0.0, "")
        return vectors

    def _checked_request(self, texts: Sequence[str], timeout: float) -> list[list[float]]:
        """Some servers answer 500 to a text that they cannot take. A probe tells that from an outage."""
        try:
            return self._request(texts, timeout)
        except ModelUnavailableError as error:
            if not _may_be_the_input(error):
                raise
        self._request([PROBE], timeout)
        try:
            return self._request(texts, timeout)  # an outage may have ended just before the probe
        except ModelUnavailableError as error:
            if not _may_be_the_input(error):
                raise
            raise ModelError(str(error)) from error

    def _request(self, texts: Sequence[str], timeout: float) -> list[list[float]]:
        with self._endpoint.calling():
            reply = self._endpoint.client.embeddings.create(
                model=self._endpoint.model, input=list(texts), encoding_format="float", timeout=timeout
            )
        return [item.embedding for item in sorted(reply.data, key=lambda item: item.index or 0)]


def _may_be_the_input(error: ModelUnavailableError) -> bool:
    return status_of(error) == 500 and not error.retry_after


def embedder_from(choice: object, cache_dir: Path) -> Embedder | None:
    if choice is None or isinstance(choice, Embedder):
        return choice
    if isinstance(choice, Endpoint):
        return RemoteEmbedder(choice)
    if isinstance(choice, str | os.PathLike) and os.fspath(choice).strip() and "://" not in os.fspath(choice):
        return LocalEmbedder(choice, cache_dir=cache_dir)
    raise InputError(
        "embedder must be a model's name or folder, an Endpoint(model, base_url), None, "
        "or an object with `name` and `embed(texts, *, query)`"
    )


def checked_vectors(vectors: ArrayLike, count: int) -> Floats:
    """Return an embedder's answer at unit length, or say what is wrong with it."""
    array = np.asarray(vectors, np.float32)
    if array.ndim != 2 or len(array) != count or not array.size or not np.isfinite(array).all():
        raise ModelError(f"the embedder did not return {count} finite vectors of one length")
    unit: Floats = array / np.maximum(np.linalg.norm(array, axis=1, keepdims=True), 1e-12)
    return unit


def quantised(vectors: Floats) -> NDArray[np.int8]:
    """Only direction matters, so each vector is scaled to use the whole range."""
    peak = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-12)
    rounded: NDArray[np.int8] = np.rint(vectors * (127 / peak)).astype(np.int8)
    return rounded
