"""Imports what an export holds besides messages, such as summaries, audit events and feedback."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection

from bethink.errors import InputError
from bethink.ingest.kv import exactly, path_of, storable
from bethink.ingest.validation import Mask
from bethink.records.claims import Gist
from bethink.records.lifetimes import Lifetimes, micros_in
from bethink.records.names import ScopeKey
from bethink.records.times import earliest, passed, to_micros
from bethink.store import kv, schema, summaries, tombstones, transfer, users, vectors
from bethink.store.summaries import WHOLE, StoredSummary, Thread
from bethink.store.traces import packed
from bethink.store.users import UserState
from bethink.transfer.export_schema import (
    AuditLine,
    End,
    FeedbackLine,
    GradeLine,
    ItemLine,
    PolicyLine,
    SummariesLine,
    SummaryRow,
    micros_of,
)
from bethink.transfer.id_mapping import IdMapping
from bethink.transfer.results import Imported
from bethink.transfer.target import ImportTarget


class UserRecords:
    """Collects an export's summaries, audit events and TTLs, to be saved after its messages."""

    def __init__(self, id_mapping: IdMapping, mask: Mask) -> None:
        self._id_mapping, self._mask = id_mapping, mask
        self.last: End | None = None
        self._arrived: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        # As JSON, which takes a tenth of the memory.
        self._summaries: dict[tuple[str, str], str] = {}
        self._events: list[str] = []
        self._policies: dict[tuple[str, str], int] = {}

    def arrived(self, namespace: str, session: str, seq: int) -> None:
        """Note a newly stored message, by its seq in the file."""
        self._arrived[namespace, session].append(seq)

    def take(self, line: SummariesLine | AuditLine | PolicyLine) -> None:
        """Keep a line for `save`."""
        if isinstance(line, PolicyLine):
            self._policies[line.namespace, line.layer] = micros_in(line.seconds)
        elif isinstance(line, AuditLine):
            self._events.append(line.model_dump_json())
        elif len({(row.level, row.first) for row in line.rows}) < len(line.rows):
            raise InputError("two summaries start at the same message")
        else:
            self._summaries[line.namespace, line.session] = line.model_dump_json()

    def save(self, connection: Connection, head: UserState, end: int, lifetimes: Lifetimes, now: int) -> None:
        """Write what was collected. The seqs before `end` mean here what they did in the file, even erased ones."""
        for text in self._summaries.values():
            self._save_summaries(connection, head.id, SummariesLine.model_validate_json(text), end, lifetimes, now)
        self._save_events(connection, head.id, end)
        own = {(namespace, layer): ttl for namespace, layer, ttl in json.loads(head.policies or "[]")}
        if policies := [(*key, ttl) for key, ttl in (self._policies | own).items()]:
            users.change(connection, head.id, policies=json.dumps(policies))

    def _span(self, first: int, last: int, end: int) -> tuple[int, int] | None:
        return (first, last) if first <= last < end else self._id_mapping.span(first, last)

    def _save_summaries(
        self, connection: Connection, user: int, line: SummariesLine, end: int, lifetimes: Lifetimes, now: int
    ) -> None:
        """They are taken for a session that came whole and is all that it holds. Any other is summarised anew."""
        if len(arrived := self._arrived[line.namespace, line.session]) != line.messages:
            return
        thread = Thread(user, line.namespace, line.session)
        if transfer.session_seqs(connection, thread) != [self._id_mapping.placed.get(seq) for seq in arrived]:
            return
        spans = [(row, self._span(row.first, row.last, end)) for row in line.rows]
        rows = {(r.level, span[0]): self._summary(r, span, line.namespace, lifetimes, now) for r, span in spans if span}
        if any(level == WHOLE for level, _ in rows):
            transfer.clear_summaries(connection, thread)
            for row in rows.values():
                summaries.put(connection, thread, row)

    def _summary(
        self, row: SummaryRow, span: tuple[int, int], namespace: str, lifetimes: Lifetimes, now: int
    ) -> StoredSummary:
        at, mask = to_micros(row.at), self._mask
        if not row.gist:
            return StoredSummary(row.level, *span, at, None, None)
        problem, solution, entities, keywords = row.gist
        gist = Gist(mask(problem), mask(solution), tuple(map(mask, entities)), tuple(map(mask, keywords)))
        ends = [lifetimes.expiry("summaries", namespace, at), lifetimes.expiry("messages", namespace, now)]
        return StoredSummary(row.level, *span, at, earliest(micros_of(row.expires), *ends) if any(gist) else None, gist)

    def _save_events(self, connection: Connection, user: int, end: int) -> None:
        """Each keeps its number for as long as those are free."""
        stored = transfer.events(connection, user)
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
        transfer.add_rows(connection, schema.audit, rows, owner=user)

    def _event(self, line: AuditLine, end: int) -> dict[str, Any]:
        """Its words are kept only if no message is missing, since they may be that message's."""
        row = line.model_dump(exclude={"type"}) | {"at": to_micros(line.at)}
        first = line.seq if line.first is None else line.first
        if first is None or line.seq is None or not (span := self._span(first, line.seq, end)):
            return row | dict.fromkeys(("first", "seq", "part", "detail"))
        whole = self.last and self.last.messages == len(self._id_mapping.placed)
        detail = self._mask(line.detail) if line.detail and whole and self._id_mapping.span(first, line.seq) else None
        return row | {"first": span[0], "seq": span[1], "detail": detail}


