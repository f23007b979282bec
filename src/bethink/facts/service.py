"""Lists one scope's facts, cases and audit trail, and records decisions about its facts."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

from bethink.errors import InputError, NotFoundError
from bethink.extract.slots import slot_named
from bethink.extract.values import name_key
from bethink.facts.cache import FactCache
from bethink.facts.graph import graph_of
from bethink.facts.review import Decision, belief_in, decide
from bethink.facts.state import FactState
from bethink.facts.triggers import explained
from bethink.facts.writer import FactWriter
from bethink.records.cases import Case
from bethink.records.facts import STATUSES, AuditEntry, Fact, Write
from bethink.records.graphs import Graph
from bethink.records.names import (
    CASE,
    FACT,
    ScopeKey,
    UserKey,
    checked_count,
    checked_name,
    record_id,
    session_named,
    within,
)
from bethink.records.statements import Statement
from bethink.records.times import When, from_micros, moment
from bethink.store import audit, messages, statements
from bethink.store.database import Database
from bethink.store.listing import RowRange


@dataclass(frozen=True)
class FactService:
    """Checks the arguments of a scope's fact methods, and runs them."""

    database: Database
    fact_cache: FactCache
    fact_writer: FactWriter
    now: Callable[[], int]
    catch_up: Callable[[UserKey], int]
    """Has all of a user's messages read for facts, and returns the user's row id."""
    notice: Callable[[int], None]
    """Tells the background work how many messages have changed."""

    def state(self, place: ScopeKey) -> FactState:
        """Return what a scope knows now."""
        return self.fact_cache.fact_state(place, self.now())

    def get(self, place: ScopeKey, id: str) -> Fact:
        """Return the fact with this id. Raises NotFoundError if the scope lacks it, or only inherits it."""
        fact_state = self.state(place)
        return fact_state.fact(belief_in(fact_state, place, id), place.zone)

    def find(
        self, place: ScopeKey, *, as_of: When | None, status: str, subject: str | None, slot: str | None
    ) -> list[Fact]:
        """Return the facts that meet all the conditions, oldest first."""
        if status not in (*STATUSES, "all"):
            raise InputError(f"status must be 'all' or one of {', '.join(STATUSES)}, not {status!r:.40}")
        fact_state = self.state(place)
        beliefs = fact_state.beliefs if subject is None else fact_state.about(checked_name(subject, "subject"))
        if slot is not None:
            wanted = slot_named(checked_name(slot, "slot"))
            beliefs = [belief for belief in beliefs if belief.support[0].slot == wanted]
        statuses = STATUSES if status == "all" else [status]
        if as_of is not None and status == "active":
            statuses = ["active", "superseded"]
        found = [fact_state.fact(belief, place.zone) for belief in beliefs if belief.status in statuses]
        if as_of is None:
            return found
        then = moment(as_of, place.zone, "as_of")
        return [fact for fact in found if fact.since <= then and (fact.until is None or then < fact.until)]

    def in_review(self, place: ScopeKey) -> list[Fact]:
        """Return the pending and disputed facts, oldest first."""
        fact_state = self.state(place)
        waiting = [belief for belief in fact_state.beliefs if belief.status in ("pending", "disputed")]
        return [fact_state.fact(belief, place.zone) for belief in waiting]

    def decide(self, place: ScopeKey, id: str, action: str, decision: Decision, by: str | None) -> Fact:
        """Apply a decision to a fact, audit it as `action`, and return the fact as it then stands."""
        identifier = checked_name(id, "id")
        actor = place.actor if by is None or place.for_end_user else checked_name(by, "by")
        work = functools.partial(decide, place, identifier, action, decision, actor)
        self.fact_writer.change(self.catch_up(place.owner), work)
        self.notice(1)
        return self.get(place, identifier)

    def graph(self, place: ScopeKey) -> Graph:
        """Return the graph of a scope's entities and relations."""
        return graph_of(self.state(place), place.zone)

    def cases(self, place: ScopeKey, reference: str | None) -> list[Case]:
        """Return a scope's cases, or those with one reference, oldest first."""
        found = self.state(place).cases
        if reference is not None:
            wanted = name_key(checked_name(reference, "reference"))
            found = [case for case in found if name_key(case.reference or "") == wanted]
        return [case.in_zone(place.zone) for case in found]

    def case_with_opening(self, place: ScopeKey, id: str) -> tuple[Case, Statement]:
        """Return the case with this id, and the statement that opened it. An inherited case is not found."""
        fact_state, wanted = self.state(place), checked_name(id, "id")
        case = next((case for case in fact_state.cases if case.id == wanted), None)
        for said in fact_state.reports if case else ():
            is_opening = record_id(fact_state.holder.user, *said.key, CASE) == wanted
            if case and is_opening and within(said.namespace, place.namespace):
                return case, said
        raise NotFoundError(f"there is no case {wanted!r:.80}")

    def audit(self, place: ScopeKey, page: RowRange) -> list[AuditEntry]:
        """Return a page of the audit trail. An entry about a fact that is still stored shows that fact."""
        user = self.catch_up(place.owner)
        with self.database.connection() as connection:
            events = audit.trail(connection, user, place.namespace, self.now(), page)
        fact_state = self.state(place)
        entries = []
        for number, at, event in events:
            record = None if event.seq is None else record_id(user, event.seq)
            text = event.detail
            if event.seq is not None and event.part is not None:
                record = record_id(user, event.seq, event.part, FACT)
                if belief := fact_state.by_key.get((event.seq, event.part)):
                    said = belief.support[0]
                    text = f"{fact_state.subject(said)} {said.slot}: {said.value}"
            when = from_micros(at, place.zone)
            entries.append(
                AuditEntry(number, when, event.action, event.actor, event.reason, record, text, event.namespace)
            )
        return entries

    def writes(self, place: ScopeKey, session: str | None, last: int) -> list[Write]:
        """Return the write log of the `last` messages of a scope, or of one of its sessions."""
        user, now = self.catch_up(place.owner), self.now()
        spoken = messages.spoken_in(None if session is None else session_named(session))
        with self.database.connection() as connection:
            seqs = messages.listing(connection, user, place.namespace, now, *spoken, last=checked_count(last, "last"))
            logged = statements.logged(connection, user, min(seqs, default=0), max(seqs, default=0) + 1)
            stored = messages.fetch(connection, user, seqs, place.zone)
        fact_state = self.state(place)
        writes = []
        for seq in seqs:
            if seq in logged and seq in stored:
                fact_ids = [fact_state.id_of(belief) for belief in fact_state.by_message.get(seq, ())]
                writes.append(Write(stored[seq].message_id, *explained(logged[seq]), fact_ids))
        return writes
