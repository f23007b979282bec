"""Analyses stored messages again, and queues the vectors that are missing or out of date.

Each page is one transaction, only what differs is written, and jobs are rows. So a run that is cut off loses
nothing, and the next goes on from there.
"""

import functools
import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from bethink.extract.privacy import asks_privacy
from bethink.models.embedders import Embedder, checked_vectors
from bethink.records.times import from_micros, zone_named
from bethink.retention.vacuum import Scrubber
from bethink.store import ann_state, sentences, transfer, users, vectors
from bethink.store.database import Database
from bethink.store.jobs import Queue
from bethink.store.reindex import bring_back, drop_vectors, set_analyses, set_spans
from bethink.store.schema import messages
from bethink.store.users import Outdated, UserState
from bethink.text.analysis import Analysis, analyse
from bethink.text.content import searchable, spans_from_json, spans_to_json, spoken
from bethink.text.spans import divide


@dataclass(frozen=True, slots=True)
class Reindexed:
    """How many messages a reindex read, changed and queued."""

    messages: int = 0
    """How many messages were read."""
    changed: int = 0
    """Those whose passages or terms came out differently."""
    queued: int = 0
    """Those that wait for vectors. `flush` waits with them."""


@dataclass(frozen=True)
class Reindexer:
    """Runs `Memory.reindex`."""

    database: Database
    embedder: Embedder | None
    space: int | None
    embedding_queues: Sequence[Queue]
    scrubber: Scrubber
    notice: Callable[[int], None]

    def run(self, all_vectors: bool, progress: Callable[[float], object] | None) -> Reindexed:
        """Reindex every user, and return the counts. With `all_vectors`, every vector is made again."""
        if all_vectors and self.embedder:  # no vector is thrown away unless another can be made
            checked_vectors(self.embedder.embed(["reindex"], query=False), 1)
        with self.database.connection() as connection:
            owners = users.owners(connection, with_bases=True)
            heads = [head for owner in owners if (head := users.head(connection, owner))]
        counts, total, done = Counter[str](), sum(head.messages for head in heads), 0
        for head in heads:
            start = 0
            while start < head.messages:
                start = min(self._page(head, start, all_vectors, counts), head.messages)
                if progress:
                    progress((done + start) / total)
            done += head.messages
            self.database.write(functools.partial(_unpage, head.id))
            counts["queued"] += self.database.write(functools.partial(self._queue_missing, head.id))
        self.scrubber.run()
        self.notice(counts["queued"])
        return Reindexed(**counts)

    def _page(self, first: UserState, start: int, all_vectors: bool, counts: Counter[str]) -> int:
        """Reindex one page of a user's messages, and return the seq to go on from."""
        user, space = first.id, self.space
        with transfer.snapshot(self.database) as connection:
            seen = users.numbered(connection, user)
            page = next(transfer.pages(connection, user, messages.c.seq >= start), [])
        if not seen or not page:
            return first.messages
        # Format 1 did not divide messages.
        divided, changed = {}, {}
        for row in page:
            if not row["spans"] and (spans := _divided(row)):
                divided[row["seq"]] = spans
            analysis = _analysis(row | {"spans": divided.get(row["seq"], row["spans"])})
            if analysis != (row["passages"], row["terms"]):
                changed[row["seq"]] = analysis
        recut = [
            row["seq"] for row in page if row["seq"] in changed and changed[row["seq"]].passages != row["passages"]
        ]
        renewed = [row["seq"] for row in page if all_vectors and space]

        def write(connection: Connection) -> None:
            head = users.advance(connection, user)
            if not head or head.epoch != seen.epoch:
                raise Outdated
            bring_back(connection, user, {*changed, *renewed})
            set_spans(connection, user, divided)
            set_analyses(connection, user, changed)
            drop_vectors(connection, user, recut, None)
            drop_vectors(connection, user, renewed, space)
            sentences.drop(connection, user, sorted({*recut, *renewed}))
            # Should this run end here, whichever process next has an embedder looks for the gaps.
            users.change(connection, user, space=None)
            ann_state.doom(connection, user)
            users.revise(connection, user, reindex=True)

        try:
            if changed or renewed or divided:
                self.database.write(write)
        except Outdated:
            return start
        counts.update(messages=len(page), changed=len(changed))
        return int(page[-1]["seq"]) + 1

    def _queue_missing(self, user: int, connection: Connection) -> int:
        if self.space is None or not users.advance(connection, user):
            return 0
        lacking = vectors.lacking(connection, user, self.space)
        users.change(connection, user, space=self.space)
        for queue in self.embedding_queues:
            queue.put(connection, user, lacking)
        return len(lacking)


def _divided(row: dict[str, Any]) -> str | None:
    return spans_to_json(divide(spoken(json.loads(row["body"])), row["role"], asks_privacy).spans)


def _analysis(row: dict[str, Any]) -> Analysis:
    text = searchable(json.loads(row["body"]), spans_from_json(row["spans"]))
    return analyse(text, from_micros(row["at"], zone_named(row["zone"])).date())


def _unpage(user: int, connection: Connection) -> None:
    """Have a very large user's pages and vector index made anew."""
    head = users.advance(connection, user)
    if head and (head.pack is not None or ann_state.live(connection, user)):
        ann_state.doom(connection, user)
        users.revise(connection, user, reindex=True)
