"""An operation's arguments follow from its method."""

import contextlib
import inspect
from typing import Unpack

import pytest
import typer
from pydantic import ValidationError

from bethink import Memory, Scope
from bethink.cli import app
from bethink.records.filters import FilterArguments
from bethink.records.times import When
from bethink.serve import Config
from bethink.serve.auth import Caller
from bethink.serve.backend import Backend
from bethink.serve.operation import Call, Operation
from bethink.serve.operations import OPERATIONS
from bethink.serve.schemas import Whose


def explain(
    self,
    query: str,
    *,
    budget: int | None = None,
    session: str | None = None,
    window: int = 8192,
    reserve: int = 1000,
    now: When | None = None,
    **filters: Unpack[FilterArguments],
) -> dict:
    """Stand for a method that the library might gain.

    Args:
        budget: The most tokens,
            or None for a whole prompt.
    """


EXPLAIN = Operation(explain, "Explain", "read", handler=lambda call, **keywords: keywords)


def test_a_new_method_needs_no_schema():
    schema = EXPLAIN.request.model_json_schema()
    assert schema["required"] == ["query"]
    assert schema["properties"]["budget"]["description"] == "The most tokens, or None for a whole prompt."
    assert EXPLAIN.request(query="q", role=["user"], now="2026-01-01").role == ["user"]
    for bad in ({"budget": -1}, {"session": ["a", "b"]}, {"now": 5}, {"budgte": 1}):
        with pytest.raises(ValidationError):
            EXPLAIN.request(query="q", **bad)


def test_a_method_with_a_window_gets_the_servers():
    config = Config(db=":memory:", embedder="none", window=3000, models={"tiny": {"window": 600}})
    with contextlib.closing(Backend(config)) as backend:
        call = Call(backend, Caller("default", "mei", "read"), Whose())

        def keywords(**given):
            return EXPLAIN.perform(call, EXPLAIN.request(query="q", **given))

        assert keywords() == {"query": "q", "window": 3000, "reserve": 1000}
        assert keywords(model="tiny") == {"query": "q", "window": 600, "reserve": 300}
        assert keywords(window=900, reserve=0) == {"query": "q", "window": 900, "reserve": 0}


def test_no_request_names_a_file_an_actor_or_another_tenant():
    for operation in OPERATIONS:
        # Where a case is shared `to` is a knowledge base's name.
        offered = set(operation.request.model_fields) - ({"to"} if operation.name == "share" else set())
        assert not offered & {"path", "to", "actor", "progress", "counter", "upstream", "parallel"}, operation.path
        assert ("tenant" in offered) == (operation.path == "/v1/tenant/erase")


def test_commands_have_the_defaults_of_their_methods():
    compared = 0
    for name, command in typer.main.get_command(app).commands.items():
        method = getattr(Scope, name, None) or getattr(Memory, name, None)
        parameters = inspect.signature(method).parameters if callable(method) else {}
        for option in command.params:
            default = parameters[option.name].default if option.name in parameters else None
            if default not in (None, ..., inspect.Parameter.empty) and option.default is not None:
                assert option.default == default, (name, option.name)
                compared += 1
    assert compared > 20
