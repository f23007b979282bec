"""Keeps a trace of each prompt. `context` only leaves a note, and a timer works it out and writes it."""

import functools
import itertools
import logging
import secrets
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import Connection

from bethink._process import ForkAware
from bethink.errors import BethinkError
from bethink.index.cache import Indexes
from bethink.index.index import Index
from bethink.quality import hit_rate
from bethink.quality.hit_rate import terms_in
from bethink.quality.prefixes import Prefixes
from bethink.records.filters import RecallFilters
from bethink.records.messages import Body
from bethink.records.names import FACT, ScopeKey, UserKey, key_in
from bethink.records.quality import STAGES
from bethink.records.results import Context
from bethink.records.times import DAY
from bethink.records.traces import PromptTrace, TurnKey, turn_id, turn_key
from bethink.store import traces, users
from bethink.store.database import Database
from bethink.store.traces import Waiting, packed, unpacked
from bethink.store.users import UserState
from bethink.text.content import searchable
from bethink.text.tokens import count_tokens

log = logging.getLogger("bethink")
SAVE_SECONDS = 5.0
_MOST_DRAFTS = 10_000
# A user exists from their first `add`, which comes after their first reply.
_FIRST_REPLY = 600 * 10**6
_TOKENS_AROUND_A_MESSAGE = 3


class TraceDraft(NamedTuple):
    """What `context` notes about one prompt, until it is worked into a trace and written."""

    key: TurnKey
    place: ScopeKey
    session: str
    epoch: int | None
    """None if the user did not exist yet."""
    seen: int
    prompt_trace: PromptTrace
    context: Context


