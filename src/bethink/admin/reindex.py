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

from bethink.models.embedders import checked_vectors
from bethink.records.names import UserKey
from bethink.records.times import from_micros, zone_named
from bethink.services import Services
from bethink.store import ann_state, transfer, users, vectors
from bethink.store.reindex import bring_back, drop_vectors, set_analyses, set_spans
from bethink.store.schema import messages
from bethink.store.users import Outdated, UserState
from bethink.text.analysis import Analysis, analyse
from bethink.text.content import searchable, spans_from_json, spans_to_json, spoken
from bethink.text.spans import divide


@dataclass(frozen=True, slots=True)
class Reindexed:
    messages: int = 0
    changed: int = 0
    """Those whose passages or terms came out differently."""
    queued: int = 0
    """Those that wait for vectors. `flush` waits with them."""


def reindex(
    services: Services, owners: Sequence[UserKey], all_vectors: bool, progress: Callable[[float], object] | None
) -> Reindexed:
    if all_vectors and services.embedder:  # no vector is thrown away unless another can be made
        checked_vectors(services.embedder.embed(["reindex"], query=False), 1)
    with services.database.connection() as connection:
        heads = [head for owner in owners if (head := users.head(connection, owner))]
    counts, total, done = Counter[str](), sum(head.messages for head in heads), 0
    for head in heads:
        start = 0
        while start < head.messages:
            start = min(_page(services, head, start, all_vectors, counts), head.messages)
            if progress:
                progress((done + start) / total)
        done += head.messages
        services.database.write(functools.partial(_unpage, head.id))
        counts["queued"] += services.database.write(functools.partial(_queue_missing, services, head.id))
    services.eraser.scrubber.run()
    services.notice(counts["queued"])
    return Reindexed(**counts)


def _page(services: Services, first: UserState, start: int, all_vectors: bool, counts: Counter[str]) -> int:
    """Return the seq to go on from."""
    user, space = first.id, services.space
    with transfer.snapshot(services.database) as connection:
        seen = users.numbered(connection, user)
        page = next(transfer.pages(connection, user, messages.c.seq >= start), [])
    if not seen or not page:
        return first.messages
    # Format 1 did not divide messages.
    divided = {row["seq"]: spans for row in page if not row["spans"] and (spans := _divided(row))}
    page = [row | {"spans": divided.get(row["seq"], row["spans"])} for row in page]
    changed = {row["seq"]: new for row in page if (new := _analysis(row)) != (row["passages"], row["terms"])}
    recut = [row["seq"] for row in page if row["seq"] in changed and changed[row["seq"]].passages != row["passages"]]
    renewed = [row["seq"] for row in page if all_vectors and space]

    def write(connection: Connection) -> None:
        if not (head := users.advance(connection, user)) or head.epoch != seen.epoch:
            raise Outdated
        bring_back(connection, user, {*changed, *renewed})
        set_spans(connection, user, divided)
        set_analyses(connection, user, changed)
        drop_vectors(connection, user, recut, None)
        drop_vectors(connection, user, renewed, space)
        # Should this run end here, whichever process next has an embedder looks for the gaps.
        users.change(connection, user, space=None)
        ann_state.doom(connection, user)
        users.revise(connection, user, reindex=True)

    try:
        if changed or renewed or divided:
            services.database.write(write)
    except Outdated:
        return start
    counts.update(messages=len(page), changed=len(changed))
    return int(page[-1]["seq"]) + 1


def _divided(row: dict[str, Any]) -> str | None:
    return spans_to_json(divide(spoken(json.loads(row["body"])), row["role"]).spans)


def _analysis(row: dict[str, Any]) -> Analysis:
    text = searchable(json.loads(row["body"]), spans_from_json(row["spans"]))
    return analyse(text, from_micros(row["at"], zone_named(row["zone"])).date())


def _unpage(user: int, connection: Connection) -> None:
    """A very large user's pages and vector index are made anew."""
    if (head := users.advance(connection, user)) and (head.pack is not None or ann_state.live(connection, user)):
        ann_state.doom(connection, user)
        users.revise(connection, user, reindex=True)


def _queue_missing(services: Services, user: int, connection: Connection) -> int:
    if services.space is None or not users.advance(connection, user):
        return 0
    lacking = vectors.lacking(connection, user, services.space)
    users.change(connection, user, space=services.space)
    for queue in services.writer.queues:
        queue.put(connection, user, lacking)
    return len(lacking)
