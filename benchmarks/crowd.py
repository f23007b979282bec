"""Stores with many users on PostgreSQL. A few histories go in through the library, and are then copied in SQL."""

import hashlib
import json
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain, cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psycopg
from corpus import PUBLIC
from sqlalchemy import make_url

from bethink import LocalEmbedder, Memory
from bethink.evaluate.sets import read_set
from bethink.store import schema

NOW = datetime(2026, 6, 15, 12, tzinfo=UTC)
SESSION, USUAL, FOR_EACH_SET = 20, 100, 10
"""The messages in a session and in a usual history, and the histories taken from each recall set."""
SEED = "bethink_scale_seed"
_TABLES = schema.tables.sorted_tables
COPIED = ("messages", "vectors", "sentences", "statements", "writes", "summaries", "audit")


class History(NamedTuple):
    messages: list[dict]
    questions: list[str]

    @property
    def last_session(self) -> str:
        return str((len(self.messages) - 1) // SESSION)


def histories(folder: Path) -> list[History]:
    """Return the usual histories, from each set in turn, and then one of 2,000 messages and one of 20,000."""
    usual, texts = [], []
    for name in PUBLIC:
        stretches = []
        for conversation in read_set(folder / f"{name}.jsonl.gz"):
            for start in range(0, len(conversation.messages) - USUAL + 1, USUAL):
                messages = conversation.messages[start : start + USUAL]
                ids = {message["id"] for message in messages}
                asked = [q.text for q in conversation.questions if any(e.id in ids for e in chain(*q.evidence))]
                stretches.append(History(messages, asked))
        usual.append(sorted(stretches, key=lambda stretch: -len(stretch.questions))[:FOR_EACH_SET])
        texts.append(cycle(stretches))
    usual = list(chain(*zip(*usual, strict=True)))
    long = [usual[:20], list(islice(chain.from_iterable(zip(*texts, strict=True)), 200))]
    return usual + [History(*(list(chain(*part)) for part in zip(*some, strict=True))) for some in long]


class Stored:
    """The real embedder, which meets each text once. After `real` is unset, new texts get random vectors."""

    def __init__(self) -> None:
        self.real, self._known, self._chance = LocalEmbedder(), {}, np.random.default_rng(0)
        self.name = self.real.name

    def embed(self, texts, *, query=False):
        if new := [text for text in texts if text not in self._known]:
            made = self.real.embed(new) if self.real else self._chance.standard_normal((len(new), 384), np.float32)
            self._known |= zip(new, made, strict=True)
        return [self._known[text] for text in texts]


class Crowds:
    """Each store is a schema. It is kept, and loaded again only if the tables or the histories have changed."""

    def __init__(self, server: str, histories: Sequence[History]) -> None:
        self.server, self.histories = server, histories
        self.sql = psycopg.connect(server, autocommit=True).execute
        tables = [(table.name, table.c.keys(), sorted(i.name for i in table.indexes)) for table in _TABLES]
        self._recipe = hashlib.sha256(repr((histories, tables)).encode())

    def url(self, name: str) -> str:
        query = {"options": f"-csearch_path={name}", "application_name": name}
        return make_url(self.server).update_query_dict(query).render_as_string(hide_password=False)

    def store(self, users: int, *, again: bool) -> tuple[str, dict[str, int]]:
        """Return the schema of a store with so many usual users, and each table's bytes just after loading."""
        name = f"bethink_scale_{users}"
        if again or (sizes := self._kept(name)) is None:
            self._create(name)
            self.sql(f"INSERT INTO {name}.spaces SELECT * FROM {SEED}.spaces")
            self.copy(name, {user: user % (len(self.histories) - 2) for user in range(1, users + 1)})
            tables = {table: f"{name}.{table}" for table in schema.tables.tables}
            self.sql(f"VACUUM ANALYZE {', '.join(tables.values())}")
            self._keep(name, sizes := {table: self.size(full) for table, full in tables.items()})
        return name, sizes

    def size(self, table: str) -> int:
        return self.sql("SELECT pg_total_relation_size(%s)", [table]).fetchone()[0]

    def seed(self, *, again: bool) -> None:
        if not again and self._kept(SEED) is not None:
            return
        self._create(SEED)
        embedder, settings = Stored(), {"background": False, "batch_size": 1000, "redis": None}
        with Memory(self.url(SEED), embedder=embedder, clock=lambda: NOW, settings=settings) as memory:
            for number, history in enumerate(self.histories):
                if history is self.histories[-1]:
                    memory.flush()
                    embedder.real = None
                for session, messages in enumerate(_sessions(history)):
                    memory.user(number).add(messages, session=session, transcript=False)
            memory.flush()
        self._keep(SEED, {})

    def copy(self, name: str, users: dict[int, int]) -> None:
        """Give each new user, who is named for their id, a copy of a history. Everyone's turns are interleaved."""
        plan = f"""(SELECT plan.id, u.id AS source FROM unnest(%s::int[], %s::text[]) AS plan(id, history)
                    JOIN {SEED}.users u ON u.name = plan.history) AS plan"""
        own = {
            "id": "plan.id",
            "owner": "plan.id",
            "epoch": "(random() * 4e18)::bigint",
            "handle": """left(encode(sha256(('["default", "' || plan.id || '"]')::bytea), 'hex'), 32)""",
        }
        for table in ("users", *COPIED):
            columns = schema.tables.tables[table].c.keys()
            values = own | ({"name": "plan.id::text"} if table == "users" else {})
            listed = ", ".join(values.get(column, f't."{column}"') for column in columns)
            turn = next((f't."{column}" / 2' for column in ("seq", "last") if column in columns), "plan.id")
            self.sql(
                f"""INSERT INTO {name}.{table} ({", ".join(f'"{column}"' for column in columns)}) SELECT {listed}
                    FROM {plan} JOIN (SELECT *, ctid AS place FROM {SEED}.{table}) t
                    ON t.{"id" if table == "users" else "owner"} = plan.source ORDER BY {turn}, plan.id, t.place""",
                [list(users), [str(history) for history in users.values()]],
            )

    def restore(self, name: str, user: int) -> None:
        """Take away what a run leaves: traces, use counts and the users beyond this one."""
        self.sql(f"TRUNCATE {name}.traces, {name}.unanswered, {name}.uses")
        for table in _TABLES:
            if column := "id" if table is schema.users else "owner" * ("owner" in table.c):
                self.sql(f"DELETE FROM {name}.{table.name} WHERE {column} > %s", [user])

    def _create(self, name: str) -> None:
        print(f"loading {name}", file=sys.stderr)
        self.sql(f"DROP SCHEMA IF EXISTS {name} CASCADE; CREATE SCHEMA {name}")
        Memory(self.url(name), embedder=None, settings={"background": False, "redis": None}).close()

    def _kept(self, name: str) -> dict[str, int] | None:
        (note,) = self.sql("SELECT obj_description(to_regnamespace(%s), 'pg_namespace')", [name]).fetchone()
        return json.loads(note or "{}").get(self._recipe.hexdigest())

    def _keep(self, name: str, sizes: dict[str, int]) -> None:
        self.sql(f"COMMENT ON SCHEMA {name} IS '{json.dumps({self._recipe.hexdigest(): sizes})}'")


def _sessions(history: History) -> Iterator[list[dict]]:
    """One a day, the last of them an hour ago."""
    days = len(history.messages) // SESSION
    for day in range(days):
        start = NOW - timedelta(days=days - 1 - day, hours=1)
        yield [
            plain(message) | {"at": start + timedelta(minutes=minute)}
            for minute, message in enumerate(history.messages[day * SESSION : (day + 1) * SESSION])
        ]


def plain(message: dict) -> dict:
    return {key: message[key] for key in ("role", "name", "content") if key in message}
