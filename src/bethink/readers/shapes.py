"""Hands each JSON record to the reader of its format."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from bethink.readers import chatgpt, claude, mem0, openai, sharegpt
from bethink.readers.documents import document_records, is_by_line, line_records
from bethink.readers.fields import Record
from bethink.readers.items import Bad, DamageError, FormatError, Found, Native, RecordError
from bethink.readers.sources import Source
from bethink.readers.times import Times


class _Shape(NamedTuple):
    key: str
    format: str
    noun: str
    read: Callable[[Record, str, Times], Iterator[Found]]


_SHAPES = (
    _Shape("mapping", "chatgpt", "conversation", chatgpt.conversation),
    _Shape("chat_messages", "claude", "conversation", claude.conversation),
    _Shape("conversations", "sharegpt", "conversation", sharegpt.conversation),
    _Shape("messages", "openai", "conversation", openai.conversation),
    # Before single messages, because a memory may have a role too.
    _Shape("memory", "mem0", "memory", mem0.memory),
    _Shape("role", "openai", "message", openai.logged),
)
_PATIENCE = 100
_HEADLESS = 'looks like a bethink export, but its first line is not the {"bethink": 1, ...} that those start with'


def read_json(source: Source, head: str, format: str | None, day_first: bool | None) -> Iterator[Found]:
    by_line = is_by_line(source, head)
    records = line_records(source) if by_line else document_records(source, head)
    if (first := next(records, None)) is None:
        return
    records = chain([first], records)
    if isinstance(first[1], dict) and type(first[1].get("bethink")) is int and format in (None, "bethink"):
        yield from _native(source, records)
        return
    shapes = [shape for shape in _SHAPES if format in (None, shape.format)]
    times, recognised, number = Times(day_first), False, 0
    # Held back until something shows that this is a known format with faults, not an unknown one.
    bad: list[Bad] = []
    try:
        for number, value in records:
            parts = _unwrapped(value)
            for part, record in enumerate(parts, 1):
                shape = _shape_of(record, shapes)
                where = f"{source.prefix}{'line' if by_line else shape.noun if shape else 'record'} {number}"
                where += f", item {part}" if len(parts) > 1 else ""
                if shape is None:
                    if isinstance(record, dict) and record.keys() >= {"seq", "message", "statements"}:
                        raise FormatError(f"{source.name} {_HEADLESS}")
                    bad.append(record if isinstance(record, Bad) else Bad(where, _unknown(record, format)))
                if recognised := recognised or shape is not None:
                    yield from bad
                    bad.clear()
                if shape:
                    try:
                        yield from shape.read(record, where, times)
                    except RecordError as error:
                        yield Bad(where, str(error))
            if len(bad) >= _PATIENCE:
                break
    except DamageError as error:
        if recognised:
            yield Bad(f"{source.prefix}after {'line' if by_line else 'record'} {number}", str(error))
        elif not bad:
            raise
    if bad:
        raise FormatError(f"{source.name} is not in a known format: {bad[0].position} {bad[0].reason}")


def _native(source: Source, records: Iterator[tuple[int, Any]]) -> Iterator[Found]:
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
    return bool(values) and _shape_of(values[0], list(_SHAPES[:-1])) is not None


def _shape_of(record: Any, shapes: list[_Shape]) -> _Shape | None:
    if isinstance(record, dict):
        for shape in shapes:
            if record.get(shape.key) is not None:
                return shape
    return None


def _unknown(record: Any, format: str | None) -> str:
    wanted = f"in the {format} format" if format else "a conversation, message or memory"
    keys = f"; its keys are {', '.join(record):.80}" if record and isinstance(record, dict) else ""
    return f"is not {wanted}{keys}"
