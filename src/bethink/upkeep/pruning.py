"""Takes what is gone from the database out of the vector indexes."""

import functools
from collections.abc import Sequence

import numpy as np

from bethink.store import collections, jobs
from bethink.store.collections import Collection
from bethink.store.database import Database
from bethink.store.hnsw.protocol import PART_BITS, VectorIndex, VectorIndexError


def prune(database: Database, homes: Sequence[VectorIndex]) -> str | None:
    """Return why any of it is still to be done."""
    with database.connection() as connection:
        stale = collections.stale(connection)
    problem = None
    for copy in stale:
        try:
            _prune(database, copy, next((home for home in homes if home.home == copy.home), None))
        except VectorIndexError as error:
            problem = f"a vector index is not pruned yet: {error}"
    return problem


def _prune(database: Database, copy: Collection, home: VectorIndex | None) -> None:
    if not home:
        raise VectorIndexError(f"it is in {copy.home}, which this process is not set up for")
    arriving = copy.until > jobs.now()
    if copy.space is None:
        home.drop(copy.name)
    else:
        # Keys first: every one of them was in the database before its seqs are read.
        keys = home.keys(copy.name)
        with database.connection() as connection:
            gone = keys[~np.isin(keys >> PART_BITS, collections.kept_seqs(connection, copy.owner))]
        if len(gone):
            home.remove(copy.name, gone)
    if arriving:
        raise VectorIndexError("vectors are being written to it")
    database.write(functools.partial(collections.forget if copy.space is None else collections.pruned, copy))
