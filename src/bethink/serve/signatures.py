"""Turns the signature and docstring of a library method into the fields of a JSON request."""

import functools
import inspect
import operator
import os
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, timedelta
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, Unpack, get_args, get_origin, get_type_hints, is_typeddict

from pydantic import Field, create_model

from bethink.records.quality import MOST_NEEDED, MOST_TURNS
from bethink.serve.glossary import MEANINGS
from bethink.serve.schemas import Arguments

Fields = dict[str, Any]
"""A type and a `Field` for each name, as `pydantic.create_model` takes them."""

_COUNT = Annotated[int, Field(ge=0, le=10**9)]
_LIMITS = {
    "ids": Field(max_length=1000),
    "needed": Field(max_length=MOST_NEEDED),
    "count": Field(ge=1, le=MOST_TURNS),
}
# How JSON spells a type that it lacks, and an example.
_SPELLINGS: dict[object, tuple[str, object]] = {
    datetime: ("An ISO 8601 date or time.", "2026-03-01T09:00:00"),
    timedelta: ("Seconds, or text such as '30d'.", "30d"),
    Iterable[Any]: ("", [{"role": "user", "content": "I live in Leeds."}]),
}
_DOCSTRING_SECTION = re.compile(r"^(?:Args|Attributes):\n((?: {4}.*\n?)+)", re.MULTILINE)
_DOCSTRING_ENTRY = re.compile(r"^ {4}(\w+): (.*(?:\n {5,}.*)*)", re.MULTILINE)


def request_fields(method: Callable[..., Any]) -> Fields:
    """Return a field for each parameter of `method` that JSON can express, with its default and description.

    A parameter that takes a path, a function or another Python object gets no field. The keys of
    `**keywords: Unpack[SomeTypedDict]` each get one.
    """
    hints, descriptions = get_type_hints(method), _descriptions(method)
    fields: Fields = {}
    for name, parameter in inspect.signature(method).parameters.items():
        if name == "self":
            continue
        if get_origin(hints[name]) is Unpack:
            (keywords,) = get_args(hints[name])
            fields |= {key: field for key, field in _key_fields(keywords).items() if key not in fields}
        elif field := _field(name, hints[name], parameter.default, descriptions.get(name) or MEANINGS.get(name, "")):
            fields[name] = field
    return fields


def _descriptions(documented: object) -> dict[str, str]:
    """Return the entries of a docstring's `Args:` or `Attributes:` section."""
    section = _DOCSTRING_SECTION.search(inspect.getdoc(documented) or "")
    entries = _DOCSTRING_ENTRY.findall(section[1]) if section else []
    return {name: " ".join(text.split()) for name, text in entries}


def _key_fields(typed_dict: type) -> Fields:
    """Return the fields for the optional keys of a TypedDict. A request names its namespace once, at the top."""
    descriptions = _descriptions(typed_dict)
    hints = {key: hint for key, hint in get_type_hints(typed_dict).items() if key != "namespace"}
    fields = {key: _field(key, hint, None, descriptions.get(key, "")) for key, hint in hints.items()}
    return {key: field for key, field in fields.items() if field}


def _field(name: str, hint: Any, default: object, description: str) -> tuple[Any, Any] | None:
    json_type = _json_type(hint)
    if json_type is None:
        return None
    if name in _LIMITS:
        json_type = Annotated[json_type, _LIMITS[name]]
    options: dict[str, Any] = {}
    for member in _members(hint):
        if member in _SPELLINGS:
            spelling, example = _SPELLINGS[member]
            description = f"{description} {spelling}".strip()
            options["examples"] = [example]
    if default is ...:
        # It may be left out, but no JSON value means the same. A factory keeps the default out of the schema.
        options["default_factory"] = lambda: ...
    elif default is not inspect.Parameter.empty:
        options["default"] = default
    return json_type, Field(description=description or None, **options)


def _members(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _json_type(hint: Any) -> Any:
    """Return the part of a type that JSON can express, or None if there is none or it is a path."""
    members = _members(hint)
    if any(get_origin(member) is os.PathLike for member in members):
        return None  # a client must never name a file on the server
    types = [found for found in map(_json_member, members) if found is not None]
    if not types:
        return None
    if str in types and float in types:
        types.insert(types.index(float), int)  # or else the value 5 would be stored as "5.0"
    if NoneType in members:
        types.append(NoneType)
    return functools.reduce(operator.or_, types)


def _json_member(member: Any) -> Any:
    """Return the JSON type for one member of a union, or None."""
    origin = get_origin(member)
    if member in (str, bool, float) or origin is Literal:
        return member
    if member is int:
        return _COUNT
    if member in (date, datetime):
        return str
    if is_typeddict(member):
        return _typed_dict_model(member)
    if isinstance(origin, type) and issubclass(origin, Mapping):
        return dict[str, Any]
    if isinstance(origin, type) and issubclass(origin, Iterable):
        item = get_args(member)[0]
        item_type = dict[str, Any] if item is Any else _json_type(item)
        return None if item_type is None else list[item_type]  # type: ignore[valid-type]
    return None


@functools.cache
def _typed_dict_model(typed_dict: type) -> type[Arguments]:
    return create_model(typed_dict.__name__, __base__=Arguments, **_key_fields(typed_dict))
