"""Spends a prompt's memory budget in proportion to expected use: on the user's sentences, and on passages.

Nothing is all or nothing. A greeting gets next to nothing, a request gets the sentences that may bear on it and its
best few passages, and a question about the past gets all that the budget holds. A request within a conversation gets
less than one that opens it: its turns already hold much of what it needs, and are cached, which recalled text never is.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bethink.index.arrays import Array
from bethink.index.index import Index
from bethink.models.classifiers import Intent
from bethink.recall import packing
from bethink.recall.lines import LineReader, Stretch
from bethink.recall.packing import Line
from bethink.recall.results import Budget, RankedPassages
from bethink.recall.resume import last_session_rows
from bethink.recall.search import SearchRequest
from bethink.recall.sentences import SentencePool, successors
from bethink.records.results import Hit

PRICE = 2.1e-4
"""A sentence is shown if its chance of being needed is at least this much for each token that it costs."""
_PRICE_UNDER_WAY, _PASSAGE_PRICE_UNDER_WAY = 5.5e-4, 9e-4
"""The same for a sentence and for a passage, in a conversation that has `_TURNS_UNDER_WAY` turns in its prompt."""
_TURNS_UNDER_WAY = 6
_SENTENCE_SHARE = 0.6
_GATHERING_SHARE = 0.9
_LEAST_TASK_SHARE = 0.25
"""Of the budget, within which a task that opens a conversation gets sentences at a third of the price."""
_TASK_SHARE = 0.08
"""Of the budget, for the passages nearest to a request that shows no other sign of needing any."""
_RESUMING_SHARE = 0.6
_SUCCESSOR_SHARE = 0.1
"""Of the budget, for what was said later on the subjects of the facts that the prompt has. The most alike go first."""
_PASSAGE_WORTH = 40.0
"""A passage holds its context, so it is worth this many sentences that are as likely to be needed."""
_TOKENS_AROUND = 7
_SLACK = 30
"""Tokens beyond the stored sizes of the passages that are worth showing, since the prompt's counter may be dearer."""
_READ_AHEAD = 1.2
"""Passages for this many times their allowance are fetched with the sentences, which spares a second query."""
_DIGIT = re.compile(r"\d")

SUCCESSOR = "said later on the subject of something shown, which it may have changed"
BEARING = "a sentence that may bear on the request"
RESUMED = "from the last conversation"


class Excerpt(NamedTuple):
    """A stretch that is shown for another reason than its passage's rank."""

    stretch: Stretch
    tokens: int
    score: float
    why: str
    value: float = math.inf
    """Its chance of being needed for each token, by which it competes with passages."""


@dataclass
class Spending:
    """What went into a prompt's memory, and what each source was allowed."""

    text: str = ""
    tokens: int = 0
    chosen: list[int] = field(default_factory=list)
    """The passages, by their positions in the pool, best first."""
    excerpts: list[Hit] = field(default_factory=list)
    passage_tokens: int = 0
    excerpt_tokens: int = 0


def thrift_for(turns: int, intents: Mapping[Intent, float]) -> float:
    """Return, from 0 to 1, how far a request goes on from the turns in its prompt and asks for nothing earlier."""
    asks_back = intents["recall"] + intents["gather"] + intents["resume"]
    return min(turns / _TURNS_UNDER_WAY, 1) * max(1 - asks_back, 0)


def passage_share(passages: RankedPassages, eligible: Array, budget: int, turns: int) -> float:
    """Return the share of the budget that passages may take."""
    ranking = passages.ranking
    sizes, chances = _sizes_and_chances(passages, eligible)
    price = _PASSAGE_PRICE_UNDER_WAY * thrift_for(turns, ranking.pool.intents)
    wanted = float(sizes[chances >= price * sizes].sum())
    worth_it = (wanted + _SLACK * bool(wanted)) / budget if price else 1.0
    return min(max(min(1.2 * ranking.relatedness**2, worth_it), _TASK_SHARE * ranking.pool.intents["task"]), 1.0)


def _sizes_and_chances(passages: RankedPassages, eligible: Array) -> tuple[Array, Array]:
    pool = passages.ranking.pool
    return pool.index.rows.tokens[pool.rows[eligible]] + float(_TOKENS_AROUND), passages.ranking.scores()[eligible]


