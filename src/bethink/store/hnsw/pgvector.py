"""A vector index in the store's own PostgreSQL: a table and an HNSW index for each collection.

A `halfvec` holds int8 values exactly.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Engine
from sqlalchemy.exc import SQLAlchemyError

from bethink.errors import needing
from bethink.store.hnsw.protocol import Int8s, Keys, VectorIndexError

with needing("PostgreSQL", "postgres"):
    import psycopg
    from pgvector import HalfVector
    from psycopg import sql

_BREADTH = 1000
"""The most that pgvector allows `ef_search`. Past it, an iterative scan goes on."""
_LINK_BYTES, _MOST_BUILD_BYTES = 600, 2 * 2**30
# The subquery hides the keys from the planner, which would weigh each one.
_AMONG = "key = ANY((SELECT {keys}::bigint[])::bigint[])"
# numpy converts big-endian halves slowly, so they are looked up by their bits.
_AS_INT8 = np.zeros(2**16, np.int8)
_AS_INT8[np.arange(-128, 128).astype(">f2").view(np.uint16)] = np.arange(-128, 128)


class PGVector:
    """The `VectorIndex` that uses the pgvector extension."""

    home = "pgvector"

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._schema: str | None = None

    def keys(self, name: str) -> Keys:
        """Return the keys in a collection's table, or none if there is no such table."""
        with self._cursor() as cursor:
            try:
                return _keys(self._run(cursor, "SELECT key FROM {table}", name))
            except psycopg.errors.UndefinedTable:
                return np.zeros(0, np.int64)

    def add(self, name: str, keys: Keys, vectors: Int8s) -> None:
        """Copy vectors into a collection's table, creating it if need be."""
        with self._cursor() as cursor:
            self._install(cursor)
            columns = "key bigint PRIMARY KEY, embedding {vector}.halfvec({size}) NOT NULL"
            self._run(cursor, f"CREATE TABLE IF NOT EXISTS {{table}} ({columns})", name, size=vectors.shape[1])
            with cursor.copy(sql.SQL("COPY {} FROM STDIN (FORMAT BINARY)").format(sql.Identifier(name))) as copy:
                copy.set_types(["int8", "bytea"])
                for key, vector in zip(keys.tolist(), vectors, strict=True):
                    copy.write_row((key, HalfVector(vector).to_binary()))

    def build(self, name: str) -> None:
        """Create the table's HNSW index, if it has none."""
        with self._cursor() as cursor:
            if cursor.execute("SELECT to_regclass(%s)", [f"{name}_graph"]).fetchone() != (None,):
                return
            ((size,),) = self._run(
                cursor, f"SELECT sum(pg_column_size(embedding) + {_LINK_BYTES}) FROM {{table}}", name
            )
            # A graph that outgrows this memory is built many times slower. Parallel workers would need it as shared
            # memory, of which a container has little.
            statement = """
                SET LOCAL maintenance_work_mem = {memory}; SET LOCAL max_parallel_maintenance_workers = 0;
                CREATE INDEX IF NOT EXISTS {graph} ON {table} USING hnsw (embedding {vector}.halfvec_cosine_ops)
            """
            memory = f"{min(size or 0, _MOST_BUILD_BYTES) // 2**20 + 64}MB"
            self._run(cursor, statement, name, memory=memory, graph=sql.Identifier(f"{name}_graph"))

    def remove(self, name: str, keys: Keys) -> None:
        """Delete some keys' rows."""
        self._unless_building(f"DELETE FROM {{table}} WHERE {_AMONG}", name, keys=_array(keys))

    def drop(self, name: str) -> None:
        """Drop a collection's table, if it exists."""
        self._unless_building("DROP TABLE IF EXISTS {table}", name)

    def nearest(self, name: str, direction: NDArray[np.float32], count: int, among: Keys | None = None) -> Keys:
        """Return the keys of the `count` nearest vectors: by the HNSW index, or exactly `among` some keys."""
        distance = "(embedding OPERATOR({vector}.<=>) {direction}::{vector}.halfvec)"
        values: dict[str, Any] = {"direction": HalfVector(direction).to_text(), "count": count}
        if among is None:
            values["breadth"] = min(count, _BREADTH)
            statement = f"""
                SET LOCAL hnsw.ef_search = {{breadth}}; SET LOCAL hnsw.iterative_scan = relaxed_order;
                SET LOCAL enable_sort = off; SELECT key FROM {{table}} ORDER BY {distance} LIMIT {{count}}
            """
        else:  # adding 0 keeps the planner from the graph, which would filter after its search
            values["keys"] = _array(among)
            statement = f"SELECT key FROM {{table}} WHERE {_AMONG} ORDER BY {distance} + 0 LIMIT {{count}}"
        with self._cursor() as cursor:
            return _keys(self._run(cursor, statement, name, **values))

    def fetch(self, name: str, keys: Keys) -> tuple[Keys, Int8s]:
        """Return those of some keys that are stored, and their vectors."""
        with self._cursor() as cursor:
            query = sql.SQL(f"SELECT key, embedding FROM {{table}} WHERE {_AMONG}")
            filled = query.format(table=sql.Identifier(name), keys=sql.Placeholder())
            rows = cursor.execute(filled, [_array(keys)], binary=True, prepare=False).fetchall()
        # Each value is a header of two halves' length, and then its halves. One at a time they take ten times as long.
        halves = np.frombuffer(b"".join(row[1] for row in rows), np.uint16).reshape(len(rows), -1 if rows else 0)
        return _keys(rows), _AS_INT8.take(halves)[:, 2:]

    def close(self) -> None:
        """Do nothing, since the connections are the store's."""

    def _unless_building(self, statement: str, name: str, **values: Any) -> None:
        """A build holds its table for minutes, and an erasure is not made to wait for that."""
        with self._cursor() as cursor:
            self._run(cursor, f"SET LOCAL lock_timeout = '2s'; {statement}", name, **values)

    def _install(self, cursor: psycopg.Cursor[Any]) -> None:
        if not self._installed_in(cursor):
            try:
                cursor.execute(
                    "SELECT pg_advisory_xact_lock(hashtext('pgvector'));"
                    "CREATE EXTENSION IF NOT EXISTS vector SCHEMA public"
                )
            except (psycopg.ProgrammingError, psycopg.NotSupportedError) as error:
                advice = "install pgvector 0.8 or later, run CREATE EXTENSION vector as a superuser, and `retry`"
                raise VectorIndexError(f"{error.diag.message_primary}; {advice}") from error

    def _installed_in(self, cursor: psycopg.Cursor[Any]) -> str | None:
        """The extension's schema need not be on the search path."""
        if not self._schema:
            query = "SELECT nspname FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = %s"
            (self._schema,) = cursor.execute(query, ["vector"]).fetchone() or (None,)
        return self._schema

    def _run(self, cursor: psycopg.Cursor[Any], text: str, name: str, **values: Any) -> list[Any]:
        """Several statements sent as one run in one transaction. Return the rows of the last."""
        names = {"table": sql.Identifier(name), "vector": sql.Identifier(self._installed_in(cursor) or "public")}
        cursor.execute(sql.SQL(text).format(**names, **values), prepare=False)
        while cursor.nextset():
            pass
        return cursor.fetchall() if cursor.description else []

    @contextlib.contextmanager
    def _cursor(self) -> Iterator[psycopg.Cursor[Any]]:
        """Not by way of the Database, whose `close` would wait for a build to end."""
        try:
            with contextlib.closing(self._engine.raw_connection()) as connection:
                assert isinstance(connection.driver_connection, psycopg.Connection)
                try:
                    yield connection.driver_connection.cursor()
                finally:
                    if connection.driver_connection.broken:
                        connection.invalidate()
        except (psycopg.Error, SQLAlchemyError) as error:
            raise VectorIndexError(f"pgvector: {str(error).splitlines()[0]}") from error


def _keys(rows: list[Any]) -> Keys:
    return np.array([row[0] for row in rows], np.int64)


def _array(keys: Keys) -> str:
    """psycopg adapts a list one item at a time, which takes longer than the query."""
    return "{" + ",".join(map(str, keys.tolist())) + "}"
