"""The same methods for asyncio. Each forwards to the synchronous core, on a thread."""

import asyncio
import functools
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from bethink.knowledge.base import KnowledgeBase
from bethink.memory import Memory
from bethink.records.names import Actor
from bethink.scope import Scope

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")


class _Wrapper(Generic[T]):
    sync: T
    """The synchronous object behind this one."""


def _threaded(
    method: Callable[Concatenate[T, P], R],
) -> Callable[Concatenate[_Wrapper[T], P], Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def call(self: _Wrapper[T], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await asyncio.to_thread(method, self.sync, *args, **kwargs)

    return call


def _opening(make: Callable[P, T]) -> Callable[Concatenate[_Wrapper[T], P], None]:
    def init(self: _Wrapper[T], /, *args: P.args, **kwargs: P.kwargs) -> None:
        self.sync = make(*args, **kwargs)

    return init


class AsyncScope(_Wrapper[Scope]):
    """The methods of `Scope` as coroutines, with the same arguments and results. `AsyncMemory.user` returns it."""

    def __init__(self, scope: Scope) -> None:
        self.sync = scope

    @property
    def actor(self) -> Actor:
        """Who acts through this scope."""
        return self.sync.actor

    def acting_as(self, actor: Actor) -> "AsyncScope":
        """Return the same memory for another actor. It does no I/O, so it is not awaited."""
        return AsyncScope(self.sync.acting_as(actor))

    add = _threaded(Scope.add)
    regenerate = _threaded(Scope.regenerate)
    retract = _threaded(Scope.retract)
    messages = _threaded(Scope.messages)
    sessions = _threaded(Scope.sessions)
    recall = _threaded(Scope.recall)
    why = _threaded(Scope.why)
    context = _threaded(Scope.context)
    fetch = _threaded(Scope.fetch)
    exchange = _threaded(Scope.exchange)
    conversation = _threaded(Scope.conversation)
    preload = _threaded(Scope.preload)
    remember = _threaded(Scope.remember)
    facts = _threaded(Scope.facts)
    history = _threaded(Scope.history)
    review = _threaded(Scope.review)
    update = _threaded(Scope.update)
    approve = _threaded(Scope.approve)
    reject = _threaded(Scope.reject)
    revert = _threaded(Scope.revert)
    pin = _threaded(Scope.pin)
    graph = _threaded(Scope.graph)
    cases = _threaded(Scope.cases)
    share = _threaded(Scope.share)
    correct_case = _threaded(Scope.correct_case)
    summaries = _threaded(Scope.summaries)
    audit = _threaded(Scope.audit)
    writes = _threaded(Scope.writes)
    forget = _threaded(Scope.forget)
    erase = _threaded(Scope.erase)
    reset = _threaded(Scope.reset)
    undo = _threaded(Scope.undo)
    expire = _threaded(Scope.expire)
    import_file = _threaded(Scope.import_file)
    export = _threaded(Scope.export)
    stats = _threaded(Scope.stats)
    feedback = _threaded(Scope.feedback)
    quality = _threaded(Scope.quality)
    turns = _threaded(Scope.turns)
    grade = _threaded(Scope.grade)
    ungrade = _threaded(Scope.ungrade)
    export_graded = _threaded(Scope.export_graded)


class AsyncKnowledgeBase(_Wrapper[KnowledgeBase]):
    """The methods of `KnowledgeBase` as coroutines. `AsyncMemory.knowledge_base` returns it."""

    def __init__(self, base: KnowledgeBase) -> None:
        self.sync = base

    add_document = _threaded(KnowledgeBase.add_document)
    import_file = _threaded(KnowledgeBase.import_file)
    documents = _threaded(KnowledgeBase.documents)
    document = _threaded(KnowledgeBase.document)
    fixes = _threaded(KnowledgeBase.fixes)
    recall = _threaded(KnowledgeBase.recall)
    remove = _threaded(KnowledgeBase.remove)
    erase = _threaded(KnowledgeBase.erase)
    export = _threaded(KnowledgeBase.export)


def _wrapping(
    method: Callable[Concatenate[Memory, P], T], wrap: Callable[[T], R]
) -> Callable[Concatenate[_Wrapper[Memory], P], R]:
    @functools.wraps(method)
    def call(self: _Wrapper[Memory], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return wrap(method(self.sync, *args, **kwargs))

    return call


class AsyncMemory(_Wrapper[Memory]):
    """The methods of `Memory` as coroutines, with the same arguments. `user` and `knowledge_base` are not awaited."""

    __init__ = _opening(Memory)
    user = _wrapping(Memory.user, AsyncScope)
    knowledge_base = _wrapping(Memory.knowledge_base, AsyncKnowledgeBase)
    knowledge_bases = _threaded(Memory.knowledge_bases)
    items = _threaded(Memory.items)
    observe = _threaded(Memory.observe)
    flush = _threaded(Memory.flush)
    jobs = _threaded(Memory.jobs)
    retry = _threaded(Memory.retry)
    users = _threaded(Memory.users)
    directory = _threaded(Memory.directory)
    erase = _threaded(Memory.erase)
    sweep = _threaded(Memory.sweep)
    archive = _threaded(Memory.archive)
    import_file = _threaded(Memory.import_file)
    backup = _threaded(Memory.backup)
    restore = _threaded(Memory.restore)
    migrate = _threaded(Memory.migrate)
    reindex = _threaded(Memory.reindex)
    stats = _threaded(Memory.stats)
    quality = _threaded(Memory.quality)
    turns = _threaded(Memory.turns)
    export_graded = _threaded(Memory.export_graded)
    doctor = _threaded(Memory.doctor)
    close = _threaded(Memory.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