class Tracer(ForkAware):
    """Collects traces in memory, and writes them every few seconds.

    A crash loses the last few seconds of traces. So does an erasure by another process, for that user.
    """

    def __init__(self, database: Database, indexes: Indexes, now: Callable[[], int], days: float) -> None:
        self._database, self._indexes, self._now = database, indexes, now
        self.lifetime = round(days * DAY)
        self._closed = False
        self.after_fork_in_child()
        super().__init__()

    def after_fork_in_child(self) -> None:
        """Start with fresh locks and state, since the parent's threads are not in this process."""
        self._lock, self._saving = threading.Lock(), threading.Lock()
        self._drafts: deque[TraceDraft] = deque(maxlen=_MOST_DRAFTS)
        self._timer: threading.Timer | None = None
        self._prefixes = Prefixes()
        # They tell apart the turns of one microsecond, in order within a process.
        self._numbers = itertools.count(secrets.randbits(30))

    def note(
        self, place: ScopeKey, session: str, index: Index | None, prompt_trace: PromptTrace, context: Context
    ) -> str | None:
        """Note a prompt for tracing. Return its turn's id, or None if tracing is off."""
        if not self.lifetime:
            return None
        key = TurnKey(self._now(), next(self._numbers) % 2**31)
        epoch, seen = (index.epoch, len(index.messages)) if index else (None, 0)
        # A caller may go on to append the reply to its list.
        built = replace(context, messages=list(context.messages))
        self._keep([TraceDraft(key, place, session, epoch, seen, prompt_trace, built)])
        return turn_id(place.owner, key)

    def withdraw(self, owner: UserKey, turn: str) -> None:
        """Take back the trace of a prompt that no model has answered."""
        key = turn_key(owner, turn)

        def remove(connection: Connection) -> None:
            if key and (head := users.head(connection, owner)):
                traces.withdraw(connection, head.id, key)

        with self._saving:
            drafts = self._take(lambda other: other == owner)[owner]
            self._keep(draft for draft in drafts if draft.key != key)
        if all(draft.key != key for draft in drafts):
            self._database.write(remove)

    def save(self) -> None:
        """Write this process's traces."""
        self._save(lambda _: True, ())

    def settle(self, tenant: str | None = None) -> None:
        """Write this process's traces, and judge the replies that have come to any process's traces."""
        with self._database.connection() as connection:
            owners = traces.owners_waiting(connection, tenant)
        self._save(lambda owner: tenant in (None, owner.tenant), owners)

    def settle_for(self, owner: UserKey) -> None:
        """Do as `settle` for one user."""
        self._save(lambda other: other == owner, [owner])

    def abandon(self, whose: Callable[[UserKey], bool]) -> None:
        """Drop the traces of the users whom `whose` picks, if they had no message when the prompt was built."""
        with self._saving:
            self._take(whose, only_first=True)

    def close(self) -> None:
        """Write the remaining traces, and stop the timer."""
        self._closed = True
        self.save()
        if self._timer:
            self._timer.cancel()

    def _keep(self, drafts: Iterable[TraceDraft]) -> None:
        with self._lock:
            self._drafts.extend(drafts)
            if self._drafts and not self._timer and not self._closed:
                self._timer = threading.Timer(SAVE_SECONDS, self._on_time)
                self._timer.daemon = True
                self._timer.start()

    def _on_time(self) -> None:
        with self._lock:
            self._timer = None
        self.save()

    def _take(self, wanted: Callable[[UserKey], bool], *, only_first: bool = False) -> dict[UserKey, list[TraceDraft]]:
        taken: defaultdict[UserKey, list[TraceDraft]] = defaultdict(list)
        with self._lock:
            for draft in [self._drafts.popleft() for _ in range(len(self._drafts))]:
                chosen = wanted(draft.place.owner) and not (only_first and draft.epoch is not None)
                (taken[draft.place.owner] if chosen else self._drafts).append(draft)
        return taken

    def _save(self, wanted: Callable[[UserKey], bool], others: Sequence[UserKey]) -> None:
        with self._saving:
            drafts, writes = self._take(wanted), {}
            for owner in {*drafts, *others}:
                try:
                    writes.update(self._prepare(owner, drafts.get(owner, [])))
                except Exception as error:  # the caller may have changed its messages since; the others' are saved
                    log.warning("traces were not saved: %s", error)
            try:
                if writes:  # users are locked in order, as other writers lock them
                    self._database.write(lambda connection: [writes[user](connection) for user in sorted(writes)])
            except BethinkError as error:
                log.warning("traces were not saved: %s", error)

    def _prepare(self, owner: UserKey, drafts: list[TraceDraft]) -> dict[int, Callable[[Connection], None]]:
        """Work out one user's rows outside any transaction, and return what writes them."""
        now = self._now()
        with self._database.connection() as connection:
            head = users.head(connection, owner)
            if not head or head.name is None:
                self._keep(draft for draft in drafts if now < draft.key.at + _FIRST_REPLY)
                return {}
            untouched = any(draft.epoch is None for draft in drafts) and not traces.ever_removed(connection, head.id)
            drafts = [draft for draft in drafts if draft.epoch == head.epoch or (draft.epoch is None and untouched)]
            old = traces.waiting(connection, head.id)
            new = [_waiting(draft) for draft in drafts]
            found = hit_rate.links(connection, head.id, [*old, *new], now)
            bodies = hit_rate.replies(connection, head.id, found)
        if not (drafts or found):
            return {}
        index = self._indexes.current(owner, now)
        if not index or index.epoch != head.epoch:
            return {}
        rows = [self._row(draft, index) for draft in drafts]
        outcomes = {}
        for trace in (*old, *new):
            key = TurnKey(trace.at, trace.number)
            if link := found.get(key):
                _, reply = link
                outcomes[key] = hit_rate.judged(index, trace, link, None if reply is None else bodies.get(reply))
        still = [_storable(trace, index) for trace in new if (trace.at, trace.number) not in found]
        return {head.id: functools.partial(self._write, head, rows, still, outcomes)}

    def _write(
        self,
        head: UserState,
        rows: list[dict[str, Any]],
        still: list[Waiting],
        outcomes: dict[TurnKey, dict[str, Any]],
        connection: Connection,
    ) -> None:
        if traces.epoch_held(connection, head.id) != head.epoch:
            return
        traces.add(self._database, connection, head.id, rows)
        traces.wait(connection, head.id, still)
        traces.settle(connection, head.id, outcomes)
        if answers := {outcome["reply"] for outcome in outcomes.values()} - {None}:
            traces.disown(connection, head.id, answers, min(outcomes).at - hit_rate.PATIENCE)

    def _row(self, draft: TraceDraft, index: Index) -> dict[str, Any]:
        prompt_trace, report, user = draft.prompt_trace, draft.context.report, index.user
        with index.lock:
            absent = index.allowed(draft.place.namespace, RecallFilters()) & ~index.messages.note
            absent[draft.seen :] = absent[list(prompt_trace.shown)] = False
            history = int(index.messages.tokens[absent].sum()) + _TOKENS_AROUND_A_MESSAGE * int(absent.sum())
        memory = sum(report.sections[name] for name in ("facts", "summaries", "memory"))
        keys = [*(key_in(hit.id, user) for hit in report.hits), *(key_in(fact, user, FACT) for fact in report.facts)]
        thread = (user, index.epoch, draft.place.namespace, draft.session)
        repeated = self._prefixes.repeated_share(thread, draft.context.tools, draft.context.messages)
        return draft.key._asdict() | {
            "namespace": draft.place.namespace,
            "session": draft.session,
            "expires": draft.key.at + self.lifetime,
            "asked": prompt_trace.asked,
            "verbatim": min(prompt_trace.shown, default=None),
            "recalled": packed(dict.fromkeys(key[0] for key in keys if key)) or None,
            "tokens": sum(report.sections.values()),
            "cached": round(repeated * draft.context.tokens),
            "memory": memory,
            "saved": history + _tokens(prompt_trace.left_out) - _tokens(prompt_trace.clipped) - memory,
            "timings": packed(min(round(report.timings[stage] * 1000), 2**32 - 1) for stage in STAGES),
        }


def _waiting(draft: TraceDraft) -> Waiting:
    prompt_trace = draft.prompt_trace
    given, offered = (
        terms_in(map(searchable, (*prompt_trace.unstored, *prompt_trace.clipped))),
        terms_in(prompt_trace.memory),
    )
    where = (draft.place.namespace, draft.session, prompt_trace.asked, draft.seen, prompt_trace.digest)
    return Waiting(
        draft.key.at, draft.key.number, *where, packed(prompt_trace.shown), given.tobytes(), offered.tobytes()
    )


def _storable(trace: Waiting, index: Index) -> Waiting:
    """What the caller sent is unmasked and may never be stored, so only terms that the store has already are kept."""
    given = unpacked(trace.given)
    with index.lock:
        return trace._replace(given=given[index.postings.frequencies(given) > 0].tobytes())


def _tokens(bodies: Sequence[Body]) -> int:
    return sum(count_tokens(searchable(body)) + 1 + _TOKENS_AROUND_A_MESSAGE for body in bodies)
