"""What each framework's adapter calls to fit the prompt and record what was said."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Any, Generic, NamedTuple, TypeVar

from bethink.integrations.convert import FAILED, UNSEEN
from bethink.integrations.erase_guard import EraseGuard
from bethink.records.messages import INSTRUCTION_ROLES, NATIVE, Body
from bethink.records.names import UserKey
from bethink.scope import Scope
from bethink.settings import Settings
from bethink.store import messages, users
from bethink.text.content import spoken

T = TypeVar("T")


class Tail(NamedTuple, Generic[T]):
    items: list[T]
    """The opening system text, and then the latest turns."""
    bodies: list[Body]
    whole: bool


def tail(items: Sequence[T], read: Callable[[T], Body], turns: int, tokens: int = 0) -> Tail[T]:
    """Take at least so many turns and tokens.

    It starts at a turn that it holds only once. A run of like turns would match the store at the wrong place.
    """
    front = list(takewhile(lambda body: body.get("role") in INSTRUCTION_ROLES, map(read, items)))
    start, bodies, turn, seen = len(items), list[Body](), list[str](), set[tuple[str, ...]]()
    while start > len(front):
        start -= 1
        bodies.append(body := read(items[start]))
        turn.append(text := _text(body))
        tokens -= len(text) // 4 + 7
        if body.get("role") == "user":
            turns, opening, turn = turns - 1, tuple(turn[-2:]), []
            if turns <= 0 and tokens <= 0 and opening not in seen:
                break
            seen.add(opening)
    return Tail([*items[: len(front)], *items[start:]], front + bodies[::-1], start == len(front))


def for_prompt(items: Sequence[T], read: Callable[[T], Body], settings: Settings, window: int) -> Tail[T]:
    """Take what a prompt could show verbatim."""
    return tail(items, read, settings.recent_turns * 3 // 2 + 2, min(settings.recent_tokens, window))


def _text(body: Body) -> str:
    """The message is not checked yet."""
    content = body.get("content")
    parts = isinstance(content, list) and all(isinstance(part, dict) for part in content)
    return spoken(body) if parts or isinstance(content, str) else ""


_ORIGIN = "origin"
_RECORDED_TURNS, _SLACK = 5, 1000


class MessageFormat(NamedTuple, Generic[T]):
    """How one framework spells a message."""

    read: Callable[[T], Body]
    write: Callable[[Body], T]
    """For a stored message that the framework has no object for."""
    reword: Callable[[T, str], T]
    """Copy it, with another text."""


class Fitted(NamedTuple, Generic[T]):
    items: list[T]
    """The framework's own objects, except for copies of those whose text had to change."""
    standing: str
    """The facts and summaries that belong after the system text, if there are any."""


