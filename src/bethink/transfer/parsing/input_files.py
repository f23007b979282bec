"""The text of a file, a gzip file or a zip's members, a piece at a time."""

import codecs
import gzip
import io
import json
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import IO, Any

from bethink.errors import InputError
from bethink.transfer.parsing.items import DamageError
from bethink.transfer.parsing.limits import Limits

_PIECE = 65_536
_CONVERSATIONS = re.compile(r"conversations([-_ ]?\(?\d+\)?)?\.json", re.IGNORECASE)
_CONVERSATIONS_ZIP = re.compile(r"conversations.*\.zip")
_DATA = re.compile(r".*\.(json|jsonl|ndjson|csv|tsv)")
_ZIP = re.compile(r".*\.zip")

Opened = tuple[Any, Callable[[], float]]
"""A binary stream, and how to ask what fraction of the whole input it has reached."""


@dataclass(frozen=True, slots=True)
class InputFile:
    """A file or a zip's member, which can be read more than once."""

    name: str
    prefix: str
    """What positions start with, so that a zip's members can be told apart."""
    open: Callable[[], AbstractContextManager[Opened]]
    gzipped: bool
    encoding: str | None
    """None for Unicode, in whichever form the first bytes show."""
    limits: Limits
    progress: Callable[[float], object] | None

    def pieces(self, *, report: bool = False) -> Iterator[str]:
        """Read from the start. Lines end in \\n, so that saving a file on Windows changes no id."""
        chunks = self._bytes(report)
        first = next(chunks, b"")
        encoding = self.encoding or json.detect_encoding(first)
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
        try:
            yield decoder.decode(first).removeprefix("\ufeff")
            yield from map(decoder.decode, chunks)
        except UnicodeError:
            raise InputError(
                f"{self.name} is not {encoding.removesuffix('-sig')} text; pass --encoding, such as gb18030 or cp1252"
            ) from None
        try:
            yield decoder.decode(b"", final=True)
        except UnicodeError:
            raise DamageError("the file ends in the middle of a character") from None

    def head(self, size: int = _PIECE) -> str:
        """Return the start of the text: at least `size` characters, if it has them."""
        text = ""
        try:
            for piece in self.pieces():
                if len(text := text + piece) >= size:
                    break
        except DamageError:
            # Otherwise it is reported when reading gets there.
            if not text:
                raise
        return text

    def _bytes(self, report: bool) -> Iterator[bytes]:
        size, total = max(1, min(_PIECE, self.limits.record_chars // 16)), 0
        try:
            with self.open() as (stream, reached):
                # Unlike read, read1 hands over what precedes the damage in a compressed stream.
                while data := stream.read1(size):
                    if self.gzipped:
                        total += len(data)
                        self.limits.check("inflated_bytes", total, self.name)
                    if report and self.progress:
                        self.progress(reached())
                    yield data
        except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
            raise DamageError(f"the compressed data is damaged or cut short: {error}") from None


class Lines:
    """A source's lines. Call `taken` after each record, since one may span many."""

    def __init__(self, source: InputFile, *, report: bool = False) -> None:
        self._source = source
        self._report = report
        self._held = 0
        self._blank = 0
        self.number = 0

    def taken(self) -> None:
        """Note that the lines read so far made a record."""
        self._held = 0
        self._blank -= 2  # a record may have a blank line or two after it

    def skipped(self) -> None:
        """Note a blank line. Raise `InputError` if there have been too many."""
        self._blank += 1
        if self._blank > self._source.limits.blank_lines:
            self._source.limits.check("blank_lines", self._blank, f"{self._source.prefix}line {self.number}")

    def __iter__(self) -> Iterator[str]:
        begun: list[str] = []
        for piece in self._source.pieces(report=self._report):
            for part in io.StringIO(piece):
                self._held += len(part)
                if self._held > self._source.limits.record_chars:
                    where = f"{self._source.prefix}line {self.number + 1}"
                    self._source.limits.check("record_chars", self._held, where)
                begun.append(part)
                if part[-1] == "\n":
                    self.number += 1
                    line, begun = "".join(begun), []
                    yield line
        if begun:
            self.number += 1
            yield "".join(begun)


@contextmanager
def sources(
    path: Path, encoding: str | None, limits: Limits, progress: Callable[[float], object] | None
) -> Iterator[list[InputFile]]:
    """Open `path`, and yield the files to read: itself, or the members of a zip."""
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise InputError(f"unknown encoding {encoding!r}; use a name such as gb18030 or utf-16") from None
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a pipe; pass a file, or a zip of several")
    source = partial(InputFile, encoding=encoding, limits=limits, progress=progress)
    with path.open("rb") as file:
        magic = file.read(4)
    if magic not in (b"PK\3\4", b"PK\5\6"):
        gzipped = magic.startswith(b"\x1f\x8b")
        yield [source(path.name, "", partial(_file, path, gzipped), gzipped)]
        return
    with ExitStack() as stack:
        members = _readable(stack.enter_context(_opened_zip(path, path.name)), path.name, limits, stack)
        # zipfile never gives more than a member declares, so this can be checked up front.
        *starts, total = accumulate((info.file_size for _, info in members), initial=0)
        limits.check("inflated_bytes", total, path.name)
        yield [
            source(info.filename, f"{info.filename}, ", partial(_member, archive, info, start, total), False)
            for (archive, info), start in zip(members, starts, strict=True)
        ]


@contextmanager
def _file(path: Path, gzipped: bool) -> Iterator[Opened]:
    size = path.stat().st_size or 1
    with path.open("rb") as file, gzip.open(file) if gzipped else file as stream:
        yield stream, lambda: min(1.0, file.tell() / size)


@contextmanager
def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, start: int, total: int) -> Iterator[Opened]:
    with archive.open(member) as stream:
        yield stream, lambda: (start + stream.tell()) / total


def _opened_zip(file: Path | IO[bytes], name: str) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise _damaged(name) from None


def _damaged(name: str) -> InputError:
    return InputError(f"{name} is a damaged or incomplete zip; download it again")


def _readable(
    archive: zipfile.ZipFile, name: str, limits: Limits, stack: ExitStack
) -> list[tuple[zipfile.ZipFile, zipfile.ZipInfo]]:
    """Return the files to read, each with its zip: this one, or one directly within it, which `stack` will close."""
    # An account's export also holds feedback, settings and uploads, some of which look like chats.
    if members := _named(archive, _CONVERSATIONS, name):
        return [(archive, info) for info in members]
    inner = _named(archive, _CONVERSATIONS_ZIP, name)
    if not inner and (members := _named(archive, _DATA, name)):
        return [(archive, info) for info in members]
    inner = inner or _named(archive, _ZIP, name)
    limits.check("inflated_bytes", sum(info.file_size for info in inner), name)
    limits.check("inner_zips", len(inner), name)
    zips = [_unpacked(archive, info, stack) for info in inner]
    for pattern in (_CONVERSATIONS, _DATA):
        if found := [(one, info) for one in zips for info in _named(one, pattern, name)]:
            return found
    if any(file.lower().endswith("/workbook.xml") for file in archive.namelist()):
        raise InputError(f"{name} is an Excel workbook; save it as CSV UTF-8")
    raise InputError(f"{name} holds no JSON, JSONL or CSV file, nor a zip that does")


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo, stack: ExitStack) -> zipfile.ZipFile:
    """Open a zip within a zip from a copy, since each step back in a compressed stream would inflate it again."""
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    try:
        with archive.open(member) as stream:
            shutil.copyfileobj(stream, copy)
    except (EOFError, zlib.error, zipfile.BadZipFile):
        raise _damaged(member.filename) from None
    return stack.enter_context(_opened_zip(copy, member.filename))


def _named(archive: zipfile.ZipFile, pattern: re.Pattern[str], name: str) -> list[zipfile.ZipInfo]:
    """Return the members whose names match a pattern, in order, without hidden files."""
    members = []
    for info in sorted(archive.infolist(), key=lambda info: info.filename):
        file = PurePosixPath(info.filename).name.lower()
        if file.startswith(".") or not pattern.fullmatch(file):
            continue
        # zipfile puts no bound on a single read of the other methods.
        if info.flag_bits & 0x61 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{name} is encrypted or compressed in an unusual way; unzip it first")
        members.append(info)
    return members
