"""What a remote operation is. REST and MCP are both made from these."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from bethink.errors import InputError
from bethink.memory import Memory
from bethink.records.names import END_USERS
from bethink.scope import Scope
from bethink.serve.auth import NAMESPACE_HEADER, Caller
from bethink.serve.backend import Backend, Lane
from bethink.serve.errors import ApiError
from bethink.serve.pagination import Page, page_of
from bethink.serve.schemas import Arguments, Whose
from bethink.store.keys import Role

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
        self.caller.agreed(self.backend.config.user_header, "user", self.whose.user)
        return self.caller.scope(self.backend, user, self.whose.namespace, self.whose.timezone)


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
    right: Role
    takes: type[Arguments]
    gives: Any
    summary: str
    call: Callable[[Call, Any], Any] | None = None
    """By default, the method of this name, on the scope or the Memory, with the arguments as keywords."""
    reach: Reach = "memory"
    end_users: bool = True
    """Whether an end user may call it at all. The scope decides which records they may reach."""
    paged_by: Callable[[Any], object] | None = None
    """If `gives` is one item of a list, what identifies it."""
    file: Literal["upload", "download"] | None = None
    slow: bool = False
    erases: bool = False
    hides: bool = False
    """It takes records out of use without erasing them."""
    in_session: bool = False
    """It acts on one session, which the session header may name."""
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

    @property
    def destructive(self) -> bool:
        return self.erases or self.hides

    def admit(self, caller: Caller) -> None:
        caller.require(self.right, store_wide=self.reach == "store")
        if caller.actor in END_USERS and not (self.end_users and self.reach == "memory"):
            raise ApiError("forbidden", f"{self.name} is for the application, not for an end user")

    def perform(self, call: Call, arguments: Any) -> Any:
        self.admit(call.caller)
        self._refuse_doubtful_reach(call, arguments)
        if self.in_session:
            given = arguments.keywords().get("session")
            session = call.caller.agreed(call.backend.config.session_header, "session", given)
            if session is not None:
                arguments = arguments.model_copy(update={"session": session})
        if self.call:
            result = self.call(call, arguments)
        else:
            result = getattr(call.scope if self.reach == "memory" else call.memory, self.name)(**arguments.keywords())
        if self.erases:
            call.backend.drop_vectors(older_than=0)
        if self.paged_by:
            return page_of(result, arguments, self.paged_by)
        return Done() if self.gives is Done else result

    def _refuse_doubtful_reach(self, call: Call, arguments: Arguments) -> None:
        """Refuse a change that would reach further than the request's headers or namespace suggest."""
        config, caller = call.backend.config, call.caller
        if not (self.destructive or self.file == "upload"):
            return
        narrowing = []
        if self.reach != "memory":
            narrowing = [config.user_header, NAMESPACE_HEADER, config.session_header]
        elif self.destructive and "id" not in arguments.model_fields_set:
            if caller.namespace(call.whose.namespace) == "":
                raise InputError("namespace must not be empty; leave it out to mean the whole memory")
            if not self.in_session:
                narrowing = [config.session_header]
        for header in narrowing:
            if caller.header(header) is not None:
                raise InputError(f"{self.path} is not limited by the {header} header, so it must not be sent")
