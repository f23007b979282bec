"""Brings one session's summaries up to date: it fills those that were blanked, and covers the new turns."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import attrgetter

import numpy as np
from sqlalchemy import Connection

from bethink.cases import Reported, main_case
from bethink.errors import ArchiveError
from bethink.facts.hidden import GAP, Origin
from bethink.facts.state import FactState
from bethink.facts.turns import said_in
from bethink.records.cases import Case
from bethink.records.claims import Said
from bethink.records.lifetimes import Lifetimes
from bethink.records.messages import Source
from bethink.records.statements import Statement
from bethink.records.times import earliest, passed
from bethink.store import messages, summaries
from bethink.store.summaries import EMPTY, WHOLE, StoredSummary, Thread
from bethink.summaries.extractive import gist_of, rolled_up
from bethink.text.terms import pair_codes

FAN = 8
"""How many rows of one level a row of the next covers."""
_MOST_MESSAGES, _PAGE = 60, 2000
_IDF_WINDOW = 100
_END = 2**31 - 1


@dataclass
class Summariser:
    """Works out summaries of `turns` turns each, and their roll-ups. Nothing is written until `save`."""

    connection: Connection
    turns: int
    fact_state: FactState
    lifetimes: Lifetimes
    now: int
    changes: dict[Thread, dict[tuple[int, int], StoredSummary | None]] = field(default_factory=dict)
    closing: list[int] = field(default_factory=list)
    """The messages that completed a run of turns."""
    _idf: tuple[int, Callable[[int], float]] | None = None

    def refresh(self, thread: Thread, blanks: Sequence[StoredSummary], end: int) -> None:
        """Cover the session's messages before the seq `end`. If the archive is away, leave a blank to come back to."""
        try:
            self._refresh(thread, blanks, end)
        except ArchiveError:
            self.changes.pop(thread)
            if not blanks:
                old = summaries.latest(self.connection, thread, WHOLE) or StoredSummary(WHOLE, 0, 0, 0, None, None)
                self.changes[thread] = {(WHOLE, old.first): old._replace(gist=None)}

    def _refresh(self, thread: Thread, blanks: Sequence[StoredSummary], end: int) -> None:
        changes = self.changes.setdefault(thread, {})
        for row in sorted(row for row in blanks if row.level != WHOLE):
            span = range(row.first, row.last + 1)
            if row.level:
                made = self._roll_up(row.level, self._rows(thread, row.level - 1, span))
            else:
                made = self._summary(thread, list(self._messages(thread, span)))
            changes[row.level, row.first] = made and made._replace(first=row.first, last=row.last)
        rest = self._summarise_full_runs(thread, end)
        tops: list[StoredSummary] = []
        level = 0
        while self._covered(thread, level):
            loose = self._rows(thread, level, range(self._covered(thread, level + 1), _END))
            while len(loose) >= FAN and (parent := self._roll_up(level + 1, loose[:FAN])):
                changes[parent.level, parent.first] = parent
                loose = loose[FAN:]
            tops = loose + tops
            level += 1
        if old := summaries.latest(self.connection, thread, WHOLE):
            changes[WHOLE, old.first] = None
        unfinished = self._summary(thread, rest)
        if unfinished:
            tops.append(unfinished)
        whole = self._roll_up(WHOLE, tops)
        if whole:
            changes[WHOLE, whole.first] = whole

    def save(self, connection: Connection) -> None:
        """Write the summaries that `refresh` has worked out."""
        for thread, rows in self.changes.items():
            for (level, first), row in rows.items():
                summaries.remove(connection, thread, level, first)
                if row:
                    summaries.put(connection, thread, row)

    def _summarise_full_runs(self, thread: Thread, end: int) -> list[Source]:
        """Summarise each full run of turns that is not covered yet, and return the messages left over."""
        run: list[Source] = []
        turns = 0

        def close() -> None:
            nonlocal run, turns
            self.changes[thread][0, run[0].seq] = self._summary(thread, run)
            self.closing.append(run[-1].seq)
            run, turns = [], 0

        for message in self._messages(thread, range(self._covered(thread, 0), end)):
            if message.role == "user" and turns == self.turns:
                close()
            run.append(message)
            if message.role == "user":
                turns += 1
            answered = message.role == "assistant" and not message.body.get("tool_calls")
            if (answered and turns == self.turns) or len(run) == _MOST_MESSAGES:
                close()
        return run

    def _messages(self, thread: Thread, span: range) -> Iterator[Source]:
        while page := messages.said(self.connection, *thread, span, _PAGE):
            yield from page
            span = range(page[-1].seq + 1, span.stop)
            if len(page) < _PAGE or not span:
                return

    def _covered(self, thread: Thread, level: int) -> int:
        """Return the first seq after all of a level's rows."""
        stored = summaries.latest(self.connection, thread, level)
        made = [row.last for (height, _), row in self.changes[thread].items() if row and height == level]
        return max([-1 if stored is None else stored.last, *made]) + 1

    def _rows(self, thread: Thread, level: int, span: range) -> list[StoredSummary]:
        rows: dict[int, StoredSummary | None] = {
            row.first: row for row in summaries.rows(self.connection, thread, level, span.start, span.stop)
        }
        rows |= {first: row for (at, first), row in self.changes[thread].items() if at == level and first in span}
        return sorted(filter(None, rows.values()))

    def _summary(self, thread: Thread, run: Sequence[Source]) -> StoredSummary | None:
        if not run:
            return None
        at = max(message.at for message in run)
        own = self.lifetimes.expiry("summaries", thread.under, at)
        kept = [m for m in without_muted(run, self.fact_state.muted) if not passed(m.expires, self.now)]
        said = [self._redacted(message) for message in kept if message.role in ("user", "assistant")]
        gist = None
        if said and not passed(own, self.now):
            gist = gist_of(said, self._idf_near(thread.user, run[-1].seq), self._case_in(kept))
        expires = earliest(own, *(message.expires for message in kept)) if gist else None
        return StoredSummary(0, run[0].seq, run[-1].seq, at, expires, gist or EMPTY)

    def _case_in(self, run: Sequence[Source]) -> Case | None:
        reports = [said for message in run for said in self._reports.get(message.seq, ())]
        heard = [said for said in reports if said.also not in self.fact_state.muted]
        return main_case([Reported.of(said, "", str(said.seq)) for said in heard])

    @cached_property
    def _reports(self) -> dict[int, list[Statement]]:
        return {seq: list(reports) for seq, reports in groupby(self.fact_state.reports, attrgetter("seq"))}

    def _redacted(self, message: Source) -> Said:
        said = said_in(message)
        origin = Origin(message.seq, message.role, message.session, message.at)
        return said._replace(text=self.fact_state.hidden.redact(said.text, origin).replace(GAP, ""))

    def _roll_up(self, level: int, rows: Sequence[StoredSummary]) -> StoredSummary | None:
        if not rows:
            return None
        told = [row for row in rows if row.gist not in (None, EMPTY) and not passed(row.expires, self.now)]
        gists = [row.gist for row in told if row.gist]
        gist = gists[0] if gists else EMPTY
        if len(gists) > 1:
            gist = rolled_up(gists)
        expires = earliest(*(row.expires for row in told))
        return StoredSummary(level, rows[0].first, rows[-1].last, max(row.at for row in rows), expires, gist)

    def _idf_near(self, user: int, seq: int) -> Callable[[int], float]:
        """Inverse document frequency over the user's messages around this one."""
        start = max(seq - seq % _IDF_WINDOW - _IDF_WINDOW, 0)
        if not self._idf or self._idf[0] != start:
            streams = messages.terms(self.connection, user, start, start + 2 * _IDF_WINDOW)
            codes = np.frombuffer(b"".join(streams), "<u4")
            owners = np.repeat(np.arange(len(streams), dtype=np.uint64), [len(stream) // 4 for stream in streams])
            terms = np.concatenate([codes, pair_codes(codes[:-1], codes[1:])]).astype(np.uint64)
            held = np.unique(terms << np.uint64(32) | np.concatenate([owners, owners[:-1]]))
            found, counts = np.unique(held >> np.uint64(32), return_counts=True)
            frequency = dict(zip(found.tolist(), counts.tolist(), strict=True))
            self._idf = start, lambda code: math.log1p((len(streams) + 1) / (frequency.get(code, 0) + 1))
        return self._idf[1]


def without_muted(run: Sequence[Source], muted: Collection[int]) -> list[Source]:
    """Return messages without the muted ones and the replies to those, which usually repeat them."""
    kept, hiding = [], False
    for message in run:
        hiding = message.seq in muted or (hiding and message.role != "user")
        if not hiding:
            kept.append(message)
    return kept
