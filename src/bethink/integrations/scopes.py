"""Chooses the scope that a run uses."""

from collections.abc import Callable
from typing import TypeAlias, TypeVar

from bethink import AsyncMemory, AsyncScope, InputError, Memory, Scope
from bethink.records.names import checked_name

R = TypeVar("R")
AnyScope: TypeAlias = Scope | AsyncScope
ScopeSource: TypeAlias = Memory | AsyncMemory | AnyScope | Callable[[R], AnyScope]
"""A memory, if each run names its user; one user's scope; or a function from a run to its scope."""


def scope_for(source: ScopeSource[R], run: R, user: object, how: str) -> Scope:
    """Return the scope of a run that names `user`. `how` tells the caller how to name one, if they must."""
    named = None if user is None else checked_name(user, "user")
    if isinstance(source, Memory | AsyncMemory):
        if named is None:
            raise InputError(f"this run names no user, and people must not share a memory: {how}")
        return sync_scope(source.user(named))
    if callable(source):
        return sync_scope(source(run))
    scope = sync_scope(source)
    if named not in (None, scope.user):
        raise InputError(f"this run is for {named!r}, but was given the scope of {scope.user!r}; pass the Memory")
    return scope


def sync_scope(scope: object) -> Scope:
    """Return a scope, or the synchronous one behind an AsyncScope."""
    if not isinstance(scope, Scope | AsyncScope):
        raise InputError(f"expected one user's scope, such as memory.user('mei'), not {type(scope).__name__}")
    return scope.sync if isinstance(scope, AsyncScope) else scope
