"""Loads a session's history from Redis or the database, and joins the caller's messages to it."""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bethink.context.redaction import Redactor
from bethink.context.turns import Entry, entry, stand_in
from bethink.facts.forgotten import forgotten_in
from bethink.index.arrays import Array
from bethink.index.index import USER, Index
from bethink.ingest.alignment import Alignment, question_start
from bethink.ingest.dedup import Resends
from bethink.ingest.repeats import mark_repeats, may_be_wrapped
from bethink.recall.view import ScopeView
from bethink.records.messages import INSTRUCTION_ROLES, ROLES, Body, Incoming
from bethink.records.names import ScopeKey
from bethink.store import messages, summaries
from bethink.store.database import Database
from bethink.store.redis import Found, Layer, Shared
from bethink.store.summaries import StoredSummary, Thread
from bethink.store.users import UserState
from bethink.summaries.summariser import FAN
from bethink.text.content import parts_of, spoken, typed_words, without_spans
from bethink.text.tokens import count_tokens

_LARGEST_ENTRY = 2**18


@dataclass(frozen=True)
class Layers:
    """The index says which rows are wanted, so an entry need only be a true copy of those that it has."""

    database: Database
    shared: Shared | None
    head: UserState

    def turns(self, thread: Thread, seqs: Sequence[int]) -> list[tuple[Body, int, int]]:
        """Return a session's messages, each with its digest and seq, in order."""
        if not seqs:
            return []
        name = _name(thread)
        found = self._read("working", [name])
        rows = {row[-1]: tuple(row) for row in json.loads(found.entries.get(name, b"[]"))}
        if lacking := [seq for seq in seqs if seq not in rows]:
            with self.database.connection() as connection:
                rows |= {row[-1]: row for row in messages.bodies(connection, self.head.id, lacking)}
        turns: list[Any] = [rows[seq] for seq in seqs if seq in rows]
        _save(found, {name: turns} if lacking else {})
        return turns

    def wholes(self, sessions: Mapping[Thread, int]) -> list[StoredSummary]:
        """Return the summary of each session that has one. Each comes with its last seq."""
        names = {thread: _name(thread, last) for thread, last in sessions.items()}
        found = self._read("recent", list(names.values()))
        rows = {thread: _rows(found.entries[name])[0] for thread, name in names.items() if name in found.entries}
        if lacking := [thread for thread in sessions if thread not in rows]:
            with self.database.connection() as connection:
                new = summaries.wholes(connection, lacking)
            # One that is blank or behind is about to be written anew, which changes no revision.
            _save(found, {names[t]: [row] for t, row in new.items() if row.gist and row.last == sessions[t]})
            rows |= new
        return [rows[thread] for thread in sessions if thread in rows]

    def cover(self, thread: Thread, end: int, complete: Callable[[list[StoredSummary]], bool]) -> list[StoredSummary]:
        """Return the fewest summaries that cover a session's turns before a seq, as far as there are any."""
        name = _name(thread, "before", end)
        found = self._read("recent", [name])
        if name in found.entries:
            return _rows(found.entries[name])
        with self.database.connection() as connection:
            rows = summaries.cover(connection, thread, end, FAN)
        _save(found, {name: rows} if complete(rows) and all(row.gist for row in rows) else {})
        return rows

    def _read(self, layer: Layer, names: Sequence[str]) -> Found:
        return self.shared.read(self.head, layer, names) if self.shared and names else Found()


def _name(thread: Thread, *more: object) -> str:
    return json.dumps([thread.under, thread.of, *more])


def _save(found: Found, values: Mapping[str, object]) -> None:
    if found.save:
        entries = {name: json.dumps(value, ensure_ascii=False).encode() for name, value in values.items()}
        found.save({name: entry for name, entry in entries.items() if len(entry) <= _LARGEST_ENTRY})


def _rows(entry: bytes) -> list[StoredSummary]:
    return [StoredSummary._make((*row[:-1], summaries.gist_from(*row[-1]))) for row in json.loads(entry)]


_LEAST_MESSAGES = 40
_LONGEST_TOKEN = 8
"""Characters, on average. It spares the counting of a long transcript."""
_MOST_JOINED = 3
_MOST_NAMESAKES = 5
_BRACKETED = re.compile(r"[\[【(（].*[\]】)）]", re.DOTALL)


