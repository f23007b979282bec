"""Each model's window and token counter: as configured or looked up, and as its server has since corrected them."""

import asyncio
import logging
import time
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from threading import Lock

from cachetools import LRUCache

from bethink import ModelError, ModelWindow
from bethink.hosting import Counter, counter_from
from bethink.serve.config import Config, Model, Use
from bethink.serve.upstream import Upstream

log = logging.getLogger("bethink.serve")

_KEPT_SECONDS, _RETRY_SECONDS = 3600, 30
"""How long a window is used before it is found anew, since a server may be restarted with another."""


@dataclass
class Profile:
    """A model's limits and counter, and whether its chats use memory."""

    limits: ModelWindow
    counter: Counter
    memory: Use
    expires: float = 0.0
    renewal: asyncio.Task[None] | None = field(default=None, repr=False)


class Profiles:
    """Finds a model's profile, and keeps it so that its corrections last."""

    def __init__(self, config: Config, attachment_tokens: int) -> None:
        self._config = config
        self._attachment_tokens = attachment_tokens
        names = {config.tokenizer, *(model.tokenizer for model in config.models.values())}
        self._counters = {name: counter_from(name, attachment_tokens) for name in names if name}
        self._profiles: LRUCache[str, Profile] = LRUCache(256)
        self._lock = Lock()

    def of(self, name: str) -> Profile:
        """Return a model's profile, without asking any upstream."""
        with self._lock:
            if name not in self._profiles:
                model = self._model(name)
                tokenizer = model.tokenizer or self._config.tokenizer
                counter = self._counters[tokenizer] if tokenizer else counter_from(None, self._attachment_tokens)
                self._profiles[name] = Profile(
                    self._limits(name, self._config.upstream, counter), counter, model.memory
                )
            return self._profiles[name]

    async def limits_at(self, name: str, upstream: Upstream) -> ModelWindow:
        """Return a model's limits, for which its upstream is asked now and then."""
        profile = self.of(name)
        if profile.expires <= time.monotonic():
            profile.expires = time.monotonic() + _KEPT_SECONDS
            profile.renewal = asyncio.create_task(self._renew(profile, name, upstream))
        if profile.renewal and not profile.renewal.done():
            await asyncio.shield(profile.renewal)
        return profile.limits

    async def _renew(self, profile: Profile, name: str, upstream: Upstream) -> None:
        limits = self._limits(name, upstream.url, profile.counter)
        try:
            if limits.source != "setting":
                limits.take_stated(await asyncio.to_thread(upstream.stated_window, name))
        except ModelError as error:
            log.warning("the upstream did not list its models: %s", error, extra={"fields": {"url": upstream.url}})
            profile.expires = time.monotonic() + _RETRY_SECONDS
        else:
            profile.limits = limits

    def _limits(self, name: str, url: str | None, counter: Counter) -> ModelWindow:
        model = self._model(name)
        window = model.window or self._config.window
        reserve = self._config.reserve if model.reserve is None else model.reserve
        limits = ModelWindow(window, reserve) if window else ModelWindow.of(name, url, reserve=reserve)
        limits.counter = counter
        return limits

    def _model(self, name: str) -> Model:
        matching = (model for pattern, model in self._config.models.items() if fnmatchcase(name, pattern))
        return self._config.models.get(name) or next(matching, Model())
