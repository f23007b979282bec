"""ChatGPT's exports, where a conversation is a tree of everything that happened in it."""

import re
from collections.abc import Iterator

from bethink.transfer.parsing.branches import MISSING, live_branch
from bethink.transfer.parsing.fields import Record, dict_in, first_of, name_of, title_metadata, with_source_fields
from bethink.transfer.parsing.items import Bad, ChatDraft, Found, RecordError
from bethink.transfer.parsing.record_layout import Layout

_SPEAKING, _BACKSTAGE = ("user", "assistant"), ("system", "developer", "tool")
_HIDDEN = ("is_visually_hidden_from_conversation", "is_user_system_message", "is_thinking_preamble_message")
# The app draws these as links and cards. Only an entity's name is part of the sentence.
_MARKUP = re.compile(
    '\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201'
    "|\ue200[^\ue200\ue201]*\ue201|[\ue200-\ue206]|【\\d+(?::\\d+)?†[^【】]*】"
)
_MARKS = ("\ue200", "\ue203", "†")


def conversation(record: Record, where: str, layout: Layout) -> Iterator[Found]:
    """Yield the current branch of a ChatGPT conversation, and a `Bad` for what cannot be read."""
    if not isinstance(mapping := record.get("mapping"), dict):
        raise RecordError("has no mapping of messages")
    nodes = {key: node for key, node in mapping.items() if isinstance(node, dict)}
    session = name_of(first_of(record, ("conversation_id", "id")), "the conversation's id")
    at = layout.times.read(record.get("create_time") or None, where)
    parents = {key: node.get("parent") for key, node in nodes.items()}
    branch, broken = live_branch(parents, record.get("current_node"), lambda key: _written(nodes[key]))
    messages, bad = [], []
    for key in branch:
        message = dict_in(nodes[key], "message")
        try:
            if (text := _shown(message)) and (role := _role(message)) in _SPEAKING:
                at = layout.times.read(message.get("create_time") or None, where) or at
                messages.append(
                    with_source_fields({"role": role, "content": text}, key, at, title_metadata(record.get("title")))
                )
        except RecordError as error:
            bad.append(Bad(f"{where}, node {key:.40}", str(error)))
    yield ChatDraft(where, session, None, messages)
    yield from bad
    if broken:
        yield Bad(where, MISSING)


def _written(node: Record) -> float:
    at = dict_in(node, "message").get("create_time")
    return at if isinstance(at, int | float) else 0


def _role(message: Record) -> str:
    role = dict_in(message, "author").get("role")
    if role is None:
        raise RecordError("has no role")
    if role not in (*_SPEAKING, *_BACKSTAGE):
        raise RecordError(f"has the unknown role {role!r:.40}")
    return str(role)


def _shown(message: Record) -> str:
    """The text that the person saw, if any, provided that its role is one that speaks."""
    role, content = dict_in(message, "author").get("role"), dict_in(message, "content")
    if (
        message.get("recipient") not in (None, "all")
        or message.get("channel") == "analysis"
        or content.get("content_type") not in (None, "text", "multimodal_text")
        or any(map(dict_in(message, "metadata").get, _HIDDEN))
        or not isinstance(parts := content.get("parts"), list)
    ):
        return ""
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    text = "\n".join([text for text in texts if text and isinstance(text, str)])
    if role == "assistant" and any(map(text.__contains__, _MARKS)):
        text = _MARKUP.sub(r"\1", text)
    return "" if text.isspace() else text
