"""One knowledge base. Each method hands its work to a service."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from bethink.knowledge.entries import base_key
from bethink.knowledge.service import KnowledgeService
from bethink.records.defaults import DEFAULT_RECALL_BUDGET
from bethink.records.knowledge import Document, Fix
from bethink.records.names import ScopeKey
from bethink.records.receipts import Receipt
from bethink.records.results import Recalled
from bethink.store.listing import RowRange
from bethink.transfer.results import Exported, Imported


@dataclass(frozen=True)
class KnowledgeBase:
    """Documents and proven fixes that a tenant's users can read, as `Memory.knowledge_base` returns it.

    It exists once something is put into it. A scope reads it only if it names it.
    """

    _service: KnowledgeService = field(repr=False)
    tenant: str
    name: str

    def add_document(
        self, text: str, *, id: str | None = None, title: str | None = None, metadata: Mapping[str, Any] | None = None
    ) -> Document:
        """Store a document durably, and return it. One with the same id is replaced at once, for every reader.

        Args:
            text: Markdown or plain text.
            id: By default, a hash of the text.
            title: By default, the text's own title, or else the id.
        """
        return self._service.documents.add(self._key, text, id, title, metadata)[0]

    def import_file(
        self,
        path: str | os.PathLike[str],
        *,
        id: str | None = None,
        encoding: str | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> Imported:
        """Store a Markdown or text file, those in a folder, or an export, and return a report that counts documents.

        A document's id is its file's path within the folder. That of a single file is `id`, or else its name.
        """
        return self._service.files.import_file(self._key, path, id, encoding, progress)

    def documents(
        self,
        *,
        containing: str | None = None,
        after: int | None = None,
        before: int | None = None,
        first: int | None = None,
        last: int | None = None,
    ) -> list[Document]:
        """Return the documents without their texts, oldest first: the `first` or `last` so many between two numbers.

        Args:
            containing: Only those whose id holds this.
        """
        page = RowRange.checked(after=after, before=before, first=first, last=last)
        return self._service.documents.listing(self._key, containing, page)

    def document(self, id: str) -> Document:
        """Return one document with its text."""
        return self._service.documents.get(self._key, id)

    def fixes(
        self, *, after: int | None = None, before: int | None = None, first: int | None = None, last: int | None = None
    ) -> list[Fix]:
        """Return the fixes that were shared, oldest first: the `first` or `last` so many between two numbers."""
        return self._service.sharing.fixes(
            self._key, RowRange.checked(after=after, before=before, first=first, last=last)
        )

    def recall(
        self, query: str, *, budget: int = DEFAULT_RECALL_BUDGET, metadata: Mapping[str, Any] | None = None
    ) -> Recalled:
        """Return the passages and fixes that best answer a query, from this base alone.

        Args:
            budget: The most tokens to return.
            metadata: Only the documents whose metadata passes this filter.
        """
        return self._service.recall(self._key, query, budget, metadata)

    def remove(self, id: str, *, dry_run: bool = False) -> Receipt:
        """Erase one document or fix for good, and return a receipt."""
        return self._service.remove(self._key, id, dry_run=dry_run)

    def erase(self, *, dry_run: bool = False) -> Receipt:
        """Erase the whole base for good, and return a receipt."""
        return self._service.erase(self._key, dry_run=dry_run)

    def export(self, path: str | os.PathLike[str]) -> Exported:
        """Write the documents and fixes to a file of JSON lines, and return a report of it."""
        return self._service.files.export(self._key, path)

    @property
    def _key(self) -> ScopeKey:
        return base_key(self.tenant, self.name)
