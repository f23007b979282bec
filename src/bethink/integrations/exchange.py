"""Memory's part in one chat: fitting the prompt, and recording what was said. Every method blocks."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bethink.ingest.dedup import Resends
from bethink.ingest.writer import Mode
from bethink.integrations import adapter
from bethink.integrations.erase_guard import EraseGuard
from bethink.integrations.limits import Window
from bethink.integrations.sessions import Answers, Placed, placed
from bethink.models.chat import OverflowRefusal
from bethink.records.messages import INSTRUCTION_ROLES, RELAYED, Body
from bethink.records.names import UserKey
from bethink.records.results import Context
from bethink.scope import Scope
from bethink.store import users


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

    def __post_init__(self) -> None:
        request, profile = self.request, self.profile
        reserve = profile.reserving(request.get("max_completion_tokens") or request.get("max_tokens"))
        self._limits = Window(profile.window, reserve, profile.counter)
        self._services = self.scope._services
        self._stated = self.transcript if self.session else None

    def open(self) -> None:
        self._guard, messages = EraseGuard.start(self.scope), self.request["messages"]
        end = adapter.for_prompt(messages, dict, self._services.settings, self._limits.window) if self.brief else None
        if not (end and not end.whole and self._locate(end.items).goes_on):
            self._locate(messages)
        self._fit()

    def _locate(self, messages: Sequence[Body]) -> Placed:
        services, scope = self._services, self.scope
        # A client's ids may repeat across conversations, where the library would see a conflict.
        self._messages = scope._parse([{key: value for key, value in m.items() if key != "id"} for m in messages])
        self._dialogue = dialogue = [message for message in self._messages if message.role not in INSTRUCTION_ROLES]
        self._sameness = hash((scope.tenant, scope.user, scope.namespace, self.session, *(m.digest for m in dialogue)))
        earlier = self.answers.take(self._sameness)
        again = earlier if self.retried else None
        with services.database.connection() as connection:
            head = users.head(connection, UserKey(scope.tenant, scope.user))
            resends = head and Resends(connection, head, scope.namespace, "relaying", services.micros())
            self.place = placed(resends, dialogue, again or self.session)
        self._again = bool(again) and self.place.answered
        return self.place

    def refit(self, refusal: OverflowRefusal) -> None:
        """A guess holds for this chat alone. What the server states holds for the model."""
        if self._limits.shrink(self.context, refusal):
            self.profile.window = self._limits.window
        self._fit()

    def observe(self, prompt_tokens: object) -> None:
        self._limits.observe(self.context, prompt_tokens)

    def record(self, reply: Body | None) -> None:
        """With no reply, as when it was cut off, only what the client sent is kept. System text never is."""
        place, again = self.place, self._again
        if self._guard.overtaken(self.scope):
            self._guard.disown(self.scope, place.session, [*(m.sent for m in self._dialogue), *filter(None, [reply])])
            return
        if not reply and again:
            return
        origin = {RELAYED: self.request["model"]}
        replies = [reply | {"metadata": origin}] if reply else []
        if again:
            self.scope.regenerate(replies, session=place.session)
        else:
            mode: Mode = "relayed" if self._stated is None else self._stated
            self.scope._add([*self._dialogue, *replies], place.session, mode, None)
        if reply and len(self._dialogue) == 1:
            self.answers.put(self._sameness, place.session)

    def _fit(self) -> None:
        request, place = self.request, self.place
        form = request.get("response_format")
        schemas = [*(request.get("tools") or ()), *(request.get("functions") or ()), *([form] if form else ())]
        self.context = self.scope.context(
            self._messages,
            session=place.session,
            window=self._limits.window,
            reserve=self._limits.reserve,
            tools=schemas,
            transcript=self._stated,
            counter=self.profile.counter,
        )
