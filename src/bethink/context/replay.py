"""Decides which of a provider's own state, such as reasoning and signatures, goes back into a prompt.

The turn in hand keeps all of it, since providers check it during a tool loop. Earlier turns lose what is sealed, which
may be bound to a prompt that has since changed. Whether they keep plain reasoning is up to the budget.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import UTC

from bethink.context.history import Layers
from bethink.context.turns import Entry
from bethink.protocols import MESSAGES, Prompt
from bethink.protocols.messages import came_with_results
from bethink.protocols.reasoning import as_request, for_another_model, without_reasoning
from bethink.records.messages import PROVIDER_STATE, RELAYED, Body
from bethink.store import messages
from bethink.text.content import parts_of


def replayed(
    entries: Sequence[Entry],
    layers: Layers | None,
    model: str | None,
    passed: Collection[int],
    *,
    keeps_reasoning: bool,
) -> list[Entry]:
    """Return messages as a prompt for `model` may hold them.

    `passed` has the digests of those that the caller passed, and so chose to send to this model. Without
    `keeps_reasoning`, even the turn in hand loses its reasoning.
    """
    entries = [
        item if body is item.body else replace(item, body=body) for item in entries for body in _as_chat(item.body)
    ]
    questions = (at for at, item in enumerate(entries) if item.role == "user" and not came_with_results(item.body))
    asked = max(questions, default=0)
    replies = {at: item for at, item in enumerate(entries) if item.role == "assistant" and not _is_plain(item.body)}
    stored = [item.seq for item in replies.values() if item.seq is not None and item.digest not in passed]
    authors = _authors(layers, stored) if layers and model and stored else {}
    for at, item in replies.items():
        if authors.get(item.seq, model) != model:
            body = for_another_model(item.body)
        elif not keeps_reasoning or (at < asked and PROVIDER_STATE in item.body):
            body = without_reasoning(as_request(item.body))
        else:
            body = as_request(item.body)
        entries[at] = item if body == item.body else replace(item, body=body)
    return entries


def _authors(layers: Layers, seqs: Sequence[int]) -> Mapping[int | None, object]:
    """Return the model that wrote each stored reply, where it is known."""
    with layers.database.connection() as connection:
        found = messages.fetch(connection, layers.head.id, seqs, UTC)
    return {seq: message.metadata[RELAYED] for seq, message in found.items() if RELAYED in message.metadata}


def _as_chat(body: Body) -> list[Body]:
    """Read Anthropic's tool blocks in a message that was imported with them, or stored by an earlier release."""
    if "tool_calls" not in body and parts_of(body, "tool_use", "tool_result"):
        return MESSAGES.read(Prompt([body]))
    return [body]


def _is_plain(reply: Body) -> bool:
    return len(reply) == 2 and isinstance(reply.get("content"), str)
