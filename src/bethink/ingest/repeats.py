"""Marks as wrapping the lines and blocks that a client puts into every message."""

from collections.abc import Mapping
from dataclasses import replace

from sqlalchemy import Connection

from bethink.records.messages import Incoming
from bethink.store import messages
from bethink.store.users import UserState
from bethink.text.content import spoken
from bethink.text.spans import EARLIER_MESSAGES, with_repeats


def may_be_wrapped(message: Incoming) -> bool:
    """Say whether a message has more than one line or block, so that some of it could be a client's."""
    return message.role == "user" and (bool(message.spans) or "\n" in spoken(message.body).strip())


def mark_repeats(
    connection: Connection, head: UserState | None, namespace: str, new: Mapping[int, Incoming]
) -> dict[int, Incoming]:
    """Compare each new message with the user's before it, and return those whose spans have changed."""
    earlier = (
        messages.latest_user_texts(connection, head.id, namespace, head.messages, EARLIER_MESSAGES) if head else []
    )
    changed = {}
    for position, message in new.items():
        if message.role != "user":
            continue
        text = spoken(message.body)
        if may_be_wrapped(message) and (spans := with_repeats(text, message.spans, earlier)) != message.spans:
            changed[position] = replace(message, spans=spans)
        earlier = [*earlier, text][-EARLIER_MESSAGES:]
    return changed
