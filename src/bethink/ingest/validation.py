"""Checks what a caller passes as messages and tools, and makes plain values of it."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import tzinfo
from typing import Any

from bethink.errors import InputError
from bethink.extract.privacy import asks_privacy
from bethink.protocols import CHAT, Prompt
from bethink.protocols.detection import codec_of_messages
from bethink.protocols.values import json_object
from bethink.records.messages import INSTRUCTION_ROLES, NOTE, PROVIDER_STATE, RESULT_ROLES, ROLES, Body, Incoming, Span
from bethink.records.names import checked_name
from bethink.records.times import moment, to_micros
from bethink.text.content import (
    REASONING_PARTS,
    masked,
    masked_data,
    repaired,
    spoken,
    text_field,
    to_json,
    without_cache_marks,
    without_spans,
)
from bethink.text.quoting import STAND_INS, defused, digest_of_clipped, without_memory
from bethink.text.spans import divide

Messages = str | Mapping[str, Any] | Iterable[Any]
"""Messages of any of the three protocols, as dicts or SDK objects; one alone; or a string, which the user said."""

_MAX_DEPTH = 64


Mask = Callable[[str], str]


def listed(messages: Messages) -> list[Body]:
    """Return what a caller passed as a list of dicts, which are not checked yet."""
    plain = []
    for position, message in enumerate(_as_list(messages)):
        if not (isinstance(message, Mapping) or hasattr(message, "model_dump")):
            raise InputError(
                f"message {position}: must be a dict with a role and content, not {type(message).__name__}"
            )
        fields = _dumped(message)
        plain.append(fields | {"content": plain_parts(fields["content"])} if "content" in fields else fields)
    return plain


def plain_parts(content: Any) -> Any:
    """Return content with its parts as dicts, where they are an SDK's objects."""
    if not isinstance(content, list | tuple):
        return content
    return [_dumped(part) if hasattr(part, "model_dump") else part for part in content]


def as_chat(messages: Messages, system: Any = None) -> list[Body]:
    """Return messages of any protocol as chat messages, which are not checked yet."""
    items = listed(messages)
    return (codec_of_messages(items) or CHAT).read(Prompt(items, system))


def _as_list(messages: Messages) -> Iterable[Any]:
    if isinstance(messages, str):
        return [{"role": "user", "content": messages}]
    if isinstance(messages, Mapping) or hasattr(messages, "model_dump"):
        return [messages]
    if not isinstance(messages, Iterable) or isinstance(messages, bytes):
        raise InputError(f"messages must be a list of messages, not {type(messages).__name__}")
    return messages


def parse_messages(messages: Messages, zone: tzinfo, max_bytes: int, mask: Mask) -> list[Incoming]:
    """Check and mask chat messages. Those that it has returned before pass through, so that none is checked twice."""
    parsed = []
    for position, message in enumerate(_as_list(messages)):
        try:
            parsed.append(message if isinstance(message, Incoming) else _parse(message, zone, max_bytes, mask))
        except InputError as error:
            raise InputError(f"message {position}: {error}") from None
    return parsed


def parse_message(message: Mapping[str, Any], zone: tzinfo, max_bytes: int, mask: Mask) -> Incoming:
    """Check and mask one message."""
    return _parse(message, zone, max_bytes, mask)


def parse_note(fields: Mapping[str, Any], zone: tzinfo, max_bytes: int, mask: Mask) -> Incoming:
    """Check and mask a note. `fields` are its body, with any id, time and metadata."""
    return _parse({"role": NOTE, **fields}, zone, max_bytes, mask, note=True)


def parse_tools(tools: Iterable[Mapping[str, Any]] | None, max_bytes: int) -> list[Body]:
    """Check tool definitions, and return them as plain JSON."""
    if tools is None:
        return []
    given = list(tools) if isinstance(tools, Iterable) else [tools]
    if not all(isinstance(tool, Mapping) for tool in given):
        raise InputError("tools must be a list of tool definitions")
    return list(_plain(given, max_bytes))


def _parse(message: Any, zone: tzinfo, max_bytes: int, mask: Mask, *, note: bool = False) -> Incoming:
    if hasattr(message, "model_dump"):
        message = _dumped(message)
    if not isinstance(message, Mapping):
        raise InputError(f"must be a dict with a role and content, not {type(message).__name__}")
    fields = dict(message)
    key, at, metadata = fields.pop("id", None), fields.pop("at", None), fields.pop("metadata", None)
    if metadata is not None and not isinstance(metadata, Mapping):
        raise InputError("metadata must be a dict")
    body = _plain(fields, max_bytes)
    if not note:
        _check_shape(body)
    if body["role"] in ("user", *INSTRUCTION_ROLES, *RESULT_ROLES):
        body = without_memory(body)
    if spoken(body) == STAND_INS.get(body["role"]) and not body.get("tool_calls"):
        body = {"role": "system", "content": ""}  # which is hollow, so it is neither stored nor shown
    # Marks that came back from the store would add up to more than a request may have.
    kept = masked(without_cache_marks(body), mask)
    spans, sender = divide(spoken(kept), kept["role"], asks_privacy)
    digest, whole_digest = _digests(kept, spans)
    return Incoming(
        kept,
        digest,
        whole_digest,
        spans,
        name=kept.get("name") or sender,
        key=None if key is None else checked_name(key, "id"),
        at=None if at is None else to_micros(moment(at, zone, "at")),
        metadata=to_json(masked_data(_plain(dict(metadata), max_bytes), mask)) if metadata else None,
        sent=body,
    )


