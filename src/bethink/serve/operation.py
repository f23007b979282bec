"""What a remote operation is. REST and MCP are both made from these."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from bethink.errors import NotFoundError
from bethink.memory import Memory
from bethink.records.facts import Fact
from bethink.scope import Scope
from bethink.serve.access import Caller
from bethink.serve.arguments import Arguments, Whose
from bethink.serve.backend import Backend, Lane
from bethink.serve.pages import Page, page_of
from bethink.serve.refusals import Refusal
from bethink.store.keys import Right
from bethink.upkeep.deciding import belief_in

Reach = Literal["memory", "tenant", "store"]
"""One user's memory, all of a tenant's users, or what all tenants share."""


@dataclass(frozen=True)
class Call:
    backend: Backend
    caller: Caller
    whose: Whose
    file: Path = Path()
    """The server's own scratch file, for an upload or a download."""

    @property
    def memory(self) -> Memory:
        return self.backend.memory

    @property
    def scope(self) -> Scope:
        user = self.caller.whose(self.backend, self.whose.user)
        return self.caller.scope(self.backend, user, self.whose.namespace, self.whose.timezone)

    def fact(self, id: str) -> Fact | None:
        """A fact answers to the id of any statement behind it, so this finds it as the library does."""
        scope = self.scope
        with contextlib.suppress(NotFoundError):
            knowledge = scope._knowledge()
            return knowledge.fact(belief_in(knowledge, scope._place, id), scope._place.zone)
        return None


@dataclass(frozen=True)
class Done:
    ok: bool = True


@dataclass(frozen=True)
class Tool:
    """How an operation is offered to a model."""

    description: str
    fields: tuple[str, ...]
    """The arguments that the model may give."""
    worded: Callable[[Any], str]
    required: tuple[str, ...] = ()
    """Those that it must give, beyond what the operation always needs."""


@dataclass(frozen=True)
class Operation:
    name: str
    right: Right
    takes: type[Arguments]
    gives: Any
    summary: str
    call: Callable[[Call, Any], Any] | None = None
    """By default, the method of this name, on the scope or the Memory, with the arguments as keywords."""
    reach: Reach = "memory"
    end_users: bool | Callable[[Call, Any], None] = True
    """Whether a caller who acts as the user may do this; or a check, which refuses or amends the arguments."""
    paged_by: Callable[[Any], object] | None = None
    """If `gives` is one item of a list, what identifies it."""
    file: Literal["upload", "download"] | None = None
    slow: bool = False
    erases: bool = False
    tool: Tool | None = None

    @property
    def path(self) -> str:
        return f"/v1/{self.reach}/{self.name}"

    @property
    def response(self) -> Any:
        return Page[self.gives] if self.paged_by else self.gives  # type: ignore[name-defined]

    @property
    def lane(self) -> Lane:
        slow = self.slow or self.erases or self.file or self.reach != "memory"
        return "slow" if slow else "read" if self.right == "read" else "write"

    def admit(self, caller: Caller) -> None:
        caller.require(self.right, store_wide=self.reach == "store")
        if caller.user and not (self.end_users and self.reach == "memory"):
            raise Refusal("forbidden", f"{self.name} is for the application, not for a key that is bound to a user")

    def perform(self, call: Call, arguments: Any) -> Any:
        self.admit(call.caller)
        if call.caller.user and callable(self.end_users):
            self.end_users(call, arguments)
        if self.call:
            result = self.call(call, arguments)
        else:
            result = getattr(call.scope if self.reach == "memory" else call.memory, self.name)(**arguments.keywords())
        if self.erases:
            call.backend.drop_vectors(older_than=0)
        if self.paged_by:
            return page_of(result, arguments, self.paged_by)
        return Done() if self.gives is Done else result
