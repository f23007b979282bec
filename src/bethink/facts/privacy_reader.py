"""Carries out what a user asks for in conversation: to forget something, or to keep something private."""

import re
from collections.abc import Callable, Collection

from bethink.extract.rules.extractor import RuleExtractor
from bethink.extract.slots import USER
from bethink.facts.state import StatementLog
from bethink.facts.statement_factory import Draft
from bethink.facts.turns import TurnHistory, words_of
from bethink.facts.withdraw import facts_to_withdraw, is_about_last_turn
from bethink.records.claims import Claim
from bethink.records.messages import Source
from bethink.records.statements import PARTLY, PRIVATE, PRIVATE_SESSION, TOPIC, Key, Statement
from bethink.records.times import DAY
from bethink.text.content import spoken
from bethink.text.privacy import find_private_request

_LONGEST_HIDDEN = 500
_TAG = re.compile(r"</?[\w-]{1,40}>")


class PrivacyReader:
    """Withdraws facts from `statement_log`, and adds the "forgetting" statements that keep messages out of recall.

    `find_reset` returns the statements that resets hide. A request reaches them too, or `undo` would defeat it.
    """

    def __init__(
        self,
        statement_log: StatementLog,
        extractor: RuleExtractor,
        history: TurnHistory,
        find_reset: Callable[[], list[Statement]],
    ) -> None:
        self.withdrawn_unseen: list[Key] = []
        """The withdrawn statements that a reset hides, which are not in the log."""
        self._log = statement_log
        self._extractor = extractor
        self._history = history
        self._find_reset = find_reset
        self._session_requests: list[Statement] | None = None

    def is_in_private_session(self, message: Source) -> bool:
        """Return whether a request to keep the whole conversation private covers `message`.

        Such a request holds for a day, since an application may use one session for ever.
        """
        if self._session_requests is None:
            statements = self._log.statements.values()
            self._session_requests = [s for s in statements if s.kind == "forgetting" and s.slot == PRIVATE_SESSION]
        return any(
            (request.namespace, request.session) == (message.namespace, message.session)
            and (message.role != "user" or request.speaker == message.name)
            and request.at <= message.at < request.at + DAY
            for request in self._session_requests
        )

    def hide_message(self, draft: Draft) -> None:
        """Hide a message of a private session and, if it is a user's, later echoes of its words."""
        _hide(draft, PRIVATE, draft.said.text if draft.message.role == "user" else "")

    def read_private_spans(self, draft: Draft) -> None:
        """Note what was said in private, so that its echoes are hidden, and hide what else the request covers."""
        message = draft.message
        whole = spoken(message.body)
        private = "\n".join(whole[span.start : span.end] for span in message.spans if span.kind == "private")
        extent, words = find_private_request(private) or ("message", _TAG.sub(" ", private))
        _hide(draft, PRIVATE_SESSION if extent == "session" else PRIVATE, words, partly=bool(draft.said.text.strip()))
        request = self._extractor.forget_request(private)
        if request:
            self.forget(draft, request)
        if extent == "previous":
            turn = self._history.previous_own_turn(message)
            if turn:
                self._hide_turns(draft, [turn])
        elif extent == "session":
            self._session_requests = None
            self._hide_turns(draft, list(self._history.earlier_own_turns(message)))

    def forget(self, draft: Draft, request: str) -> None:
        """Withdraw the facts that `request` is about. If there are none, hide the turn or the topic that it names."""
        just_stated = [s.key for s in self._history.just_stated(draft.message, self._log.statements.values())]
        withdrawn = self._withdrawals(self._log, draft, request, just_stated)
        unseen = self._withdrawals_behind_resets(draft, request, just_stated)
        self._log.put(withdrawn)
        self.withdrawn_unseen += unseen
        if withdrawn or unseen:
            _hide_request(draft)
        if is_about_last_turn(request):
            turn = None if withdrawn else self._history.previous_own_turn(draft.message)
            if turn:
                _hide_request(draft)
                self._hide_turns(draft, [turn])
        elif not withdrawn and not unseen:
            _hide(draft, TOPIC, request)

    def _withdrawals(
        self, log: StatementLog, draft: Draft, request: str, just_stated: Collection[Key]
    ) -> list[Statement]:
        facts = facts_to_withdraw(
            request,
            speaker=draft.message.name or USER,
            fact_state=log.fact_state(draft.message.namespace, draft.now),
            just_stated=just_stated,
            states_value=self._extractor.states_value(request),
        )
        return [statement._replace(state="withdrawn") for fact in facts for statement in fact.support]

    def _withdrawals_behind_resets(self, draft: Draft, request: str, just_stated: Collection[Key]) -> list[Key]:
        reset = self._find_reset()
        if not reset:
            return []
        whole_log = StatementLog(self._log.holder, [*self._log.statements.values(), *reset])
        withdrawn = self._withdrawals(whole_log, draft, request, just_stated)
        return [statement.key for statement in withdrawn if statement.key not in self._log.statements]

    def _hide_turns(self, draft: Draft, turns: list[Source]) -> None:
        """Hide earlier turns, and withdraw the facts that the user stated in them."""
        seqs = {turn.seq for turn in turns}
        facts = [s for s in self._log.statements.values() if s.seq in seqs and s.kind == "fact"]
        self._log.put([fact._replace(state="withdrawn") for fact in facts if fact.source == "user" and fact.value])
        for turn in turns:
            _hide(draft, PRIVATE, words_of(turn), about=turn)


def _hide(draft: Draft, slot: str, words: str, *, partly: bool = False, about: Source | None = None) -> None:
    draft.add_forgetting(Claim(PARTLY if partly else "", slot, words[:_LONGEST_HIDDEN], ""), about=about)


def _hide_request(draft: Draft) -> None:
    """Hide the request itself, which may repeat what is to be forgotten."""
    _hide(draft, slot="", words="")
