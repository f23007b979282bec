"""Turns the lines of an export into rows. Their text is checked and masked as if it were new."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, get_args, get_type_hints

from bethink.errors import InputError
from bethink.facts.notes import note_body
from bethink.ingest.validation import Mask, parse_message, parse_note
from bethink.ingest.writer import row_for
from bethink.records.claims import CaseEvent
from bethink.records.lifetimes import Lifetimes
from bethink.records.messages import NO_SESSION, NOTE, Body, Incoming
from bethink.records.names import ScopeKey, checked_actor
from bethink.records.statements import FORGOTTEN, LAYER_OF
from bethink.records.times import earliest, passed, to_micros, zone_named
from bethink.transfer.export_schema import MessageLine, micros_of

_CASE_EVENTS = get_args(get_type_hints(CaseEvent)["kind"])
_NOTE_FIELDS = {
    "role",
    "content",
    "subject",
    "slot",
    "value",
    "source",
    "actor",
    "confidence",
    "pin",
    "replaces",
    "case",
}


@dataclass
class CheckedLine:
    """One message line that has passed its checks."""

    position: str
    line: MessageLine
    place: ScopeKey
    incoming: Incoming
    mask: Mask

    @cached_property
    def _analysed(self) -> dict[str, Any]:
        return row_for(self.place, self.line.session, self.incoming, to_micros(self.line.at))

    def row(self, seq: int, lifetimes: Lifetimes, now: int) -> dict[str, Any]:
        """Return the message's row. The receiving user's TTLs apply as they do to anything new."""
        by_ttl = lifetimes.expiry("facts" if self.incoming.role == NOTE else "messages", self.place.namespace, now)
        expires = earliest(micros_of(self.line.expires), by_ttl)
        return self._analysed | {"seq": seq, "retracted": self.line.retracted, "expires": expires}

    def statements(self, seqs: Mapping[int, int], lifetimes: Lifetimes, now: int) -> list[dict[str, Any]]:
        """Return the rows of its live statements. `seqs` maps the file's seqs to the store's."""
        rows = []
        for said in self.line.statements:
            expires = micros_of(said.expires)
            if passed(expires, now) or (said.also is not None and said.also not in seqs):
                continue
            # What was to be forgotten must go on hiding its message.
            if said.kind in LAYER_OF and self.incoming.role != NOTE and said.state not in FORGOTTEN:
                expires = earliest(expires, lifetimes.expiry(LAYER_OF[said.kind], self.place.namespace, now))
            row = said.model_dump() | {name: self.mask(getattr(said, name)) for name in ("subject", "value", "quote")}
            row |= {"seq": seqs[self.line.seq], "also": None if said.also is None else seqs[said.also]}
            row |= {"day": said.day and said.day.toordinal(), "learned": to_micros(said.learned), "expires": expires}
            rows.append(row)
        return rows


def check_line(position: str, line: MessageLine, place: ScopeKey, max_bytes: int, mask: Mask) -> CheckedLine:
    """Return a line with its message checked and masked. Raise `InputError` if it is faulty."""
    is_note = line.message.get("role") == NOTE
    if is_note != (line.session == NO_SESSION):
        raise InputError("a note has no session, and every other message has one")
    if is_note:
        _check_note(line.message)
    if len({said.part for said in line.statements}) < len(line.statements):
        raise InputError("two statements have the same part")
    if any(said.kind == "case" and said.slot not in _CASE_EVENTS for said in line.statements):
        raise InputError(f"the slot of a case's statement must be one of {', '.join(_CASE_EVENTS)}")
    place = replace(place, zone=zone_named(line.zone))
    fields = line.message | {"id": line.id, "at": line.at, "metadata": line.metadata}
    incoming = (parse_note if is_note else parse_message)(fields, place.zone, max_bytes, mask)
    return CheckedLine(position, line, place, incoming, mask)


def _check_note(body: Body) -> None:
    if not isinstance(body.get("content"), str) or not body.keys() <= _NOTE_FIELDS:
        raise InputError(f"a note has text as its content, and no other fields than {', '.join(sorted(_NOTE_FIELDS))}")
    checked_actor(body.get("actor", "application"))
    source, confidence = body.get("source", ""), body.get("confidence", -1)
    # Masking may have made the text longer than a new note may be.
    note_body(body["content"][:1000], body.get("subject"), body.get("slot"), None, source, confidence, False)
