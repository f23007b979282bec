"""Stores other programs' chats and memories, many to a transaction and in the order of the file."""

from collections import defaultdict, deque
from concurrent.futures import Future
from itertools import groupby
from typing import NamedTuple

from bethink.intake.writing import Batch
from bethink.readers import Bad, ExportedRow
from bethink.records.messages import Body
from bethink.records.names import Owner, Place
from bethink.records.results import Added
from bethink.records.times import passed
from bethink.services import Services
from bethink.store import marks, users
from bethink.transfer import sidecar
from bethink.transfer.preparing import Prepared, Work, prepare
from bethink.transfer.repeats import Originals, Standing, standings, undo_reset
from bethink.transfer.reports import Imported

_MESSAGES, _CHARACTERS = 1000, 500_000
# A small file is done before another interpreter could start.
_ALONE = 3
_SENT_AHEAD, _MOST_WAITING = 2, 4


class Entry(NamedTuple):
    place: Place
    session: str
    position: str
    fields: Body
    expires: int | None = None


class Loader:
    def __init__(self, services: Services, report: Imported, *, revive: bool, parallel: bool) -> None:
        self._services, self._report, self._revive = services, report, revive
        self._sidecar = sidecar.Sidecar() if parallel and sidecar.is_possible() else None
        self._entries: list[Entry] = []
        self._characters = 0
        self._chunks = 0
        self._originals = Originals(services)
        self._reset: defaultdict[Place, set[int]] = defaultdict(set)
        self._rehearsed: set[tuple[Owner, str | None]] = set()
        self._waiting: deque[tuple[list[Entry], int, Future[Prepared]]] = deque()

    def take(self, entry: Entry) -> None:
        self._entries.append(entry)
        self._characters += len(str(entry.fields.get("content") or entry.fields))
        if len(self._entries) >= _MESSAGES or self._characters >= _CHARACTERS:
            self._dispatch()
            while self._waiting and (self._waiting[0][2].done() or len(self._waiting) > _MOST_WAITING):
                self._store(*self._waiting.popleft())

    def take_exported(self, place: Place, row: ExportedRow, fields: Body) -> None:
        """Take a row of a CSV export, unless the message that it was written from is here."""
        if original := self._originals.take(place, row):
            self._count(place, original)
        else:
            self.take(Entry(place, row.session, row.position, fields))

    def finish(self) -> None:
        self._dispatch()
        while self._waiting:
            self._store(*self._waiting.popleft())
        for place, seqs in self._reset.items():
            self._report.credit(place.owner.user, len(seqs))
            if not self._report.dry_run:
                undo_reset(self._services, place, sorted(seqs))
        self._reset.clear()

    def close(self) -> None:
        if self._sidecar:
            self._sidecar.close()

    def _dispatch(self) -> None:
        services, entries = self._services, self._unseen(self._entries)
        self._entries, self._characters = [], 0
        if not entries:
            return
        fields, most = [entry.fields for entry in entries], services.settings.max_message_bytes
        work = Work(fields, entries[0].place.zone, most, services.mask, services.micros())
        self._chunks += 1
        busy = sum(not future.done() for _, _, future in self._waiting) >= _SENT_AHEAD
        if self._sidecar and not self._sidecar.failed and self._chunks > _ALONE and not busy:
            future = self._sidecar.submit(work)
        else:
            future = Future()
            future.set_result(prepare(work))
        self._waiting.append((entries, work.now, future))

    def _unseen(self, entries: list[Entry]) -> list[Entry]:
        """A reader's id covers what its message says, so one that is stored needs no closer look."""
        keys, now = defaultdict(list), self._services.micros()
        for entry in entries:
            keys[entry.place].append(entry.fields["id"])
        known: dict[Place, dict[str, Standing]] = defaultdict(dict)
        with self._services.database.connection() as connection:
            for place, own in keys.items():
                if head := users.head(connection, place.owner):
                    found = standings(
                        connection, head.id, [(key, place.namespace) for key in own], place.namespace, now
                    )
                    known[place] = dict(zip(own, found, strict=True))
        unseen = []
        for entry in entries:
            standing = known[entry.place].get(entry.fields["id"])
            if standing is None:
                unseen.append(entry)
            elif standing.state == "new":
                unseen.append(entry._replace(fields=entry.fields | {"id": standing.key}))
            else:
                self._count(entry.place, standing)
        return unseen

    def _count(self, place: Place, standing: Standing) -> None:
        """Account for a message that is stored already."""
        if standing.state == "reset":
            self._reset[place].add(standing.seq)
        elif standing.state == "expired":
            self._report.expired += 1
        else:
            self._report.duplicates += 1

    def _store(self, entries: list[Entry], now: int, future: Future[Prepared]) -> None:
        report, good = self._report, []
        for entry, result in zip(entries, future.result(), strict=True):
            if isinstance(result, str):
                report.refuse(Bad(entry.position, result))
            elif passed(entry.expires, now):
                report.expired += 1
            elif not result[0].hollow:
                good.append((entry, result))
        batches = []
        runs = groupby(good, key=lambda pair: (pair[0].place, pair[0].session, pair[0].expires))
        for (place, session, expires), run in runs:
            incoming, analyses = zip(*(result for _, result in run), strict=True)
            ttl = None if expires is None else expires - now
            batches.append(Batch(place, session, incoming, False, ttl=ttl, revive=self._revive, analyses=analyses))
        outcomes = map(self._rehearse, batches) if report.dry_run else self._services.writer.add(batches, now)
        for batch, added in zip(batches, outcomes, strict=True):
            report.credit(batch.place.owner.user, added.stored)
            report.duplicates += added.duplicates
            report.erased += added.skipped
        self._services.notice(0 if report.dry_run else len(good))

    def _rehearse(self, batch: Batch) -> Added:
        """What is stored already was left out before, so only erasures and the file's own repeats remain."""
        owner, erased, before = batch.place.owner, set[int](), len(self._rehearsed)
        with self._services.database.connection() as connection:
            if (head := users.head(connection, owner)) and head.marked and not batch.revive:
                erased = marks.resent(connection, head.id, batch.incoming, all_new=True)
        self._rehearsed.update((owner, message.key) for at, message in enumerate(batch.incoming) if at not in erased)
        new = len(self._rehearsed) - before
        return Added([], new, len(batch.incoming) - new - len(erased), [], len(erased))
