"""What one scope holds at one moment, as the lines of an export."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, Row

from bethink.facts.state import FactOwner, FactState
from bethink.ingest.kv import labels_of
from bethink.records.cases import Case
from bethink.records.facts import Fact
from bethink.records.names import ScopeKey, record_id, within
from bethink.records.times import from_micros, passed, zone_named
from bethink.store import audit, kv, statements, summaries, trace_stats, transfer, vectors
from bethink.store.listing import RowRange
from bethink.store.traces import unpacked
from bethink.store.users import UserState
from bethink.summaries.rendering import digest_line
from bethink.transfer.export_schema import (
    AuditLine,
    FeedbackLine,
    GradeLine,
    Header,
    ItemLine,
    MessageLine,
    PolicyLine,
    StatementLine,
    SummariesLine,
    SummaryRow,
    Use,
    time_of,
)


@dataclass
class ExportLines:
    """Reads one scope from the snapshot that `connection` holds. `head` is None for a user who was never stored."""

    connection: Connection
    place: ScopeKey
    head: UserState | None
    holder: FactOwner
    now: int

    def __post_init__(self) -> None:
        self._user = self.head.id if self.head else 0
        self._end = self.head.learned if self.head else 0
        self.sizes: Counter[tuple[str, str]] = Counter()
        """How many messages have been given for each session."""
        self._given: set[int] = set()
        self._always = trace_stats.TraceRange(self._user, self.place.namespace, -(2**62), 2**62, self.now)

    def header(self) -> Header:
        """Return the export's first line."""
        tenant, user = self.place.owner
        return Header(tenant=tenant, user=user, namespace=self.place.namespace, next=self._end)

    def id_of(self, line: MessageLine) -> str:
        """Return a message's public id."""
        return line.id or record_id(self._user, line.seq)

    def messages(self) -> Iterator[MessageLine]:
        """Yield the visible messages, in order. Those that have not been learned from wait for the next export."""
        connection, user, namespace = self.connection, self._user, self.place.namespace
        for page in transfer.pages(connection, user, *transfer.visible(namespace, self.now)):
            span, read = range(page[0]["seq"], page[-1]["seq"] + 1), defaultdict(list)
            for said in transfer.statements_in(connection, user, span, namespace, self.now):
                read[said.seq].append(_statement(said))
            logged = statements.logged(connection, user, span.start, span.stop)
            used = transfer.uses_in(connection, user, span)
            for row in page:
                if (seq := row["seq"]) >= self._end:
                    return
                self.sizes[row["namespace"], row["session"]] += 1
                self._given.add(seq)
                yield MessageLine(
                    seq=seq,
                    id=row["key"],
                    at=from_micros(row["at"], zone_named(row["zone"])),
                    message=json.loads(row["body"]),
                    metadata=json.loads(row["meta"] or "{}"),
                    expires=time_of(row["expires"]),
                    triggers=logged.get(seq),
                    used=Use(count=used[seq][0], at=from_micros(used[seq][1])) if seq in used else None,
                    statements=read[seq],
                    **{name: row[name] for name in ("namespace", "session", "zone", "retracted")},
                )

    def summaries(self) -> Iterator[SummariesLine]:
        """Yield the summaries of each session that `messages` has yielded."""
        rows = transfer.summaries_in(self.connection, self._user, self.place.namespace)
        for (namespace, session), group in groupby(rows, key=lambda row: (row.namespace, row.session)):
            if size := self.sizes[namespace, session]:
                own = [self._summary(row) for row in group]
                yield SummariesLine(namespace=namespace, session=session, messages=size, rows=own)

    def audit(self) -> Iterator[AuditLine]:
        """Yield the events of the audit trail."""
        for number, at, event in audit.trail(self.connection, self._user, self.place.namespace, self.now, RowRange()):
            yield AuditLine(number=number, at=from_micros(at), **event._asdict())

    def policies(self) -> Iterator[PolicyLine]:
        """Yield the TTLs that were set on this namespace and those below it."""
        for namespace, layer, micros in json.loads((self.head and self.head.policies) or "[]"):
            if within(namespace, self.place.namespace):
                yield PolicyLine(namespace=namespace, layer=layer, seconds=micros / 1e6)

    def items(self) -> Iterator[ItemLine]:
        """Yield a LangGraph store's items. They belong to no namespace, so an export of one has none."""
        names = vectors.space_names(self.connection)
        for row in () if self.place.namespace else kv.live(self.connection, self._user, self.now):
            yield ItemLine(
                labels=list(labels_of(row.path)),
                value=json.loads(row.value),
                created=from_micros(row.created),
                updated=from_micros(row.updated),
                ttl=row.ttl and row.ttl / 1e6,
                expires=time_of(row.expires),
                embedder=names.get(row.space),
                **{name: getattr(row, name) for name in ("key", "terms", "vector")},
            )

    def feedback(self) -> Iterator[FeedbackLine]:
        """Yield the feedback on turns."""
        for row in trace_stats.rated(self.connection, self._always):
            fields = {name: value for name, value in row._asdict().items() if name in FeedbackLine.model_fields}
            yield FeedbackLine.model_validate(fields | {"at": from_micros(row.at), "expires": from_micros(row.expires)})

    def grades(self) -> Iterator[GradeLine]:
        """Yield the graded turns. Call it after `messages`, since a grade names only exported messages."""
        for row in trace_stats.graded(self.connection, self._always):
            needed = [seq if seq in self._given else None for seq in unpacked(row.needed).tolist()]
            yield GradeLine(seq=row.seq, at=from_micros(row.at), verdict=row.verdict, needed=needed)

    def facts(self) -> list[Fact]:
        """Return the facts, whatever their status."""
        return [self._fact_state.fact(belief, self.place.zone) for belief in self._fact_state.beliefs]

    def cases(self) -> list[Case]:
        """Return the support cases."""
        return [case.in_zone(self.place.zone) for case in self._fact_state.cases]

    def digests(self) -> Iterator[tuple[date, str, str]]:
        """Yield each session's last day, its name and its summary."""
        for thread, row in summaries.listing(self.connection, self._user, self.place.namespace, None):
            if not passed(row.expires, self.now) and (line := digest_line(row, self._fact_state)):
                yield from_micros(row.at, self.place.zone).date(), thread.of, line

    @cached_property
    def _fact_state(self) -> FactState:
        """Unlike a scope's own, it inherits nothing from the namespaces above."""
        found = sorted(statements.current(self.connection, self._user, 0), key=lambda said: said.key)
        own = [s for s in found if within(s.namespace, self.place.namespace) and not passed(s.expires, self.now)]
        return FactState(self.holder, own)

    def _summary(self, row: Row[Any]) -> SummaryRow:
        """One that has expired goes out blank, and is written anew from the messages that remain."""
        blank = row.gist is None or passed(row.expires, self.now)
        gist, expires = (None, None) if blank else (json.loads(row.gist), time_of(row.expires))
        at = from_micros(row.at)
        return SummaryRow(level=row.level, first=row.first, last=row.last, at=at, expires=expires, gist=gist)


def _statement(row: Row[Any]) -> StatementLine:
    fields = {name: getattr(row, name) for name in StatementLine.model_fields}
    fields.update(day=row.day and date.fromordinal(row.day), learned=time_of(row.learned), expires=time_of(row.expires))
    return StatementLine(**fields)
