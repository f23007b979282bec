"""Stand-ins for testing a program that uses bethink, with no download and no network."""

import zlib
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from bethink.records.times import When, moment
from bethink.text.terms import folded, stream


class Clock:
    """Stands still until it is moved. Pass it as `Memory(clock=...)`."""

    def __init__(self, now: When = "2026-01-01T00:00:00Z") -> None:
        self.set(now)

    def __call__(self) -> datetime:
        return self._now

    def set(self, now: When) -> None:
        self._now = moment(now, UTC, "now")

    def advance(self, **duration: float) -> None:
        """Takes the keywords of `timedelta`."""
        self._now += timedelta(**duration)


class HashEmbedder:
    """Texts are close when they share terms, or terms that `synonyms` maps to the same word."""

    def __init__(self, name: str = "hash", dimensions: int = 128, synonyms: Mapping[str, str] | None = None) -> None:
        self.name = name
        self.dimensions = dimensions
        self.calls: list[list[str]] = []
        """The texts of each call so far."""
        self._synonyms = dict(synonyms or {})

    def embed(self, texts: Sequence[str], *, query: bool = False) -> NDArray[np.float32]:
        self.calls.append(list(texts))
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        for vector, text in zip(vectors, map(folded, texts), strict=True):
            for word, meaning in self._synonyms.items():
                text = text.replace(word, meaning)
            for code in filter(None, stream(text)):
                vector += np.random.default_rng([zlib.crc32(self.name.encode()), code]).standard_normal(self.dimensions)
        return vectors
