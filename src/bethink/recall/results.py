"""Turns a ranking into a result: the hits that fit the budget, with their text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bethink.index.arrays import Array
from bethink.recall import packing
from bethink.recall.explain import reasons
from bethink.recall.lines import LineReader, Stretch
from bethink.recall.packing import Line
from bethink.recall.ranker import Ranking
from bethink.records.results import Hit


@dataclass(frozen=True, slots=True)
class Budget:
    tokens: int
    count: Callable[[str], int]


class RankedPassages:
    """A ranking, with the means to read and pack its passages. Each is named by its position in the pool."""

    def __init__(self, ranking: Ranking, reader: LineReader, *, whole: bool) -> None:
        """With `whole`, a long message is shown entire, in the place of its best passage."""
        self.ranking = ranking
        self._pool = ranking.pool
        self._reader = reader
        self._whole = whole

    def lines(self, positions: Sequence[int]) -> list[Line]:
        index = self._pool.index
        rows, seqs = self._pool.rows[positions], self._pool.seqs[positions].tolist()
        if self._whole:
            return self._reader.lines([Stretch(seq, 0, None) for seq in seqs])
        starts, ends = index.starts_of(rows).tolist(), index.rows.end[rows].tolist()
        return self._reader.lines(list(map(Stretch, seqs, starts, ends)))

    def visible(self, positions: Sequence[int]) -> list[int]:
        """Leave out the passages that hold nothing but what is to stay hidden."""
        if not self._reader.hides_any:
            return list(positions)
        return [position for position, line in zip(positions, self.lines(positions), strict=True) if line.text]

    def likely_seqs(self, eligible: Array, tokens: float) -> list[int]:
        """Return the messages whose passages would fill so many tokens, by their stored sizes."""
        pool = self._pool
        order = packing.by_value(pool, self.ranking.odds, eligible)
        taken, _ = packing.fill(pool, order, tokens, pool.index.rows.tokens[pool.rows], by_time=True)
        seqs: list[int] = pool.seqs[taken].tolist()
        return seqs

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
        parts = np.asarray(pool.rows - pool.index.messages.first_row[pool.seqs])[positions].tolist()
        described = zip(self.lines(positions), parts, scores[positions].tolist(), strict=True)
        return [
            self._reader.hit(line, part, score, why, signals)
            for (line, part, score), (why, signals) in zip(described, reasons(self.ranking, positions), strict=True)
        ]
