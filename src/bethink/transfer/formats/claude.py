"""Claude's exports."""

from collections.abc import Iterator

from bethink.transfer.parsing.branches import MISSING, live_branch
from bethink.transfer.parsing.fields import (
    Record,
    dicts_in,
    first_of,
    list_in,
    name_of,
    title_metadata,
    with_source_fields,
)
from bethink.transfer.parsing.items import Bad, ChatDraft, Found, RecordError
from bethink.transfer.parsing.record_layout import Layout

_ROLES = {"human": "user", "assistant": "assistant"}
_NO_PARENT = "00000000-0000-4000-8000-000000000000"


def conversation(record: Record, where: str, layout: Layout) -> Iterator[Found]:
    """Yield the current branch of a Claude conversation, and a `Bad` for what cannot be read."""
    session = name_of(first_of(record, ("uuid", "id")), "the conversation's id")
    at = layout.times.read(record.get("created_at"), where)
    messages, bad = [], []
    listed = list_in(record, "chat_messages")
    abandoned, broken = _abandoned(dicts_in(listed), record.get("current_leaf_message_uuid"))
    for number, message in enumerate(listed, 1):
        if isinstance(message, dict) and str(message.get("uuid")) in abandoned:
            continue
        try:
            if not isinstance(message, dict) or not (role := _ROLES.get(str(message.get("sender")))):
                raise RecordError("its sender is neither human nor assistant")
            at = layout.times.read(message.get("created_at"), where) or at
        except RecordError as error:
            bad.append(Bad(f"{where}, message {number}", str(error)))
            continue
        if (text := _shown(message)).strip():
            body = {"role": role, "content": text}
            messages.append(with_source_fields(body, message.get("uuid"), at, title_metadata(record.get("name"))))
    yield ChatDraft(where, session, None, messages)
    yield from bad
    if broken:
        yield Bad(where, MISSING)


def _abandoned(messages: list[Record], current: object) -> tuple[set[str], bool]:
    """Return the uuids that an edit or a retry replaced, and whether a missing message cut the live branch short."""
    nodes = {message["uuid"]: message for message in messages if isinstance(message.get("uuid"), str)}
    parents: dict[str, object] = {}
    previous = None
    for key, message in nodes.items():
        parent = message.get("parent_message_uuid")
        # Older exports record no parents, and an answer never opens a conversation.
        if not parent or (parent == _NO_PARENT and message.get("sender") == "assistant"):
            parent = previous
        parents[key] = None if parent == _NO_PARENT else parent
        previous = key
    # Claude writes every time in one ISO form, so they sort as text.
    by_time = sorted(nodes, key=lambda key: str(nodes[key].get("created_at") or ""))
    ranks = {key: rank for rank, key in enumerate(by_time)}
    branch, broken = live_branch(parents, current, ranks.__getitem__)
    return nodes.keys() - set(branch), broken


def _shown(message: Record) -> str:
    # `text` runs the answer together with reasoning and stand-ins for tools; the blocks keep them apart.
    blocks = dicts_in(message.get("content"))
    texts = [block.get("text") for block in blocks if block.get("type") == "text"]
    if not blocks:
        texts = [message.get("text")]
    # A long paste becomes an attachment, though it is what the person said. Uploads have a real name.
    for attachment in dicts_in(message.get("attachments")):
        if attachment.get("file_name") in (None, "", "paste.txt"):
            texts.append(attachment.get("extracted_content"))
    return "\n\n".join([text for text in texts if text and isinstance(text, str)])
