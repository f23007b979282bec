"""Memory's part in one chat completion: fitting the prompt, and recording what was said."""

from collections.abc import Sequence

from bethink.conversations.scope_parts import ScopeParts
from bethink.conversations.transcripts import prefix_hashes, prompt_tail
from bethink.conversations.window import ModelWindow
from bethink.errors import BudgetError, InputError
from bethink.ingest.writer import Batch, Mode
from bethink.models.chat import overflow_in
from bethink.records.messages import INSTRUCTION_ROLES, RELAYED, Body, Incoming
from bethink.records.results import Added, Context

_MOST_REFITS = 4


class Exchange:
    """One chat completion request and its reply. Made by `Scope.exchange`. Every method blocks."""

    session: str
    """The session that the request names, or that it was recognised to continue."""
    context: Context
    """The fitted prompt. Send its `messages` in place of the request's."""

    def __init__(
        self,
        parts: ScopeParts,
        request: Body,
        window: ModelWindow,
        *,
        session: str | None,
        transcript: bool | None,
        retried: bool,
    ) -> None:
        messages = request.get("messages") if isinstance(request, dict) else None
        if not isinstance(messages, list | tuple) or not all(isinstance(message, dict) for message in messages):
            raise InputError("the request must be a dict whose `messages` is a list of OpenAI messages")
        self._parts = parts
        self._request = request
        self._model_window = window
        reserve = window.reserve_for(request.get("max_completion_tokens") or request.get("max_tokens"))
        self._window = ModelWindow(window.window, reserve, window.counter or parts.counter)
        self._named = session
        self._transcript = transcript if session else None
        self._retried = retried
        self._refits = 0
        self._stored_request: Added | None = None
        self._guard = parts.erasures.start()
        self._hashes = prefix_hashes((parts.place.owner, parts.place.namespace, session), messages)
        if not self._read_end(messages):
            self._read(messages)
        self._fit()

    def refit(self, status: int, message: str, body: object = None) -> bool:
        """Take a server's error: its HTTP status, its text, and its `error` object.

        If the prompt was too long, make `context` shorter and return True: send it again. Otherwise return False.
        """
        refusal = overflow_in(status, message, body)
        if refusal is None or self._refits == _MOST_REFITS:
            return False
        self._refits += 1
        # A guess holds for this exchange alone. What the server states holds for the model.
        if self._window.shrink(self.context, refusal):
            self._model_window.window = self._window.window
        try:
            self._fit()
        except BudgetError:  # the server's own refusal says it best
            return False
        return True

    def observe(self, prompt_tokens: object) -> None:
        """Learn from the size that the server reported for the prompt."""
        self._window.observe(self.context, prompt_tokens)

    def record(self, reply: Body | None = None) -> None:
        """Store what is new in the request, and the reply. System text is never stored.

        With no reply, only the request is kept, and the reply may follow in a second call. Nothing is stored if
        anything of the user's has been erased since the exchange began.
        """
        parts = self._parts
        replies = parts.parse(reply | {"metadata": {RELAYED: self._request.get("model", "")}}) if reply else []
        if parts.erasures.erased_since(self._guard):
            parts.erasures.discard(self._guard, self.session, [*self._dialogue, *replies])
            return
        if not self._replaces_reply:
            self._write(replies)
        elif replies:
            parts.write(Batch(parts.place, self.session, replies, "regenerate"))
        if parts.place.private:
            return
        if self._hashes:
            parts.recorded.put(self._hashes[-1], self.session)
        if replies and len(self._dialogue) == 1:
            parts.answered.put(self._request_hash, self.session)

    def _write(self, replies: list[Incoming]) -> None:
        if self._stored_request and not replies:
            return
        mode: Mode = "relayed" if self._transcript is None else self._transcript
        messages = [*self._dialogue, *replies]
        added = self._parts.write(Batch(self._parts.place, self.session, messages, mode, request=self._stored_request))
        if added.stored and not replies:
            self._stored_request = added

    def _read_end(self, messages: Sequence[Body]) -> bool:
        """Read only the end of a long transcript, and say whether that is enough.

        It is if the rest has been recorded unchanged, and the end goes on from where its session stops.
        """
        if self._transcript is not None:
            return False
        end = prompt_tail(messages, dict, self._parts.settings, self._window.window)
        return end.omitted > 0 and self._parts.recorded.covers(self._hashes, end.omitted) and self._read(end.items)

    def _read(self, messages: Sequence[Body]) -> bool:
        """Check the messages and find their session. Say whether they go on from where it stops."""
        parts = self._parts
        # A client's ids may repeat across conversations, where `add` would see a conflict.
        self._messages = parts.parse([{key: value for key, value in m.items() if key != "id"} for m in messages])
        self._dialogue = [message for message in self._messages if message.role not in INSTRUCTION_ROLES]
        digests = [message.digest for message in self._dialogue]
        self._request_hash = hash((parts.place.owner, parts.place.namespace, self._named, *digests))
        # Every attempt takes the entry, so that the retry of a real repeat that failed finds none.
        answered_in = parts.answered.take(self._request_hash)
        retried_in = answered_in if self._retried else None
        match = parts.history.find_session(self._dialogue, retried_in or self._named)
        self.session = match.session
        self._replaces_reply = retried_in is not None and match.answered
        return match.continues

    def _fit(self) -> None:
        request = self._request
        schemas = [*(request.get("tools") or ()), *(request.get("functions") or ())]
        if request.get("response_format"):
            schemas.append(request["response_format"])
        self.context = self._parts.context(
            self._messages,
            session=self.session,
            window=self._window.window,
            reserve=self._window.reserve,
            tools=schemas,
            transcript=self._transcript,
            counter=self._window.counter,
        )
