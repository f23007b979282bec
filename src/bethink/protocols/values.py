"""Reads JSON that a client or a server wrote, and that may have any shape."""

import json
from collections.abc import Mapping
from typing import Any

from bethink.errors import InputError
from bethink.records.messages import Body
from bethink.text.content import to_json


def json_object(data: bytes | str) -> Body:
    """Return the JSON object in some text, or an empty one if it holds anything else."""
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return as_dict(value)


def as_dict(value: object) -> Body:
    """Return a value if it is a dict, or else an empty one."""
    return value if isinstance(value, dict) else {}


def dicts_in(value: object) -> list[Body]:
    """Return the dicts in a list, or none if it is not a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def without(fields: Mapping[str, Any], *names: str) -> Body:
    """Return a copy of a dict that lacks some keys."""
    return {name: value for name, value in fields.items() if name not in names}


def arguments_text(arguments: object) -> str:
    """Return a tool call's arguments as JSON text, or raise InputError."""
    try:
        return to_json(arguments)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"a tool call's input is not JSON: {error}") from None
