"""Imports a file of any known format, and decides whose each record is."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from bethink.errors import InputError
from bethink.learn.notes import note_body
from bethink.readers import Bad, Chat, Native, Note, read
from bethink.readers.items import Item
from bethink.records.messages import NO_SESSION, NOTE
from bethink.records.names import Owner, Place, checked_name
from bethink.services import Services
from bethink.transfer.lines import header_of
from bethink.transfer.loading import Entry, Loader
from bethink.transfer.merging import Merger
from bethink.transfer.outputs import checked_path, is_store
from bethink.transfer.reports import Imported

Progress = Callable[[float], object]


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

    def run(
        self,
        path: str | os.PathLike[str],
        format: str | None,
        encoding: str | None,
        day_first: bool | None,
        progress: Progress | None,
    ) -> Imported:
        report, file = Imported(dry_run=bool(self.dry_run)), checked_path(path)
        if is_store(self.services.database, file):  # and closing it here would release this process's locks on it
            raise InputError(f"{file} is the store itself; name an export")
        reading = read(file, format=format, encoding=encoding, day_first=day_first, progress=progress)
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
                    for entry in self._entries(item, report):
                        loader.take(entry)
            except InputError as error:
                loader.finish()
                kept = f". The {report.stored:,} messages before that are stored, and will not be stored twice"
                raise InputError(f"{error}{kept if report.stored and not report.dry_run else ''}") from None
            loader.finish()
        if report.others and not report.users and not report.duplicates:
            names = ", ".join(map(repr, list(report.others)[:5])) + ", …" * (len(report.others) > 5)
            raise InputError(
                f"{file.name} holds records of {names} and none of {self.source_user or self.place.owner.user!r}. "
                "Name the one to take with --source-user, or leave --user out to give each their own "
                "(in Python: source_user=, or Memory.import_file)"
            )

    def _entries(self, item: Item, report: Imported) -> Iterator[Entry]:
        if isinstance(item, Bad):
            report.refuse(item)
        elif isinstance(item, Native):
            report.refuse(Bad(item.position, "is from a bethink export, which must be imported by itself"))
        elif not (place := self._place_of(item.user)):
            name = str(item.user)
            report.others[name] = report.others.get(name, 0) + (len(item.messages) if isinstance(item, Chat) else 1)
        elif isinstance(item, Note):
            try:
                body = note_body(item.text, None, None, None, "user", 1.0, False)
            except InputError as error:
                report.refuse(Bad(item.position, str(error)))
            else:
                fields = {"role": NOTE, **body, "id": item.id, "at": item.at, "metadata": item.metadata}
                yield Entry(place, NO_SESSION, item.position, fields)
        else:
            several = len(item.messages) > 1
            for number, fields in enumerate(item.messages, 1):
                where = f"{item.position}, message {number}" if several else item.position
                yield Entry(place, item.session, where, fields)

    def _place_of(self, user: str | None) -> Place | None:
        if user is None or user == (self.source_user or self.place.owner.user):
            return self.place
        if not self.everyone:
            return None
        return replace(self.place, owner=Owner(self.place.owner.tenant, checked_name(user, "user")))
