"""Stores notes: the messages through which a caller states a fact directly."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta

from bethink.cases.corrections import changes_in
from bethink.errors import ConflictError, NotFoundError
from bethink.facts import permissions
from bethink.facts.notes import correction_body, note_body
from bethink.facts.review import belief_in, reject
from bethink.facts.service import FactService
from bethink.ingest.validation import parse_note
from bethink.ingest.writer import Batch, Writer, locate
from bethink.records.cases import Case, CaseCorrection
from bethink.records.facts import Fact
from bethink.records.lifetimes import Duration, micros_in
from bethink.records.messages import NO_SESSION, Body
from bethink.records.names import ScopeKey, UserKey, checked_name, require_recording
from bethink.records.times import When, from_micros, to_micros
from bethink.settings import Settings
from bethink.store import messages, users
from bethink.store.audit import Event
from bethink.store.database import Database


@dataclass(frozen=True)
class NoteService:
    """Runs `Scope.remember`, `Scope.update` and `Scope.correct_case`."""

    database: Database
    writer: Writer
    facts: FactService
    mask: Callable[[str], str]
    settings: Settings
    now: Callable[[], int]
    catch_up: Callable[[UserKey], int]
    notice: Callable[[int], None]

    def add(self, place: ScopeKey, fields: Body, ttl: Duration | None) -> Fact:
        """Store a note with these fields, and return the fact that it states."""
        require_recording(place)
        note = parse_note(fields | {"actor": place.actor}, place.zone, self.settings.max_message_bytes, self.mask)
        permissions.require_past(place, note.at, self.now())
        batch = Batch(place, NO_SESSION, [note], False, None if ttl is None else micros_in(ttl), revive=True)
        (added,) = self.writer.add([batch], self.now())
        self.notice(added.stored)
        note_id = added.ids[0]
        if not added.stored:
            self._require_same_note(place, note_id, note.body)
        fact_state = self.facts.state(place)
        for said in reversed(fact_state.statements):
            if said.origin == "note" and fact_state.message_id(said) == note_id:
                return fact_state.fact_of(said, place.zone)
        raise NotFoundError(f"the note {note_id!r} expired or was reset as soon as it was stored")

    def update(self, place: ScopeKey, id: str, value: str | float, source: str | None, at: When | None) -> Fact:
        """Store a note that gives a fact a new value, and return the new fact."""
        require_recording(place)
        self.catch_up(place.owner)
        fact_state = self.facts.state(place)
        belief = belief_in(fact_state, place, checked_name(id, "id"))
        permissions.require_own_active_fact(place, belief)
        source = permissions.source_for(place, source)
        old = fact_state.fact(belief, place.zone)
        body = note_body(None, old.subject, old.slot, value, source, 1.0, old.pinned, replaces=belief.first.key)
        if old.status in ("pending", "disputed"):
            self.facts.decide(place, id, "edited", reject, None)
            del body["replaces"]
        # The TTL that a note was given belongs to the fact, whatever its value, and an end user can escape none.
        ttl = None
        if old.expires and (belief.first.origin == "note" or place.for_end_user):
            ttl = timedelta(microseconds=to_micros(old.expires) - self.now())
        innermost = max(old.namespace, place.namespace, key=len)
        return self.add(replace(place, namespace=innermost), body | {"at": at}, ttl)

    def correct_case(self, place: ScopeKey, id: str, correction: CaseCorrection, by: str | None) -> Case:
        """Store a note for each part of a correction, and return the case as it then stands."""
        require_recording(place)
        permissions.require_application(place, "correct a case")
        actor = place.actor if by is None else checked_name(by, "by")
        self.catch_up(place.owner)
        case, opening = self.facts.case_with_opening(place, id)
        changes = changes_in(correction, case)
        # A case is folded in order of time, and a correction must follow what it corrects.
        fields = {"actor": place.actor, "at": max(case.updated, from_micros(self.now()))}
        limit = self.settings.max_message_bytes
        notes = [parse_note(correction_body(c, opening.key) | fields, place.zone, limit, self.mask) for c in changes]
        batch = Batch(replace(place, namespace=opening.namespace), NO_SESSION, notes, False, None, revive=True)
        (added,) = self.writer.add([batch], self.now())
        reason = ", ".join(change.action for change in changes)
        event = Event(opening.namespace, "case corrected", actor, reason, seq=opening.seq)
        self.facts.fact_writer.change(self.catch_up(place.owner), lambda change: change.events.append(event))
        self.notice(added.stored)
        return self.facts.case_with_opening(place, id)[0].in_zone(place.zone)

    def _require_same_note(self, place: ScopeKey, id: str, body: Body) -> None:
        """Refuse a note whose id is taken by one with the same text but another meaning or source."""
        with self.database.connection() as connection:
            user = users.id_of(connection, place.owner)
            seq = locate(connection, user, place, id, None)
            found = [] if seq is None else messages.bodies(connection, user, [seq])
        for stored, _, _ in found:
            if any(stored.get(field) != body.get(field) for field in ("subject", "slot", "value", "source")):
                raise ConflictError(f"the id {id!r} already belongs to a different note")
