"""Memory's part in one chat: fitting the prompt, and recording what was said. Every method blocks."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bethink.intake.parsing import parse_messages
from bethink.integrations import tails
from bethink.integrations.recognising import Answers, Placed, placed
from bethink.models.chat import OverflowRefusal
from bethink.models.counters import Counter
from bethink.records.messages import INSTRUCTION_ROLES, Body
from bethink.records.names import Owner
from bethink.records.results import Context
from bethink.records.times import zone_named
from bethink.scope import Scope
from bethink.store import conversations, users
from bethink.store.users import Head
from bethink.text.content import text_field

_PLAUSIBLE = 3
"""Usage beyond this many times our count is the provider's own additions, such as search results."""


@dataclass
class Window:
    """A model's limits and token counter, which its server's answers may correct."""

    window: int
    reserve: int
    counter: Counter

    def reserving(self, asked: object) -> int:
        """Clients often ask for a longer reply than a small window could hold, so it gets half at most."""
        return min(asked if isinstance(asked, int) and asked > 0 else self.reserve, self.window // 2)


@dataclass
class Exchange:
    answers: Answers
    scope: Scope
    request: Body
    profile: Window
    session: str | None
    transcript: bool | None
    retried: bool
    """The client says that it has sent this request before."""
    brief: bool = False
    """Read only the end of a long transcript, provided that a session goes on there."""

    context: Context = field(init=False)
    place: Placed = field(init=False)
    _head: Head | None = field(init=False)

    def __post_init__(self) -> None:
        request, self._window = self.request, self.profile.window
        self._reserve = self.profile.reserving(request.get("max_completion_tokens") or request.get("max_tokens"))
        self._services = self.scope._services

    def open(self) -> None:
        self._began, messages = self._services.micros(), self.request["messages"]
        end = tails.for_prompt(messages, dict, self._services.settings, self._window) if self.brief else None
        if not (end and not end.whole and self._locate(end.items).goes_on):
            self._locate(messages)
        self._fit()

    def _locate(self, messages: Sequence[Body]) -> Placed:
        services, scope = self._services, self.scope
        # A client's ids may repeat across conversations, where the library would see a conflict.
        self._messages = [{key: value for key, value in m.items() if key != "id"} for m in messages]
        self._dialogue = [message for message in self._messages if message.get("role") not in INSTRUCTION_ROLES]
        parsed = parse_messages(self._messages, zone_named("UTC"), services.settings.max_message_bytes, services.mask)
        dialogue = [message for message in parsed if message.role not in INSTRUCTION_ROLES]
        self._sameness = hash((scope.tenant, scope.user, scope.namespace, self.session, *(m.digest for m in dialogue)))
        earlier = self.answers.take(self._sameness)
        again = earlier if self.retried else None
        with services.database.connection() as connection:
            self._head = users.head(connection, Owner(scope.tenant, scope.user))
            self.place = placed(connection, self._head, scope.namespace, dialogue, again or self.session)
        self._again = bool(again) and self.place.answered
        if self.session and self.transcript is not None:
            self.place = self.place._replace(transcript=self.transcript)
        return self.place

    def refit(self, refusal: OverflowRefusal) -> None:
        """Take the server's word for its window and its count. If it gives neither, aim a quarter lower."""
        counted, stated = refusal.prompt_tokens, refusal.window
        learned = self.observe(counted) and isinstance(counted, int) and counted > self.context.tokens
        if isinstance(stated, int) and 0 < stated < self._window:
            self.profile.window = self._window = stated
            self._reserve = min(self._reserve, stated // 2)
        elif not learned:
            self._window = self._reserve + self.context.tokens * 3 // 4
        self._fit()

    def observe(self, prompt_tokens: object) -> bool:
        """A model's counter serves every user, so it learns only from plain text. Says whether it did."""
        context = self.context
        if not isinstance(prompt_tokens, int) or not 0 < prompt_tokens < _PLAUSIBLE * context.tokens:
            return False
        if plain := not _has_attachments(context.messages):
            self.profile.counter.observe(context.messages, context.tools, prompt_tokens)
        return plain

    def record(self, reply: Body | None) -> None:
        """With no reply, as when it was cut off, only what the client sent is kept. System text never is."""
        place, again = self.place, self._again
        if self._erased_meanwhile() or (not reply and (place.waiting or again)):
            return
        origin = {conversations.RELAYED: self.request["model"]}
        replies = [reply | {"metadata": origin}] if reply else []
        if again:
            self.scope.regenerate(replies, session=place.session)
        else:
            self.scope.add([*self._dialogue, *replies], session=place.session, transcript=place.transcript)
        if reply and len(self._dialogue) == 1:
            self.answers.put(self._sameness, place.session)

    def _fit(self) -> None:
        request, place = self.request, self.place
        form = request.get("response_format")
        schemas = [*(request.get("tools") or ()), *(request.get("functions") or ()), *([form] if form else ())]
        self.context = self.scope.context(
            self._messages,
            session=place.session,
            window=self._window,
            reserve=self._reserve,
            tools=schemas,
            transcript=place.transcript,
            counter=self.profile.counter,
        )

    def _erased_meanwhile(self) -> bool:
        """The reply may repeat what was erased while it was being written."""
        if not (seen := self._head):
            return False
        with self._services.database.connection() as connection:
            head = users.numbered(connection, seen.id)
            changed = not head or head.epoch != seen.epoch
            return changed and conversations.erased_since(connection, seen.id, self._began)


def _has_attachments(messages: Sequence[Body]) -> bool:
    lists = (content for message in messages if isinstance(content := message.get("content"), list))
    return any(not text_field(part) for parts in lists for part in parts)
