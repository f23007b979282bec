"""A scope's facts, and all else that is learned from its messages."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bethink.errors import ConflictError, InputError, NotFoundError
from bethink.extract.slots import USER, slot_named
from bethink.extract.values import name_key
from bethink.facts import permissions
from bethink.facts.graph import graph_of
from bethink.facts.notes import note_body
from bethink.facts.review import Decision, approve, belief_in, decide, pinning, reject, revert
from bethink.facts.triggers import explained
from bethink.ingest.validation import parse_note
from bethink.ingest.writer import Batch, locate
from bethink.records.cases import Case
from bethink.records.facts import STATUSES, AuditEntry, Fact, Status, Summary, Write
from bethink.records.graphs import Graph
from bethink.records.lifetimes import Duration, micros_in
from bethink.records.messages import NO_SESSION, Body
from bethink.records.names import FACT, ScopeKey, checked_count, checked_name, record_id
from bethink.records.times import When, from_micros, moment
from bethink.scope.base import Base, session_named
from bethink.store import audit, messages, statements, summaries
from bethink.store.listing import RowRange
from bethink.summaries.digests import summary_of


class Knowing(Base):
    def remember(
        self,
        text: str | None = None,
        *,
        subject: str | None = None,
        slot: str | None = None,
        value: str | float | None = None,
        source: str | None = None,
        pin: bool = False,
        ttl: Duration | None = None,
        confidence: float = 1.0,
        at: When | None = None,
        id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Fact:
        """Store a fact durably, and return it as it then stands. With no slot and value, they are read from `text`.

        `source` is whose word it is: by default "operator", and for an end user always "user".
        """
        body = note_body(text, subject, slot, value, permissions.source_for(self._place, source), confidence, pin)
        return self._note(body | {"at": at, "id": id, "metadata": metadata}, self._place, ttl)

    def facts(
        self,
        *,
        as_of: When | None = None,
        status: Status | str = "active",
        subject: str | None = None,
        slot: str | None = None,
    ) -> list[Fact]:
        """Return the facts that hold, oldest first. `status` may name another, or be "all"."""
        if status not in (*STATUSES, "all"):
            raise InputError(f"status must be 'all' or one of {', '.join(STATUSES)}, not {status!r:.40}")
        fact_state, zone = self._fact_state(), self._place.zone
        beliefs = fact_state.beliefs if subject is None else fact_state.about(checked_name(subject, "subject"))
        wanted = None if slot is None else slot_named(checked_name(slot, "slot"))
        statuses = STATUSES if status == "all" else [status]
        if as_of is not None and status == "active":
            statuses = ["active", "superseded"]
        found = [
            fact_state.fact(b, zone) for b in beliefs if b.status in statuses and wanted in (None, b.support[0].slot)
        ]
        if as_of is None:
            return found
        then = moment(as_of, zone, "as_of")
        return [fact for fact in found if fact.since <= then and not (fact.until and fact.until <= then)]

    def history(self, slot: str, *, subject: str = USER) -> list[Fact]:
        """Return every value that a slot has held, oldest first."""
        return [f for f in self.facts(status="all", subject=subject, slot=slot) if f.status in ("active", "superseded")]

    def review(self) -> list[Fact]:
        """Return the facts that wait for a decision: those in doubt, and those in conflict."""
        fact_state = self._fact_state()
        return [fact_state.fact(b, self._place.zone) for b in fact_state.beliefs if b.status in ("pending", "disputed")]

    def update(self, id: str, value: str | float, *, source: str | None = None, at: When | None = None) -> Fact:
        """Replace a fact's value. An active one goes into the history, and one under review is rejected."""
        self._must_record()
        self._caught_up()
        fact_state = self._fact_state()
        belief = belief_in(fact_state, self._place, checked_name(id, "id"))
        permissions.require_own_active_fact(self._place, belief)
        source = permissions.source_for(self._place, source)
        old = fact_state.fact(belief, self._place.zone)
        body = note_body(None, old.subject, old.slot, value, source, 1.0, old.pinned, replaces=belief.first.key)
        if old.status in ("pending", "disputed"):
            self._decide(id, "edited", reject, None)
            del body["replaces"]
        place = replace(self._place, namespace=max(old.namespace, self.namespace, key=len))
        # The TTL that a note was given belongs to the fact, whatever its value, and an end user can escape none.
        carried = belief.first.origin == "note" or place.for_end_user
        ttl = old.expires - self._services.now() if old.expires and carried else None
        return self._note(body | {"at": at}, place, ttl)

    def approve(self, id: str, *, by: str | None = None) -> Fact:
        """Accept a fact that waits for review. `by` is a name for the audit trail, in place of the scope's actor."""
        permissions.require_application(self._place, "approve a fact")
        return self._decide(id, "approved", approve, by)

    def reject(self, id: str, *, by: str | None = None) -> Fact:
        permissions.require_application(self._place, "reject a fact")
        return self._decide(id, "turned down", reject, by)

    def revert(self, id: str, *, by: str | None = None) -> Fact:
        """Undo the last thing that happened to a fact: its replacement, its withdrawal, or its being learned."""
        permissions.require_application(self._place, "revert a fact")
        return self._decide(id, "undone", revert, by)

    def pin(self, id: str, pinned: bool = True, *, by: str | None = None) -> Fact:
        """A pinned fact is in every prompt."""
        return self._decide(id, "pinned" if pinned else "unpinned", pinning(bool(pinned)), by)

    def graph(self) -> Graph:
        return graph_of(self._fact_state(), self._place.zone)

    def cases(self, *, reference: str | None = None) -> list[Case]:
        """Return the problems that were reported, oldest first, or those of one order or ticket."""
        found = self._fact_state().cases
        if reference is not None:
            wanted = name_key(checked_name(reference, "reference"))
            found = [case for case in found if name_key(case.reference or "") == wanted]
        return [case.in_zone(self._place.zone) for case in found]

    def summaries(
        self,
        *,
        session: str | None = None,
        whole: bool | None = None,
        after: int | None = None,
        before: int | None = None,
        first: int | None = None,
        last: int | None = None,
    ) -> list[Summary]:
        """Return each session's summary or, for one session, those of its runs of turns too. `whole` picks one kind."""
        span = RowRange.checked(after=after, before=before, first=first, last=last)
        user, now = self._caught_up(), self._services.micros()
        fact_state, name = self._fact_state(), None if session is None else session_named(session)
        made = functools.partial(summary_of, fact_state=fact_state, now=now, zone=self._place.zone)
        with self._services.database.connection() as connection:
            return summaries.page(connection, user, self.namespace, name, whole, span, made)

    def audit(
        self, *, after: int | None = None, before: int | None = None, first: int | None = None, last: int | None = None
    ) -> list[AuditEntry]:
        """Return every decision and deletion, oldest first, or the `first` or `last` so many between two numbers."""
        user, span = self._caught_up(), RowRange.checked(after=after, before=before, first=first, last=last)
        with self._services.database.connection() as connection:
            events = audit.trail(connection, user, self.namespace, self._services.micros(), span)
        fact_state, found = self._fact_state(), []
        for number, at, event in events:
            record, text = None if event.seq is None else record_id(user, event.seq), event.detail
            if event.seq is not None and event.part is not None:
                record = record_id(user, event.seq, event.part, FACT)
                if belief := fact_state.by_key.get((event.seq, event.part)):
                    text = f"{fact_state.subject(said := belief.support[0])} {said.slot}: {said.value}"
            found.append(AuditEntry(number, from_micros(at, self._place.zone), *event[1:4], record, text))
        return found

    def writes(self, *, session: str | None = None, last: int = 50) -> list[Write]:
        """Return the write log: for each of the latest messages, which triggers fired or why none did."""
        user, now = self._caught_up(), self._services.micros()
        spoken = messages.spoken_in(None if session is None else session_named(session))
        with self._services.database.connection() as connection:
            seqs = messages.listing(connection, user, self.namespace, now, *spoken, last=checked_count(last, "last"))
            logged = statements.logged(connection, user, min(seqs, default=0), max(seqs, default=0) + 1)
            stored = messages.fetch(connection, user, seqs, self._place.zone)
        fact_state = self._fact_state()
        return [
            Write(
                stored[seq].message_id,
                *explained(logged[seq]),
                list(map(fact_state.id_of, fact_state.by_message.get(seq, ()))),
            )
            for seq in seqs
            if seq in logged and seq in stored
        ]

    def _note(self, fields: Body, place: ScopeKey, ttl: Duration | None) -> Fact:
        self._must_record()
        services = self._services
        signed = fields | {"actor": place.actor}
        note = parse_note(signed, place.zone, services.settings.max_message_bytes, services.mask)
        permissions.require_past(place, note.at, services.micros())
        batch = Batch(place, NO_SESSION, [note], False, None if ttl is None else micros_in(ttl), revive=True)
        (added,) = services.writer.add([batch], services.micros())
        services.notice(added.stored)
        if not added.stored:
            self._require_same_note(added.ids[0], note.body)
        fact_state = self._fact_state()
        for said in reversed(fact_state.statements):
            if said.origin == "note" and fact_state.message_id(said) == added.ids[0]:
                return fact_state.fact_of(said, place.zone)
        raise NotFoundError(f"the note {added.ids[0]!r} is stored, but has expired or was reset")

    def _require_same_note(self, id: str, body: Body) -> None:
        """Refuse a note whose id is taken by one with the same text but another meaning or source."""
        head = self._services.eraser.head(self._place)
        user = head.id if head else 0
        with self._services.database.connection() as connection:
            seq = locate(connection, user, self._place, id, None)
            found = [] if seq is None else messages.bodies(connection, user, [seq])
        for stored, _, _ in found:
            if any(stored.get(field) != body.get(field) for field in ("subject", "slot", "value", "source")):
                raise ConflictError(f"the id {id!r} already belongs to a different note")

    def _decide(self, id: str, action: str, decision: Decision, by: str | None) -> Fact:
        identifier = checked_name(id, "id")
        actor = self.actor if by is None or self._place.for_end_user else checked_name(by, "by")
        work = functools.partial(decide, self._place, identifier, action, decision, actor)
        self._services.fact_writer.change(self._caught_up(), work)
        self._services.notice(1)
        fact_state = self._fact_state()
        return fact_state.fact(belief_in(fact_state, self._place, identifier), self._place.zone)