@dataclass
class Bridge(Generic[T]):
    dialect: MessageFormat[T]
    scope: Scope
    session: str
    guard: EraseGuard | None = None
    """The run in hand. Nothing more of it is stored once an erasure has overtaken it."""

    @property
    def overtaken(self) -> bool:
        return bool(self.guard and self.guard.overtaken(self.scope))

    def begin(self) -> None:
        self.guard = EraseGuard.start(self.scope)

    def fit(
        self,
        items: Sequence[T],
        window: int,
        reserve: int,
        instructions: str | None = None,
        tools: Sequence[Mapping[str, Any]] = (),
        *,
        catch_up: bool = False,
    ) -> Fitted[T]:
        """With `catch_up`, earlier turns that memory has never seen are stored first, so that recall reaches them."""
        given, bodies, _ = for_prompt(items, self.dialect.read, self.scope._services.settings, window)
        *earlier, asked = [at for at, body in enumerate(bodies) if body["role"] == "user"] or [0]
        lead = next((at for at, body in enumerate(bodies) if body["role"] not in INSTRUCTION_ROLES), len(bodies))
        start = self._known_from(bodies) if earlier else None
        if catch_up and len(earlier) > 1 and start is None:
            self.record(items[: len(items) - len(given) + asked])
        passed = [body | {_ORIGIN: at} for at, body in enumerate(bodies)]
        dialogue = [body for body in passed[start or lead :] if body[_ORIGIN] > asked or not body.get(FAILED)]
        system = {"role": "system", "content": (instructions or "").strip() or "-"}
        context = self.scope.context(
            [*passed[:lead], system, *dialogue], session=self.session, window=window, reserve=reserve, tools=tools
        )
        fitted, standing = [], ""
        for body in context.messages:
            if (at := body.get(_ORIGIN)) is not None:
                same = (text := spoken(body)) == spoken(bodies[at])
                fitted.append(given[at] if same else self.dialect.reword(given[at], text))
            elif body["role"] == "system":
                standing = spoken(body).removeprefix(system["content"]).strip()
            else:
                fitted.append(self.dialect.write(body))
        return Fitted(fitted, standing)

    def record(self, items: Sequence[T], opening: str | None = None) -> None:
        """Store what is new in a history. The id of its `opening` tells a replayed first turn from a repeated one."""
        if self.scope.private:
            return
        end = tail(items, self.dialect.read, _RECORDED_TURNS)
        said = _said(end.bodies)
        if self.guard and self.overtaken:
            self.guard.disown(self.scope, self.session, said)
            return
        alone = sum(body["role"] == "user" for body in said) < 2
        start = None if alone else self._known_from(said)
        if start is None and not end.whole:
            said = _said([*map(self.dialect.read, items)])
            start = self._known_from(said)
        elif alone and said and opening and self._opens(opening):
            said[0]["id"] = opening
        self.scope.add(said[start:], session=self.session)

    def append(self, items: Sequence[T], native: Callable[[T], Any], *, whole: bool = False) -> list[str]:
        """For a framework that keeps its history here. What the view would lose is stored beside it."""
        bodies = []
        for item in items:
            body = _stored(self.dialect.read(item))
            if body["role"] in INSTRUCTION_ROLES and not whole:  # which `add` skips if it is empty, or a repeat
                body |= {"id": uuid.uuid4().hex, "content": body["content"] or " "}
            exact = native(item)
            bodies.append(body if native(self.dialect.write(body)) == exact else body | {NATIVE: exact})
        return self.scope.add(bodies, session=self.session, transcript=whole).ids

    def relay(self, items: Sequence[T], native: Callable[[T], Any]) -> list[str]:
        """Append what the run in hand has put out. A reply that calls no tool ends the run."""
        overtaken, last = self.overtaken, self.dialect.read(items[-1]) if items else {}
        if last.get("role") == "assistant" and not last.get("tool_calls"):
            self.guard = None
        return [] if overtaken else self.append(items, native)

    def _opens(self, id: str) -> bool:
        """Whether the session is empty, or began with this id. A history that was cut short has one turn too."""
        scope = self.scope
        with scope._services.database.connection() as connection:
            if not (head := users.head(connection, UserKey(scope.tenant, scope.user))):
                return True
            begun = messages.tail(connection, head.id, scope.namespace, self.session, 1)
            return not begun or bool(messages.by_key(connection, head.id, [id]))

    def _known_from(self, bodies: Sequence[Body]) -> int | None:
        """Find the first exchange that the session holds. What comes before was erased, or was never its own."""
        scope = self.scope
        with scope._services.database.connection() as connection:
            if not (head := users.head(connection, UserKey(scope.tenant, scope.user))):
                return None
            lines = messages.tail(connection, head.id, scope.namespace, self.session, len(bodies) + _SLACK)
        held = set(pairwise(line.digest for line in lines))
        places = [at for at, body in enumerate(bodies) if _lasts(body)]
        for at, following in pairwise(places if held else ()):
            pair = [bodies[at], bodies[following]]
            if pair[0]["role"] == "user" and tuple(message.digest for message in scope._parse(pair)) in held:
                return at
        return None


def _lasts(body: Body) -> bool:
    return body["role"] not in INSTRUCTION_ROLES and not body.get(FAILED)


def _said(bodies: Sequence[Body]) -> list[Body]:
    return [_stored(body) for body in bodies if _lasts(body)]


def _stored(body: Body) -> Body:
    return {key: value for key, value in body.items() if key not in (UNSEEN, FAILED)}
