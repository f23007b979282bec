"""Claude's exports."""

from collections.abc import Iterator
from typing import Any

from bethink.readers.fields import Record, dressed, first_of, list_in, name_of, titled
from bethink.readers.items import Bad, Draft, Found, RecordError
from bethink.readers.times import Times

_ROLES = {"human": "user", "assistant": "assistant"}


def conversation(record: Record, where: str, times: Times) -> Iterator[Found]:
    session = name_of(first_of(record, ("uuid", "id")), "the conversation's id")
    at = times.read(record.get("created_at"), where)
    messages, bad = [], []
    for number, message in enumerate(list_in(record, "chat_messages"), 1):
        try:
            if not isinstance(message, dict) or not (role := _ROLES.get(str(message.get("sender")))):
                raise RecordError("its sender is neither human nor assistant")
            at = times.read(message.get("created_at"), where) or at
        except RecordError as error:
            bad.append(Bad(f"{where}, message {number}", str(error)))
            continue
        if (text := _shown(message)).strip():
            body = {"role": role, "content": text}
            messages.append(dressed(body, message.get("uuid"), at, titled(record.get("name"))))
    yield Draft(where, session, None, messages)
    yield from bad


def _shown(message: Record) -> str:
    # `text` runs the answer together with reasoning and stand-ins for tools; the blocks keep them apart.
    blocks = _dicts(message.get("content"))
    texts = [block.get("text") for block in blocks if block.get("type") == "text"]
    if not blocks:
        texts = [message.get("text")]
    # A long paste becomes an attachment, though it is what the person said. Uploads have a real name.
    for attachment in _dicts(message.get("attachments")):
        if attachment.get("file_name") in (None, "", "paste.txt"):
            texts.append(attachment.get("extracted_content"))
    return "\n\n".join([text for text in texts if text and isinstance(text, str)])


def _dicts(value: Any) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
