"""Messages that are already in OpenAI's shape: whole conversations, or a log of single ones."""

from collections.abc import Callable, Iterator
from typing import Any

from bethink.readers.fields import (
    SESSION_KEYS,
    TIME_KEYS,
    USER_KEYS,
    Record,
    dict_in,
    dressed,
    first_of,
    list_in,
    name_of,
    role_of,
    titled,
)
from bethink.readers.identity import is_unique
from bethink.readers.items import Bad, Draft, Found, RecordError
from bethink.readers.times import Times
from bethink.records.messages import ROLES, Body

_OPTIONAL = ("name", "tool_calls", "tool_call_id", "function_call", "refusal")
_CORE = frozenset(["role", "content"])
_KNOWN = _CORE | {"id", "metadata", *_OPTIONAL, *SESSION_KEYS, *USER_KEYS, *TIME_KEYS}


def conversation(record: Record, where: str, times: Times) -> Iterator[Found]:
    return turns(record, "messages", where, times, lambda turn: [turn])


def logged(record: Record, where: str, times: Times) -> Iterator[Found]:
    yield Draft(where, *_whose(record), [_message(record, where, times)], whole=False)


def turns(
    record: Record, key: str, where: str, times: Times, convert: Callable[[Record], list[Record]]
) -> Iterator[Found]:
    """Read a conversation whose turns `convert` puts into OpenAI's shape."""
    session, user = _whose(record)
    label = None if session else name_of(record.get("id"), "the conversation's id")
    if is_unique(label):
        session, label = label, None
    started = times.read(first_of(record, TIME_KEYS), where)
    about = dict_in(record, "metadata") | titled(record.get("title"))
    listed = list_in(record, key)
    if isinstance(system := record.get("system"), str) and system:
        opening = [dressed({"role": "system", "content": system}, None, started, dict(about))]
    else:
        opening = []
    drafts = {(session, user): Draft(where, session, user, opening, label=label)}
    whose, bad = (session, user), []
    for number, turn in enumerate(listed, 1):
        try:
            if not isinstance(turn, dict):
                raise RecordError("is not a message")
            for fields in convert(turn):
                message = _message(fields, where, times)
                if not fields.keys() <= _CORE:
                    # A log of many conversations may be wrapped as if it were one.
                    named = _whose(fields)
                    whose = (session or named[0] or whose[0], user or named[1] or whose[1])
                if whose not in drafts:
                    drafts[whose] = Draft(where, *whose, [], label=None if whose[0] else label)
                metadata = about | message.get("metadata", {})
                drafts[whose].messages.append(dressed(message, None, message.get("at", started), metadata))
        except RecordError as error:
            bad.append(Bad(f"{where}, message {number}", str(error)))
    yield from drafts.values()
    yield from bad


def _whose(record: Record) -> tuple[str | None, str | None]:
    user = first_of(record, USER_KEYS)
    return (
        name_of(first_of(record, SESSION_KEYS), "the session"),
        name_of(user.get("id") if isinstance(user, dict) else user, "the user"),
    )


def _message(record: Record, where: str, times: Times) -> Body:
    word = str(record.get("role")).strip().lower()
    if (role := role_of(word) or word) not in ROLES:
        raise RecordError(f"role must be one of {', '.join(ROLES)}, not {record.get('role')!r:.30}")
    content = record.get("content")
    if not (content is None or isinstance(content, str) or _dicts(content)):
        raise RecordError("content must be a string or a list of content parts")
    body = {"role": role, "content": content}
    for key in _OPTIONAL:
        if value := record.get(key):
            body[key] = value
    if content is None and body.keys().isdisjoint(("tool_calls", "tool_call_id", "function_call", "refusal")):
        raise RecordError("has no content")
    if "name" in body:
        body["name"] = name_of(body["name"], "name")
    if "tool_calls" in body and not _dicts(body["tool_calls"], "id"):
        raise RecordError("tool_calls must be a list of calls, each with an id")
    if role == "tool" and not isinstance(body.get("tool_call_id"), str):
        raise RecordError("a tool result needs the tool_call_id that it answers")
    if record.keys() <= _CORE:
        return body
    others = {key: value for key, value in record.items() if key not in _KNOWN and value is not None}
    at = times.read(first_of(record, TIME_KEYS), where)
    return dressed(body, record.get("id"), at, others | dict_in(record, "metadata"))


def _dicts(value: Any, *texts: str) -> bool:
    return isinstance(value, list) and all(
        isinstance(item, dict) and all(isinstance(item.get(key), str) for key in texts) for item in value
    )