@dataclass(frozen=True, slots=True)
class JoinedHistory:
    system: list[Entry]
    entries: list[Entry]
    """The latest messages, enough to fill the prompt, ending with those that were passed."""
    earlier_turns: int
    stale: list[int]
    """Stored messages that the passed ones leave behind, such as a reply that is being regenerated."""
    query: str
    """The own words of the question that was passed, masked."""
    speaker: str | None
    """Who asks it, if they are named."""
    is_short: bool
    """Whether the entries are all of the session, and few enough to be sent whole."""


def gather(
    layers: Layers | None,
    view: ScopeView,
    session: str,
    incoming: Sequence[Incoming],
    transcript: bool | None,
    tokens: int,
    whole_tokens: int,
) -> JoinedHistory:
    """Read at least `tokens` of stored history if there is that much, and all of it if it has only `whole_tokens`."""
    index, place = view.index, view.place
    incoming = [message for message in incoming if not message.hollow]
    lead = next((at for at, message in enumerate(incoming) if message.role not in INSTRUCTION_ROLES), len(incoming))
    system = [entry(message.sent, message.digest, None) for message in incoming[:lead]]
    passed = incoming[lead:]
    dialogue = [message for message in passed if message.role not in INSTRUCTION_ROLES]
    speaker = next((message.name for message in reversed(dialogue) if message.role == "user"), None)
    if not (index and layers):
        entries = [entry(message.sent, message.digest, None) for message in passed]
        return JoinedHistory(system, entries, 0, [], _query(dialogue), speaker, _are_within(entries, whole_tokens))
    alignment, erased = Alignment(), set[int]()
    asked = question_start(dialogue)
    if transcript or not _plainly_new(index, place, session, dialogue) or may_be_wrapped(dialogue[asked]):
        with layers.database.connection() as connection:
            resends = Resends(connection, layers.head, place.namespace, "reading", view.clock)
            stored = [] if transcript is False else resends.tail(session, dialogue, transcript)
            stored = [trace for trace in stored if trace.seq < len(index.messages)]
            alignment, erased = resends.recognise(stored, dialogue, transcript)
            if question := {at: m for at, m in enumerate(dialogue[asked:], asked) if may_be_wrapped(m)}:
                rewrapped = mark_repeats(connection, layers.head, place.namespace, question)
                dialogue = [rewrapped.get(at, message) for at, message in enumerate(dialogue)]
    with index.lock:
        earlier = index.dialogue(place.namespace, session)
        stale = [trace.seq for trace in alignment.replaced]
        if alignment.known:
            first = min(alignment.known, key=lambda at: alignment.known[at].seq)
            earlier = earlier[earlier < alignment.known[first].seq]
            unknown = [message.role for at, message in enumerate(dialogue[:first]) if at not in erased]
            edited = _edit_start(index.messages.role[earlier], unknown, dialogue[first].role)
            # Further on, a client may have put a summary in the place of turns that it trimmed, so recall keeps those.
            if USER not in index.messages.role[earlier[:edited]]:
                stale += earlier[edited:].tolist()
            earlier = earlier[:edited]
        elif transcript:
            earlier = earlier[:0]
        known = [trace.seq for trace in alignment.known.values()]
        whole_tokens -= int(index.messages.tokens[earlier].sum() + index.messages.tokens[known].sum())
        start = 0 if whole_tokens >= 0 else _enough(index, earlier, tokens)
        turns = int(np.count_nonzero(index.messages.role[earlier[:start]] == USER))
    thread = Thread(index.user, place.namespace, session)
    history = [entry(*row) for row in layers.turns(thread, earlier[start:].tolist())]
    joined = history + _entries(passed, alignment, erased)
    entries = _without_forgotten(layers, view, index, session, joined)
    # Recall must not bring back what was taken out.
    stale += {item.seq for item in joined if item.seq is not None} - {item.seq for item in entries}
    is_short = whole_tokens >= 0 and _are_within([item for item in entries if item.seq is None], whole_tokens)
    return JoinedHistory(system, entries, turns, stale, _query(dialogue, erased), speaker, is_short)


def turns_holding(layers: Layers, view: ScopeView, digest: int) -> list[Entry]:
    """Return the scope's stored turns that hold a message with a digest, without what has been forgotten."""
    index, place = view.index, view.place
    if not index:
        return []
    with layers.database.connection() as connection:
        found = messages.with_digest(connection, index.user, place.namespace, view.clock, digest, _MOST_NAMESAKES)
    entries: list[Entry] = []
    for seq, namespace, session in found:
        with index.lock:
            seqs = index.dialogue(namespace, session)
            questions = seqs[index.messages.role[seqs] == USER]
        start, end = questions[questions <= seq].max(initial=0), questions[questions > seq].min(initial=2**31 - 1)
        rows = layers.turns(Thread(index.user, namespace, session), seqs[(seqs >= start) & (seqs < end)].tolist())
        # Only a turn that is over is redacted, so another is made to follow it.
        turn = [*(entry(*row) for row in rows), stand_in("user")]
        entries += _without_forgotten(layers, view, index, session, turn)[:-1]
    return entries


