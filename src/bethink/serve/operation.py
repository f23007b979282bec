"""A remote operation: a library method, and who may call it. REST and MCP are both made from these."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args, get_type_hints

from pydantic import Field, create_model

from bethink import InputError, KnowledgeBase, Memory, Scope
from bethink.hosting import Role
from bethink.records.names import END_USERS
from bethink.serve.auth import NAMESPACE_HEADER, Caller
from bethink.serve.backend import Backend, Lane
from bethink.serve.errors import ApiError
from bethink.serve.pagination import Page, page_from_store, page_of_list
from bethink.serve.schemas import Arguments, ForModel, OfBase, Ordered, Paged, Whose, WhoseAndShared
from bethink.serve.signatures import request_fields

Reach = Literal["memory", "knowledge", "tenant", "store"]
"""One user's memory, one knowledge base, all of a tenant's users, or what all tenants share."""

_SET_BY_SERVER = ("tenant", "actor", *Whose.model_fields, "after", "before", "first", "parallel")
"""The parameters that a client sets only through its key, `Whose` or a cursor, or not at all."""


@dataclass(frozen=True)
class Call:
    """One request to carry out an operation."""

    backend: Backend
    caller: Caller
    whose: Whose
    file: Path = Path()
    """The server's own scratch file, for an upload or a download."""

    @property
    def memory(self) -> Memory:
        """The Memory that is served."""
        return self.backend.memory

    @property
    def scope(self) -> Scope:
        """The memory of the user that the key, the headers and the body agree on."""
        user = self.caller.whose(self.backend, self.whose.user)
        self.caller.agreed(self.backend.config.user_header, "user", self.whose.user)
        bases = self.whose.knowledge if isinstance(self.whose, WhoseAndShared) else None
        return self.caller.scope(self.backend, user, self.whose.namespace, self.whose.timezone, knowledge=bases)

    def base(self, name: str, right: Role) -> KnowledgeBase:
        """Return one of the tenant's knowledge bases, if the key has `right` over it."""
        rights = self.caller.knowledge
        (rights.require_read if right == "read" else rights.require_write)(name)
        return self.memory.knowledge_base(name, tenant=self.caller.tenant)


@dataclass(frozen=True)
class Done:
    """The reply of an operation that returns nothing."""

    ok: bool = True
    """Always true."""


@dataclass(frozen=True)
class Tool:
    """How an operation is offered to a model."""

    description: str
    fields: tuple[str, ...]
    """The arguments that the model may give."""
    render: Callable[[Any, Any], str]
    """Turns the result and the arguments into text for the model."""
    required: tuple[str, ...] = ()
    """The arguments that it must give, beyond those that the operation always needs."""
    hints: Mapping[str, str] = field(default_factory=dict)
    """What the model is told of an argument, in place of the method's words."""
    budget_share: float = 1.0
    """The part of a `budget` that the operation gets. The rest is for what `render` adds."""


