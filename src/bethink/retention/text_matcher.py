"""Says whether a message holds a text, for an erasure by content."""

import re
from collections.abc import Iterator
from typing import Any

import regex

from bethink.errors import InputError
from bethink.extract.values import name_key
from bethink.records.messages import NOTE, PROVIDER_IDS, RELAYED, SLOT, Message
from bethink.text.content import repaired, searchable, without_base64

# Fields that programs fill in. Nobody said what they hold, so a match there would be by chance.
_STRUCTURE = ("role", "type", "id", "tool_call_id", "call_id", "signature", "encrypted_content")
_STRUCTURE_OF_LAYOUTS = ("protocol", SLOT, "status", "phase", "tool_use_id", "cache_control", "caller")
_NOTE_STRUCTURE = ("role", "source", "actor", "confidence", "pin", "replaces", "case")
_OWN_METADATA = ("source_id", RELAYED, PROVIDER_IDS)
_FIELD_NAME = re.compile(r"[A-Za-z_]+")
# A shorter text turns up by chance in the base64 of any image.
_TOO_LONG_FOR_CHANCE = 10
# Korean has spaces, but writes its particles onto the word.
_UNSPACED = ("Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
_SPACED = r"[[\p{L}\p{N}\p{M}]--[" + "".join(rf"\p{{scx={script}}}" for script in _UNSPACED) + "]]"
# The JSON of a tool's arguments or result writes a line break as two characters, of which the second is a letter.
_WORD_START = rf"(?:(?<!{_SPACED})|(?<=\\[nrt]))"
_WORD_END = rf"(?!{_SPACED})(?!(?<=n)'t\b)"
_NOT_AFTER_DIGITS = r"(?<!\d\.)(?!(?<=\d,)\d{3}(?!\d))"
_NOT_BEFORE_DIGITS = r"(?!\.\d*[1-9])(?!,\d{3}(?!\d))"


class TextMatcher:
    """A text, whatever its case, width or form of Chinese. In a script with spaces it must be whole words."""

    def __init__(self, text: str) -> None:
        self._key = name_key(text)
        if not self._key:
            raise InputError(f"containing must have a visible character, not {text!r:.40}")
        self._pattern = _whole_words(self._key)

    def is_in(self, message: Message) -> bool:
        """Return whether a message's content or metadata holds the text."""
        structure = _NOTE_STRUCTURE if message.body["role"] == NOTE else (*_STRUCTURE, *_STRUCTURE_OF_LAYOUTS)
        metadata = {key: value for key, value in message.metadata.items() if key not in _OWN_METADATA}
        return self.is_among([searchable(message.body), *_texts(message.body, structure), metadata])

    def is_among(self, values: list[Any]) -> bool:
        """Return whether any of some JSON values holds the text, at any depth."""
        text = repaired("\n".join(_texts(values, ())))  # an item's value is stored as it came
        if len(self._key) < _TOO_LONG_FOR_CHANCE:
            text = without_base64(text).replace("[data]", " ")
        plain = name_key.__wrapped__(text)
        return self._key in plain and bool(self._pattern.search(plain))


def _whole_words(key: str) -> regex.Pattern[str]:
    """Return a pattern for a text that is not a part of a longer word or number."""
    pattern = regex.escape(key)
    if regex.match(_SPACED, key[0], regex.V1):
        pattern = _WORD_START + pattern
    if regex.match(_SPACED, key[-1], regex.V1):
        pattern += _WORD_END
    if key[0].isdigit():
        pattern = _NOT_AFTER_DIGITS + pattern
    if key[-1].isdigit():
        pattern += _NOT_BEFORE_DIGITS
    return regex.compile(pattern, regex.V1)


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
