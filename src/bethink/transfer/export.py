"""Writes one scope's memory to a file."""

import csv
import dataclasses
import json
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from bethink.errors import InputError, StoreError, needing
from bethink.facts.cache import FactCache
from bethink.jobs.learning import Learner
from bethink.records.names import ScopeKey
from bethink.store import transfer, users
from bethink.store.buffers import WriteBuffer
from bethink.store.database import Database
from bethink.text.content import searchable, to_json
from bethink.transfer.atomic_file import checked_path, replacing
from bethink.transfer.export_lines import ExportLines
from bethink.transfer.export_schema import End
from bethink.transfer.formats.bethink_csv import CSV_COLUMNS, escape_formula
from bethink.transfer.markdown import write_profile
from bethink.transfer.results import Exported

_SUFFIXES = {".parquet": "parquet", ".csv": "csv", ".md": "markdown", ".markdown": "markdown"}
_ATTEMPTS = 5
_ROW_GROUP = 2000


@dataclass(frozen=True)
class Exporter:
    """Writes exports. Whatever the process still holds in memory for the user is stored first."""

    database: Database
    fact_cache: FactCache
    learner: Learner
    traces: WriteBuffer
    save_usage: Callable[[], None]
    micros: Callable[[], int]

    def export(self, place: ScopeKey, path: str | os.PathLike[str], format: str | None) -> Exported:
        """Write a scope's memory to a file, in a format or else by the file's suffix, and return a report."""
        file, database = checked_path(path), self.database
        chosen = format or _SUFFIXES.get(file.suffix.lower(), "jsonl")
        if chosen not in _WRITERS:
            raise InputError(f"format must be one of {', '.join(_WRITERS)}, not {chosen!r:.40}")
        with replacing(database, file) as part:
            self.save_usage()
            self.traces.settle_for(place.owner)
            for _ in range(_ATTEMPTS):
                self.learner.catch_up_user(place.owner)
                now = self.micros()
                holder = self.fact_cache.fact_state(place, now).holder
                with transfer.snapshot(database) as connection:
                    head = users.head(connection, place.owner)
                    counts = _WRITERS[chosen](ExportLines(connection, place, head, holder, now), part)
                    hidden = transfer.count_undoable(connection, head.id, place.namespace, now) if head else 0
                # What was erased or reset meanwhile must not be left in the file.
                if not head or ((latest := users.current(database, place.owner)) and latest.epoch == head.epoch):
                    return Exported(str(file), chosen, dict(+counts), part.stat().st_size, hidden)
            raise StoreError("this user's messages keep being erased or moved; try again")


def _records(snapshot: ExportLines) -> Iterator[dict[str, Any]]:
    yield snapshot.header().model_dump()
    beside = chain(snapshot.audit(), snapshot.policies(), snapshot.items(), snapshot.feedback(), snapshot.grades())
    for line in chain(snapshot.messages(), snapshot.summaries(), beside):
        yield line.model_dump()
    yield from ({"type": "fact", **dataclasses.asdict(fact)} for fact in snapshot.facts())
    yield from ({"type": "case", **dataclasses.asdict(case)} for case in snapshot.cases())
    yield End(messages=snapshot.sizes.total()).model_dump()


def _jsonl(snapshot: ExportLines, path: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    # An item's value is kept exactly, even half of a surrogate pair, which only an escape can spell.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        for record in _records(snapshot):
            line = json.dumps(record, ensure_ascii=False, default=lambda time: time.isoformat())
            # Many tools take these three for the end of a line.
            file.write(line.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085") + "\n")
            counts[record.get("type", "")] += 1
    return Counter(
        messages=counts["message"],
        facts=counts["fact"],
        cases=counts["case"],
        summaries=counts["summaries"],
        events=counts["audit"],
        items=counts["item"],
        feedback=counts["feedback"],
        grades=counts["grade"],
    )


def _table(snapshot: ExportLines) -> Iterator[dict[str, Any]]:
    for line in snapshot.messages():
        yield {
            "id": snapshot.id_of(line),
            "time": line.at,
            "zone": line.zone,
            "namespace": line.namespace,
            "session": line.session,
            "role": line.message["role"],
            "name": line.message.get("name"),
            "content": searchable(line.message),
            "metadata": to_json(line.metadata) if line.metadata else None,
            "retracted": line.retracted,
            "expires": line.expires,
            "message": to_json(line.message),
        }


def _parquet(snapshot: ExportLines, path: Path) -> Counter[str]:
    with needing("A Parquet export", "archive"):
        import pyarrow
        from pyarrow import parquet

    time = pyarrow.timestamp("us", "UTC")
    kinds = {"time": time, "expires": time, "retracted": pyarrow.bool_()}
    names = (*CSV_COLUMNS, "zone", "retracted", "expires", "message")
    schema = pyarrow.schema([(name, kinds.get(name, pyarrow.string())) for name in names])
    rows, count = _table(snapshot), 0
    with path.open("wb") as file, parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        while group := list(islice(rows, _ROW_GROUP)):
            writer.write_table(pyarrow.Table.from_pylist(group, schema))
            count += len(group)
    return Counter(messages=count)


def _csv(snapshot: ExportLines, path: Path) -> Counter[str]:
    count = 0
    # Without the byte-order mark, Excel reads UTF-8 in the system's legacy encoding.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        # A spreadsheet that expects semicolons would start a new cell at an unquoted one.
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(CSV_COLUMNS)
        for row in _table(snapshot):
            if not row["retracted"]:
                row["time"] = row["time"].isoformat()
                writer.writerow([escape_formula(row[name] or "") for name in CSV_COLUMNS])
                count += 1
    return Counter(messages=count)


_WRITERS: dict[str, Callable[[ExportLines, Path], Counter[str]]] = {
    "jsonl": _jsonl,
    "parquet": _parquet,
    "csv": _csv,
    "markdown": write_profile,
}
