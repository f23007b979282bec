"""Adds memory to a request whose history the provider holds, where it can be neither trimmed nor restored."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from bethink.records.messages import INSTRUCTION_ROLES, Body, Incoming
from bethink.records.results import Context
from bethink.text.content import spoken
from bethink.text.quoting import blocks_in, with_text_before

NO_QUESTION = {"role": "user", "content": "…"}
"""Is asked in place of a question that only the provider has, for the sake of what every prompt holds."""


def with_memory_only(
    system: Sequence[Incoming], passed: Sequence[Incoming], fit: Callable[[list[Incoming | Body]], Context]
) -> Context:
    """Return a prompt of all the passed messages, with memory in its system text and beside its question.

    `fit` builds a whole prompt in the session, so recall leaves out the recent turns, which the provider has.
    """
    passed = [message for message in passed if not message.hollow]
    asked = max((at for at, message in enumerate(passed) if message.role == "user"), default=None)
    context = fit([*system, NO_QUESTION if asked is None else passed[asked]])
    bodies = [message.sent for message in passed]
    recalled = "\n\n".join(blocks_in(spoken(context.messages[-1])))
    if asked is not None and recalled:
        bodies[asked] = with_text_before(bodies[asked], recalled)
    front = [body for body in context.messages[:1] if body["role"] in INSTRUCTION_ROLES]
    return replace(context, messages=[*front, *bodies])
