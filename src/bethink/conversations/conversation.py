"""One session in a framework's own message objects: fitting its prompts, and recording what was said."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, Generic, NamedTuple, TypeVar

from bethink.conversations.erase_guard import EraseGuard
from bethink.conversations.scope_parts import ScopeParts
from bethink.conversations.transcripts import prefix_hashes, prompt_tail, tail
from bethink.ingest.writer import Batch
from bethink.protocols import CHAT
from bethink.records.defaults import DEFAULT_RESERVE, DEFAULT_WINDOW
from bethink.records.messages import FAILED, INSTRUCTION_ROLES, NATIVE, UNSEEN, Body
from bethink.records.results import Added
from bethink.text.content import spoken
from bethink.text.quoting import blocks_in

T = TypeVar("T")

_ORIGIN = "origin"
"""The field by which a message of the fitted prompt is traced back to the framework's object."""
_RECORDED_TURNS = 5
_EXTRA_SEARCHED = 1000


class MessageFormat(NamedTuple, Generic[T]):
    """How a framework's message objects turn into OpenAI messages and back."""

    read: Callable[[T], Body]
    """Return an object as an OpenAI message."""
    write: Callable[[Body], T]
    """Return an object for a stored message that the framework has none for."""
    reword: Callable[[T, str], T]
    """Return a copy of an object, with another text."""


class Fitted(NamedTuple, Generic[T]):
    """A prompt that fits its window."""

    items: list[T]
    """The framework's own objects, except for copies of those whose text had to change."""
    known: str
    """The facts and summaries, which belong after the system text. It may be empty."""
    recalled: str
    """What was recalled. It is in the copy of the question already, and is here for a framework that drops that."""


