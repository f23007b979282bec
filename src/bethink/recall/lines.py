"""Fetches the text of stretches of stored messages, without what is hidden and with what has become of it."""

from collections.abc import Callable, Iterable, Sequence
from datetime import tzinfo
from typing import NamedTuple

from bethink.facts.hidden import Origin
from bethink.facts.remarks import remark
from bethink.facts.state import FactState
from bethink.index.index import ASSISTANT, Index
from bethink.recall.packing import Line
from bethink.records.messages import NOTE
from bethink.records.results import Hit
from bethink.records.times import to_micros
from bethink.store.messages import Stored
from bethink.store.users import Outdated

Fetch = Callable[[Sequence[int]], dict[int, Stored]]


class Stretch(NamedTuple):
    """Some of a message's searchable text. An `end` of None is the end of the message."""

    seq: int
    start: int
    end: int | None


class LineReader:
    """Reads each message once, however often its lines are asked for."""

    def __init__(self, index: Index, fetch: Fetch, fact_state: FactState, zone: tzinfo) -> None:
        self._index, self._fetch, self._fact_state, self._zone = index, fetch, fact_state, zone
        self._messages: dict[int, tuple[Stored, str]] = {}
        self._lines: dict[Stretch, Line] = {}

    @property
    def hides_any(self) -> bool:
        return bool(self._fact_state.hidden)

    def load(self, seqs: Iterable[int]) -> None:
        """Fetch those of some messages that have not been read."""
        if missing := list(set(seqs) - self._messages.keys()):
            self._messages |= {seq: (found, found.text) for seq, found in self._fetch(missing).items()}
            if not self._messages.keys() >= set(missing):
                raise Outdated

    def lines(self, stretches: Sequence[Stretch]) -> list[Line]:
        """Return a line for each stretch. Its text is empty if all of it is to stay hidden."""
        self.load(stretch.seq for stretch in stretches)
        for stretch in stretches:
            if stretch not in self._lines:
                self._lines[stretch] = self._line(stretch)
        return [self._lines[stretch] for stretch in stretches]

    def hit(self, line: Line, part: int, score: float, why: str, signals: dict[str, float]) -> Hit:
        """Return a line as a hit. `part` is the number, in its message, of the passage that it starts in."""
        message = self._messages[line.seq][0].message
        is_whole = line.end - line.start == line.length
        return Hit(
            id=message.id if is_whole else f"{message.id}.{part}",
            message_id=message.message_id,
            text=line.text if is_whole else line.text.strip(),
            score=round(score, 5),
            why=why,
            signals=signals,
            kind="fact" if line.role == NOTE else "message" if is_whole else "passage",
            role=line.role,
            name=line.name,
            session=message.session,
            namespace=message.namespace,
            at=message.at,
            metadata=message.metadata,
            remark=line.remark,
        )

    def _line(self, stretch: Stretch) -> Line:
        (message, name, _), text = self._messages[stretch.seq]
        seq, start = stretch.seq, stretch.start
        end = len(text) if stretch.end is None else stretch.end
        shown = text[start:end]
        if hidden := self._fact_state.hidden:
            shown = hidden.redact(shown, Origin(seq, message.role, message.session, to_micros(message.at)))
        return Line(message.at, seq, start, end, len(text), message.role, name, shown, self._remark(seq, shown))

    def _remark(self, seq: int, text: str) -> str | None:
        if not self._fact_state.statements:
            return None
        m = self._index.messages
        answered = int(m.before[seq]) if m.role[seq] == ASSISTANT else None
        return remark(text, seq, int(m.at[seq]), answered, self._fact_state, self._zone)
