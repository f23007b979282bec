"""Whose memory a run uses."""

from collections.abc import Callable
from typing import TypeAlias, TypeVar

from bethink.aio import AsyncMemory, AsyncScope
from bethink.errors import InputError
from bethink.memory import Memory
from bethink.records.names import checked_name
from bethink.scope import Scope

R = TypeVar("R")
AnyScope: TypeAlias = Scope | AsyncScope
Whose: TypeAlias = Memory | AsyncMemory | AnyScope | Callable[[R], AnyScope]
"""A memory, if each run names its user; one user's scope; or a function from a run to its scope."""


def scope_for(whose: Whose[R], run: R, user: object, how: str) -> Scope:
    """`user` is whom the run names in its framework's own way, which `how` describes."""
    named = None if user is None else checked_name(user, "user")
    if isinstance(whose, Memory | AsyncMemory):
        if named is None:
            raise InputError(f"this run names no user, and people must not share a memory: {how}")
        return plain(whose.user(named))
    if callable(whose):
        return plain(whose(run))
    if named not in (None, (scope := plain(whose)).user):
        raise InputError(f"this run is for {named!r}, but was given the scope of {scope.user!r}; pass the Memory")
    return scope


def plain(scope: object) -> Scope:
    if not isinstance(scope, Scope | AsyncScope):
        raise InputError(f"expected one user's scope, such as memory.user('mei'), not {type(scope).__name__}")
    return scope.sync if isinstance(scope, AsyncScope) else scope
