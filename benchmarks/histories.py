"""Writes a SQLite store in which one user, mei, has a long history.

`chatter.py` generates up to 5,000 messages, and a longer history repeats them, copied in SQL, with new values for
its facts. A tenth are in one session, and the rest in sessions of 20. Stored vectors are synthetic.
"""

import contextlib
import sqlite3
from datetime import UTC, datetime, timedelta
from pathlib import Path

from chatter import Chatter
from library import Random

from bethink import Memory

GENERATED = 5000
_APART = timedelta(minutes=15)
_SEQS = ("seq", "also", "follows", "first", "last")
_COPIED = ("messages", "vectors", "sentences", "statements", "writes", "summaries", "audit")


def stock(store: Path, size: int) -> None:
    """A `size` above `GENERATED` must be a multiple of it."""
    said, start, count = Chatter(size).messages(), datetime.now(UTC) - size * _APART, min(size, GENERATED)
    with Memory(store, embedder=Random(), settings={"background": False, "batch_size": 1000}) as memory:
        for number in range(count // 10):
            batch = [next(said) | {"at": start + (10 * number + n) * _APART} for n in range(10)]
            memory.user("mei").add(batch, session="long" if number % 10 == 9 else f"s{number // 2}", transcript=False)
        memory.flush()
    with contextlib.closing(sqlite3.connect(store)) as database, database:
        for table in _COPIED:
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            if columns:
                database.execute(f"CREATE TEMP TABLE original_{table} AS SELECT * FROM {table}")
                for copy in range(1, size // count):
                    values = ", ".join(_copied(table, column, copy) for column in columns)
                    database.execute(f"INSERT INTO {table} SELECT {values} FROM original_{table}")
        database.execute("UPDATE users SET messages = ?1, learned = ?1, unread = ?1", [size])


def _copied(table: str, column: str, copy: int) -> str:
    """Return the SQL for a column's value in a later copy of the history."""
    if column in _SEQS:
        return f'"{column}" + {copy * GENERATED}'
    if column == "number":
        return f"number + {copy} * (SELECT max(number) + 1 FROM original_{table})"
    if column in ("at", "start", "end") and table in ("messages", "summaries"):
        return f'"{column}" + {copy * GENERATED * _APART // timedelta(microseconds=1)}'
    if column == "session":
        return f"iif(session = 'long', session, session || '-{copy}')"
    if column == "value":
        return f"iif(kind = 'fact' AND origin != 'profile', value || ' {copy}', value)"
    return f'"{column}"'
