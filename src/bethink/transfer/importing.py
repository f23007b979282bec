"""Imports a file of any known format, and decides whose each record is."""

import contextlib
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from bethink.errors import InputError
from bethink.learn.notes import note_body
from bethink.readers import Bad, Chat, ExportedRow, Native, Note
from bethink.readers.items import Item
from bethink.records.messages import NO_SESSION, NOTE, Body
from bethink.records.names import Owner, Place, checked_name, checked_namespace, within
from bethink.records.times import to_micros
from bethink.services import Services
from bethink.transfer.lines import header_of
from bethink.transfer.loading import Entry, Loader
from bethink.transfer.merging import Merger
from bethink.transfer.outputs import checked_path, is_store
from bethink.transfer.reports import Imported

Progress = Callable[[float], object]
Reader = Callable[[Path], Generator[Item, None, None]]
_MEM0_SESSION = "mem0"


@dataclass(frozen=True)
class Importer:
    services: Services
    place: Place
    """Where the records that name no user go."""
    revive: bool | None
    parallel: bool
    dry_run: bool
    source_user: str | None = None
    """What the file calls this place's user."""
    everyone: bool = False
    """A record that names a user goes to that user, in this place's tenant."""

    def run(self, path: str | os.PathLike[str], read: Reader) -> Imported:
        report, file = Imported(dry_run=bool(self.dry_run)), checked_path(path)
        if is_store(self.services.database, file):  # and closing it here would release this process's locks on it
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
        Merger(self.services, own or self.place, header, report, self.revive, stranger=not own).run(rest)

    def _foreign(self, file: Path, items: Iterable[Item], report: Imported) -> None:
        with contextlib.closing(
            Loader(self.services, report, revive=bool(self.revive), parallel=self.parallel)
        ) as loader:
            try:
                for item in items:
                    self._take(item, loader, report)
            except InputError as error:
                loader.finish()
                kept = f". The {report.stored:,} messages before that are stored, and will not be stored twice"
                raise InputError(f"{error}{kept if report.stored and not report.dry_run else ''}") from None
            loader.finish()
        if report.others and not (report.users or report.duplicates or report.expired):
            names = ", ".join(map(repr, list(report.others)[:5])) + ", …" * (len(report.others) > 5)
            raise InputError(
                f"{file.name} holds records of {names} and none of {self.source_user or self.place.owner.user!r}. "
                "Name the one to take with --source-user, or leave --user out to give each their own "
                "(in Python: source_user=, or Memory.import_file)"
            )

    def _take(self, item: Item, loader: Loader, report: Imported) -> None:
        if isinstance(item, Bad):
            report.refuse(item)
        elif isinstance(item, Native):
            report.refuse(Bad(item.position, "is from a bethink export, which must be imported by itself"))
        elif isinstance(item, ExportedRow):
            self._take_exported(item, loader, report)
        elif not (place := self._place_of(item.user)):
            name = str(item.user)
            report.others[name] = report.others.get(name, 0) + (len(item.messages) if isinstance(item, Chat) else 1)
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
                loader.take(Entry(place, item.session, where, fields))

    def _take_exported(self, row: ExportedRow, loader: Loader, report: Imported) -> None:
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

    def _place_of(self, user: str | None) -> Place | None:
        if user is None or user == (self.source_user or self.place.owner.user):
            return self.place
        if not self.everyone:
            return None
        return replace(self.place, owner=Owner(self.place.owner.tenant, checked_name(user, "user")))


def _entry_of(note: Note, place: Place) -> Entry:
    """A note speaks for the user, so what anyone else said is stored as a message of theirs."""
    if note.role == "user" and note.speaker is None:
        session, body = NO_SESSION, _note(note.text)
    else:
        session, body = _MEM0_SESSION, {"role": note.role, "content": note.text}
        if note.speaker:
            body["name"] = note.speaker
    fields = body | {"id": note.id, "at": note.at, "metadata": note.metadata}
    return Entry(place, session, note.position, fields, to_micros(note.expires) if note.expires else None)


def _note(text: str) -> Body:
    return {"role": NOTE, **note_body(text, None, None, None, "user", 1.0, False)}
