"""Saves changes to a user's statements, together with the audit of what they did to the facts."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from sqlalchemy import Connection

from bethink.facts.cache import FactCache
from bethink.facts.entities import Files, oldest_first
from bethink.facts.state import StatementLog
from bethink.facts.statement_factory import StatementFactory
from bethink.records.statements import BY_STATES, BY_WORDS, FORGOTTEN, Key, Statement
from bethink.store import audit, erasure, messages, statements, summaries, users
from bethink.store.audit import Event
from bethink.store.database import Database
from bethink.store.users import Outdated, UserState

T = TypeVar("T")


@dataclass
class FactChange:
    """One change in the making. Whatever is put into `statement_log` is saved."""

    connection: Connection
    head: UserState
    statement_log: StatementLog
    statement_factory: StatementFactory
    actor: str = "bethink"
    events: list[Event] = field(default_factory=list)
    also: list[Callable[[Connection, UserState], object]] = field(default_factory=list)
    """More to write in the same transaction."""
    appends_only: bool = False
    """Set by the one writer whose new statements cannot collide with another's."""

    def add(self, statement: Statement) -> None:
        """Add a statement to the log, as the next free part of its message."""
        stored = statements.next_part(self.connection, self.head.id, statement.seq)
        while (statement.seq, stored) in self.statement_log.statements:
            stored += 1
        self.statement_log.put([statement._replace(part=stored)])

    def remove(self, statement: Statement, reason: str) -> None:
        """Delete a statement that was misread."""
        self.statement_log.remove(statement.key)
        seq, part = statement.key
        self.events.append(Event(statement.namespace, "reread", self.actor, reason, seq, seq, part))


@dataclass(frozen=True)
class FactWriter:
    """Runs changes to a user's statements, and saves each in one transaction."""

    database: Database
    fact_cache: FactCache
    now: Callable[[], int]

    def change(self, user: int, work: Callable[[FactChange], T]) -> T | None:
        """Run `work` outside any transaction, and again if what it read has changed before it can be saved."""
        while True:
            with contextlib.suppress(Outdated):
                return self._attempt(user, work)

    def _attempt(self, user: int, work: Callable[[FactChange], T]) -> T | None:
        now = self.now()
        with self.database.connection() as connection:
            if not (found := self.fact_cache.saved(connection, user)):
                return None
            seen, before = found
            change = FactChange(
                connection, seen, before.copy(), self.fact_cache.statement_factory(connection, seen, now)
            )
            result = work(change)
            old = before.statements
            touched = [
                statement for key, statement in change.statement_log.statements.items() if old.get(key) is not statement
            ]
            new = [statement for statement in touched if statement.key not in old]
            changed = [statement for statement in touched if statement.key in old]
            removed = old.keys() - change.statement_log.statements.keys()
            notes = messages.bodies(
                connection, user, sorted({statement.seq for statement in new if statement.origin == "note"})
            )
        if any(statement.kind == "fact" for statement in touched):
            authors = {seq: body["actor"] for body, _, seq in notes if "actor" in body}
            edits = {seq for body, _, seq in notes if "replaces" in body}
            files = before.fact_state("", now).files, change.statement_log.fact_state("", now).files
            change.events += _audit_events(*files, change.actor, authors, edits)
        forgets = any(statement.kind == "forgetting" or statement.state in FORGOTTEN for statement in touched)
        muted = change.statement_log.fact_state("", now).muted if forgets else None

        def write(connection: Connection) -> None:
            head = users.resume(connection, seen)
            for more in change.also:
                more(connection, head)
            statements.remove(connection, user, removed)
            statements.append(connection, user, head.version, new)
            for statement in changed:
                # What was to be forgotten must go on hiding its message, whatever the facts' TTL.
                lasting = {"expires": None} if statement.state in FORGOTTEN else {}
                statements.change(
                    connection, user, [statement.key], state=statement.state, pinned=statement.pinned, **lasting
                )
            if flipped := {s.seq for s in changed if (s.state in FORGOTTEN) != (old[s.key].state in FORGOTTEN)}:
                summaries.blank(connection, user, sorted(flipped))
            if muted:
                erasure.withdraw_shared(connection, user, muted)
            audit.record(connection, user, now, change.events)
            if changed or removed or (new and not change.appends_only):
                users.revise(connection, user)

        if touched or change.events or change.also:
            self.database.write(write)
        return result


def _audit_events(
    before: Files, after: Files, actor: str, authors: Mapping[int, str], edits: set[int]
) -> Iterator[Event]:
    """Yield what happened to each fact.

    `authors` has the actor who stored each new note, by its seq, and `edits` the seqs of those that `update` stored.
    """
    known: dict[Key, object] = {}
    changed = (new for key, new in after.by_entity.items() if new is not before.by_entity.get(key))
    remade = (
        b for entity_facts in changed for b in entity_facts.beliefs if b is not before.by_key.get(b.support[0].key)
    )
    for belief in oldest_first(remade):
        first = belief.first
        old = before.by_key.get(first.key)
        if known.setdefault(first.key, belief) is not belief:
            continue
        happened = []
        if not old:
            reader = _READERS.get(first.origin, first.origin)
            action, reason = (
                ("edited", "it was asked for") if first.seq in edits else ("learned", f"it was read by {reader}")
            )
            happened.append((action, authors.get(first.seq, first.source), reason))
        elif len(belief.support) > len(old.support):
            last = belief.support[-1]
            happened.append(("restated", authors.get(last.seq, last.source), f"its confidence is {belief.confidence}"))
        if belief.status != (old.status if old else "active"):
            asked_in_chat = belief.status == "withdrawn" and actor == "bethink"
            closed_by = authors.get(belief.closer.seq, actor) if belief.closer else actor
            happened.append((belief.status, "user" if asked_in_chat else closed_by, belief.reason))
        for action, who, reason in happened:
            yield Event(first.namespace, action, who, reason, first.seq, first.seq, first.part)


_READERS = {
    "rules": "the rules",
    BY_WORDS: "the reader, from its words alone",
    BY_STATES: "the reader",
    "model": "the LLM",
    "note": "`remember`",
    "authority": "asking the authority",
}
