"""The lines of an export that refer to its messages or stand beside them: summaries, audit events and TTLs."""

import json
from collections import Counter, defaultdict
from typing import Any

from sqlalchemy import Connection

from bethink.errors import InputError
from bethink.intake.parsing import Mask
from bethink.records.claims import Gist
from bethink.records.lifetimes import Lifetimes, micros_in
from bethink.records.times import earliest, to_micros
from bethink.store import carrying, schema, summaries, users
from bethink.store.summaries import WHOLE, Row, Thread
from bethink.store.users import Head
from bethink.transfer.lines import AuditLine, End, PolicyLine, SummariesLine, SummaryRow, micros_of
from bethink.transfer.seating import Seating


class Appendix:
    def __init__(self, seating: Seating, mask: Mask) -> None:
        self._seating, self._mask = seating, mask
        self.last: End | None = None
        self._arrived: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        # As JSON, which takes a tenth of the memory.
        self._summaries: dict[tuple[str, str], str] = {}
        self._events: list[str] = []
        self._policies: dict[tuple[str, str], int] = {}

    def arrived(self, namespace: str, session: str, seq: int) -> None:
        self._arrived[namespace, session].append(seq)

    def take(self, line: SummariesLine | AuditLine | PolicyLine) -> None:
        if isinstance(line, PolicyLine):
            self._policies[line.namespace, line.layer] = micros_in(line.seconds)
        elif isinstance(line, AuditLine):
            self._events.append(line.model_dump_json())
        elif len({(row.level, row.first) for row in line.rows}) < len(line.rows):
            raise InputError("two summaries start at the same message")
        else:
            self._summaries[line.namespace, line.session] = line.model_dump_json()

    def save(self, connection: Connection, head: Head, end: int, lifetimes: Lifetimes, now: int) -> None:
        """The seqs before `end` mean here what they did in the file, even those of messages long erased."""
        for text in self._summaries.values():
            self._save_summaries(connection, head.id, SummariesLine.model_validate_json(text), end, lifetimes, now)
        self._save_events(connection, head.id, end)
        own = {(namespace, layer): ttl for namespace, layer, ttl in json.loads(head.policies or "[]")}
        if policies := [(*key, ttl) for key, ttl in (self._policies | own).items()]:
            users.change(connection, head.id, policies=json.dumps(policies))

    def _span(self, first: int, last: int, end: int) -> tuple[int, int] | None:
        return (first, last) if first <= last < end else self._seating.span(first, last)

    def _save_summaries(
        self, connection: Connection, user: int, line: SummariesLine, end: int, lifetimes: Lifetimes, now: int
    ) -> None:
        """They are taken for a session that came whole and is all that it holds. Any other is summarised anew."""
        if len(arrived := self._arrived[line.namespace, line.session]) != line.messages:
            return
        thread = Thread(user, line.namespace, line.session)
        if carrying.session_seqs(connection, thread) != [self._seating.placed.get(seq) for seq in arrived]:
            return
        spans = [(row, self._span(row.first, row.last, end)) for row in line.rows]
        rows = {(r.level, span[0]): self._summary(r, span, line.namespace, lifetimes, now) for r, span in spans if span}
        if any(level == WHOLE for level, _ in rows):
            carrying.clear_summaries(connection, thread)
            for row in rows.values():
                summaries.put(connection, thread, row)

    def _summary(self, row: SummaryRow, span: tuple[int, int], namespace: str, lifetimes: Lifetimes, now: int) -> Row:
        at, mask = to_micros(row.at), self._mask
        if not row.gist:
            return Row(row.level, *span, at, None, None)
        problem, solution, entities, keywords = row.gist
        gist = Gist(mask(problem), mask(solution), tuple(map(mask, entities)), tuple(map(mask, keywords)))
        ends = [lifetimes.expiry("summaries", namespace, at), lifetimes.expiry("messages", namespace, now)]
        return Row(row.level, *span, at, earliest(micros_of(row.expires), *ends) if any(gist) else None, gist)

    def _save_events(self, connection: Connection, user: int, end: int) -> None:
        """Each keeps its number for as long as those are free."""
        stored = carrying.events(connection, user)
        taken, held = {row[0] for row in stored}, Counter(row[1:] for row in stored)
        highest, renumbering, rows = max(taken, default=0), False, []
        for line in map(AuditLine.model_validate_json, self._events):
            row = self._event(line, end)
            key = tuple(row[name] for name in ("at", "namespace", "action", "actor", "reason"))
            if held[key]:
                held[key] -= 1
                continue
            renumbering = renumbering or line.number in taken
            number = highest + 1 if renumbering else line.number
            highest = max(highest, number)
            taken.add(number)
            rows.append(row | {"number": number})
        carrying.add_rows(connection, schema.audit, rows, owner=user)

    def _event(self, line: AuditLine, end: int) -> dict[str, Any]:
        """Its words are kept only if no message is missing, since they may be that message's."""
        row = line.model_dump(exclude={"type"}) | {"at": to_micros(line.at)}
        first = line.seq if line.first is None else line.first
        if first is None or line.seq is None or not (span := self._span(first, line.seq, end)):
            return row | dict.fromkeys(("first", "seq", "part", "detail"))
        whole = self.last and self.last.messages == len(self._seating.placed)
        detail = self._mask(line.detail) if line.detail and whole and self._seating.span(first, line.seq) else None
        return row | {"first": span[0], "seq": span[1], "detail": detail}
