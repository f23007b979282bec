"""What is done to a whole knowledge base, and the services for its parts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from bethink.errors import NotFoundError
from bethink.knowledge.documents import DocumentService
from bethink.knowledge.entries import base_name
from bethink.knowledge.files import FileService
from bethink.knowledge.sharing import SharingService
from bethink.recall.service import RecallOptions, RecallService
from bethink.records.knowledge import DOCUMENTS, FIXES, ListedBase
from bethink.records.names import ScopeKey, checked_name
from bethink.records.receipts import Receipt
from bethink.records.results import Recalled
from bethink.retention.erase import Eraser
from bethink.store import knowledge, users
from bethink.store.database import Database


@dataclass(frozen=True)
class KnowledgeService:
    """Lists, searches and erases knowledge bases. Each method takes a base's scope key."""

    database: Database
    documents: DocumentService
    sharing: SharingService
    files: FileService
    recall_service: RecallService
    eraser: Eraser

    def bases(self, tenant: str) -> list[ListedBase]:
        """Return a tenant's bases, by name."""
        with self.database.connection() as connection:
            return knowledge.bases(connection, tenant)

    def recall(self, base: ScopeKey, query: str, budget: int, metadata: Mapping[str, Any] | None) -> Recalled:
        """Return what best answers a query in one base."""
        options = RecallOptions(budget=budget, now=None, rerank=False, filters={"metadata": metadata})
        return self.recall_service.recall(base, query, options)

    def remove(self, base: ScopeKey, id: str, *, dry_run: bool) -> Receipt:
        """Erase a document with its earlier versions, or a fix with its reports."""
        name = checked_name(id, "id")
        with self.database.connection() as connection:
            user = users.id_of(connection, base.owner)
            found = [kind for kind in (DOCUMENTS, FIXES) if knowledge.entry_seqs(connection, user, kind, name)]
        if not found:
            raise NotFoundError(f"the knowledge base {base_name(base)!r} has no document or fix {name!r}")
        receipt = self.eraser.messages(replace(base, namespace=found[0]), [], dry_run, session=name)
        return replace(receipt, counts={found[0]: 1}, matches=[])

    def erase(self, base: ScopeKey, *, dry_run: bool) -> Receipt:
        """Erase a base, and count what it held."""
        listed = next((one for one in self.bases(base.owner.tenant) if one.name == base_name(base)), None)
        counts = {DOCUMENTS: listed.documents, FIXES: listed.fixes} if listed else {}
        receipt = self.eraser.messages(base, [], dry_run)
        return replace(receipt, counts={kind: count for kind, count in counts.items() if count})
