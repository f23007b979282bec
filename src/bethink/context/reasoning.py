"""Takes out or shortens a model's reasoning and signatures, so that they never cost the conversation its place."""

from dataclasses import replace

from bethink.context.turns import Entry, Group
from bethink.facts.hidden import GAP
from bethink.models.counters import Counter
from bethink.protocols import reasoning
from bethink.text.content import REASONING_FIELDS, is_plain


def without_reasoning(turn: Group) -> Group:
    """Return a turn with only what was said and done in it."""
    return [_plain(item) if item.role == "assistant" and not is_plain(item.body) else item for item in turn]


def with_reasoning_clipped(item: Entry, most: int, counter: Counter) -> Entry:
    """Keep only the last `most` tokens of a reply's unsigned reasoning, since its conclusions are at the end."""
    changed = {}
    for field in REASONING_FIELDS:
        text = item.body.get(field)
        if isinstance(text, str) and (size := counter.text(text)) > most:
            changed[field] = GAP + text[len(text) - len(text) * max(most, 0) // size :]
    return replace(item, body=item.body | changed, clipped=True) if changed else item


def _plain(item: Entry) -> Entry:
    body = reasoning.without_reasoning(item.body)
    return item if body == item.body else replace(item, body=body)
