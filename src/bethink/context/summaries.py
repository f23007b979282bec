"""The recent layer: summaries of the last few sessions, and of this session's turns that are no longer verbatim."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from bethink.context.history import Layers
from bethink.index.index import NONE
from bethink.recall.view import ScopeView
from bethink.records.claims import Gist
from bethink.records.filters import RecallFilters
from bethink.records.times import DAY, from_micros, passed, to_micros
from bethink.settings import Settings
from bethink.store.summaries import EMPTY, StoredSummary, Thread
from bethink.summaries.extractive import rolled_up
from bethink.summaries.rendering import current_part, digest_line
from bethink.text.quoting import quoted
from bethink.text.tokens import count_tokens

_MOST_LINES = 3
_OTHERS_SHARE = 0.4


@dataclass
class SummarySection:
    layers: Layers | None
    view: ScopeView
    session: str
    settings: Settings

    @cached_property
    def earlier(self) -> list[StoredSummary]:
        """The summaries of the last sessions, newest first."""
        index, filters = self.view.index, self.view.filters
        # A summary mixes its session's messages, so it cannot honour a filter that tells them apart.
        if not (index and self.layers) or replace(filters, sessions=None, namespace="") != RecallFilters():
            return []
        with index.lock:
            m, last = index.messages, index.sessions.last
            since = to_micros(self.view.now) - self.settings.recent_days * DAY
            codes = np.flatnonzero((last != NONE) & (m.at[last] >= since) & ~m.note[last])
            codes = codes[codes != index.session_names.codes.get((self.view.place.namespace, self.session), NONE)]
            if not len(codes):
                return []
            codes = codes[index.allowed(self.view.place.namespace, filters)[last[codes]]]
            newest = codes[np.lexsort((last[codes], m.at[last[codes]]))][::-1][: self.settings.recent_sessions]
            names = list(index.session_names.codes)
            sessions = {Thread(index.user, *names[code]): int(last[code]) for code in newest}
        return self._told(self.layers.wholes(sessions))

    def lines(self, verbatim: int | None, room: int, count: Callable[[str], int]) -> list[str]:
        """`verbatim` is the seq at which this session's shown turns begin, if there are turns before it."""
        own = self._before(verbatim) if verbatim is not None else []
        others = self._other_sessions()
        current = cache(partial(current_part, fact_state=self.view.fact_state))
        for most in range(_MOST_LINES, 0, -1):
            cut = max(len(own) - most + 1, 0)
            rows = [_joined(own[:cut], current), *own[cut:]] if cut else own
            lines = [line for row in rows if (line := self._line("Earlier in this session,", row))]
            if sum(count(line) + 1 for line in lines + others) <= room:
                break
        kept = []
        for line in lines[::-1] + others:
            if (room := room - count(line) - 1) < 0:
                break
            kept.append(line)
        return kept[::-1]

    def _other_sessions(self) -> list[str]:
        """Return the lines of the last sessions, the newest first. Every prompt pays for them, so they are few."""
        lines: list[str] = []
        room = self.settings.summary_tokens * _OTHERS_SHARE
        for row in self.earlier:
            line = self._line("Session of", row)
            room -= count_tokens(line)
            if line and (room >= 0 or not lines):
                lines.append(line)
        return lines

    def _before(self, verbatim: int) -> list[StoredSummary]:
        """Cover the turns before a seq with as few rows as the levels allow."""
        if not ((index := self.view.index) and self.layers):
            return []
        thread = Thread(index.user, self.view.place.namespace, self.session)
        with index.lock:
            reached = int(index.messages.before[verbatim]) if verbatim < len(index.messages) else verbatim - 1
            code = index.session_names.codes.get(thread[1:])
            last = NONE if code is None else int(index.sessions.last[code])

        def complete(rows: list[StoredSummary]) -> bool:
            return bool(rows) and rows[-1].last >= reached

        rows = self.layers.cover(thread, verbatim, complete)
        # The turns that make no full run are only in the session's row.
        return self._told(rows if complete(rows) else self.layers.wholes({thread: last}))

    def _told(self, rows: Sequence[StoredSummary]) -> list[StoredSummary]:
        return [r for r in rows if r.gist not in (None, EMPTY) and not passed(r.expires, self.view.clock)]

    def _line(self, label: str, row: StoredSummary) -> str:
        text = digest_line(row, self.view.fact_state)
        return text and f"- {label} {from_micros(row.at, self.view.place.zone).date()}: {quoted(text)}"


def _joined(rows: list[StoredSummary], current: Callable[[StoredSummary], Gist]) -> StoredSummary:
    gists = list(map(current, rows))
    return rows[-1]._replace(first=rows[0].first, gist=rolled_up(gists) if len(gists) > 1 else gists[0])
