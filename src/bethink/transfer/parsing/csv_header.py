"""Finds a chat log's delimiter and its header."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from bethink.transfer.parsing.columns import Chosen, columns_of, field_named
from bethink.transfer.parsing.items import FormatError

_DELIMITERS = ",;\t|"
_DECLARED = re.compile(r'"?sep=(.)', re.IGNORECASE)
_MAX_ROWS_ABOVE = 50


@dataclass(frozen=True, slots=True)
class CsvHeader:
    """A CSV file's delimiter and column names."""

    delimiter: str
    line: int
    """The last line that is not data."""
    names: list[str]


def find_header(head: str, chosen: Chosen, file: str) -> CsvHeader:
    """Return the first row that names the content and who speaks, and has every column that was chosen."""
    rows = sorted(_first_rows(head), key=lambda row: row.line)
    wanted = [name for _, name in chosen if name]
    for row in rows:
        # JSON after a comment has keys that would pass for columns.
        if row.names and row.names[0].startswith(("{", "[{")):
            continue
        if columns_of(tuple(row.names), chosen).is_message and all(field_named(name, row.names) for name in wanted):
            return row
    widest = max((row.names for row in rows), key=len, default=[])
    listed = f"; its columns are {', '.join(widest):.200}" if len(widest) > 1 else ""
    for name in wanted:
        if not field_named(name, widest):
            raise FormatError(f"{file} has no column {name!r}{listed}")
    raise FormatError(
        f"{file} is not in a known format: it is neither a JSON export nor CSV whose header names a content column "
        f"(content, message, 内容) and who speaks (role, speaker, 角色){listed}. "
        "Name others with --column content=NAME --column role=NAME (in Python: columns=)"
    )


def header_with(head: str, names: Sequence[str]) -> CsvHeader | None:
    """Return a header that has all of some columns, if the file has one."""
    return next((row for row in _first_rows(head) if all(field_named(name, row.names) for name in names)), None)


def _first_rows(head: str) -> Iterator[CsvHeader]:
    declared = _DECLARED.match(head)
    for delimiter in declared[1] if declared and declared[1] not in '" ' else _DELIMITERS:
        rows = csv.reader(io.StringIO(head), delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            for row in islice(rows, _MAX_ROWS_ABOVE + 1):
                yield CsvHeader(delimiter, rows.line_num, [name.strip() for name in row])