def sentence_excerpts(
    pool: SentencePool, chances: Array, request: SearchRequest, standing: Array, stated: Array
) -> list[Excerpt]:
    """Return the sentences that are worth their tokens, the most valuable first, each after any that may have ended it.

    `standing` are the rows of the sentences that the prompt has already, and `stated` those of which it has a fact.
    """
    assert request.prompt
    table, budget = pool.sentences.rows, request.budget.tokens
    value = chances / (table.tokens[pool.rows] + _TOKENS_AROUND)
    thrift = thrift_for(request.prompt.turns, pool.intents)
    price = PRICE + (_PRICE_UNDER_WAY - PRICE) * thrift
    room = budget * (_SENTENCE_SHARE + (_GATHERING_SHARE - _SENTENCE_SHARE) * pool.intents["gather"])
    least = budget * _LEAST_TASK_SHARE * pool.intents["task"] * (1 - thrift)
    order = np.flatnonzero((value >= price / 3) & (chances >= request.threshold) & ~np.isin(pool.rows, standing))
    order = order[np.argsort(-value[order], kind="stable")]
    spent = np.cumsum(table.tokens[pool.rows[order]] + _TOKENS_AROUND)
    order = order[spent <= np.where(value[order] >= price, room, least)]
    later = successors(pool.index, pool.sentences, pool.rows, np.concatenate([stated, pool.rows[order]]))
    has = set(standing.tolist())

    def excerpts(wanted: Iterable[tuple[int, float, str, float]], room: float) -> Iterator[Excerpt]:
        for row, score, why, worth in wanted:
            if row not in has:
                tokens = int(table.tokens[row]) + _TOKENS_AROUND
                room -= tokens
                if room < 0:
                    return
                has.add(row)
                yield Excerpt(_stretch(pool, row), tokens, score, why, worth)

    updates = sorted((later[row] for row in stated.tolist() if row in later), key=lambda one: -one.likeness)
    bearing = []
    for at in order.tolist():
        row, chance, worth = int(pool.rows[at]), float(chances[at]), float(value[at])
        if row in later:
            bearing.append((later[row].row, chance, SUCCESSOR, worth))
        bearing.append((row, chance, BEARING, worth))
    return [
        *excerpts(((one.row, 0.0, SUCCESSOR, math.inf) for one in updates), budget * _SUCCESSOR_SHARE),
        *excerpts(bearing, room),
    ]


def resumed_excerpts(index: Index, allowed: Array, session: int | None, chance: float, budget: int) -> list[Excerpt]:
    """Return as much of the last conversation as the chance that the user wants to pick it up is worth."""
    share = _RESUMING_SHARE * min(2 * chance, 1) ** 3
    rows = np.array(last_session_rows(index, allowed, session, budget * share), np.intp)
    stretches = map(
        Stretch, index.rows.seq[rows].tolist(), index.starts_of(rows).tolist(), index.rows.end[rows].tolist()
    )
    sizes = (index.rows.tokens[rows] + _TOKENS_AROUND).tolist()
    return [Excerpt(stretch, size, chance, RESUMED) for stretch, size in zip(stretches, sizes, strict=True)]


