"""Open WebUI's exports, where a chat is a tree of its edits and retries."""

from collections.abc import Iterator

from bethink.transfer.parsing.branches import MISSING, live_branch
from bethink.transfer.parsing.fields import (
    Record,
    dict_in,
    dicts_in,
    name_of,
    text_in,
    title_metadata,
    with_source_fields,
)
from bethink.transfer.parsing.items import Bad, ChatDraft, Found, RecordError
from bethink.transfer.parsing.record_layout import Layout

_ROLES = ("user", "assistant", "system")


def is_chat(record: Record) -> bool:
    """Return whether a record is an Open WebUI chat. Older exports do not wrap it in `chat`."""
    chat = dict_in(record, "chat")
    return "messages" in chat or "messages" in dict_in(chat or record, "history")


def conversation(record: Record, where: str, layout: Layout) -> Iterator[Found]:
    """Yield the current branch of a chat, and a `Bad` for what cannot be read."""
    chat = dict_in(record, "chat") or record
    session = name_of(record.get("id") or chat.get("id"), "the chat's id")
    account = name_of(record.get("user_id"), "the user")
    # A person's own export names their account too, but only an administrator's has others to tell it from.
    user = account if account and layout.varies("user_id") else None
    at = layout.times.read(record.get("created_at") or chat.get("timestamp") or None, where)
    about = title_metadata(record.get("title") or chat.get("title"))
    if tags := dict_in(record, "meta").get("tags"):
        about["tags"] = tags
    branch, broken = _current_branch(chat)
    messages, bad = [], []
    for number, message in enumerate(branch, 1):
        try:
            if (role := message.get("role")) not in _ROLES:
                raise RecordError(f"has the unknown role {role!r:.40}" if role else "has no role")
            at = layout.times.read(message.get("timestamp") or None, where) or at
        except RecordError as error:
            bad.append(Bad(f"{where}, message {number}", str(error)))
            continue
        if (text := _shown(message)).strip():
            messages.append(with_source_fields({"role": role, "content": text}, message.get("id"), at, dict(about)))
    yield ChatDraft(where, session, user, messages)
    yield from bad
    if broken:
        yield Bad(where, MISSING)


def _current_branch(chat: Record) -> tuple[list[Record], bool]:
    """Return the messages that the person last saw, and whether a gap cut some off."""
    history = dict_in(chat, "history")
    nodes = {key: node for key, node in dict_in(history, "messages").items() if isinstance(node, dict)}
    if not nodes:
        return dicts_in(chat.get("messages") or history.get("messages")), False
    parents = {key: node.get("parentId") for key, node in nodes.items()}
    branch, broken = live_branch(parents, history.get("currentId"), lambda key: _written(nodes[key]))
    return [nodes[key] for key in branch], broken


def _written(message: Record) -> float:
    at = message.get("timestamp")
    return at if isinstance(at, int | float) else 0


def _shown(message: Record) -> str:
    """Newer versions leave `content` empty, and list a reply's text in `output` among its reasoning and tools."""
    replies = [item for item in dicts_in(message.get("output")) if item.get("type") == "message"]
    return text_in(message.get("content")) or "\n\n".join(
        filter(None, (text_in(one.get("content")) for one in replies))
    )
