"""Hands each JSON record to the reader of its format."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from bethink.transfer.formats.registry import (
    JSON_FORMATS,
    MESSAGE_LOG,
    TRANSCRIPT_FORMATS,
    JsonFormat,
    TranscriptFormat,
)
from bethink.transfer.parsing.columns import field_named
from bethink.transfer.parsing.input_files import InputFile
from bethink.transfer.parsing.items import Bad, DamageError, FormatError, Found, Line, Native, RecordError
from bethink.transfer.parsing.json_records import document_records, is_by_line, line_records
from bethink.transfer.parsing.record_layout import Layout, flattened

_MOST_UNRECOGNISED = 100
_NO_HEADER = 'looks like a bethink export, but its first line is not the {"bethink": 1, ...} that those start with'


def read_json(source: InputFile, head: str, format: str | None, layout: Layout) -> Iterator[Found]:
    """Yield what a JSON or JSONL file holds. `head` is its start, and `format` is detected if it is None."""
    by_line = is_by_line(source, head)
    layout.records = partial(_every_record, replace(source, progress=None), head, by_line)
    _check_chosen(source, layout)
    records = _records(source, head, by_line)
    if (first := next(records, None)) is None:
        return
    records = chain([first], records)
    if isinstance(first[1], dict) and type(first[1].get("bethink")) is int and format in (None, "bethink"):
        yield from _native(source, records)
        return
    recognised, number = False, 0
    # Held back until something shows that this is a known format with faults, not an unknown one.
    bad: list[Bad] = []
    broken: list[tuple[int, Any]] = []
    try:
        for number, value in records:
            if not recognised and (transcript := _transcript_format_of(value, format)):
                # Lines of unknown kinds are this format's bookkeeping, but those that are not JSON are still bad.
                yield from _transcript(source, transcript, chain(broken, [(number, value)], records), by_line, layout)
                return
            if isinstance(value, Bad) and not recognised:
                broken.append((number, value))
            parts = _unwrapped(value)
            for part, record in enumerate(parts, 1):
                known = _format_of(record, format, layout)
                noun = known.noun if known else "record"
                where = f"{source.prefix}{'line' if by_line else noun} {number}"
                where += f", item {part}" if len(parts) > 1 else ""
                if isinstance(record, dict) and record.keys() >= {"seq", "message", "statements"}:
                    raise FormatError(f"{source.name} {_NO_HEADER}")
                if known is None:
                    bad.append(record if isinstance(record, Bad) else Bad(where, _unknown(record, format)))
                else:
                    recognised = True
                if recognised:
                    yield from bad
                    bad.clear()
                if known:
                    try:
                        yield from known.read(record, where, layout)
                    except RecordError as error:
                        yield Bad(where, str(error))
            if len(bad) >= _MOST_UNRECOGNISED:
                break
    except DamageError as error:
        if recognised:
            yield Bad(f"{source.prefix}after {'line' if by_line else 'record'} {number}", str(error))
        elif not bad:
            raise
    if bad:
        raise FormatError(f"{source.name} is not in a known format: {bad[0].position} {bad[0].reason}")


def _records(source: InputFile, head: str, by_line: bool) -> Iterator[tuple[int, Any]]:
    return line_records(source) if by_line else document_records(source, head)


def _every_record(source: InputFile, head: str, by_line: bool) -> Iterator[Any]:
    """Damage is reported when the first pass gets there."""
    with suppress(DamageError):
        for _, value in _records(source, head, by_line):
            yield from _unwrapped(value)


def _transcript(
    source: InputFile, known: TranscriptFormat, records: Iterator[tuple[int, Any]], by_line: bool, layout: Layout
) -> Iterator[Found]:
    """Yield the conversations that a file's lines make, including the one that is unfinished where it is damaged."""
    if any(name for _, name in layout.chosen):
        raise _fixed_layout(source)
    bad: list[Bad] = []

    def lines() -> Iterator[Line]:
        where, in_a_row = source.name, 0
        try:
            for number, value in records:
                where = f"{source.prefix}{'line' if by_line else 'record'} {number}"
                if isinstance(value, dict):
                    in_a_row = 0
                    yield Line(where, value)
                else:
                    in_a_row += 1
                    source.limits.check("bad_records", in_a_row, where)
                    bad.append(value if isinstance(value, Bad) else Bad(where, "is not a JSON object"))
        except DamageError as error:
            bad.append(Bad(f"after {where}", str(error)))

    yield from known.read(lines(), layout)
    yield from bad


