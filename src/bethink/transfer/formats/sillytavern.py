"""SillyTavern's chat files: a header line, and then a line for each message."""

import re
from collections.abc import Iterator
from datetime import datetime

from bethink.records.messages import Body
from bethink.transfer.parsing.fields import Record, dict_in, name_of, with_source_fields
from bethink.transfer.parsing.items import Bad, ChatDraft, Found, Line, RecordError
from bethink.transfer.parsing.record_layout import Layout

# As in 2026-3-2 @10h 06m 05s 120ms, which is on the person's own clock.
_HUMANIZED = re.compile(r"(\d{4}-\d\d?-\d\d?) ?@(\d\d?)h ?(\d\d?)m ?(\d\d?)s(?: ?(\d{1,3})ms)?")
_HEADER_FIELDS = frozenset(["user_name", "character_name", "create_date", "chat_metadata"])
_LONGEST_LABEL = 60


def is_line(record: Record) -> bool:
    """Return whether a record is a header or a message. A group's chat may have no header."""
    return _is_header(record) or ("mes" in record and "is_user" in record)


def chats(lines: Iterator[Line], layout: Layout) -> Iterator[Found]:
    """Yield the chat that each header begins, and a `Bad` for each line that cannot be read."""
    chat = None
    for line in lines:
        if chat and _is_header(line.record):
            yield chat.draft()
            chat = None
        chat = chat or _Chat(line.position, layout)
        try:
            chat.take(line)
        except RecordError as error:
            yield Bad(line.position, str(error))
    if chat:
        yield chat.draft()


def _is_header(record: Record) -> bool:
    if record.keys() <= _HEADER_FIELDS:
        return bool(record)
    return record.keys() >= {"user_name", "character_name", "chat_metadata"} and "mes" not in record


class _Chat:
    """The lines of one chat, as they are read."""

    def __init__(self, position: str, layout: Layout) -> None:
        self._position = position
        self._layout = layout
        self._at: datetime | None = None
        self._size = 0
        self._messages: list[tuple[Body, bool]] = []
        """Each message, and whether it is marked `is_system`."""
        self._characters: set[str | None] = set()

    def take(self, line: Line) -> None:
        record = line.record
        if _is_header(record):
            self._characters.add(str(record.get("character_name")))
            self._at = self._time(record.get("create_date"), line.position)
            return
        # `mes` is the swipe that was chosen. Chub, which writes the same files, wraps it.
        text = dict_in(record, "mes").get("message", record.get("mes"))
        if not isinstance(text, str):
            raise RecordError("has no text in mes")
        if not isinstance(is_user := record.get("is_user"), bool):
            raise RecordError("has no is_user, true or false, to say who speaks")
        self._at = self._time(record.get("send_date"), line.position) or self._at
        body = {"role": "user" if is_user else "assistant", "content": text}
        # The name keeps what a persona says of itself apart from what is known of the person.
        if name := name_of(record.get("name"), "the name"):
            body["name"] = name
        is_system = bool(record.get("is_system"))
        if not (is_user or is_system):
            self._characters.add(name)
        if text.strip():
            self._messages.append((with_source_fields(body, None, self._at, {}), is_system))
            self._size += len(text)
            self._layout.limits.check("record_chars", self._size, f"the chat at {self._position}")

    def draft(self) -> ChatDraft:
        """`is_system` marks the program's notices, but also turns that were only hidden to shorten the prompt."""
        messages = [
            body
            for body, is_system in self._messages
            if not is_system or body["role"] == "user" or body.get("name") in self._characters
        ]
        character = next((body.get("name") for body in messages if body["role"] == "assistant"), None)
        return ChatDraft(self._position, None, None, messages, label=character and character[:_LONGEST_LABEL])

    def _time(self, value: object, where: str) -> datetime | None:
        if isinstance(value, str) and (found := _HUMANIZED.fullmatch(value.strip())):
            day, hour, minute, second, millis = found.groups("0")
            value = f"{day} {hour}:{minute}:{second}.{millis:0>3}"
        return self._layout.times.read(value or None, where)
