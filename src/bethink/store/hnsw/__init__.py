"""Approximate vector indexes, which hold copies of very large users' vectors."""

from bethink.settings import Settings
from bethink.store.dialects import Dialect, PostgreSQL
from bethink.store.hnsw.protocol import VectorIndex


def indexes_for(dialect: Dialect, settings: Settings) -> list[VectorIndex]:
    """Return those that this process can reach. New collections go to the first."""
    found: list[VectorIndex] = []
    if settings.qdrant:
        from bethink.store.hnsw.qdrant import Qdrant

        found.append(Qdrant(settings.qdrant, settings.qdrant_key))
    if isinstance(dialect, PostgreSQL):
        from bethink.store.hnsw.pgvector import PGVector

        found.append(PGVector(dialect.engine))
    return found
