"""The options and JSON inputs that commands share, and the Memory and scope that they name."""

import contextlib
import functools
import inspect
import json
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Option

from bethink.errors import InputError, StoreError
from bethink.records.defaults import DEFAULT_STORE, DEFAULT_TENANT, DEFAULT_TIMEZONE, DEFAULT_USER

if TYPE_CHECKING:
    from bethink.memory import Memory
    from bethink.records.filters import FilterArguments
    from bethink.scope import Scope

Command = TypeVar("Command", bound=Callable[..., None])

Json = Annotated[bool, Option("--json", help="Print JSON.")]
Session = Annotated[str | None, Option("--session", "-s", help="The conversation.")]
Window = Annotated[int, Option(help="The model's context window, in tokens.", envvar="BETHINK_WINDOW")]
Reserve = Annotated[int, Option(help="Tokens kept free for the reply.")]
System = Annotated[str | None, Option(help="The system prompt.")]
MetaFilter = Annotated[
    list[str] | None,
    Option(help="""Only with this metadata: KEY=TEXT, or KEY:=JSON as in 'stars:={"gte": 4}'. Repeatable."""),
]
Knowledge = Annotated[list[str] | None, Option("--knowledge", "-k", help="Also read this knowledge base. Repeatable.")]
Rerank = Annotated[bool, Option("--rerank", help="Blend in a cross-encoder. Slower.")]


@dataclass(frozen=True)
class ModelOptions:
    """The options that choose the embedder, the tokenizer and the LLM."""

    embedder: Annotated[
        str | None,
        Option(help="A model's name or folder, or 'none' for keywords only.", envvar="BETHINK_EMBEDDER"),
    ] = None
    embedder_url: Annotated[
        str | None,
        Option(
            help="An OpenAI-compatible API that serves it. Its key is read from BETHINK_EMBEDDER_KEY.",
            envvar="BETHINK_EMBEDDER_URL",
        ),
    ] = None
    tokenizer: Annotated[
        str | None,
        Option(help="The chat model's name or folder, or cl100k_base or o200k_base.", envvar="BETHINK_TOKENIZER"),
    ] = None
    llm: Annotated[str | None, Option(help="A model that extracts facts and summaries.", envvar="BETHINK_LLM")] = None
    llm_url: Annotated[
        str | None,
        Option(
            help="An OpenAI-compatible API that serves it. Its key is read from BETHINK_LLM_KEY.",
            envvar="BETHINK_LLM_URL",
        ),
    ] = None

    def open(self, store: str, **more: Any) -> "Memory":
        """Open a store with these models. `more` goes to `Memory`."""
        from bethink import Endpoint, Memory

        if self.embedder_url:
            if not self.embedder:
                raise InputError("--embedder-url needs --embedder, the model's name there")
            more["embedder"] = Endpoint(self.embedder, self.embedder_url, os.environ.get("BETHINK_EMBEDDER_KEY"))
        elif self.embedder:
            more["embedder"] = None if self.embedder.lower() == "none" else self.embedder
        if self.llm:
            more["llm"] = Endpoint(self.llm, self.llm_url, os.environ.get("BETHINK_LLM_KEY"))
        elif self.llm_url:
            raise InputError("--llm-url needs --llm, the model's name there")
        return Memory(store, tokenizer=self.tokenizer, **more)

    def scratch(self, store: str, **more: Any) -> "Memory":
        """Open a temporary store. It uses no Redis, Qdrant or archive, where no erasure would reach its data."""
        return self.open(store, settings=dict.fromkeys(("redis", "qdrant", "archive")), **more)


@dataclass(frozen=True)
class StoreOptions(ModelOptions):
    """The options that name a store and its models."""

    db: Annotated[str, Option(help="A file, or a postgresql:// URL.", envvar="BETHINK_DB")] = DEFAULT_STORE

    def memory(self, *, create: bool = False, background: bool = False, **settings: Any) -> "Memory":
        """Open the store, which must exist unless `create` is set.

        Most commands end at once, so they leave background work to other processes unless `background` is set.
        """
        from bethink.settings import warn_of_unknown_variables

        warn_of_unknown_variables()  # a misspelt BETHINK_DB may be why there is no store
        if not create and "://" not in self.db and not Path(self.db).expanduser().exists():
            # It may be a mistyped URL or connection string, with a password in it.
            where = "that path" if "@" in self.db or "=" in self.db else self.db
            raise StoreError(f"there is no store at {where}; name one with --db, or add a message first")
        if not background:
            settings["background"] = False
        return self.open(self.db, settings=settings)


