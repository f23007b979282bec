"""What a chat message keeps of the protocol that it came in, so that it can go back as it was.

The message's `provider_state` names the protocol, and its `layout` lists the original blocks or items in order. One
whose words have moved into the message's own fields is a *slot*. The others, such as signed reasoning, are whole.
"""

from collections.abc import Sequence

from bethink.records.messages import PROVIDER_STATE, SLOT, Body
from bethink.text.content import layout_of

OWN_FIELDS = ("id", "at", "metadata", "name")
"""What a caller may add to a message of any protocol, for memory's sake."""


def with_layout(body: Body, protocol: str, layout: list[Body]) -> Body:
    """Return a copy of a message that has a layout."""
    return body | {PROVIDER_STATE: {"protocol": protocol, "layout": layout}}


def protocol_of(body: Body) -> str | None:
    """Return the protocol of a message's layout, if it has one."""
    return str(body[PROVIDER_STATE]["protocol"]) if PROVIDER_STATE in body else None


def layout_for(body: Body, protocol: str) -> list[Body]:
    """Return a message's layout, or none if it came in another protocol."""
    return layout_of(body) if protocol_of(body) == protocol else []


def own_fields(item: Body) -> Body:
    """Return those of `OWN_FIELDS` that a message has."""
    return {name: item[name] for name in OWN_FIELDS if name in item}


def filled(
    layout: Sequence[Body], text: str, separator: str, calls: Sequence[Body]
) -> list[tuple[Body, str | Body | None]]:
    """Pair each block of a reply's layout with its text, with its tool call, or with None if it is whole.

    A text's slot holds its length. If the text has changed, as by clipping, all of it goes in the first slot. Text or a
    call that has no slot is paired with an empty block, and slots that are left empty are dropped.
    """
    lengths = [block[SLOT] for block in layout if isinstance(block.get(SLOT), int)]
    texts = _cut(text, lengths, separator)
    waiting = list(calls)
    pairs: list[tuple[Body, str | Body | None]] = []
    for block in layout:
        if SLOT not in block:
            pairs.append((block, None))
            continue
        is_text = isinstance(block[SLOT], int)
        if texts and (is_text or not lengths):
            pairs.append((block if is_text else {}, texts.pop(0)))
        call = next((call for call in waiting if call["id"] == block.get("call_id", block.get("id"))), None)
        if call and not is_text:
            waiting.remove(call)
            pairs.append((block, call))
    pairs += [({}, text) for text in texts]
    pairs += [({}, call) for call in waiting]
    return [(block, filling) for block, filling in pairs if filling != ""]


def _cut(text: str, lengths: Sequence[int], separator: str) -> list[str]:
    if not lengths or sum(lengths) + len(separator) * (len(lengths) - 1) != len(text):
        return [text]
    texts, start = [], 0
    for length in lengths:
        texts.append(text[start : start + length])
        start += length + len(separator)
    return texts
