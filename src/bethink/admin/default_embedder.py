"""Chooses the embedder for a store whose caller names none."""

from bethink.models.embedders import DEFAULT_EMBEDDER, FORMER_EMBEDDER
from bethink.store import vectors
from bethink.store.database import Database


def default_embedder(database: Database) -> str:
    """Return the former default for a store that still uses it, and the default for any other."""
    with database.connection() as connection:
        spaces = {name: space for space, name in vectors.space_names(connection).items()}
        former, current = spaces.get(FORMER_EMBEDDER), spaces.get(DEFAULT_EMBEDDER)
        if former is None:
            return DEFAULT_EMBEDDER
        if vectors.has_users(connection, former):
            return FORMER_EMBEDDER
        if current is not None and vectors.has_users(connection, current):
            return DEFAULT_EMBEDDER
        # A restore, or a write with no embedder, leaves users in no space. Their vectors still show which they had.
        held = vectors.held_by_unplaced_users(connection)
        return FORMER_EMBEDDER if held[former] > held[current] else DEFAULT_EMBEDDER