@dataclass(frozen=True)
class Composer:
    """Writes excerpts and passages as one dated text, within a budget."""

    index: Index
    reader: LineReader
    budget: Budget
    by_time: bool

    def compose(
        self, excerpts: Sequence[Excerpt], passages: RankedPassages | None, eligible: Array, share: float, least: int
    ) -> Spending:
        """Take the excerpts that outbid passages. Those get their `share` of the budget or `least` tokens, if left."""
        most, wanted = self.budget.tokens, max(self.budget.tokens * share, least)
        if passages and excerpts:
            excerpts = self._outbidding(excerpts, passages, eligible, wanted)
            left = min(wanted, most - sum(excerpt.tokens for excerpt in excerpts))
            likely = passages.likely_seqs(eligible, left * _READ_AHEAD)
            self.reader.load([*likely, *(excerpt.stretch.seq for excerpt in excerpts)])
        lines = self.reader.lines([excerpt.stretch for excerpt in excerpts])
        shown = _distinct([(excerpt, line) for excerpt, line in zip(excerpts, lines, strict=True) if line.text])
        while (spent := self.budget.count(self._text([], shown)) if shown else 0) > most:
            del shown[min(int(len(shown) * most / spent), len(shown) - 1) :]
        allowance = int(min(wanted, most - spent))
        chosen: list[int] = []
        if passages and allowance > 0:
            fresh = eligible & ~self._within(passages, [excerpt for excerpt, _ in shown])
            chosen = passages.pack(fresh, Budget(allowance, self.budget.count), by_time=self.by_time)[0]
        while True:
            whole = passages.lines(chosen) if passages and chosen else []
            text = self._text(whole, shown)
            tokens = self.budget.count(text) if text else 0
            if tokens <= self.budget.tokens:
                break
            (chosen or shown).pop()
        hits = self._hits([(excerpt, line) for excerpt, line in shown if not _overlaps(line, whole)])
        return Spending(text, tokens, chosen, hits, allowance, spent)

    def _outbidding(
        self, excerpts: Sequence[Excerpt], passages: RankedPassages, eligible: Array, allowance: float
    ) -> Sequence[Excerpt]:
        """Return the first excerpts, as many as fit beside the passages that are worth more for their tokens."""
        sizes, chances = _sizes_and_chances(passages, eligible)
        is_better = _PASSAGE_WORTH * chances / sizes > np.array([excerpt.value for excerpt in excerpts])[:, None]
        ahead = np.minimum((is_better * sizes).sum(axis=1), allowance)
        is_over = np.cumsum([excerpt.tokens for excerpt in excerpts]) + ahead > self.budget.tokens
        return excerpts[: is_over.argmax()] if is_over.any() else excerpts

    def _text(self, passages: list[Line], shown: Sequence[tuple[Excerpt, Line]]) -> str:
        lines, by_message = list(passages), defaultdict(list)
        for line in passages:
            by_message[line.seq].append(line)
        for _, line in shown:
            if not _overlaps(line, by_message[line.seq]):
                lines.append(line)
                by_message[line.seq].append(line)
        return packing.render(lines, by_time=self.by_time)

    def _within(self, passages: RankedPassages, excerpts: Sequence[Excerpt]) -> Array:
        """Say which candidates hold no more than an excerpt does."""
        pool = passages.ranking.pool
        starts, ends = self.index.starts_of(pool.rows), self.index.rows.end[pool.rows].astype(np.int64)
        stretches = [(seq, start, end or 0) for seq, start, end in (excerpt.stretch for excerpt in excerpts)]
        seq, start, end = np.array(stretches, np.int64).reshape(-1, 3).T[:, :, None]
        overlaps = (pool.seqs == seq) * np.maximum(np.minimum(ends, end) - np.maximum(starts, start) + 1, 0)
        is_within: Array = overlaps.sum(axis=0) >= ends - starts
        return is_within

    def _hits(self, shown: Sequence[tuple[Excerpt, Line]]) -> list[Hit]:
        seqs, starts = np.array([(line.seq, line.start) for _, line in shown], np.intp).reshape(-1, 2).T
        parts = (self.index.rows_at(seqs, starts) - self.index.messages.first_row[seqs]).tolist()
        return [
            self.reader.hit(line, part, excerpt.score, excerpt.why, {})
            for (excerpt, line), part in zip(shown, parts, strict=True)
        ]


def _distinct(shown: list[tuple[Excerpt, Line]]) -> list[tuple[Excerpt, Line]]:
    """Keep the first of the sentences that say the same. One with a number in it is an event of its own each time."""
    kept: dict[object, tuple[Excerpt, Line]] = {}
    for excerpt, line in shown:
        is_event = _DIGIT.search(line.text)
        kept.setdefault(excerpt.stretch if is_event else (line.name, line.text.casefold()), (excerpt, line))
    return list(kept.values())


def _stretch(pool: SentencePool, row: int) -> Stretch:
    table = pool.sentences.rows
    return Stretch(int(table.seq[row]), int(table.start[row]), int(table.end[row]))


def _overlaps(line: Line, others: Sequence[Line]) -> bool:
    return any(other.seq == line.seq and other.start < line.end and line.start < other.end for other in others)
