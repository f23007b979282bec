"""Memory's part in one call to a chat model: fitting the prompt, and recording what was said."""

from collections.abc import Sequence
from dataclasses import replace

from bethink.conversations.held import NO_QUESTION, with_memory_only
from bethink.conversations.references import provider_ids
from bethink.conversations.scope_parts import ScopeParts
from bethink.conversations.transcripts import prefix_hashes, prompt_tail
from bethink.conversations.window import ModelWindow
from bethink.errors import BudgetError
from bethink.ingest.validation import listed
from bethink.ingest.writer import Batch, Mode
from bethink.models.overflow import overflow_in
from bethink.protocols import RESPONSES, Codec
from bethink.protocols.reasoning import demands_reasoning, refuses_reasoning, without_reasoning
from bethink.protocols.values import without
from bethink.records.messages import INSTRUCTION_ROLES, PROVIDER_IDS, RELAYED, Body, Incoming
from bethink.records.results import Added, Context
from bethink.text.content import spoken, to_json

_MOST_REFITS = 4


class Exchange:
    """One request to a chat model, and its reply. Made by `Scope.exchange`. Every method blocks."""

    session: str
    """The session that the request names, or that it was recognised to continue."""
    request: Body
    """The request with the fitted prompt. Send it in place of the original."""
    context: Context
    """The fitted prompt, with its size and its report."""
    window: ModelWindow
    """The limits that it was fitted to."""

    def __init__(
        self,
        parts: ScopeParts,
        codec: Codec,
        request: Body,
        window: ModelWindow | None,
        *,
        session: str | None,
        transcript: bool | None,
        retried: bool,
        trace: bool,
    ) -> None:
        prompt = codec.prompt_of(request)
        self._parts, self._codec, self._original = parts, codec, request
        self._system = prompt.system
        self._model_window = window = window or ModelWindow.of(str(request.get("model", "")))
        reserve = window.reserve_for(codec.max_tokens(request))
        self.window = replace(window, reserve=reserve, counter=window.counter or parts.counter)
        self._held = codec.holds_history(request)
        self._named = session or (parts.references.session_of(request) if codec is RESPONSES else None)
        self._transcript = transcript if session and not self._held else None
        self._retried, self._trace = retried, trace
        self._refits = 0
        self._fills_reasoning = False
        self._stored_request: Added | None = None
        self._guard = parts.erasures.start()
        if codec is RESPONSES and not self._held:
            prompt = prompt._replace(items=parts.references.resolve(prompt.items))
        messages = codec.read(prompt)
        self._hashes = prefix_hashes((parts.place.owner, parts.place.namespace, self._named), messages)
        if not self._read_end(messages):
            self._read(messages)
        self._fit()

    def refit(self, status: int, message: str, body: object = None) -> bool:
        """Take a server's error: its HTTP status, its text, and its `error` object.

        If the prompt was too long, or its reasoning was refused, mend `request` and return True: send it again.
        Otherwise return False.
        """
        self._refits += 1
        may_retry = self._refits <= _MOST_REFITS
        if may_retry and status in (400, 404) and self._mend_reasoning(message):
            return True
        self.abandon()
        refusal = overflow_in(status, message, body)
        if refusal is None or self._held or not may_retry:
            return False
        # A guess holds for this exchange alone. What the server states holds for the model.
        if self.window.shrink(self._fitted, refusal, self._codec.max_tokens(self.request)):
            self._model_window.window, self._model_window.source = self.window.window, "refusal"
        try:
            self._fit()
        except BudgetError:  # the server's own refusal says it best
            return False
        return True

    def abandon(self) -> None:
        """Say that the model gave no reply to the prompt, which then counts in no quality measure."""
        if self.context.turn:
            self._parts.untrace(self.context.turn)
            self.context = replace(self.context, turn=None)

    def observe(self, prompt_tokens: object) -> bool:
        """Learn from the size that the server reported for the prompt. Return True if it cut the prompt short."""
        if self._held or self._codec.may_be_shortened(self._original):
            return False
        if self._model_window.notice_cut(self._fitted, prompt_tokens):
            return True
        self.window.observe(self._fitted, prompt_tokens)
        return False

    def record(self, reply: Body | None = None) -> None:
        """Store what is new in the request, and the reply. System text is never stored.

        `reply` is the assistant's message, or a whole response. With none, only the request is kept, and the reply may
        follow in a second call. Nothing is stored if anything of the user's has been erased since the exchange began.
        """
        parts = self._parts
        replies = parts.parse(self._read_reply(listed(reply)[0])) if reply else []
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

    def _read_reply(self, reply: Body) -> Body:
        body = self._codec.read_reply(reply)
        # Some servers repeat the start that they were given, and some only go on from it.
        if self._prefill and not spoken(body).startswith(self._prefill):
            body = body | {"content": self._prefill + spoken(body)}
        ids = provider_ids(reply)
        return body | {"metadata": {RELAYED: self._original.get("model", "")} | ({PROVIDER_IDS: ids} if ids else {})}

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
        if self._transcript is not None or self._held:
            return False
        end = prompt_tail(messages, dict, self._parts.settings, self.window.window)
        return end.omitted > 0 and self._parts.recorded.covers(self._hashes, end.omitted) and self._read(end.items)

    def _read(self, messages: Sequence[Body]) -> bool:
        """Check the messages and find their session. Say whether they go on from where it stops."""
        parts = self._parts
        # A client's ids may repeat across conversations, where `add` would see a conflict.
        self._messages = parts.parse([without(message, "id") for message in messages])
        self._dialogue = [message for message in self._messages if message.role not in INSTRUCTION_ROLES]
        is_prefilled = bool(self._dialogue) and self._codec.is_prefill(self._dialogue[-1].sent)
        self._prefill = spoken(self._dialogue.pop().sent) if is_prefilled else ""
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
        if self._held:
            lead = 1 if self._system else 0
            self._fitted = with_memory_only(self._messages[:lead], self._messages[lead:], self._context)
        else:
            self._fitted = self._context(self._messages)
        self._write_request()

    def _context(self, messages: Sequence[Incoming | Body]) -> Context:
        return self._parts.context(
            messages,
            session=self.session,
            window=self.window.window,
            reserve=self.window.reserve,
            tools=self._codec.schemas(self._original),
            transcript=self._transcript,
            counter=self.window.counter,
            model=self._original.get("model"),
            trace=self._trace and messages[-1] is not NO_QUESTION,
        )

    def _write_request(self) -> None:
        bodies = [self._mended(body) if body["role"] == "assistant" else body for body in self._fitted.messages]
        prompt = self._codec.write(bodies, self._system)
        self.context = replace(self._fitted, messages=prompt.items, system=prompt.system)
        self.request = self._codec.with_prompt(self._original, prompt)
        most = self.window.reply_limit(self._fitted, self._codec.max_tokens(self._original))
        if most and not self._held:
            self.request = self._codec.with_max_tokens(self.request, most)

    def _mend_reasoning(self, error: str) -> bool:
        """Do as a server's error asks about the replies' reasoning, and say whether that has changed the request."""
        refused = self.request
        if demands_reasoning(error):
            self._fills_reasoning = True
        elif refuses_reasoning(error):
            for body in self._fitted.messages:
                if body.get("tool_calls"):
                    self._parts.refused.put(self._step_hash(body), self.session)
        else:
            return False
        self._write_request()
        return self.request != refused

    def _mended(self, reply: Body) -> Body:
        if reply.get("tool_calls") and self._step_hash(reply) in self._parts.refused:
            reply = without_reasoning(reply)
        return {"reasoning_content": ""} | reply if self._fills_reasoning else reply

    def _step_hash(self, reply: Body) -> int:
        return hash((self._parts.place.owner, to_json(reply)))
