"""Chat logs in CSV: a message a row."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from bethink.errors import InputError
from bethink.transfer.formats import wechat
from bethink.transfer.formats.bethink_csv import CSV_COLUMNS, exported_row
from bethink.transfer.parsing.columns import columns_of
from bethink.transfer.parsing.csv_header import CsvHeader, find_header, header_with
from bethink.transfer.parsing.fields import Record, with_source_fields
from bethink.transfer.parsing.input_files import InputFile, Lines
from bethink.transfer.parsing.items import Bad, ChatDraft, DamageError, Found, RecordError
from bethink.transfer.parsing.record_layout import Cells, Layout, RoleError


def read_table(source: InputFile, head: str, layout: Layout) -> Iterator[Found]:
    """Yield each row of a CSV file as a message, or as a `Bad`. `head` is the start of the file."""
    # The csv module has one limit for the whole process, so it is raised and never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), min(source.limits.record_chars, 2**31 - 1)))
    wechat_header = None if layout.chosen else header_with(head, wechat.COLUMNS)
    header = wechat_header or find_header(head, layout.chosen, source.name)
    layout.times.column = partial(_every_time, source, header, layout)
    is_export = set(header.names) >= set(CSV_COLUMNS) and not layout.chosen
    is_export = is_export and "user" not in columns_of(tuple(header.names), ()).names
    for where, row in _rows(source, header, report=True):
        try:
            if isinstance(row, RecordError):
                raise row
            if wechat_header:
                yield from wechat.message(_record(header, row), where, layout)
            else:
                cells = layout.cells(_record(header, row), where)
                yield exported_row(cells) if is_export else _draft(cells)
        except RoleError as error:
            # Leaving out one side of every conversation would be worse than stopping.
            raise InputError(f"{where}: {error}") from None
        except RecordError as error:
            yield Bad(where, str(error))


def _rows(source: InputFile, header: CsvHeader, *, report: bool) -> Iterator[tuple[str, list[str] | RecordError]]:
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


def _repeats(row: list[str], header: CsvHeader) -> bool:
    """Files joined end to end keep their headers and byte-order marks."""
    return row[1:] == header.names[1:] and row[0].strip('\ufeff"') == header.names[0]


def _record(header: CsvHeader, row: list[str]) -> Record:
    """Of two columns with one name, the first keeps it."""
    record: Record = {}
    for number, (name, cell) in enumerate(zip(header.names, row, strict=False), 1):
        if name:
            record[f"{name} {number}" if name in record else name] = cell
    return record


def _draft(cells: Cells) -> ChatDraft:
    if not cells.get("content"):
        raise RecordError("has no content")
    for kind in ("session", "user"):
        # Spreadsheets and pandas write the id 12 as 12.0.
        value = cells.get(kind) or ""
        if value.endswith(".0") and value[:-2].isdigit():
            cells.values[cells.columns.names[kind]] = value[:-2]
    role, name = cells.speaker()
    body = {"role": role, "content": cells.get("content")}
    if name:
        body["name"] = name
    metadata = {column: cell for column, cell in cells.others().items() if cell}
    return cells.log_row(with_source_fields(body, cells.get("id"), cells.time(), metadata))


def _every_time(source: InputFile, header: CsvHeader, layout: Layout) -> Iterator[str]:
    with suppress(DamageError):
        for where, row in _rows(source, header, report=False):
            if isinstance(row, list):
                yield layout.cells(_record(header, row), where).time_text() or ""