def _are_within(entries: Sequence[Entry], tokens: int) -> bool:
    """Say whether the messages before the last have no more than so many tokens."""
    texts = [spoken(item.body) for item in entries[:-1]]
    return sum(map(len, texts)) <= tokens * _LONGEST_TOKEN and sum(map(count_tokens, texts)) <= tokens


def _edit_start(stored: Array, passed: Sequence[str], next_role: str) -> int:
    """Return where the stored messages start that the passed ones reword, or their number if there are none.

    `stored` and `passed` are the roles on each side before the first message that both have, whose role is `next_role`.
    """
    if [ROLES[code] for code in stored[: len(passed) + 1]] == list(passed):
        return 0
    questions = np.flatnonzero(stored == USER)
    if "user" in passed and next_role != "user" and len(questions):
        return int(questions[-1])
    return len(stored)


def _without_forgotten(
    layers: Layers, view: ScopeView, index: Index, session: str, entries: list[Entry]
) -> list[Entry]:
    forgotten = forgotten_in(view.fact_state) if len(entries) > 1 else None
    if not forgotten:
        return entries
    seqs_by_digest = {}
    if any(item.seq is None for item in entries[:-1]):
        with layers.database.connection() as connection:
            seqs_by_digest = messages.seqs_by_digest(connection, index.user, {*forgotten.messages, *forgotten.echoing})
    return Redactor(forgotten, index, session, view.clock, seqs_by_digest).redact(entries)


def _entries(passed: Sequence[Incoming], alignment: Alignment, erased: set[int]) -> list[Entry]:
    """Leave out the earlier turns of a transcript that have been erased since. The current turn is the caller's."""
    asked = max((at for at, message in enumerate(passed) if message.role == "user"), default=0)
    entries, position = [], -1
    for at, message in enumerate(passed):
        if message.role in INSTRUCTION_ROLES:
            entries.append(entry(message.sent, message.digest, None))
            continue
        position += 1
        if position not in erased or at >= asked:
            trace = alignment.known.get(position)
            entries.append(entry(message.sent, message.digest, trace.seq if trace else None))
    return entries


def _query(dialogue: Sequence[Incoming], erased: Collection[int] = ()) -> str:
    """Join what the speaker has said since the last reply, without a note in brackets that their client added."""
    asking = [at for at, m in enumerate(dialogue) if m.role == "user" and not parts_of(m.body, "tool_result")]
    if not asking:
        return ""
    last = first = asking[-1]
    while first and last - first < _MOST_JOINED - 1 and first - 1 in asking[-_MOST_JOINED:] and first - 1 not in erased:
        if dialogue[first - 1].name != dialogue[last].name and dialogue[last].name:
            break
        first -= 1
    messages = dialogue[first : last + 1]
    with_words = [m for m in messages if without_spans(spoken(m.body), m.spans, ("attached", "wrapping")).strip()]
    texts = [typed_words(message.body, message.spans) for message in with_words or messages]
    return "\n".join([text for text in texts if not _BRACKETED.fullmatch(text.strip())] or texts)


def _plainly_new(index: Index, place: ScopeKey, session: str, dialogue: Sequence[Incoming]) -> bool:
    """A lone question without an id can only be the session's last message, so after a reply it needs no lookup."""
    if len(dialogue) != 1 or dialogue[0].key or dialogue[0].role != "user":
        return False
    with index.lock:
        return USER not in index.messages.role[index.dialogue(place.namespace, session)[-1:]]


def _enough(index: Index, seqs: Array, tokens: int) -> int:
    """Return where to start reading: at a turn, and early enough by the stored sizes."""
    latest = seqs[::-1][: max(tokens // 4, _LEAST_MESSAGES)]
    m = index.messages
    # A long message may be clipped, so it counts for little more than a passage.
    sizes = np.minimum(m.tokens[latest], 200) + 4
    start = max(len(seqs) - max(int(np.cumsum(sizes).searchsorted(tokens)) + 1, _LEAST_MESSAGES), 0)
    openings = np.flatnonzero(m.role[seqs[: start + 1]] == USER)
    return int(openings[-1]) if len(openings) and start else start
