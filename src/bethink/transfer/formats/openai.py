"""Messages in OpenAI's shape or near it: whole conversations, or a log of single ones."""

from collections.abc import Callable, Iterator
from typing import Any

from bethink.records.messages import Body
from bethink.transfer.parsing.fields import Record, dict_in, list_in, name_of, title_metadata, with_source_fields
from bethink.transfer.parsing.items import Bad, ChatDraft, Found, RecordError
from bethink.transfer.parsing.message_ids import is_unique
from bethink.transfer.parsing.record_layout import Cells, Layout

_OPTIONAL = ("tool_calls", "tool_call_id", "function_call", "refusal")


def conversation(record: Record, where: str, layout: Layout) -> Iterator[Found]:
    """Yield the conversation in a record's `messages`."""
    return turns(record, "messages", where, layout, lambda turn: [turn])


def logged(record: Record, where: str, layout: Layout) -> Iterator[Found]:
    """Yield a record that is a single message, as a row of a log."""
    cells = layout.cells(record, where)
    yield cells.log_row(_message(cells))


def turns(
    record: Record, key: str, where: str, layout: Layout, convert: Callable[[Record], list[Record]]
) -> Iterator[Found]:
    """Read a conversation whose turns `convert` puts into OpenAI's shape."""
    outer = layout.cells(record, where)
    session, user, started = outer.name("session"), outer.name("user"), outer.time()
    label = None if session else name_of(record.get("id"), "the conversation's id")
    if is_unique(label):
        session, label = label, None
    about = dict_in(record, "metadata") | title_metadata(record.get("title"))
    listed = list_in(record, key)
    if isinstance(system := record.get("system"), str) and system:
        opening = [with_source_fields({"role": "system", "content": system}, None, started, dict(about))]
    else:
        opening = []
    drafts = {(session, user): ChatDraft(where, session, user, opening, label=label)}
    whose, bad = (session, user), []
    for number, turn in enumerate(listed, 1):
        position = f"{where}, message {number}"
        try:
            if not isinstance(turn, dict):
                raise RecordError("is not a message")
            for fields in convert(turn):
                cells = layout.cells(fields, position)
                message = _message(cells)
                # A log of many conversations may be wrapped as if it were one.
                named = cells.name("user") if message["role"] == "user" or not user else None
                whose = (session or cells.name("session") or whose[0], named or whose[1])
                if whose[1] is None:
                    outer.refuse_unread_user()
                    cells.refuse_unread_user()
                if "at" not in message:
                    cells.refuse_unread_time()
                    outer.refuse_unread_time()
                if whose not in drafts:
                    drafts[whose] = ChatDraft(where, *whose, [], label=None if whose[0] else label)
                metadata = about | message.get("metadata", {})
                drafts[whose].messages.append(with_source_fields(message, None, message.get("at", started), metadata))
        except RecordError as error:
            bad.append(Bad(position, str(error)))
    yield from drafts.values()
    yield from bad


def _message(cells: Cells) -> Body:
    role, name = cells.speaker()
    content = cells.get("content")
    if not (content is None or isinstance(content, str) or _dicts(content)):
        raise RecordError("content must be a string or a list of content parts")
    body = {"role": role, "content": content}
    if name:
        body["name"] = name
    others = cells.others()
    for key in _OPTIONAL:
        if value := others.pop(key, None):
            body[key] = value
    if content is None and body.keys().isdisjoint(_OPTIONAL):
        raise RecordError("has no content")
    if "tool_calls" in body and not _dicts(body["tool_calls"], "id"):
        raise RecordError("tool_calls must be a list of calls, each with an id")
    if role == "tool" and not isinstance(body.get("tool_call_id"), str):
        raise RecordError("a tool result needs the tool_call_id that it answers")
    metadata = dict_in(others, "metadata")
    others.pop("metadata", None)
    return with_source_fields(body, cells.get("id"), cells.time(), others | metadata)


def _dicts(value: Any, *texts: str) -> bool:
    return isinstance(value, list) and all(
        isinstance(item, dict) and all(isinstance(item.get(key), str) for key in texts) for item in value
    )
