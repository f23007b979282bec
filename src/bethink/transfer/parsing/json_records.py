"""Splits JSON and JSONL into records, holding one at a time."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import ijson

from bethink.transfer.parsing.input_files import InputFile, Lines
from bethink.transfer.parsing.items import Bad, DamageError
from bethink.transfer.parsing.limits import JsonLimitChecker

_LINE_NAME = re.compile(r"\.(jsonl|ndjson)(\.gz)?$", re.IGNORECASE)
# Within one document, a comma would have to come between.
_NEXT_LINE = re.compile(r"[}\]][ \t]*\n\s*[{\[]")
_SPREAD = re.compile(r"\s*[{\[][ \t]*\n")
_OPENING = re.compile(r'\s*(\{\s*["}]|\[\s*([{\[\]"]|$)|\[[^\n]*\]\s*$)')
_RESULTS = re.compile(r'\s*\{\s*"results"\s*:\s*\[')
_SURROGATES = re.compile(rb"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]\w\w))")
_NOT_NUMBERS = re.compile(rb'("(?>(?:[^"\\]++|\\.)*)"?)|NaN|-?Infinity')
# Python writes NaN for a missing number, and the store takes only true JSON.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)


def is_json(source: InputFile, head: str) -> bool:
    """Return whether a file is JSON or JSONL, judging by its start and its name."""
    return bool(_OPENING.match(head) or _LINE_NAME.search(source.name))


def is_by_line(source: InputFile, head: str) -> bool:
    """Return whether a JSON file has a record on each line, as opposed to being one document."""
    if _SPREAD.match(head):
        return False
    if _LINE_NAME.search(source.name) or _NEXT_LINE.search(head):
        return True
    if "\n" in head.strip():
        return False
    seen, last = 0, ""
    with suppress(DamageError):
        for piece in source.pieces():
            if "\n" in (last := last[-16:] + piece) and _NEXT_LINE.search(last):
                return True
            if (seen := seen + len(piece)) > source.limits.record_chars:
                break
    return False


def line_records(source: InputFile) -> Iterator[tuple[int, Any]]:
    """Yield each line's number with its value, or with a `Bad`."""
    lines, limits = Lines(source, report=True), source.limits
    for line in lines:
        if line.isspace():
            lines.skipped()
            continue
        lines.taken()
        where = f"{source.prefix}line {lines.number}"
        if len(line) > limits.record_values or line.count("{") + line.count("[") > limits.depth:
            JsonLimitChecker(limits).check(line.encode(), where)
        try:
            # Files joined end to end keep their byte-order marks.
            value = _DECODER.decode(line.removeprefix("\ufeff"))
        except (ValueError, RecursionError) as error:
            value = Bad(where, f"is not valid JSON: {str(error).partition(':')[0]}")
        yield lines.number, value


def document_records(source: InputFile, head: str) -> Iterator[tuple[int, Any]]:
    """Yield the numbered items of a list, or else the document itself."""
    prefix = "results.item" if _RESULTS.match(head) else "item" if head.lstrip().startswith("[") else ""
    ready = ijson.sendable_list()
    parser = ijson.items_coro(ready, prefix, use_float=True, multiple_values=True)
    checker, pieces = JsonLimitChecker(source.limits), _Pieces(source)
    try:
        for piece in pieces:
            in_string = checker.in_string
            checker.check(piece, pieces.where())
            parser.send(_mended(piece, in_string))
            if ready:
                checker.values = 0
                yield from pieces.numbered(ready)
        parser.close()
    except (ijson.JSONError, UnicodeError) as error:
        yield from pieces.numbered(ready)
        # The later lines of the parser's message quote the input.
        cause = str(error).removeprefix("b'").partition("\n")[0].partition("\\n")[0]
        raise DamageError(f"the JSON is malformed or cut short ({cause:.80})") from None
    finally:
        with suppress(ijson.JSONError):
            parser.close()
    yield from pieces.numbered(ready)


def _mended(piece: bytes, in_string: bool) -> bytes:
    """Exports hold halves of emoji and Python's NaN, at which ijson would give up on the rest of the file."""
    if b"\\ud" in piece or b"\\uD" in piece:
        piece = _SURROGATES.sub(lambda found: b"\\ufffd" if found[1] else found[0], piece)
    if b"NaN" in piece or b"Infinity" in piece:
        quote = b'"' * in_string
        piece = _NOT_NUMBERS.sub(lambda found: found[1] or b"null", quote + piece).removeprefix(quote)
    return piece


class _Pieces:
    """A document cut after quotation marks, so never inside an escape."""

    def __init__(self, source: InputFile) -> None:
        self._source = source
        self._count = 0
        self._held = 0

    def where(self) -> str:
        return f"{self._source.prefix}record {self._count + 1}"

    def numbered(self, ready: list[Any]) -> Iterator[tuple[int, Any]]:
        yield from enumerate(ready, self._count + 1)
        self._count += len(ready)
        self._held = 0
        ready.clear()

    def __iter__(self) -> Iterator[bytes]:
        waiting: list[str] = []
        size = 0
        try:
            for text in self._source.pieces(report=True):
                self._source.limits.check("record_chars", self._held, self.where())
                self._held += len(text)
                size += len(text)
                # ijson rereads an unfinished string with every piece, so pieces grow with the record.
                if size * 16 >= self._held and (cut := text.rfind('"') + 1):
                    yield "".join([*waiting, text[:cut]]).encode()
                    waiting, size, text = [], 0, text[cut:]
                waiting.append(text)
        except DamageError:
            if rest := "".join(waiting):
                yield rest.encode()
            raise
        if rest := "".join(waiting):
            yield rest.encode()
