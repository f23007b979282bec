"""Chat logs in CSV: a message a row."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from bethink.readers.fields import dressed, name_of, role_of
from bethink.readers.headers import Header, find_header
from bethink.readers.items import Bad, DamageError, Draft, FormatError, Found, RecordError
from bethink.readers.sources import Lines, Source
from bethink.readers.times import Times
from bethink.records.messages import Body

_CLOCK_ALONE = re.compile(r"\D{0,3}\d\d?[:：时点]")


def read_table(source: Source, head: str, day_first: bool | None) -> Iterator[Found]:
    # The csv module has one limit for the whole process, so it is raised and never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), min(source.limits.record_chars, 2**31 - 1)))
    if not (header := find_header(head)):
        raise FormatError(
            f"{source.name} is not in a known format: it is neither a JSON export nor CSV whose header "
            "names a content column (content, message, 内容) and who speaks (role, speaker, 角色)"
        )
    times = Times(day_first, partial(_every_time, source, header))
    known = header.columns.values()
    others = [(at, name) for at, name in enumerate(header.names) if name and at not in known]
    for where, row in _rows(source, header, report=True):
        try:
            if isinstance(row, RecordError):
                raise row
            cells = {kind: row[at] for kind, at in header.columns.items()}
            metadata = {name: row[at] for at, name in others if row[at]}
            message = dressed(_body(cells), cells.get("id"), times.read(_when(cells), where), metadata)
            yield Draft(where, _name(cells, "session"), _name(cells, "user"), [message], whole=False)
        except RecordError as error:
            yield Bad(where, str(error))


def _rows(source: Source, header: Header, *, report: bool) -> Iterator[tuple[str, list[str] | RecordError]]:
    lines = Lines(source, report=report)
    rows = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    width = len(header.names)
    while True:
        start = lines.number + 1
        where = f"{source.prefix}line {start}"
        try:
            row = [cell.strip() for cell in next(rows)]
        except StopIteration:
            return
        except csv.Error as error:
            lines.taken()
            if start > header.line:
                span = f" up to line {lines.number}" if lines.number > start else ""
                yield where, RecordError(f"is not valid CSV{span}; check its quotation marks ({error})")
            continue
        if not any(row):
            lines.skipped()
            continue
        lines.taken()
        if start <= header.line or _repeats(row, header):
            continue
        if any(row[width:]):
            yield where, RecordError(f"has {len(row)} fields, but the header has {width}")
        else:
            yield where, row + [""] * (width - len(row))


def _repeats(row: list[str], header: Header) -> bool:
    """Files joined end to end keep their headers and byte-order marks."""
    return row[1:] == header.names[1:] and row[0].strip('\ufeff"') == header.names[0]


def _body(cells: dict[str, str]) -> Body:
    if not cells["content"]:
        raise RecordError("has no content")
    word, speaker = cells.get("role"), cells.get("speaker")
    if not (word or speaker) and (word, speaker) != (None, None):
        raise RecordError("has no role or speaker")
    role = role_of(word or speaker or "user")
    body = {"role": role or "user", "content": cells["content"]}
    if name := name_of((speaker if word else None) if role else speaker or word, "the speaker"):
        body["name"] = name
    return body


def _name(cells: dict[str, str], kind: str) -> str | None:
    """Spreadsheets and pandas write the id 12 as 12.0."""
    name = cells.get(kind, "")
    return name_of(name[:-2] if name.endswith(".0") and name[:-2].isdigit() else name, f"the {kind}")


def _when(cells: dict[str, str]) -> str:
    day, clock = cells.get("date", ""), cells.get("time", "")
    return f"{day} {clock}" if day and _CLOCK_ALONE.match(clock) else clock or day


def _every_time(source: Source, header: Header) -> Iterator[str]:
    with suppress(DamageError):
        for _, row in _rows(source, header, report=False):
            if isinstance(row, list):
                yield _when({kind: row[at] for kind, at in header.columns.items()})
