"""Imports a file of any known format, and stores other programs' chats and memories in batches."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import tzinfo
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from bethink.errors import InputError
from bethink.facts.notes import note_body
from bethink.ingest.validation import parse_message, parse_note
from bethink.ingest.writer import Batch
from bethink.records.messages import NO_SESSION, NOTE, Body, Incoming
from bethink.records.names import ScopeKey, UserKey, checked_name, checked_namespace, within
from bethink.records.results import Added
from bethink.records.times import from_micros, passed, to_micros
from bethink.store import tombstones, users
from bethink.text.analysis import Analysis, analyse
from bethink.text.content import searchable
from bethink.transfer.atomic_file import checked_path, is_store
from bethink.transfer.export_schema import header_of
from bethink.transfer.native import NativeImporter
from bethink.transfer.parsing.items import Bad, ExportedRow, ImportedChat, Item, Native, Note
from bethink.transfer.repeats import CsvOriginals, StoredState, stored_states, undo_reset
from bethink.transfer.results import Imported
from bethink.transfer.target import ImportTarget

_MESSAGES, _CHARACTERS = 1000, 500_000


class ImportEntry(NamedTuple):
    """A message that waits to be stored, with where it goes and its position in the file."""

    place: ScopeKey
    session: str
    position: str
    fields: Body
    expires: int | None = None


class BatchLoader:
    """Stores entries a batch at a time, and counts in `report` what became of each."""

    def __init__(self, target: ImportTarget, report: Imported, *, revive: bool) -> None:
        self._target = target
        self._report = report
        self._revive = revive
        self._entries: list[ImportEntry] = []
        self._characters = 0
        self._originals = CsvOriginals(target)
        self._reset: defaultdict[ScopeKey, set[int]] = defaultdict(set)
        self._dry_run_keys: set[tuple[UserKey, str | None]] = set()

    def take(self, entry: ImportEntry) -> None:
        """Add an entry to the batch, and store the batch if it is full."""
        self._entries.append(entry)
        self._characters += len(str(entry.fields.get("content") or entry.fields))
        if len(self._entries) >= _MESSAGES or self._characters >= _CHARACTERS:
            self._store_batch()

    def take_exported(self, place: ScopeKey, row: ExportedRow, fields: Body) -> None:
        """Take a row of a CSV export, unless the message that it was written from is here."""
        if original := self._originals.take(place, row):
            self._count(place, original)
        else:
            self.take(ImportEntry(place, row.session, row.position, fields))

    def finish(self) -> None:
        """Store the last batch, and bring back the messages of the file that a reset had hidden."""
        self._store_batch()
        for place, seqs in self._reset.items():
            self._report.credit(place.owner.user, len(seqs))
            if not self._report.dry_run:
                undo_reset(self._target, place, sorted(seqs))
        self._reset.clear()

    def _unseen(self, entries: list[ImportEntry]) -> list[ImportEntry]:
        """Return the entries that are not stored yet. An imported id covers what its message says, so ids suffice."""
        keys, now = defaultdict(list), self._target.micros()
        for entry in entries:
            keys[entry.place].append(entry.fields["id"])
        known: dict[ScopeKey, dict[str, StoredState]] = defaultdict(dict)
        with self._target.database.connection() as connection:
            for place, own in keys.items():
                if head := users.head(connection, place.owner):
                    found = stored_states(
                        connection, head.id, [(key, place.namespace) for key in own], place.namespace, now
                    )
                    known[place] = dict(zip(own, found, strict=True))
        unseen = []
        for entry in entries:
            stored = known[entry.place].get(entry.fields["id"])
            if stored is None:
                unseen.append(entry)
            elif stored.state == "new":
                unseen.append(entry._replace(fields=entry.fields | {"id": stored.key}))
            else:
                self._count(entry.place, stored)
        return unseen

    def _count(self, place: ScopeKey, stored: StoredState) -> None:
        """Account for a message that is stored already."""
        if stored.state == "reset":
            self._reset[place].add(stored.seq)
        elif stored.state == "expired":
            self._report.expired += 1
        else:
            self._report.duplicates += 1

    def _store_batch(self) -> None:
        entries = self._unseen(self._entries)
        self._entries = []
        self._characters = 0
        if not entries:
            return
        report, now = self._report, self._target.micros()
        parsed = self._parsed(entries, now)
        batches = self._batches(parsed, now)
        outcomes = map(self._dry_run, batches) if report.dry_run else self._target.writer.add(batches, now)
        for batch, added in zip(batches, outcomes, strict=True):
            report.credit(batch.place.owner.user, added.stored)
            report.duplicates += added.duplicates
            report.erased += added.skipped
        self._target.notice(0 if report.dry_run else len(parsed))

    def _parsed(self, entries: list[ImportEntry], now: int) -> list[tuple[ImportEntry, Incoming]]:
        """Return each entry that is to be stored, with its checked and masked message."""
        max_bytes, mask = self._target.max_message_bytes, self._target.mask
        parsed = []
        for entry in entries:
            parse = parse_note if entry.fields["role"] == NOTE else parse_message
            try:
                message = parse(entry.fields, entry.place.zone, max_bytes, mask)
            except InputError as error:
                self._report.refuse(Bad(entry.position, str(error)))
                continue
            if passed(entry.expires, now):
                self._report.expired += 1
            elif not message.hollow:
                parsed.append((entry, message))
        return parsed

    def _batches(self, parsed: list[tuple[ImportEntry, Incoming]], now: int) -> list[Batch]:
        """Return a batch for each run of messages that share a scope, a session and an expiry."""
        batches = []
        runs = groupby(parsed, key=lambda pair: (pair[0].place, pair[0].session, pair[0].expires))
        for (place, session, expires), run in runs:
            incoming = [message for _, message in run]
            ttl = None if expires is None else expires - now
            # Given the analyses, the writer does not look for what is new, which `_unseen` has done.
            analyses = [_analysis(message, place.zone, now) for message in incoming]
            batches.append(
                Batch(place, session, incoming, False, ttl=ttl, revive=self._revive, analyses=analyses, imported=True)
            )
        return batches

    def _dry_run(self, batch: Batch) -> Added:
        """Return what storing a batch would do.

        What is stored already was left out before, so only erasures and the file's own repeats remain.
        """
        owner = batch.place.owner
        erased: set[int] = set()
        with self._target.database.connection() as connection:
            head = users.head(connection, owner)
            if head and head.marked and not batch.revive:
                erased = tombstones.resent(connection, head.id, batch.incoming, all_new=True)
        keys = {(owner, message.key) for index, message in enumerate(batch.incoming) if index not in erased}
        new = len(keys - self._dry_run_keys)
        self._dry_run_keys |= keys
        return Added([], new, len(batch.incoming) - new - len(erased), [], len(erased))


Reader = Callable[[Path], Generator[Item, None, None]]
_MEM0_SESSION = "mem0"


@dataclass(frozen=True)
class Importer:
    """Imports a file into `target`, with the options of `import_file`."""

    target: ImportTarget
    place: ScopeKey
    """Where the records that name no user go."""
    revive: bool | None
    dry_run: bool
    source_user: str | None = None
    """What the file calls this place's user."""
    everyone: bool = False
    """A record that names a user goes to that user, in this place's tenant."""

    def run(self, path: str | os.PathLike[str], read: Reader) -> Imported:
        """Import what `read` finds in the file at `path`, and return the report."""
        report, file = Imported(dry_run=bool(self.dry_run)), checked_path(path)
        if is_store(self.target.database, file):  # and closing it here would release this process's locks on it
            raise InputError(f"{file} is the store itself; name an export")
        reading = read(file)
        with contextlib.closing(reading):
            if (first := next(reading, None)) is None:
                return report
            if isinstance(first, Native):
                self._native(first, reading, report)
            else:
                self._foreign(file, chain([first], reading), report)
        return report

    def _native(self, first: Native, rest: Iterator[Item], report: Imported) -> None:
        header = header_of(first)
        if self.source_user not in (None, header.user):
            raise InputError(f"this is an export of {header.user!r}, not of {self.source_user!r}")
        own = self._place_of(header.user)
        NativeImporter(self.target, own or self.place, header, report, self.revive, other_user=not own).run(rest)

    def _foreign(self, file: Path, items: Iterable[Item], report: Imported) -> None:
        loader = BatchLoader(self.target, report, revive=bool(self.revive))
        try:
            for item in items:
                self._take(item, loader, report)
        except InputError as error:
            loader.finish()
            kept = f". The {report.stored:,} messages before that are stored, and will not be stored twice"
            raise InputError(f"{error}{kept if report.stored and not report.dry_run else ''}") from None
        loader.finish()
        if report.others and not (report.users or report.duplicates or report.expired):
            names = ", ".join(map(repr, list(report.others)[:5]))
            if len(report.others) > 5:
                names += ", …"
            raise InputError(
                f"{file.name} holds records of {names} and none of {self.source_user or self.place.owner.user!r}. "
                "Name the one to take with --source-user, or leave --user out to give each their own "
                "(in Python: source_user=, or Memory.import_file)"
            )

    def _take(self, item: Item, loader: BatchLoader, report: Imported) -> None:
        if isinstance(item, Bad):
            report.refuse(item)
        elif isinstance(item, Native):
            report.refuse(Bad(item.position, "is from a bethink export, which must be imported by itself"))
        elif isinstance(item, ExportedRow):
            self._take_exported(item, loader, report)
        elif not (place := self._place_of(item.user)):
            name = str(item.user)
            report.others[name] = report.others.get(name, 0) + (
                len(item.messages) if isinstance(item, ImportedChat) else 1
            )
        elif isinstance(item, Note):
            try:
                entry = _entry_of(item, place)
            except InputError as error:
                report.refuse(Bad(item.position, str(error)))
            else:
                loader.take(entry)
        else:
            several = len(item.messages) > 1
            for number, fields in enumerate(item.messages, 1):
                where = f"{item.position}, message {number}" if several else item.position
                loader.take(ImportEntry(place, item.session, where, fields))

    def _take_exported(self, row: ExportedRow, loader: BatchLoader, report: Imported) -> None:
        """A row from outside this scope's namespace goes below it."""
        root, fields = self.place.namespace, row.message
        try:
            path = row.namespace if within(row.namespace, root) else f"{root}/{row.namespace}"
            place = replace(self.place, namespace=path and checked_namespace(path))
            if fields["role"] == NOTE:
                fields = fields | _note(fields["content"])
        except InputError as error:
            report.refuse(Bad(row.position, str(error)))
        else:
            loader.take_exported(place, row, fields)

    def _place_of(self, user: str | None) -> ScopeKey | None:
        if user is None or user == (self.source_user or self.place.owner.user):
            return self.place
        if not self.everyone:
            return None
        return replace(self.place, owner=UserKey(self.place.owner.tenant, checked_name(user, "user")))


def _analysis(message: Incoming, zone: tzinfo, now: int) -> Analysis:
    day = from_micros(now if message.at is None else message.at, zone).date()
    return analyse(searchable(message.body, message.spans), day)


def _entry_of(note: Note, place: ScopeKey) -> ImportEntry:
    """A note speaks for the user, so what anyone else said is stored as a message of theirs."""
    if note.role == "user" and note.speaker is None:
        session, body = NO_SESSION, _note(note.text)
    else:
        session, body = _MEM0_SESSION, {"role": note.role, "content": note.text}
        if note.speaker:
            body["name"] = note.speaker
    fields = body | {"id": note.id, "at": note.at, "metadata": note.metadata}
    return ImportEntry(place, session, note.position, fields, to_micros(note.expires) if note.expires else None)


def _note(text: str) -> Body:
    return {"role": NOTE, **note_body(text, None, None, None, "user", 1.0, False)}