def _check_chosen(source: InputFile, layout: Layout) -> None:
    """Raise unless some record has each chosen field. A misspelt one would send everyone's records to one user."""
    missing = [name for _, name in layout.chosen if name]
    if not missing:
        return
    for record in layout.records():
        fields = list(_fields_in(source, record))
        missing = [name for name in missing if not field_named(name, fields)]
        if not missing:
            return
    raise FormatError(f"no record of {source.name} has the field {missing[0]!r}")


def _fields_in(source: InputFile, record: Any) -> Iterator[str]:
    """Yield the names of a record's fields, and of its messages' fields."""
    if not isinstance(record, dict):
        return
    if "bethink" in record or any(known.recognises(record) for known in JSON_FORMATS if known.fixed_layout):
        raise _fixed_layout(source)
    turns = record.get("messages") or record.get("conversations")
    for holder in [record, *(turns if isinstance(turns, list) else [])]:
        if isinstance(holder, dict):
            yield from (name for name, _ in flattened(holder))


def _fixed_layout(source: InputFile) -> FormatError:
    return FormatError(f"{source.name} is an export with a fixed layout, so no columns can be chosen for it")


def _native(source: InputFile, records: Iterator[tuple[int, Any]]) -> Iterator[Found]:
    for number, value in records:
        where = f"{source.prefix}line {number}"
        if isinstance(value, dict):
            yield Native(where, value)
        else:
            yield value if isinstance(value, Bad) else Bad(where, "is not a JSON object")


def _unwrapped(value: Any) -> list[Any]:
    if isinstance(value, dict):
        for key in ("results", "conversations", "data"):
            inner = value.get(key)
            if isinstance(inner, list) and _holds_records(inner):
                return inner
    elif isinstance(value, list):
        if _holds_records(value):
            return value
        sharing = any(isinstance(turn, dict) and "from" in turn for turn in value)
        return [{"conversations" if sharing else "messages": value}]
    return [value]


def _holds_records(values: list[Any]) -> bool:
    """Whether a list is of conversations or memories, as opposed to one conversation's turns."""
    first = values[0] if values else None
    return isinstance(first, dict) and any(known.recognises(first) for known in JSON_FORMATS)


def _transcript_format_of(record: Any, format: str | None) -> TranscriptFormat | None:
    for known in TRANSCRIPT_FORMATS:
        if format in (None, known.name) and isinstance(record, dict) and known.recognises(record):
            return known
    return None


def _format_of(record: Any, format: str | None, layout: Layout) -> JsonFormat | None:
    if not isinstance(record, dict):
        return None
    for known in (*JSON_FORMATS, MESSAGE_LOG):
        if format in (None, known.name) and known.recognises(record):
            return known
    if format in (None, MESSAGE_LOG.name) and layout.cells(record, "").columns.is_message:
        return MESSAGE_LOG
    return None


def _unknown(record: Any, format: str | None) -> str:
    wanted = f"in the {format} format" if format else "a conversation, message or memory"
    keys = f"; its keys are {', '.join(record):.80}" if record and isinstance(record, dict) else ""
    hint = ". Name a message's with --column content=NAME --column role=NAME (in Python: columns=)"
    return f"is not {wanted}{keys}{hint if keys and format in (None, 'openai') else ''}"
