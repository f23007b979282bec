"""Stand-ins for testing a program that uses bethink, with no download and no network."""

import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bethink.errors import InputError
from bethink.records.messages import Body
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

    captures_meaning = False
    """So the profile's classifier is not fitted to it."""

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


_Reply = str | Mapping[str, Any] | list[Any] | Exception


class ScriptedLLM:
    """Gives its replies in turn, and then repeats the last. Pass it as `Memory(llm=...)`.

    A string is returned, a dict or list is sent as JSON, and an exception is raised. A function is
    called with the messages, and returns one of those.
    """

    def __init__(self, *replies: _Reply | Callable[[list[Body]], _Reply]) -> None:
        if not replies:
            raise InputError("ScriptedLLM needs at least one reply")
        self.calls: list[list[Body]] = []
        """The prompt of each call so far."""
        self._replies = replies

    def __call__(self, messages: list[Body], /) -> str:
        reply = self._replies[min(len(self.calls), len(self._replies) - 1)]
        self.calls.append(list(messages))
        if callable(reply):
            reply = reply(messages)
        if isinstance(reply, Exception):
            raise reply
        return reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