_GONE = 2**31 - 1
"""Stands for a needed message that is not here, so that its turn stays out of a recall set."""


class ItemsAndFeedback:
    """Collects an export's LangGraph items, feedback and grades, to be saved after its messages."""

    def __init__(self, target: ImportTarget, place: ScopeKey, source_user: str | None) -> None:
        self._target, self._place, self._source_user = target, place, source_user
        self._items: dict[tuple[str, str], dict[str, Any]] = {}
        self._said: list[FeedbackLine | GradeLine] = []

    def take(self, line: ItemLine | FeedbackLine | GradeLine) -> None:
        """Check a line, and keep it for `save`."""
        if not isinstance(line, ItemLine):
            self._said.append(line)
            return
        if self._place.namespace:
            raise InputError("a LangGraph store's item belongs to no namespace; import the file without one")
        path, key = path_of(self._labels(line.labels)), storable(line.key)
        self._items[path, key] = {
            "path": path,
            "key": key,
            "created": to_micros(line.created),
            "updated": to_micros(line.updated),
            "ttl": None if line.ttl is None else micros_in(line.ttl),
            "expires": micros_of(line.expires),
            "space": line.embedder,
            "vector": line.vector,
            "terms": line.terms,
            "value": exactly(line.value, self._target.max_message_bytes),
        }

    def drop_unwanted(self, report: Imported, *, revive: bool) -> None:
        """Leave out the items that have expired, that the user has, or that were erased here."""
        target, now = self._target, self._target.micros()
        with target.database.connection() as connection:
            user = head.id if (head := users.head(connection, self._place.owner)) else 0
            own = vectors.space_names(connection).get(target.space)
            for place, row in list(self._items.items()):
                if passed(row["expires"], now):
                    report.expired += 1
                elif kv.get(connection, (user, *place), now):
                    report.duplicates += 1
                elif not revive and tombstones.is_left(connection, user, tombstones.item_mark(*place, row["updated"])):
                    report.erased += 1
                else:
                    report.items += 1
                    row.update({"space": target.space} if row["space"] == own else {"space": None, "vector": b""})
                    continue
                del self._items[place]

    def save(self, connection: Connection, user: int, placed: Mapping[int, int]) -> None:
        """Write what the user lacks. `placed` maps the file's seqs to the store's."""
        target, now = self._target, self._target.micros()
        kv.purge(connection, now, user)
        rows = {
            schema.items: list(self._items.values()),
            schema.grades: [_grade(g, placed) for g in self._said if isinstance(g, GradeLine) and g.seq in placed],
            schema.traces: [
                row
                for line in self._said
                if isinstance(line, FeedbackLine) and {line.asked, line.reply} - {None} <= placed.keys()
                if not passed((row := _feedback(line, placed, target.trace_lifetime))["expires"], now)
            ],
        }
        for table, some in rows.items():
            transfer.add_missing(target.database, connection, table, some, owner=user)

    def _labels(self, labels: list[str]) -> list[str]:
        """A store finds an item by the label that names its user, so that label follows a change of name."""
        old, new = self._source_user, self._place.owner.user
        if old not in labels:
            raise InputError(f"none of its labels names the export's user, {old!r}")
        if old != new and (labels.count(old) > 1 or "." in new):
            raise InputError(f"its labels cannot be rewritten to name {new!r}; import it as {old!r}")
        return [new if label == old else label for label in labels]


def _grade(line: GradeLine, placed: Mapping[int, int]) -> dict[str, Any]:
    needed = packed(_GONE if seq is None else placed.get(seq, _GONE) for seq in line.needed)
    return {"seq": placed[line.seq], "at": to_micros(line.at), "verdict": line.verdict, "needed": needed}


def _feedback(line: FeedbackLine, placed: Mapping[int, int], lifetime: int) -> dict[str, Any]:
    at = to_micros(line.at)
    seqs = {name: None if (seq := getattr(line, name)) is None else placed[seq] for name in ("asked", "reply")}
    times = {"at": at, "expires": min(to_micros(line.expires), at + lifetime)}
    return line.model_dump(exclude={"type"}) | seqs | times