def _plain(value: Any, max_bytes: int) -> Any:
    """Copy a value as it will be read back: JSON, in well-formed Unicode."""
    try:
        text = repaired(_ENCODER.encode(value))
    except RecursionError:
        raise InputError(f"is nested more than {_MAX_DEPTH} deep") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"is not JSON: {error}") from None
    if len(text) * 4 > max_bytes and (size := len(text.encode())) > max_bytes:
        raise InputError(f"is {size:,} bytes; the limit (max_message_bytes) is {max_bytes:,}")
    plain = json.loads(text)
    if text.count("{") + text.count("[") > _MAX_DEPTH:
        _check_depth(plain, _MAX_DEPTH)
    return plain


def _dumped(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        # An SDK lists there what its own parsing has added to a reply.
        added = getattr(value, "__api_exclude__", None)
        return value.model_dump(mode="json", exclude_none=True, by_alias=True, exclude=added, warnings=False)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"it holds a {type(value).__name__}")


# `json.dumps` would build an encoder for each call.
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_dumped)
_SORTING = json.JSONEncoder(sort_keys=True)


def _check_depth(value: Any, allowed: int) -> None:
    if isinstance(value, dict | list):
        if not allowed:
            raise InputError(f"is nested more than {_MAX_DEPTH} deep")
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, allowed - 1)


def _check_shape(body: Body) -> None:
    if (role := body.get("role")) not in ROLES:
        raise InputError(f"role must be one of {', '.join(ROLES)}, not {role!r:.40}")
    content = body.get("content")
    if "content" not in body and role != "assistant":
        raise InputError(f"has no content; its keys are {', '.join(body):.100}")
    if not (content is None or isinstance(content, str) or _dicts(content)):
        raise InputError("content must be a string, a list of content parts, or None")
    if body.get("name") not in (None, ""):
        body["name"] = checked_name(body["name"], "name")
    calls = body.get("tool_calls") or []
    if not _dicts(calls) or not all(isinstance(call.get("id"), str) for call in calls):
        raise InputError("tool_calls must be a list of calls, each with an id")
    functions = [
        body.get("function_call"),
        *(call.get(kind) for call in calls for kind in ("function", "custom")),
    ]
    if not _dicts([function for function in functions if function]):
        raise InputError("a tool call's function must be a dict with a name and arguments")
    if PROVIDER_STATE in body:
        state = body[PROVIDER_STATE]
        if not (isinstance(state, dict) and isinstance(state.get("protocol"), str) and _dicts(state.get("layout"))):
            raise InputError(f"{PROVIDER_STATE} must be as bethink stored it")
    if role == "tool" and not isinstance(body.get("tool_call_id"), str):
        raise InputError("a tool result needs the tool_call_id that it answers")


def _dicts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _digests(body: Body, spans: Sequence[Span]) -> tuple[int, int]:
    """Hash a message's own words, and then all that it holds. For a message of plain text the two are the same."""
    text = spoken(body)
    if (clipped := digest_of_clipped(text)) is not None:
        return clipped, clipped
    content = body.get("content")
    parts = [part for part in content if not text_field(part)] if isinstance(content, list) else []
    calls = [(call["id"], call.get("function") or call.get("custom")) for call in body.get("tool_calls") or ()]
    whole = _hash(body, text, parts, calls)
    if not (spans or parts or calls):
        return whole, whole
    words = without_spans(text, spans, ("attached", "wrapping"))
    # Clients drop reasoning from their history, and often old pictures and documents too.
    parts = [part for part in parts if part.get("type") not in REASONING_PARTS]
    calls = [(id, _respelled(function)) for id, function in calls]
    if words.strip():
        return _hash(body, words, [part for part in parts if "tool" in str(part.get("type"))], calls), whole
    return _hash(body, without_spans(text, spans, ("wrapping",)), parts, calls), whole


def _respelled(function: Body | None) -> Body | None:
    """Return a call's function with its arguments spelled in one way, since clients parse them and write them anew."""
    arguments = json_object(str(function.get("arguments"))) if function else None
    if not (function and arguments):
        return function
    return function | {"arguments": json.dumps(arguments, ensure_ascii=False, sort_keys=True)}


def _hash(body: Body, text: str, parts: list[Body], calls: Sequence[object]) -> int:
    others = [body.get(key) or None for key in ("role", "name", "tool_call_id", "function_call", "refusal")]
    essence = _SORTING.encode([defused(text).strip(), parts, calls, others])
    return int(hashlib.sha256(essence.encode()).hexdigest()[:15], 16)