class Conversation(Generic[T]):
    """One session of one user. Made by `Scope.conversation`. Every method blocks."""

    def __init__(self, parts: ScopeParts, session: str, format: MessageFormat[T], guard: EraseGuard | None) -> None:
        self._parts = parts
        self._format = format
        self.session = session
        self.guard = guard
        """The guard of the run in hand, if one has begun."""

    def begin(self) -> EraseGuard:
        """Begin a run, and return its guard. If anything of the user's is then erased, the run stores no more."""
        self.guard = self._parts.erasures.start()
        return self.guard

    def erased(self) -> bool:
        """Say whether anything of the user's has been erased since the run in hand began."""
        return self.guard is not None and self._parts.erasures.erased_since(self.guard)

    def fit(
        self,
        items: Sequence[T],
        *,
        window: int = DEFAULT_WINDOW,
        reserve: int = DEFAULT_RESERVE,
        instructions: str | None = None,
        tools: Sequence[Mapping[str, Any]] = (),
    ) -> Fitted[T]:
        """Fit a history and memory into `window - reserve`, less `instructions` and `tools`. It stores nothing."""
        given, bodies, _ = prompt_tail(items, self._format.read, self._parts.settings, window)
        questions = [at for at, body in enumerate(bodies) if body["role"] == "user"]
        asked = questions[-1] if questions else 0
        lead = next((at for at, body in enumerate(bodies) if body["role"] not in INSTRUCTION_ROLES), len(bodies))
        start = self._own_start(bodies) if len(questions) > 1 else None
        passed = [body | {_ORIGIN: at} for at, body in enumerate(bodies)]
        dialogue = [body for body in passed[start or lead :] if body[_ORIGIN] > asked or not body.get(FAILED)]
        system = {"role": "system", "content": (instructions or "").strip() or "-"}
        context = self._parts.context(
            [*passed[:lead], system, *dialogue], session=self.session, window=window, reserve=reserve, tools=tools
        )
        fitted, known, recalled = [], "", ""
        for body in CHAT.write(context.messages).items:
            origin, text = body.get(_ORIGIN), spoken(body)
            if origin is None and body["role"] == "system":
                known = text.removeprefix(system["content"]).strip()
            elif origin is None:
                fitted.append(self._format.write(body))
            elif text == spoken(bodies[origin]):
                fitted.append(given[origin])
            else:
                fitted.append(self._format.reword(given[origin], text))
            if origin == asked:
                recalled = "\n\n".join(blocks_in(text))
        return Fitted(fitted, known, recalled)

    def record(self, items: Sequence[T], *, first_id: str | None = None) -> None:
        """Store what is new in a history that the framework keeps, apart from system text and failed replies.

        `first_id` is a unique id of its first message, which tells a replayed first turn from a repeated one.
        """
        parts = self._parts
        if parts.place.private:
            return
        bodies = [_without_marks(body) for body in map(self._format.read, items) if _is_dialogue(body)]
        if not bodies:
            return
        end = tail(bodies, dict, _RECORDED_TURNS)
        if self.guard and self.erased():
            parts.erasures.discard(self.guard, self.session, parts.parse(end.bodies))
            return
        hashes = prefix_hashes((parts.place.owner, parts.place.namespace, self.session), bodies)
        if sum(body["role"] == "user" for body in bodies) > 1:
            self._add(self._unrecorded(bodies, end.omitted, hashes))
        else:
            if first_id and self._is_first_turn(first_id):
                bodies[0]["id"] = first_id
            if len(bodies) > 1 or not self._is_waiting(bodies[0]):
                self._add(bodies)
        parts.recorded.put(hashes[-1], self.session)

    def append(self, items: Sequence[T], native: Callable[[T], Any]) -> list[str]:
        """Store messages as new, for a framework that keeps its history here, and return their ids.

        `native` gives an object as JSON, which is kept in the `native` field if `write` would not restore it.
        """
        bodies = [self._with_native(item, native, always_new=True) for item in items]
        return self._add(bodies, transcript=False).ids

    def append_output(self, items: Sequence[T], native: Callable[[T], Any]) -> list[str]:
        """Like `append`, unless the run in hand has met an erasure. A reply that calls no tool ends the run."""
        erased = self.erased()
        last = self._format.read(items[-1]) if items else {}
        if last.get("role") == "assistant" and not last.get("tool_calls"):
            self.guard = None
        return [] if erased else self.append(items, native)

    def replace(self, items: Sequence[T], native: Callable[[T], Any]) -> list[str]:
        """Make these messages the whole session, and return their ids. Stored ones that they lack are retracted."""
        bodies = [self._with_native(item, native, always_new=False) for item in items]
        return self._add(bodies, transcript=True).ids

    def same(self, stored: Body, item: T) -> bool:
        """Say whether a stored message's body says what an object does, allowing for masking."""
        first, second = self._parts.parse([stored, _without_marks(self._format.read(item))])
        return first.digest == second.digest

    def _add(self, bodies: Sequence[Body], transcript: bool | None = None) -> Added:
        parts = self._parts
        return parts.write(Batch(parts.place, self.session, parts.parse(bodies), transcript))

    def _with_native(self, item: T, native: Callable[[T], Any], *, always_new: bool) -> Body:
        body = _without_marks(self._format.read(item))
        if always_new and body["role"] in INSTRUCTION_ROLES:  # which is otherwise skipped if it is empty, or a repeat
            body |= {"id": uuid.uuid4().hex, "content": body["content"] or " "}
        exact = native(item)
        return body if native(self._format.write(body)) == exact else body | {NATIVE: exact}

    def _unrecorded(self, bodies: list[Body], omitted: int, hashes: Sequence[int]) -> list[Body]:
        """Return the part of a history that may hold something new. The first `omitted` messages are older turns."""
        if omitted and self._parts.recorded.covers(hashes, omitted):
            end = bodies[omitted:]
            start = self._own_start(end)
            if start is not None:
                return end[start:]
        return bodies[self._own_start(bodies) :]

    def _is_waiting(self, question: Body) -> bool:
        """Say whether the session ends with this question, as it does when a run that failed is tried again."""
        last = self._parts.history.latest(self.session, 1)
        return bool(last) and last[0].digest == self._parts.parse(question)[0].digest

    def _is_first_turn(self, first_id: str) -> bool:
        """Say whether the session is empty, or began with this id. A history that was cut short has one turn too."""
        history = self._parts.history
        return not history.latest(self.session, 1) or history.has_id(first_id)

    def _own_start(self, bodies: Sequence[Body]) -> int | None:
        """Return where the session's part of a history starts, or None if the session holds no exchange of it.

        What comes before the session's first exchange is gone, or was never its own. Before any later exchange,
        messages that the session lacks are edits.
        """
        stored = self._parts.history.latest(self.session, len(bodies) + _EXTRA_SEARCHED)
        pairs = list(pairwise(message.digest for message in stored))
        held = set(pairs)
        if not held:
            return None
        for at, following in pairwise(at for at, body in enumerate(bodies) if _is_dialogue(body)):
            if bodies[at]["role"] != "user":
                continue
            question, reply = self._parts.parse([bodies[at], bodies[following]])
            if (question.digest, reply.digest) in held:
                return at if (question.digest, reply.digest) == pairs[0] else 0
        return None


def _is_dialogue(body: Body) -> bool:
    return body["role"] not in INSTRUCTION_ROLES and not body.get(FAILED)


def _without_marks(body: Body) -> Body:
    return {key: value for key, value in body.items() if key not in (UNSEEN, FAILED)}
