"""Imports documents from Markdown and text files, and writes and reads a base's export."""

import dataclasses
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bethink.errors import InputError, NotFoundError
from bethink.knowledge.documents import DocumentService
from bethink.knowledge.sharing import SharingService
from bethink.records.names import ScopeKey
from bethink.store.listing import RowRange
from bethink.transfer.atomic_file import checked_path, is_store, replacing
from bethink.transfer.parsing.input_files import InputFile, Lines, sources
from bethink.transfer.parsing.items import Bad, DamageError
from bethink.transfer.parsing.limits import Limits
from bethink.transfer.results import Exported, Imported

SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".text")
_HEADER = {"bethink_knowledge": 1}
_HEADER_WITHIN = 100


@dataclass(frozen=True)
class FileService:
    """Runs `KnowledgeBase.import_file` and `KnowledgeBase.export`."""

    documents: DocumentService
    sharing: SharingService

    def import_file(
        self,
        base: ScopeKey,
        path: str | os.PathLike[str],
        id: str | None,
        encoding: str | None,
        progress: Callable[[float], object] | None,
    ) -> Imported:
        """Store a file, the documents in a folder, or those of an export. One that cannot be read is reported."""
        root, report = checked_path(path), Imported()
        if not root.exists():
            raise InputError(f"there is no file or folder {root}")
        if not root.is_dir():
            self._read(base, root, root.name if id is None else id, encoding, report)
            return report
        if id is not None:
            raise InputError("an id is for a single file; those in a folder are named by their paths")
        files = [file for file in sorted(root.rglob("*")) if _is_document(file, root)]
        if not files:
            raise InputError(f"{root} holds no Markdown or text file ({', '.join(SUFFIXES)})")
        for done, file in enumerate(files, 1):
            name = file.relative_to(root).as_posix()
            try:
                self._read(base, file, name, encoding, report)
            except InputError as error:
                report.refuse(Bad(name, str(error)))
            if progress:
                progress(done / len(files))
        return report

    def export(self, base: ScopeKey, path: str | os.PathLike[str]) -> Exported:
        """Write a base's documents and fixes to a file of JSON lines."""
        file, counts = checked_path(path), {"documents": 0, "fixes": 0}
        with replacing(self.documents.database, file) as part:
            with part.open("w", encoding="utf-8", newline="\n") as lines:
                lines.write(json.dumps(_HEADER) + "\n")
                for kind, record in self._records(base):
                    counts["documents" if kind == "document" else "fixes"] += 1
                    fields = {"type": kind, **dataclasses.asdict(record), "updated": record.updated.isoformat()}
                    lines.write(json.dumps(fields, ensure_ascii=False) + "\n")
            return Exported(str(file), "jsonl", counts, part.stat().st_size)

    def _records(self, base: ScopeKey) -> Iterator[tuple[str, Any]]:
        for document in self.documents.listing(base, None, RowRange()):
            try:
                yield "document", self.documents.get(base, document.id)
            except NotFoundError:  # it was removed meanwhile
                continue
        yield from (("fix", fix) for fix in self.sharing.fixes(base, RowRange()))

    def _read(self, base: ScopeKey, file: Path, id: str, encoding: str | None, report: Imported) -> None:
        if is_store(self.documents.database, file):
            raise InputError(f"{file} is the store itself; name a document")
        try:
            with file.open("rb") as stream:
                if stream.read(4) in (b"PK\3\4", b"%PDF", b"\xd0\xcf\x11\xe0", b"{\\rt"):
                    raise InputError(f"{file.name} is a PDF, an office file or a zip; save it as Markdown or text")
            with sources(file, encoding, Limits(), None) as (source, *_):
                if source.head().startswith(json.dumps(_HEADER)):
                    self._read_export(base, source, report)
                elif "bethink_knowledge" in source.head()[:_HEADER_WITHIN] and file.suffix.lower() not in SUFFIXES:
                    raise InputError(f"{file.name} is an export that was reformatted; import it as it was written")
                else:
                    _count(report, self.documents.add(base, self._text(source), id, None, None)[1])
        except (OSError, DamageError) as error:
            raise InputError(f"cannot read {file.name}: {getattr(error, 'strerror', None) or error}") from None

    def _text(self, source: InputFile) -> str:
        text = source.head(self.documents.max_bytes + 1)
        if len(text) > self.documents.max_bytes:
            raise InputError(f"{source.name} is past the limit (max_message_bytes) of {self.documents.max_bytes:,}")
        if "\0" in text:
            raise InputError(f"{source.name} is not text")
        return "".join(source.pieces())

    def _read_export(self, base: ScopeKey, source: InputFile, report: Imported) -> None:
        lines = Lines(source)
        for line in lines:
            lines.taken()
            if lines.number == 1 or not line.strip():
                continue
            try:
                record = json.loads(line)
                if not isinstance(record, dict) or record.get("type") != "document":
                    raise InputError("is no document. A fix is not imported, since no erasure could withdraw it")
                fields = {name: record.get(name) for name in ("id", "title", "metadata")}
                _count(report, self.documents.add(base, record.get("text", ""), **fields)[1])
            except (ValueError, RecursionError) as error:
                report.refuse(Bad(f"line {lines.number}", str(error)))


def _is_document(file: Path, root: Path) -> bool:
    """Hidden files are an editor's or a repository's, and a link may lead out of the folder."""
    is_hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in file.relative_to(root).parts)
    return file.suffix.lower() in SUFFIXES and not is_hidden and file.is_file() and not file.is_symlink()


def _count(report: Imported, is_new: bool) -> None:
    if is_new:
        report.stored += 1
    else:
        report.duplicates += 1
