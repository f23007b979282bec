"""bethink's own CSV export: its columns, how its cells are escaped, and how a row is read back."""

import json
import unicodedata

from bethink.records.messages import NO_SESSION, NOTE
from bethink.records.names import DEFAULT_SESSION
from bethink.transfer.parsing.fields import Record, name_of, with_source_fields
from bethink.transfer.parsing.items import ExportedRow, RecordError
from bethink.transfer.parsing.message_ids import digest
from bethink.transfer.parsing.record_layout import Cells

CSV_COLUMNS = ("id", "time", "namespace", "session", "role", "name", "content", "metadata")


def escape_formula(cell: str) -> str:
    """Return a cell with an apostrophe before it, if a spreadsheet could otherwise run it as a formula."""
    cell = cell.replace("\0", "")
    return f"'{cell}" if _could_run(cell) else cell


def exported_row(cells: Cells) -> ExportedRow:
    """Return the message or note that a row was written from."""
    cells.refuse_unread_user()
    row = {name: _original(cells.values[name]) for name in CSV_COLUMNS}
    is_note = row["role"] == NOTE
    body = {"role": NOTE if is_note else cells.speaker()[0], "content": row["content"]}
    if row["name"]:
        body["name"] = row["name"]
    session = NO_SESSION if is_note else name_of(row["session"], "the session") or DEFAULT_SESSION
    identifier = digest("csv", *(row[name] for name in CSV_COLUMNS if name != "metadata"))
    message = with_source_fields(body, identifier, cells.time(), _metadata(row["metadata"]))
    return ExportedRow(cells.where, row["namespace"], session, message)


def _could_run(cell: str) -> bool:
    first = unicodedata.normalize("NFKC", cell.lstrip()[:1])
    return first in ("=", "+", "-", "@") or cell.startswith(("\t", "\r", "\n"))


def _original(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _could_run(cell[1:]) else cell


def _metadata(cell: str) -> Record:
    try:
        metadata = json.loads(cell or "{}")
    except (ValueError, RecursionError):
        metadata = None
    if not isinstance(metadata, dict):
        raise RecordError("its metadata is not a JSON object")
    return metadata
