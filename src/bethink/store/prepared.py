"""Statements on the request path, compiled once and run on the driver's own cursor.

SQLAlchemy's execution costs about three times what SQLite spends on such a statement.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ClauseElement, Connection

Rows = Sequence[tuple[Any, ...]]


class Prepared:
    """For statements whose values need no conversion, and that have no `IN` list."""

    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement
        self._compiled: dict[str, tuple[str, dict[str, Any]]] = {}

    def run(self, connection: Connection, **values: Any) -> Rows:
        sql, constants = self._for(connection)
        cursor = connection.connection.cursor()
        cursor.execute(sql, constants | values)
        return cursor.fetchall() if cursor.description else []

    def run_many(self, connection: Connection, rows: Sequence[Mapping[str, Any]]) -> None:
        connection.connection.cursor().executemany(self._for(connection)[0], rows)

    def _for(self, connection: Connection) -> tuple[str, dict[str, Any]]:
        if (name := connection.dialect.name) not in self._compiled:
            compiled = self._statement.compile(dialect=connection.dialect)
            self._compiled[name] = (str(compiled), {k: v for k, v in (compiled.params or {}).items() if v is not None})
        return self._compiled[name]
