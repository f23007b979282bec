"""Shows ranked passages by what was derived from them: their facts, or their summaries."""

from collections.abc import Iterator
from datetime import tzinfo

import numpy as np
from sqlalchemy import Connection

from bethink.facts.state import FactState
from bethink.index.arrays import Array
from bethink.recall.results import Budget, RankedPassages
from bethink.records.names import SUMMARY, record_id
from bethink.records.results import Hit
from bethink.records.times import from_micros, passed
from bethink.store import summaries
from bethink.store.summaries import WHOLE, Thread
from bethink.summaries.rendering import digest_line
from bethink.text.quoting import quoted

_LOOKED_AT = 40


def leaders(passages: RankedPassages, eligible: Array, scores: Array) -> Iterator[tuple[int, Hit]]:
    """Yield the best passages, each with its message's seq."""
    order = [at for at in np.argsort(-passages.ranking.odds).tolist() if eligible[at]][:_LOOKED_AT]
    order = passages.visible(order)
    return zip(passages.ranking.pool.seqs[order].tolist(), passages.hits(order, scores), strict=True)


def as_facts(found: Iterator[tuple[int, Hit]], fact_state: FactState) -> Iterator[Hit]:
    for seq, hit in found:
        for belief in fact_state.by_message.get(seq, ()):
            if belief.status == "active":
                said = belief.support[0]
                text = f"{fact_state.subject(said)} {said.slot}: {said.value}" if said.slot != "note" else said.value
                yield hit.recast(fact_state.id_of(belief), "fact", text)


def as_summaries(
    found: Iterator[tuple[int, Hit]], fact_state: FactState, connection: Connection, now: int, zone: tzinfo
) -> Iterator[Hit]:
    user = fact_state.holder.user
    for seq, hit in found:
        thread = Thread(user, hit.namespace, hit.session)
        row = summaries.latest(connection, thread, 0, seq + 1)
        row = row if row and row.last >= seq else summaries.latest(connection, thread, WHOLE)
        if row and row.last >= seq and not passed(row.expires, now) and (text := digest_line(row, fact_state)):
            identifier = record_id(user, row.first, row.last, SUMMARY)
            yield hit.recast(identifier, "summary", text, from_micros(row.at, zone))


def packed(hits: Iterator[Hit], budget: Budget) -> tuple[list[Hit], str, int]:
    kept: dict[str, Hit] = {}
    text, tokens = "", 0
    for hit in hits:
        longer = f"{text}\n{hit.at.date()} {hit.kind}: {quoted(hit.text)}".lstrip()
        if hit.id not in kept and (size := budget.count(longer)) <= budget.tokens:
            kept[hit.id], text, tokens = hit, longer, size
    return list(kept.values()), text, tokens
