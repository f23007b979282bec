"""What the proxy, REST and MCP share: the Memory, and the threads that call it."""

import asyncio
import contextlib
import functools
import gc
import logging
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, TypeVar

from bethink import Endpoint, Memory
from bethink.demo import story
from bethink.errors import InputError, ModelError
from bethink.hosting import AUTO_EMBEDDER, default_embedder_of
from bethink.records.times import zone_named
from bethink.serve.batching import KEPT_SECONDS, SharedLocal, SharedRemote
from bethink.serve.config import Config, revealed
from bethink.serve.metrics import Metrics
from bethink.serve.windows import Profiles

log = logging.getLogger("bethink.serve")
_REHEARSED_TURNS = 30
T = TypeVar("T")

Lane = Literal["keys", "read", "write", "slow"]
"""Each has its own threads, so that writers behind a lock or a long import cannot hold up a recall."""
_THREADS: dict[Lane, int] = {"keys": 2, "read": 12, "write": 12, "slow": 4}
_DROP_SECONDS = 5


class Backend:
    """The Memory that is served, with its models' profiles, the metrics and the threads."""

    def __init__(self, config: Config, memory: Memory | None = None) -> None:
        """Open a Memory as `config` says, or use the one given, which stays its owner's to close."""
        zone_named(config.timezone)
        self.config = config
        self._owned = memory is None
        self.profiles = Profiles(config, (memory.settings if memory else config.settings()).attachment_tokens)
        self._embedder = None if memory else _embedder(config)
        self.memory = memory or _open_memory(config, self._embedder)
        self.hosting = self.memory.hosting
        self.metrics = Metrics()
        self._threads = {lane: ThreadPoolExecutor(count, f"bethink {lane}") for lane, count in _THREADS.items()}

    async def run(self, lane: Lane, work: Callable[..., T], *arguments: Any) -> T:
        """Run blocking work on one of a lane's threads, and return its result."""
        return await asyncio.get_running_loop().run_in_executor(self._threads[lane], work, *arguments)

    async def promptly(self, lane: Lane, work: Callable[..., T], *arguments: Any) -> T:
        """Like `run`, but raise `TimeoutError` after `memory_seconds`, so that a store that hangs counts as down."""
        async with asyncio.timeout(self.config.memory_seconds):
            return await self.run(lane, work, *arguments)

    def drop_vectors(self, older_than: float = KEPT_SECONDS) -> None:
        """Drop the vectors that were kept for reuse more than `older_than` seconds ago."""
        if self._embedder:
            self._embedder.sharing.drop(older_than)

    def warm(self) -> None:
        """Load what the first question would otherwise wait for."""
        _rehearse()
        self.profiles.of("")
        if isinstance(self._embedder, SharedLocal):
            try:
                self._embedder.load()
            except ModelError as error:
                log.warning("the embedder did not load, so recall is by keywords until it does: %s", error)
        # A full collection would otherwise walk all of this, and hold up some request for tens of milliseconds.
        gc.collect()
        gc.freeze()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Drop old vectors while the server runs, and close the backend when it stops."""

        async def tidy() -> None:
            while True:
                await asyncio.sleep(_DROP_SECONDS)
                self.drop_vectors()

        tidying = asyncio.create_task(tidy())
        try:
            yield
        finally:
            tidying.cancel()
            await asyncio.to_thread(self.close)

    def close(self) -> None:
        """Wait for the threads, and close the Memory if it was opened here."""
        for threads in self._threads.values():
            threads.shutdown()
        if self._owned:
            self.memory.close()


def _embedder(config: Config) -> SharedLocal | SharedRemote | None:
    if config.embedder_url:
        if config.embedder == AUTO_EMBEDDER:
            raise InputError("embedder_url needs embedder, the model's name there")
        return SharedRemote(Endpoint(config.embedder, config.embedder_url, revealed(config.embedder_key)))
    if config.embedder.lower() == "none":
        return None
    cache_dir = config.settings().cache_dir
    model = default_embedder_of(config.db) if config.embedder == AUTO_EMBEDDER else config.embedder
    return SharedLocal(model, cache_dir)


def _open_memory(config: Config, embedder: SharedLocal | SharedRemote | None) -> Memory:
    llm = None
    if config.llm and config.llm_url:
        llm = Endpoint(config.llm, config.llm_url, revealed(config.llm_key))
    elif config.llm:
        if not config.upstream:
            raise InputError("llm needs llm_url or upstream")
        llm = Endpoint(config.llm, config.upstream, revealed(config.llm_key or config.upstream_key))
    return Memory(config.db, embedder=embedder, llm=llm, tokenizer=config.tokenizer, settings=config.settings())


@functools.cache
def _rehearse() -> None:
    """Read a conversation in each language, since patterns are compiled and weights loaded when first needed."""
    with Memory(":memory:", embedder=None, settings={"background": False, "ttl": {}}) as scratch:
        for language in ("en", "zh"):
            turns, scope = story(language)["turns"][:_REHEARSED_TURNS], scratch.user(language)
            scope.add([{"role": role, "content": turn[role]} for turn in turns for role in ("user", "assistant")])
            scope.summaries()
            scope.context(turns[-1]["user"])
