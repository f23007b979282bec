"""Recognises the metadata that chat clients write into a message's text, and the sender that it names."""

import json
import re
from typing import NamedTuple

from bethink.text.deferred import deferred

_LONGEST = 2000
_LONGEST_VALUE, _LONGEST_NAME = 200, 80
_FIELD = deferred(r"\s*+([^\W\d][\w ()-]{0,39}?)\s*+[:：=]\s*+(.*)")
_SEPARATOR = deferred(r"[\n;；|]|[,，](?=\s*+[^\W\d][\w -]{0,39}+[:：=])")
_CHAT_KEY = deferred(
    r"(?:chat|message|msg|conversation|channel|thread|group|guild|room|sender).*|isgroup.*|nick(?:name)?"
    r"|昵称|发送[者人]|群(?:号|名称?|id|昵称)|(?:会话|消息)id"
)
_OTHER_KEY = deferred(
    r".*(?:id|time|timestamp|date|zone)|(?:user|display)?name|user|from|label|platform|provider|surface|locale"
    r"|weekday|type|.*mentioned|.*时间|.*日期|用户名?|平台|星期"
)
_CLOCK_KEY = deferred(r"(?:current|local|system|today'?s?).*(?:time|date)|(?:当前|现在|系统)的?(?:时间|日期)")
_NAME_KEYS = (
    "nickname",
    "nick",
    "群昵称",
    "昵称",
    "sendername",
    "displayname",
    "sender",
    "发送者",
    "发送人",
    "username",
)
_ID_KEYS = ("senderid", "userid", "用户id")
_GROUP = deferred(r"group|guild|room|群")

_DATE = r"\d{2,4}[-/.年]\d{1,2}[-/.月]\d{1,4}|\b[A-Za-z]{3,9}\.? \d{1,2},? \d{4}|\d{1,2} [A-Za-z]{3,9},? \d{4}"
TIME_STAMP = deferred(rf"[\[【](?=[^\]】\n]{{0,60}}?(?:{_DATE}))(?=[^\]】\n]{{0,70}}?\d:\d\d)[^\]】\n]{{8,90}}[\]】]")
"""A date and a time of day in brackets."""


class Envelope(NamedTuple):
    """A block of metadata that a chat client put into a message."""

    sender: str | None
    """Who wrote the message, if the envelope says so."""


def tagged_envelope(content: str) -> Envelope | None:
    """Read the content of a tagged block as an envelope, if it holds only `key: value` fields about the chat."""
    if len(content) > _LONGEST:
        return None
    fields = _json_fields(content) or _plain_fields(content)
    known = [key for key in fields if _CHAT_KEY.fullmatch(key) or _OTHER_KEY.fullmatch(key)]
    telling = [key for key in known if _CHAT_KEY.fullmatch(key) or _CLOCK_KEY.fullmatch(key) or key in _ID_KEYS]
    if not telling or len(known) < len(fields):
        return None
    return Envelope(_first(fields, _NAME_KEYS + _ID_KEYS))


def fenced_envelope(content: str) -> Envelope | None:
    """Read the content of a fenced block as an envelope, if it is JSON and mostly about the chat."""
    if len(content) > _LONGEST:
        return None
    fields = _json_fields(content.removeprefix("json"))
    about_chat = [key for key in fields if _CHAT_KEY.fullmatch(key) and key not in ("message", "msg")]
    known = [key for key in fields if key in about_chat or _OTHER_KEY.fullmatch(key)]
    if not about_chat or len(known) * 3 < len(fields) * 2:
        return None
    # Between two people a sender's id tells nobody apart, and would only stand where "user" reads better.
    in_group = any(_GROUP.search(f"{key} {value}") and value != "False" for key, value in fields.items())
    return Envelope(_first(fields, _NAME_KEYS + _ID_KEYS if in_group else _NAME_KEYS))


def is_clock_line(line: str) -> bool:
    """Say whether a line only tells the model the present date or time."""
    field = _FIELD.fullmatch(line.strip("[]()【】（） \r")) if len(line) < _LONGEST_NAME else None
    return bool(field and _CLOCK_KEY.fullmatch(_key(field[1])) and re.search(_DATE, field[2]))


def _json_fields(content: str) -> dict[str, str]:
    try:
        value = json.loads(content)
    except (ValueError, RecursionError):
        return {}
    if not isinstance(value, dict):
        return {}
    fields: dict[str, str] = {}
    for key, item in value.items():
        if isinstance(item, dict):
            fields |= {_key(f"{key}{inner}"): str(nested) for inner, nested in item.items()}
        else:
            fields[_key(key)] = "" if item is None else str(item)
    return fields if all(len(item) <= _LONGEST_VALUE for item in fields.values()) else {}


def _plain_fields(content: str) -> dict[str, str]:
    fields = {}
    for piece in filter(str.strip, _SEPARATOR.split(content)):
        field = _FIELD.fullmatch(piece.rstrip())
        if not field or len(field[2]) > _LONGEST_VALUE:
            return {}
        fields[_key(field[1])] = field[2]
    return fields


def _key(name: str) -> str:
    return re.sub(r"\(.*|[\s_-]", "", name.lower())


def _first(fields: dict[str, str], keys: tuple[str, ...]) -> str | None:
    names = (" ".join(fields.get(key, "").split()) for key in keys)
    return next((name for name in names if name.isprintable() and 0 < len(name) <= _LONGEST_NAME), None)
