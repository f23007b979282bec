"""The pass that reads new messages by rule, summarises them, and queues the slower work that they call for.

It keeps a cursor for each user and not a job for each message, so that `add` writes nothing more for it.
"""

import functools
import logging
import threading
import time
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from bethink._process import ForkAware
from bethink.errors import StoreError
from bethink.facts.cache import before
from bethink.facts.triggers import Schedule, Trigger, windows
from bethink.facts.writer import FactChange, FactWriter
from bethink.records.messages import NO_SESSION, Source
from bethink.records.names import UserKey
from bethink.settings import Settings
from bethink.store import messages, statements, summaries, users
from bethink.store.audit import Event
from bethink.store.jobs import Queue
from bethink.store.summaries import Thread
from bethink.store.users import Outdated, UserState
from bethink.summaries.summariser import Summariser

log = logging.getLogger("bethink")
_BATCH, _USERS = 500, 10_000
# Naming an LLM for an old store must not send its whole history there unasked.
_MOST_UNREAD = 200
_REST_SECONDS = 30


class Learner(ForkAware):
    """Reads each user's new messages for facts and cases, and keeps their summaries current."""

    def __init__(
        self, fact_writer: FactWriter, settings: Settings, verifying: Queue, extracting: Sequence[Queue]
    ) -> None:
        self._fact_writer, self._database = fact_writer, fact_writer.database
        self._every = settings.summary_turns
        self._verifying, self._extracting = verifying, extracting
        self.after_fork_in_child()
        super().__init__()

    def after_fork_in_child(self) -> None:
        """Start with fresh locks and state, since the parent's threads are not in this process."""
        self._lock = threading.Lock()
        self._resting: dict[int, float] = {}

    def run(self, deadline: float) -> int:
        """Read what has been added so far, a batch for each user in turn. Return how many messages are left."""
        goals = self._goals()
        left: dict[int, int] = {}
        while goals:
            for user, goal in list(goals.items()):
                left[user] = max(goal - self._step(user, goal), 0)
                if not left[user]:
                    del goals[user]
                if goals and time.monotonic() >= deadline:
                    return sum(left.get(user, 1) for user in goals)
        return 0

    def share(self, deadline: float) -> bool:
        """Read a batch for each user whom no other process is reading. Return whether there is more to do now."""
        more = False
        for user, goal in self._goals().items():
            if self._resting.get(user, 0) > time.monotonic():
                continue
            self._resting.pop(user, None)
            try:
                more |= self._take_turn(user, goal)
            except Exception as error:
                if type(error) is StoreError:  # the database itself, which would fail the others too
                    raise
                log.warning("one user's learning will be retried: %s", error)
                self._resting[user] = time.monotonic() + _REST_SECONDS
            if time.monotonic() >= deadline:
                return True
        return more

    def catch_up(self, head: UserState) -> None:
        """Finish one user's reading and summaries, before work that must see all of them."""
        while self._step(head.id, head.messages) < head.messages:
            pass

    def catch_up_user(self, owner: UserKey) -> int:
        """Do as `catch_up` for a user given by name. Return their row id, or 0 if there is no such user."""
        head = users.current(self._database, owner)
        if not head:
            return 0
        self.catch_up(head)
        return head.id

    def _goals(self) -> dict[int, int]:
        with self._database.connection() as connection:
            return dict.fromkeys(summaries.users_with_blanks(connection, _USERS), 0) | users.behind(connection, _USERS)

    def _take_turn(self, user: int, goal: int) -> bool:
        with self._database.turn(user) as mine:
            return mine and self._is_behind(user, goal) and self._step(user, goal) < goal

    def _is_behind(self, user: int, goal: int) -> bool:
        """Another process may have finished since the list was made, and a step loads all of a user's facts."""
        with self._database.connection() as connection:
            head = users.numbered(connection, user)
            return bool(head and (head.learned < goal or summaries.blanks(connection, user)))

    def _step(self, user: int, goal: int) -> int:
        with self._lock:
            reached = self._fact_writer.change(user, self._read)
        return goal if reached is None else reached

    def _read(self, entry: FactChange) -> int:
        connection, seen, statement_factory = entry.connection, entry.head, entry.statement_factory
        batch = messages.sources(connection, seen.id, seen.learned, seen.messages, _BATCH)
        end = batch[-1].seq + 1 if len(batch) == _BATCH else seen.messages
        extraction_pass = self._fact_writer.fact_cache.extraction_pass(entry.statement_log)
        extraction_pass.hidden = functools.cache(functools.partial(statements.hidden_by_resets, connection, seen.id))
        extraction_pass.take(batch, statement_factory, functools.partial(before, connection, seen.id))
        fact_state = entry.statement_log.fact_state("", statement_factory.now)
        summariser = Summariser(connection, self._every, fact_state, statement_factory.lifetimes, statement_factory.now)
        blanks = summaries.blanks(connection, seen.id)
        threads = {Thread(seen.id, m.namespace, m.session) for m in batch if m.session != NO_SESSION and not m.gone}
        for thread in sorted(threads | blanks.keys()):
            summariser.refresh(thread, blanks.get(thread, ()), end)
        triggers = dict(extraction_pass.triggers)
        for seq in triggers:
            if seq in summariser.closing:
                triggers[seq] |= Trigger.PERIODIC
        if batch and batch[0].role == "assistant" and _replaces_a_reply(connection, seen.id, batch[0]):
            triggers[batch[0].seq] |= Trigger.REGENERATED
        spans, schedule = self._schedule(connection, seen, triggers)
        unchecked = {key[0] for key in extraction_pass.new if entry.statement_log.statements[key].state == "unchecked"}
        for message in batch:
            if error := extraction_pass.errors.get(message.seq):
                reason = f"reading it raised {type(error).__name__}"
                entry.events.append(Event(message.namespace, "failed", "bethink", reason, message.seq, message.seq))

        def write(connection: Connection, head: UserState) -> None:
            if (head.learned, head.unread) != (seen.learned, seen.unread):  # another process was quicker
                raise Outdated
            statements.log(connection, head.id, triggers)
            statements.change(connection, head.id, extraction_pass.withdrawn_unseen, state="withdrawn", expires=None)
            summariser.save(connection)
            users.change(connection, head.id, learned=end, **schedule._asdict())
            self._verifying.put(connection, head.id, sorted(unchecked))
            for queue in self._extracting:
                for span in spans:
                    queue.put(connection, head.id, [span[-1]], first=span[0])

        if end > seen.learned or summariser.changes:
            entry.also.append(write)
            entry.appends_only = True
        return end

    def _schedule(
        self, connection: Connection, head: UserState, triggers: Mapping[int, int]
    ) -> tuple[list[range], Schedule]:
        if not self._extracting or not triggers:
            return [], Schedule(head.unread, head.turns, head.calls)
        unread = max(head.unread, head.learned - _MOST_UNREAD)
        waiting = statements.logged(connection, head.id, unread, head.learned)
        return windows({**waiting, **triggers}, Schedule(unread, head.turns, head.calls), self._every)


def _replaces_a_reply(connection: Connection, user: int, reply: Source) -> bool:
    if reply.gone or not (asked := before(connection, user, reply)):
        return False
    return messages.any_retracted(connection, user, reply.namespace, reply.session, range(asked.seq + 1, reply.seq))
