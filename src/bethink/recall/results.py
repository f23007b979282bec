"""Turns a ranking into a result: the hits that fit the budget, with their text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC

import numpy as np

from bethink.facts.hidden import Origin
from bethink.facts.remarks import remark
from bethink.facts.state import FactState
from bethink.index.arrays import Array
from bethink.index.index import ASSISTANT
from bethink.recall import packing
from bethink.recall.explain import reasons
from bethink.recall.packing import Line
from bethink.recall.ranker import Ranking
from bethink.records.messages import NOTE
from bethink.records.results import Hit
from bethink.records.times import to_micros
from bethink.store.messages import Stored
from bethink.store.users import Outdated

Fetch = Callable[[Sequence[int]], dict[int, Stored]]


@dataclass(frozen=True, slots=True)
class Budget:
    tokens: int
    count: Callable[[str], int]


class Finding:
    def __init__(self, ranking: Ranking, fetch: Fetch, fact_state: FactState, *, whole: bool) -> None:
        """With `whole`, a long message is shown entire, in the place of its best passage."""
        self.ranking = ranking
        self._pool = ranking.pool
        self._fetch = fetch
        self._fact_state = fact_state
        self._whole = whole
        self._remarks: dict[tuple[int, int], str | None] = {}
        self._messages: dict[int, tuple[Stored, str]] = {}

    def lines(self, positions: Sequence[int]) -> list[Line]:
        pool, index = self._pool, self._pool.index
        rows, seqs = pool.rows[positions], pool.seqs[positions]
        if missing := list(set(seqs.tolist()) - self._messages.keys()):
            self._messages |= {seq: (found, found.text) for seq, found in self._fetch(missing).items()}
            if not self._messages.keys() >= set(missing):
                raise Outdated
        starts = np.where(rows == index.messages.first_row[seqs], 0, index.rows.end[rows - 1])
        lines = []
        for seq, start, end in zip(seqs.tolist(), starts.tolist(), index.rows.end[rows].tolist(), strict=True):
            (message, name, _), text = self._messages[seq]
            start, end = (0, len(text)) if self._whole else (start, end)
            shown = text[start:end]
            if hidden := self._fact_state.hidden:
                shown = hidden.redact(shown, Origin(seq, message.role, message.session, to_micros(message.at)))
            if (seq, start) not in self._remarks:
                self._remarks[seq, start] = self._remark(seq, shown)
            about = (message.role, name, shown, self._remarks[seq, start])
            lines.append(Line(message.at, seq, start, end, len(text), *about))
        return lines

    def visible(self, positions: Sequence[int]) -> list[int]:
        """Leave out the passages that hold nothing but what is to stay hidden."""
        if not self._fact_state.hidden:
            return list(positions)
        return [position for position, line in zip(positions, self.lines(positions), strict=True) if line.text]

    def _remark(self, seq: int, text: str) -> str | None:
        if not self._fact_state.statements:
            return None
        m, zone = self._pool.index.messages, self._pool.question.now.tzinfo or UTC
        answered = int(m.before[seq]) if m.role[seq] == ASSISTANT else None
        return remark(text, seq, int(m.at[seq]), answered, self._fact_state, zone)

    def pack(self, eligible: Array, budget: Budget, *, by_time: bool) -> tuple[list[int], str, int]:
        """Return the chosen candidates best first, their text, and its size, which is within the budget."""
        pool, odds = self._pool, self.ranking.odds
        order, sizes = packing.by_value(pool, odds, eligible), pool.index.rows.tokens[pool.rows]
        if self._whole:
            seqs = pool.seqs[order].tolist()
            order = [i for at, i in enumerate(order) if seqs.index(seqs[at]) == at]
            sizes = pool.index.messages.tokens[pool.seqs]

        def written(taken: list[int]) -> tuple[list[int], str, int]:
            best_first = sorted(self.visible(taken), key=lambda i: -odds[i])
            text = packing.render(self.lines(best_first), by_time=by_time)
            return best_first, text, budget.count(text) if text else 0

        taken, expected = packing.fill(pool, order, budget.tokens, sizes, by_time=by_time)
        result = written(taken)
        # Stored sizes are in cl100k_base, and labels vary, so the real count decides.
        if result[2] > budget.tokens or (len(taken) < len(order) and result[2] < expected * 0.9):
            taken, _ = packing.fill(pool, order, budget.tokens * expected / max(result[2], 1), sizes, by_time=by_time)
            result = written(taken)
        while result[2] > budget.tokens:
            taken = taken[: min(len(taken) * budget.tokens // result[2] + 1, len(taken) - 1)]
            result = written(taken)
        return result

    def hits(self, positions: Sequence[int], scores: Array) -> list[Hit]:
        pool = self._pool
        parts = (pool.rows - pool.index.messages.first_row[pool.seqs])[positions].tolist()
        explained = reasons(self.ranking, positions)
        hits = []
        for line, part, score, (why, signals) in zip(
            self.lines(positions), parts, scores[positions].tolist(), explained, strict=True
        ):
            m = self._messages[line.seq][0].message
            whole = line.end - line.start == line.length
            identifier, kind = (m.id, "message") if whole else (f"{m.id}.{part}", "passage")
            kind = "fact" if line.role == NOTE else kind
            text = line.text if whole else line.text.strip()
            about = (line.role, line.name, m.session, m.namespace, m.at, m.metadata, line.remark)
            hits.append(Hit(identifier, m.message_id, text, round(score, 5), why, signals, kind, *about))
        return hits
