"""One user's working and recent layers: from Redis where it has them, and otherwise from the database."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bethink.learn.summaries.summarising import FAN
from bethink.records.messages import Body
from bethink.store import messages, summaries
from bethink.store.database import Database
from bethink.store.shared import Found, Layer, Shared
from bethink.store.summaries import Row, Thread
from bethink.store.users import Head

_LARGEST_ENTRY = 2**18


@dataclass(frozen=True)
class Layers:
    """The index says which rows are wanted, so an entry need only be a true copy of those that it has."""

    database: Database
    shared: Shared | None
    head: Head

    def turns(self, thread: Thread, seqs: Sequence[int]) -> list[tuple[Body, int, int]]:
        """Return a session's messages, each with its digest and seq, in order."""
        if not seqs:
            return []
        name = _name(thread)
        found = self._read("working", [name])
        rows = {row[-1]: tuple(row) for row in json.loads(found.entries.get(name, b"[]"))}
        if lacking := [seq for seq in seqs if seq not in rows]:
            with self.database.connection() as connection:
                rows |= {row[-1]: row for row in messages.bodies(connection, self.head.id, lacking)}
        turns: list[Any] = [rows[seq] for seq in seqs if seq in rows]
        _save(found, {name: turns} if lacking else {})
        return turns

    def wholes(self, sessions: Mapping[Thread, int]) -> list[Row]:
        """Return the summary of each session that has one. Each comes with its last seq."""
        names = {thread: _name(thread, last) for thread, last in sessions.items()}
        found = self._read("recent", list(names.values()))
        rows = {thread: _rows(found.entries[name])[0] for thread, name in names.items() if name in found.entries}
        if lacking := [thread for thread in sessions if thread not in rows]:
            with self.database.connection() as connection:
                new = summaries.wholes(connection, lacking)
            # One that is blank or behind is about to be written anew, which changes no revision.
            _save(found, {names[t]: [row] for t, row in new.items() if row.gist and row.last == sessions[t]})
            rows |= new
        return [rows[thread] for thread in sessions if thread in rows]

    def cover(self, thread: Thread, end: int, complete: Callable[[list[Row]], bool]) -> list[Row]:
        """Return the fewest summaries that cover a session's turns before a seq, as far as there are any."""
        name = _name(thread, "before", end)
        found = self._read("recent", [name])
        if name in found.entries:
            return _rows(found.entries[name])
        with self.database.connection() as connection:
            rows = summaries.cover(connection, thread, end, FAN)
        _save(found, {name: rows} if complete(rows) and all(row.gist for row in rows) else {})
        return rows

    def _read(self, layer: Layer, names: Sequence[str]) -> Found:
        return self.shared.read(self.head, layer, names) if self.shared and names else Found()


def _name(thread: Thread, *more: object) -> str:
    return json.dumps([thread.under, thread.of, *more])


def _save(found: Found, values: Mapping[str, object]) -> None:
    if found.save:
        entries = {name: json.dumps(value, ensure_ascii=False).encode() for name, value in values.items()}
        found.save({name: entry for name, entry in entries.items() if len(entry) <= _LARGEST_ENTRY})


def _rows(entry: bytes) -> list[Row]:
    return [Row._make((*row[:-1], summaries.gist_from(*row[-1]))) for row in json.loads(entry)]
