"""What a request to the proxy asks of memory. The proxy and the inspector both start from it."""

import functools
import re
from collections.abc import Callable, Iterable
from typing import Literal, cast, get_args

from bethink import Exchange
from bethink.errors import InputError
from bethink.hosting import text_field
from bethink.protocols import Codec
from bethink.protocols.values import dicts_in
from bethink.records.messages import Body
from bethink.records.names import checked_name
from bethink.serve.auth import Caller
from bethink.serve.backend import Backend
from bethink.serve.config import Use

Decider = Literal["header", "chore", "model"]

_CHORE_PREFIX_LENGTH = 600
_FLAGS = {None: None, "true": True, "false": False}


def memory_use(backend: Backend, codec: Codec, request: Body, caller: Caller) -> tuple[Use, Decider]:
    """Check a request, and return whether it reads and records memory, with what decided that."""
    last = codec.prompt_of(request).items[-1:]
    codec.schemas(request)
    if not isinstance(request.get("model"), str):
        raise InputError("name the `model`")
    profile = backend.profiles.of(checked_name(request["model"], "model"))
    if asked := caller.header("X-Bethink-Memory"):
        if asked not in get_args(Use):
            raise InputError("X-Bethink-Memory must be on, read or off")
        return cast(Use, asked), "header"
    if any(_is_chore(message, backend.config.chores) for message in last):
        return "off", "chore"
    return profile.memory, "model"


def exchange_starter(
    backend: Backend, codec: Codec, request: Body, caller: Caller, use: Use
) -> Callable[..., Exchange]:
    """Return `Scope.exchange` for a request's user, session and headers. It still needs the `window`."""
    user = caller.whose(backend, *codec.users(request))
    named = caller.header(backend.config.session_header)
    transcript = caller.header("X-Bethink-Transcript")
    if transcript not in _FLAGS:
        raise InputError("X-Bethink-Transcript must be true or false")
    return functools.partial(
        caller.scope(backend, user, private=use == "read").exchange,
        request,
        protocol=codec.name,
        session=None if named is None else checked_name(named, "session"),
        transcript=_FLAGS[transcript],
        retried=caller.header("X-Stainless-Retry-Count") not in (None, "0"),
    )


def _is_chore(last: Body, patterns: Iterable[re.Pattern[str]]) -> bool:
    """Return whether a request's last message is a chat UI's own task, such as titling the conversation."""
    text = last.get("content")
    if isinstance(text, list):
        text = " ".join(part[field] for part in dicts_in(text) if (field := text_field(part)))
    if last.get("role") not in ("user", "system") or not isinstance(text, str):
        return False
    return any(pattern.search(text[:_CHORE_PREFIX_LENGTH]) for pattern in patterns)
