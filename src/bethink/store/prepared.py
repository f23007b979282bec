"""Statements on the request path, compiled once and run on the driver's own cursor.

SQLAlchemy's execution costs about three times what SQLite spends on such a statement.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sqlalchemy import ARRAY, ClauseElement, ColumnElement, Connection, any_, bindparam

Rows = Sequence[tuple[Any, ...]]


class Prepared:
    """A statement that is compiled once. Its values must need no conversion."""

    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement
        self._compiled: dict[str, tuple[str, dict[str, Any]]] = {}

    def run(self, connection: Connection, **values: Any) -> Rows:
        """Run the statement with some values, and return its rows."""
        sql, constants = self._for(connection)
        if not _on_server(connection):
            (plain := connection.connection.cursor()).execute(sql, constants | values)
            return plain.fetchall()
        # As text, terms and vectors would come in hexadecimal. `description` would be built anew for each call.
        cursor: Any = connection.connection.cursor(binary=True)
        cursor.execute(sql, constants | values)
        return [] if cursor.rownumber is None else cursor.fetchall()

    def run_many(self, connection: Connection, rows: Sequence[Mapping[str, Any]]) -> None:
        """Run the statement once for each set of values."""
        connection.connection.cursor().executemany(self._for(connection)[0], rows)

    def _for(self, connection: Connection) -> tuple[str, dict[str, Any]]:
        if (name := connection.dialect.name) not in self._compiled:
            compiled = self._statement.compile(dialect=connection.dialect)
            self._compiled[name] = (str(compiled), {k: v for k, v in (compiled.params or {}).items() if v is not None})
        return self._compiled[name]


class PreparedIn:
    """A statement over the rows whose `column` is in a list. SQLite has no arrays, so it is padded to a few lengths."""

    _SIZES = (1, 8, 32, 256)

    def __init__(self, statement: Callable[[ColumnElement[bool]], ClauseElement], column: ColumnElement[Any]) -> None:
        self._names = [f"in_{number}" for number in range(self._SIZES[-1])]
        self._array = Prepared(statement(column == any_(bindparam("among", type_=ARRAY(column.type)))))
        self._statement = functools.cache(
            lambda size: Prepared(statement(column.in_([bindparam(name) for name in self._names[:size]])))
        )

    def run(self, connection: Connection, items: Sequence[Any], **values: Any) -> Rows:
        """Run the statement for a list of items, and return its rows."""
        if items and _on_server(connection):
            return self._array.run(connection, among=list(items), **values)
        rows: list[tuple[Any, ...]] = []
        for start in range(0, len(items), self._SIZES[-1]):
            some = items[start : start + self._SIZES[-1]]
            size = next(size for size in self._SIZES if size >= len(some))
            padded = dict(zip(self._names, [*some, *[some[-1]] * (size - len(some))], strict=False))
            rows += self._statement(size).run(connection, **padded, **values)
        return rows


def _on_server(connection: Connection) -> bool:
    return connection.dialect.name == "postgresql"
