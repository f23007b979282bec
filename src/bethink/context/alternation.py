"""Makes roles alternate, with the user first, as strict servers demand. Plain functions over values."""

from collections.abc import Sequence
from itertools import groupby

from bethink.context.turns import Entry, Group, stand_in
from bethink.records.messages import INSTRUCTION_ROLES, Body
from bethink.text.content import layout_of, spoken, text_field
from bethink.text.quoting import quoted, speaker, unanswered_block, with_text_before


def alternating(groups: Sequence[Group]) -> list[Group]:
    """Return the groups with a stand-in wherever a role missed its turn. It ends the group before the gap."""
    result: list[Group] = []
    previous: Group = []
    for at, group in enumerate(groups):
        role = group[0].role
        if _is_empty_reply(group[0]) and at < len(groups) - 1:
            continue
        if role == "assistant" and not previous:
            result.append([stand_in("user")])
        elif role == "assistant" and len(previous) == 1 and previous[0].role == "assistant":
            previous.append(stand_in("user"))
        elif role == "user" and previous and previous[-1].role != "assistant":
            previous.append(stand_in("assistant"))
        result.append(list(group))
        if role not in INSTRUCTION_ROLES:
            previous = result[-1]
    return result


def joined(entries: Sequence[Entry]) -> list[Body]:
    """Return the messages, with each unanswered text of the user's at the start of their next message.

    That saves a stand-in. A model that saw many of them would learn to answer with one.
    """
    bodies = []
    waiting: list[Entry] = []
    at = 0
    while at < len(entries):
        item, following = entries[at], entries[at + 1 : at + 3]
        if len(following) == 2 and following[0].is_stand_in and following[1].role == "user" and _is_plain_text(item):
            waiting.append(item)
            at += 2
            continue
        bodies.append(with_text_before(item.body, _unanswered(waiting, item)) if waiting else item.body)
        waiting = []
        at += 1
    return bodies


def _unanswered(entries: Sequence[Entry], following: Entry) -> str:
    """Return messages as one text. Those that are stored go in a block, so that feeding it back stores no copy."""
    speakers = {item.body.get("name") for item in (*entries, following)}

    def line(item: Entry) -> str:
        text = spoken(item.body)
        return f"{speaker(item.role, item.body.get('name'))}: {quoted(text)}" if len(speakers) > 1 else text

    texts = []
    for is_stored, run in groupby(entries, lambda item: item.seq is not None):
        text = "\n\n".join(map(line, run))
        texts.append(unanswered_block(text) if is_stored else text)
    return "\n\n".join(texts)


def _is_plain_text(item: Entry) -> bool:
    content = item.body.get("content")
    has_other_parts = isinstance(content, list) and not all(map(text_field, content))
    # A clip's marker would pass for the identity of the message that it was joined to.
    return item.role == "user" and not has_other_parts and not (item.clipped and item.seq is None)


def _is_empty_reply(item: Entry) -> bool:
    said = (item.body.get(key) for key in ("content", "tool_calls", "function_call", "refusal", "audio"))
    return item.role == "assistant" and not (any(said) or layout_of(item.body))
