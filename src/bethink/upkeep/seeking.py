"""Says whether a message holds a text, for an erasure by content."""

import re
from collections.abc import Iterator
from typing import Any

from bethink.errors import InputError
from bethink.learn.values import name_key
from bethink.records.messages import NOTE, Message
from bethink.text.content import repaired, searchable, without_base64

# Every message has these, so a name such as "Ole" or "Ant" would otherwise erase them all.
_STRUCTURE = ("role", "type")
_NOTE_STRUCTURE = ("role", "source", "confidence", "pin", "replaces")
_FIELD_NAME = re.compile(r"[A-Za-z_]+")
# A shorter text turns up by chance in the base64 of any image.
_TOO_LONG_FOR_CHANCE = 10


class Sought:
    """A text, whatever its case, width or form of Chinese."""

    def __init__(self, text: str) -> None:
        self._key = name_key(text)
        if not self._key:
            raise InputError(f"containing must have a visible character, not {text!r:.40}")

    def is_in(self, message: Message) -> bool:
        structure = _NOTE_STRUCTURE if message.body["role"] == NOTE else _STRUCTURE
        return self.is_among([searchable(message.body), *_texts(message.body, structure), message.metadata])

    def is_among(self, values: list[Any]) -> bool:
        text = repaired("\n".join(_texts(values, ())))  # an item's value is stored as it came
        if len(self._key) < _TOO_LONG_FOR_CHANCE:
            text = without_base64(text).replace("[data]", " ")
        return self._key in name_key.__wrapped__(text)


def _texts(value: Any, left_out: tuple[str, ...]) -> Iterator[str]:
    """Yield the values in some JSON, and the keys that are data and not the name of a field."""
    if isinstance(value, dict):
        yield from (key for key in value if not _FIELD_NAME.fullmatch(key))
        value = [item for key, item in value.items() if key not in left_out]
    if isinstance(value, list):
        for item in value:
            yield from _texts(item, left_out)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
