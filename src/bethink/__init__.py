"""Lasting memory for LLM applications. Names are imported when first used, so importing does nothing."""

import importlib
from typing import TYPE_CHECKING

from bethink.errors import (
    ArchiveError,
    BethinkError,
    BudgetError,
    ConflictError,
    ForbiddenError,
    InputError,
    MissingExtraError,
    ModelError,
    ModelUnavailableError,
    NotFoundError,
    StoreError,
)

if TYPE_CHECKING:
    from bethink.aio import AsyncKnowledgeBase, AsyncMemory, AsyncScope
    from bethink.conversations.conversation import Conversation, MessageFormat
    from bethink.conversations.erase_guard import EraseGuard
    from bethink.conversations.exchange import Exchange
    from bethink.conversations.window import ModelWindow
    from bethink.extract.protocol import Extractor
    from bethink.items.store import ItemStore, ItemWrite
    from bethink.knowledge.base import KnowledgeBase
    from bethink.memory import Memory
    from bethink.models.embedders import Embedder, LocalEmbedder
    from bethink.models.endpoint import Endpoint
    from bethink.records.claims import Claim, Lookup
    from bethink.records.facts import Fact
    from bethink.records.messages import Message
    from bethink.records.receipts import Receipt
    from bethink.records.results import Context, Hit, Recalled
    from bethink.scope import Scope
    from bethink.settings import Settings

__all__ = [
    "ArchiveError",
    "AsyncKnowledgeBase",
    "AsyncMemory",
    "AsyncScope",
    "BethinkError",
    "BudgetError",
    "Claim",
    "ConflictError",
    "Context",
    "Conversation",
    "Embedder",
    "Endpoint",
    "EraseGuard",
    "Exchange",
    "Extractor",
    "Fact",
    "ForbiddenError",
    "Hit",
    "InputError",
    "ItemStore",
    "ItemWrite",
    "KnowledgeBase",
    "LocalEmbedder",
    "Lookup",
    "Memory",
    "Message",
    "MessageFormat",
    "MissingExtraError",
    "ModelError",
    "ModelUnavailableError",
    "ModelWindow",
    "NotFoundError",
    "Recalled",
    "Receipt",
    "Scope",
    "Settings",
    "StoreError",
]
_HOMES = {
    "aio": ("AsyncKnowledgeBase", "AsyncMemory", "AsyncScope"),
    "conversations.conversation": ("Conversation", "MessageFormat"),
    "conversations.erase_guard": ("EraseGuard",),
    "conversations.exchange": ("Exchange",),
    "conversations.window": ("ModelWindow",),
    "extract.protocol": ("Extractor",),
    "items.store": ("ItemStore", "ItemWrite"),
    "knowledge.base": ("KnowledgeBase",),
    "memory": ("Memory",),
    "models.embedders": ("Embedder", "LocalEmbedder"),
    "models.endpoint": ("Endpoint",),
    "records.claims": ("Claim", "Lookup"),
    "records.facts": ("Fact",),
    "records.receipts": ("Receipt",),
    "records.messages": ("Message",),
    "records.results": ("Context", "Hit", "Recalled"),
    "scope": ("Scope",),
    "settings": ("Settings",),
}

if not TYPE_CHECKING:  # so that a type checker still reports a misspelt name

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"bethink.{home}"), name)
        raise AttributeError(f"module 'bethink' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
