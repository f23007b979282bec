"""Cross-encoders: the protocol, the local one and a rerank endpoint."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from bethink.errors import InputError, ModelError
from bethink.models.encoder import encoders
from bethink.models.endpoint import Endpoint

DEFAULT_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"


@runtime_checkable
class Reranker(Protocol):
    def score(self, query: str, texts: Sequence[str]) -> ArrayLike:
        """Return one number for each text, on any scale, higher for a better answer."""


class LocalReranker:
    def __init__(self, model: str, cache_dir: Path) -> None:
        self._model, self._cache = model, cache_dir

    def score(self, query: str, texts: Sequence[str]) -> ArrayLike:
        encoder = encoders.get(self._model, self._cache, urgent=True)
        if not (path := encoder.folder / "classifier.npz").exists():
            raise ModelError(f"{self._model!r} is not a cross-encoder: it has no classifier")
        with np.load(path) as arrays:
            hidden, hidden_bias, out, out_bias = arrays.values()
        first = encoder.run([(query, text) for text in texts], lambda states: states[0].copy(), urgent=True)
        logits: ArrayLike = (np.tanh(first @ hidden.T + hidden_bias) @ out.T + out_bias)[:, -1]
        return logits


class RemoteReranker:
    """POST /rerank, as Cohere, Jina, vLLM and llama.cpp serve it."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    def score(self, query: str, texts: Sequence[str]) -> ArrayLike:
        request = {"model": self._endpoint.model, "query": query, "documents": list(texts)}
        with self._endpoint.calling():
            reply: Any = self._endpoint.client.post("/rerank", body=request, cast_to=object)
        scores = {result["index"]: result["relevance_score"] for result in reply["results"]}
        values = np.array([scores[i] for i in range(len(texts))], np.float64)
        if values.min() < 0 or values.max() > 1:
            return values
        # Probabilities crowd at the ends; their log-odds keep the differences.
        values = values.clip(1e-6, 1 - 1e-6)
        return np.log(values / (1 - values))


def reranker_from(choice: object, cache_dir: Path) -> Reranker:
    if isinstance(choice, Reranker):
        return choice
    if isinstance(choice, Endpoint):
        return RemoteReranker(choice)
    if isinstance(choice, str | os.PathLike):
        return LocalReranker(os.fspath(choice), cache_dir)
    raise InputError("reranker must be a model's name or folder, an Endpoint, or an object with `score`")