@dataclass(frozen=True)
class UserOptions(StoreOptions):
    """The options that name one user's memory."""

    user: Annotated[str, Option("--user", "-u", help="Whose memory.", envvar="BETHINK_USER")] = DEFAULT_USER
    tenant: Annotated[str, Option(help="The user's tenant.", envvar="BETHINK_TENANT")] = DEFAULT_TENANT
    namespace: Annotated[str | None, Option(help="A path within the user's memory.")] = None
    timezone: Annotated[str, Option(help="The user's, such as Asia/Shanghai.", envvar="BETHINK_TIMEZONE")] = (
        DEFAULT_TIMEZONE
    )

    def within(self, memory: "Memory", *, private: bool = False, knowledge: list[str] | None = None) -> "Scope":
        """Return the user's scope in an open Memory."""
        return memory.user(
            self.user,
            tenant=self.tenant,
            namespace=self.namespace,
            timezone=self.timezone,
            private=private,
            knowledge=knowledge or (),
        )

    @contextlib.contextmanager
    def scope(self, *, create: bool = False, knowledge: list[str] | None = None) -> Iterator["Scope"]:
        """Open the store, and yield the user's scope."""
        with self.memory(create=create) as memory:
            yield self.within(memory, knowledge=knowledge)


@dataclass(frozen=True)
class FilterOptions:
    """The options that narrow a recall."""

    session: Annotated[list[str] | None, Option("--session", "-s", help="Only this session. Repeatable.")] = None
    role: Annotated[list[str] | None, Option(help="Only this role. Repeatable.")] = None
    kind: Annotated[list[str] | None, Option(help="Only this kind of record. Repeatable.")] = None
    since: Annotated[str | None, Option(help="From this ISO time on.")] = None
    until: Annotated[str | None, Option(help="Before this ISO time.")] = None
    meta: MetaFilter = None

    @property
    def filters(self) -> "FilterArguments":
        """The options as keywords for `Scope.recall`."""
        return {
            "session": self.session or None,
            "role": self.role or None,
            "kind": self.kind or None,
            "since": self.since,
            "until": self.until,
            "metadata": metadata_filter(self.meta),
        }


def pairs(given: list[str] | None) -> dict[str, Any]:
    """Read KEY=VALUE as text, and KEY:=VALUE as JSON."""
    found = {}
    for pair in given or ():
        key, equals, value = pair.partition("=")
        try:
            if not equals:
                raise ValueError
            found[key.removesuffix(":")] = json.loads(value) if key.endswith(":") else value
        except ValueError:
            raise InputError(f"expected KEY=TEXT or KEY:=JSON, not {pair!r}") from None
    return found


def metadata_filter(given: list[str] | None) -> dict[str, Any] | None:
    """Return the filter that all of some `--meta` options state together, even if they repeat a key."""
    return {"AND": [pairs([pair]) for pair in given]} if given else None


def with_option_groups(command: Command) -> Callable[..., None]:
    """Let a command take the dataclasses above, each of whose fields becomes an option."""
    parameters = list(inspect.signature(command).parameters.values())
    groups = {p.name: p.annotation for p in parameters if hasattr(p.annotation, "__dataclass_fields__")}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{key: values.pop(key) for key in fields[name]})
        command(**values)

    # Typer reads the signature. A group's own fields are listed before those that it inherits.
    flat = [parameter for parameter in parameters if parameter.name not in groups]
    for group_fields in fields.values():
        flat += reversed(list(group_fields.values()))
    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run


_MAX_BYTES = 256 * 2**20


def read_list(path: Path, key: str) -> list[Any]:
    """Return the items of a JSON list, of the list under `key`, or of one value a line."""
    try:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise InputError(f"{path} is larger than {_MAX_BYTES >> 20} MB")
        text = data.decode(json.detect_encoding(data)).strip()
        decoder = json.JSONDecoder()
        values = []
        at = 0
        while at < len(text):
            value, at = decoder.raw_decode(text, at)
            values.append(value.get(key, value) if isinstance(value, dict) else value)
            while text[at : at + 1].isspace():
                at += 1
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}") from None
    if not values:
        raise InputError(f"{path} is empty")
    return [item for value in values for item in (value if isinstance(value, list) else [value])]
