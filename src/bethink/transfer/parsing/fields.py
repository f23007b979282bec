"""Values that every format has, taken from records that cannot be trusted to be well formed."""

import unicodedata
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from bethink.errors import InputError
from bethink.records.messages import Body
from bethink.records.names import checked_name
from bethink.text.content import text_field
from bethink.transfer.parsing.items import RecordError

Record = dict[str, Any]

_ROLE_WORDS = {
    "user": "user human customer client visitor guest buyer 用户 用戶 客户 客戶 顾客 访客 买家",
    "assistant": "assistant agent bot chatbot ai gpt chatgpt claude bard bing model support operator "
    "助手 助理 客服 人工客服 智能客服 ai助手 机器人 機器人 坐席 卖家",
    "system": "system 系统 系統",
}
_ROLES = {word: role for role, words in _ROLE_WORDS.items() for word in words.split()}


def role_of(word: str) -> str | None:
    """Return the role that a word such as "customer" or "客服" stands for, or None."""
    return _ROLES.get(word) or _ROLES.get(unicodedata.normalize("NFKC", word[:100]).strip(" .:。[]【】").lower())


def first_of(record: Record, keys: Iterable[str]) -> Any:
    """Return the first value under any of `keys` that is neither null nor empty text."""
    for key in keys:
        if (value := record.get(key)) is not None and value != "":
            return value
    return None


def name_of(value: object, what: str) -> str | None:
    """Return a value as a checked name, or None if it is empty. `what` names it in a `RecordError`."""
    if value is None or value == "":
        return None
    try:
        # pandas turns a column of whole numbers into floats as soon as one is missing.
        return checked_name(int(value) if isinstance(value, float) and value.is_integer() else value, what)
    except InputError as error:
        raise RecordError(str(error)) from None


def dict_in(record: Record, key: str) -> Record:
    """Return the object under `key`, or an empty one if there is none."""
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def dicts_in(value: Any) -> list[Record]:
    """Return the objects in a list, or none if it is not a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text_in(content: Any) -> str:
    """Return content that is text, or else the text of its blocks, without reasoning or pictures."""
    if isinstance(content, str):
        return content
    return "\n\n".join(block[field] for block in dicts_in(content) if (field := text_field(block)) and block[field])


def list_in(record: Record, key: str) -> list[Any]:
    """Return the list under `key`. Raise `RecordError` if there is none."""
    value = record.get(key)
    if not isinstance(value, list):
        raise RecordError(f"has no list of {key}")
    return value


def title_metadata(title: object) -> Record:
    """Return the metadata for a conversation's title, which is empty if it has none."""
    return {"title": title} if title and isinstance(title, str) else {}


def with_source_fields(body: Body, source_id: object, at: datetime | None, metadata: Record) -> Body:
    """Put the id, the time and the metadata into `body` where they are given, and return it."""
    if source_id is not None and source_id != "":
        body["id"] = str(source_id)
    if at:
        body["at"] = at
    if metadata:
        body["metadata"] = metadata
    return body
