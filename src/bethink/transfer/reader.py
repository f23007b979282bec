"""Reads a file of any known format."""

from collections.abc import Callable, Generator, Iterator, Mapping
from pathlib import Path

from bethink.errors import InputError
from bethink.transfer.formats.csv_log import read_table
from bethink.transfer.formats.registry import FORMATS
from bethink.transfer.json_reader import read_json
from bethink.transfer.parsing.columns import checked_columns
from bethink.transfer.parsing.input_files import InputFile, sources
from bethink.transfer.parsing.items import Bad, DamageError, FormatError, Found, Item
from bethink.transfer.parsing.json_records import is_json
from bethink.transfer.parsing.limits import Limits
from bethink.transfer.parsing.message_ids import identified
from bethink.transfer.parsing.record_layout import Layout, checked_roles
from bethink.transfer.parsing.timestamps import Times, date_order

_DEFAULT_LIMITS = Limits()


def read(
    path: Path,
    *,
    format: str | None = None,
    encoding: str | None = None,
    day_first: bool | None = None,
    year_first: bool = False,
    columns: Mapping[str, str | None] | None = None,
    roles: Mapping[str, str] | None = None,
    limits: Limits = _DEFAULT_LIMITS,
    progress: Callable[[float], object] | None = None,
) -> Generator[Item, None, None]:
    """Yield what a file holds, with a `Bad` for each record that cannot be read.

    An unreadable file, an unknown format, a wrong encoding, an ambiguous date or field, or input past a limit
    raises `InputError` when iteration reaches it. `progress` gets the fraction of the input consumed.
    """
    if format is not None and format not in FORMATS:
        raise InputError(f"format must be one of {', '.join(FORMATS)}, not {format!r:.40}")
    chosen, words, order = checked_columns(columns), checked_roles(roles), date_order(day_first, year_first)
    try:
        with sources(path, encoding, limits, progress) as files:
            yield from identified(_read_files(files, format, lambda: Layout(chosen, words, Times(order), limits)))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    if progress:
        progress(1.0)


def _read_files(files: list[InputFile], format: str | None, new_layout: Callable[[], Layout]) -> Iterator[Found]:
    """One unreadable member of a zip is a bad record; nothing but such members is an unreadable file."""
    unreadable: list[Bad] = []
    for source in files:
        last, bad_in_a_row = None, 0
        try:
            for last in _read_file(source, format, new_layout()):
                bad_in_a_row = bad_in_a_row + 1 if isinstance(last, Bad) else 0
                source.limits.check("bad_records", bad_in_a_row, last.position)
                yield last
        except FormatError as error:
            unreadable.append(Bad(source.name, str(error)))
        except DamageError as error:
            if last:
                yield Bad(f"after {last.position}", str(error))
            else:
                unreadable.append(Bad(source.name, f"cannot read {source.name}: {error}"))
    if len(unreadable) == len(files):
        raise InputError(unreadable[0].reason)
    yield from unreadable


def _read_file(source: InputFile, format: str | None, layout: Layout) -> Iterator[Found]:
    if not (head := source.head()):
        raise FormatError(f"{source.name} is empty")
    if format == "csv" or (format is None and not is_json(source, head)):
        return read_table(source, head, layout)
    return read_json(source, head, format, layout)