@dataclass(frozen=True)
class Operation:
    """A method of `Scope`, `KnowledgeBase` or `Memory`, offered remotely with its own name, arguments and result."""

    method: Callable[..., Any]
    summary: str
    right: Role
    reach: Reach = "memory"
    handler: Callable[..., Any] | None = None
    """Runs in place of the method. It takes the `Call`, and the arguments as keywords."""
    extra: type[Arguments] = Arguments
    """Fields that are added to the method's parameters, or replace those of the same name."""
    without: tuple[str, ...] = ()
    """Parameters that are not offered."""
    returns: Any = None
    """The type of the handler's result, if it is not the method's."""
    paged_by: Callable[[Any], object] | None = None
    """For a list that is returned in pages, what identifies an item."""
    file: Literal["upload", "download"] | None = None
    """Whether the method's first argument is a file that the client sends or receives."""
    end_users: bool = True
    """Whether an end user may call it at all. The scope decides which records they may reach."""
    slow: bool = False
    erases: bool = False
    hides: bool = False
    """It takes records out of use without erasing them."""
    in_session: bool = False
    """It acts on one session, which the session header may name."""
    reads_knowledge: bool = False
    """It reads knowledge bases beside the user's memory, and a request may say which."""
    tool: Tool | None = None

    @property
    def name(self) -> str:
        """The method's name. A file is the request's body, so `import_file` is just `import`."""
        return self.method.__name__.removesuffix("_file")

    @property
    def path(self) -> str:
        """The path of its REST route."""
        return f"/v1/{self.reach}/{self.name}"

    @functools.cached_property
    def request(self) -> type[Arguments]:
        """The model that checks a request's arguments."""
        hidden = {*_SET_BY_SERVER, *self.without, *self.extra.model_fields}
        fields = {name: spec for name, spec in request_fields(self.method).items() if name not in hidden}
        bases = [] if self.extra is Arguments else [self.extra]
        if self._fits_window:
            bases.append(ForModel)
            for name in ("window", "reserve"):
                json_type, info = fields[name]
                fields[name] = json_type | None, Field(None, description=info.description)
        if self.paged_by:
            bases.append(Ordered if self._paged_in_store else Paged)
        if self.reach == "memory":
            bases.append(WhoseAndShared if self.reads_knowledge else Whose)
        if self.reach == "knowledge":
            bases.append(OfBase)
        words = self.name if self.reach == "memory" else f"{self.reach}_{self.name}"
        title = words.title().replace("_", "")
        return create_model(f"{title}Request", __base__=(*bases, Arguments), **fields)

    @functools.cached_property
    def response(self) -> Any:
        """The type of the result."""
        returns = self.returns or get_type_hints(self.method)["return"]
        if returns is type(None):
            return Done
        if self.paged_by:
            return Page[get_args(returns)[0]]  # type: ignore[misc]
        return returns

    @property
    def lane(self) -> Lane:
        """Which threads run it."""
        if self.slow or self.erases or self.file or self.reach != "memory":
            return "slow"
        return "read" if self.right == "read" else "write"

    @property
    def destructive(self) -> bool:
        """Whether it erases records or takes them out of use."""
        return self.erases or self.hides

    def admit(self, caller: Caller) -> None:
        """Raise `ApiError` unless `caller` may call it."""
        caller.require(self.right, store_wide=self.reach == "store")
        if caller.actor in END_USERS and not (self.end_users and self.reach == "memory"):
            raise ApiError("forbidden", f"{self.name} is for the application, not for an end user")

    def perform(self, call: Call, arguments: Any) -> Any:
        """Carry out a call with an instance of `request`, and return an instance of `response`."""
        self.admit(call.caller)
        self._refuse_ambiguous_reach(call, arguments)
        keywords = self._keywords(call, arguments)
        run = functools.partial(self._bound(call, arguments), **keywords)
        if self.paged_by and self._paged_in_store:
            cursor_type = get_args(self._parameters["after"].annotation)[0]
            return page_from_store(run, arguments, self.paged_by, cursor_type)
        result = run()
        if self.erases:
            call.backend.drop_vectors(older_than=0)
        if self.paged_by:
            return page_of_list(result, arguments, self.paged_by)
        return Done() if self.response is Done else result

    @functools.cached_property
    def _parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.method).parameters

    @property
    def _paged_in_store(self) -> bool:
        return "after" in self._parameters

    @property
    def _fits_window(self) -> bool:
        """Whether the method has a default window, which the server replaces with that of the request's model."""
        return "window" in self._parameters and self._parameters["window"].default is not None

    def _bound(self, call: Call, arguments: Any) -> Callable[..., Any]:
        if self.handler:
            return functools.partial(self.handler, call)
        target: object = call.scope if self.reach == "memory" else call.memory
        if self.reach == "knowledge":
            target = call.base(arguments.base, self.right)
        method = getattr(target, self.method.__name__)
        return functools.partial(method, call.file) if self.file else method

    def _keywords(self, call: Call, arguments: Any) -> dict[str, Any]:
        """Return what the request gave and what the server adds. For the rest, the method's defaults apply."""
        caller, config = call.caller, call.backend.config
        targeting = {*WhoseAndShared.model_fields, *OfBase.model_fields}
        keywords: dict[str, Any] = arguments.model_dump(exclude_unset=True, exclude=targeting)
        keywords |= {name: getattr(arguments, name) for name in self.extra.model_fields}
        for name in Ordered.model_fields if self.paged_by else ():
            keywords.pop(name, None)
        if self.in_session:
            session = caller.agreed(config.session_header, "session", keywords.get("session"))
            if session is not None:
                keywords["session"] = session
        if self._fits_window:
            profile = call.backend.profiles.of(keywords.pop("model", ""))
            if arguments.window is None:
                keywords["window"] = profile.limits.window
            if arguments.reserve is None:
                keywords["reserve"] = min(profile.limits.reserve, keywords["window"] // 2)
            if "counter" in self._parameters:
                keywords["counter"] = profile.counter
        if "tenant" in self._parameters:
            keywords.setdefault("tenant", caller.tenant)
        if "timezone" in self._parameters:
            keywords["timezone"] = keywords.get("timezone") or config.timezone
        return keywords

    def _refuse_ambiguous_reach(self, call: Call, arguments: Arguments) -> None:
        """Refuse a change that would reach further than the request's headers or namespace suggest."""
        config, caller = call.backend.config, call.caller
        if not (self.destructive or self.file == "upload"):
            return
        ignored_headers = []
        if self.reach != "memory":
            ignored_headers = [config.user_header, NAMESPACE_HEADER, config.session_header]
        elif self.destructive and "id" not in arguments.model_fields_set:
            if caller.namespace(call.whose.namespace) == "":
                raise InputError("namespace must not be empty; leave it out to mean the whole memory")
            if not self.in_session:
                ignored_headers = [config.session_header]
        for header in ignored_headers:
            if caller.header(header) is not None:
                raise InputError(f"{self.path} is not limited by the {header} header, so it must not be sent")
