"""Joins the messages that a caller passes to those that the session already holds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bethink.context.layers import Layers
from bethink.context.turns import Entry, entry
from bethink.intake.transcript import align, reach, reply_at
from bethink.recall.columns import Array
from bethink.recall.index import USER, Index
from bethink.records.messages import INSTRUCTION_ROLES, Incoming, Trace
from bethink.records.names import Place
from bethink.store import marks, messages
from bethink.store.summaries import Thread

_LEAST_MESSAGES = 40


@dataclass(frozen=True, slots=True)
class Conversation:
    system: list[Entry]
    entries: list[Entry]
    """The latest messages, enough to fill the prompt, ending with those that were passed."""
    earlier_turns: int
    stale: list[int]
    """Stored messages that the passed ones leave behind, such as a reply that is being regenerated."""


def gather(
    layers: Layers | None,
    index: Index | None,
    place: Place,
    session: str,
    incoming: Sequence[Incoming],
    transcript: bool | None,
    tokens: int,
) -> Conversation:
    """Read at least `tokens` of stored history, if there is that much."""
    incoming = _sifted(layers, incoming, transcript)
    lead = next((at for at, message in enumerate(incoming) if message.role not in INSTRUCTION_ROLES), len(incoming))
    system, passed = (
        [entry(message.sent, message.digest, None) for message in incoming[:lead]],
        incoming[lead:],
    )
    if not (index and layers):
        return Conversation(system, [entry(message.sent, message.digest, None) for message in passed], 0, [])
    dialogue = [message for message in passed if message.role not in INSTRUCTION_ROLES]
    stored: list[Trace] = []
    if transcript or (transcript is None and not _plainly_new(index, place, session, dialogue)):
        with layers.database.connection() as connection:
            stored = messages.tail(connection, index.user, place.namespace, session, reach(dialogue, transcript))
    stored = [trace for trace in stored if trace.seq < len(index.messages)]
    known, stale = _recognised(stored, dialogue, transcript)
    seqs = iter([trace.seq for trace in known])
    entries = [entry(m.sent, m.digest, None if m.role in INSTRUCTION_ROLES else next(seqs, None)) for m in passed]
    with index.lock:
        earlier = index.dialogue(place.namespace, session)
        if known or transcript:
            earlier = earlier[earlier < (known[0].seq if known else 0)]
        start = _enough(index, earlier, tokens)
        turns = int(np.count_nonzero(index.messages.role[earlier[:start]] == USER))
    thread = Thread(index.user, place.namespace, session)
    history = [entry(*row) for row in layers.turns(thread, earlier[start:].tolist())]
    return Conversation(system, history + entries, turns, [trace.seq for trace in stale])


def _sifted(layers: Layers | None, incoming: Sequence[Incoming], transcript: bool | None) -> list[Incoming]:
    """Leave out the earlier turns of a transcript that have been erased since. The current turn is the caller's."""
    erased: set[int] = set()
    asked = max((at for at, message in enumerate(incoming) if message.role == "user"), default=0)
    if layers and layers.head.marked and any(message.role not in INSTRUCTION_ROLES for message in incoming[:asked]):
        with layers.database.connection() as connection:
            erased = marks.resent(connection, layers.head.id, incoming, all_new=transcript is False)
    return [
        message
        for at, message in enumerate(incoming)
        if not message.hollow and (at not in erased or at >= asked or message.role in INSTRUCTION_ROLES)
    ]


def _plainly_new(index: Index, place: Place, session: str, dialogue: Sequence[Incoming]) -> bool:
    """A lone question without an id can only be the session's last message, so after a reply it needs no lookup."""
    if len(dialogue) != 1 or dialogue[0].key or dialogue[0].role != "user":
        return False
    with index.lock:
        return USER not in index.messages.role[index.dialogue(place.namespace, session)[-1:]]


def _recognised(
    stored: list[Trace], dialogue: Sequence[Incoming], transcript: bool | None
) -> tuple[list[Trace], list[Trace]]:
    known, replaced = align(stored, dialogue, transcript, reading=True)
    if known and len(known) == len(dialogue) and not transcript:
        replaced = reply_at(stored, stored.index(known[-1]) + 1)
    return known, replaced


def _enough(index: Index, seqs: Array, tokens: int) -> int:
    """Return where to start reading: at a turn, and early enough by the stored sizes."""
    latest = seqs[::-1][: max(tokens // 4, _LEAST_MESSAGES)]
    m = index.messages
    # A long message may be clipped, so it counts for little more than a passage.
    sizes = np.minimum(m.tokens[latest], 200) + 4
    start = max(len(seqs) - max(int(np.cumsum(sizes).searchsorted(tokens)) + 1, _LEAST_MESSAGES), 0)
    openings = np.flatnonzero(m.role[seqs[: start + 1]] == USER)
    return int(openings[-1]) if len(openings) and start else start
