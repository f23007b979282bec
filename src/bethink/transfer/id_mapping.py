"""Works out where the messages of an export go among those that a user already has."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bethink.store.prepared import Rows

# An index has a slot for every seq, so a file must not be able to ask for any number of empty ones.
_MOST_GAPS = 200_000


class FileMessage(NamedTuple):
    """What is needed of one message in the file to decide where it goes."""

    seq: int
    """Its number in the file."""
    key: str | None
    digest: int
    identity: int
    erased: bool


@dataclass
class IdPlan:
    """What becomes of some messages, by their seqs in the file. `new` and `old` map those to seqs in the store."""

    new: dict[int, int] = field(default_factory=dict)
    old: dict[int, int] = field(default_factory=dict)
    conflicts: set[int] = field(default_factory=set)
    erased: set[int] = field(default_factory=set)


def identity(key: str | None, namespace: str, session: str, digest: int, at: int) -> int:
    """Return a hash of a message's id or, if it has none, of its words, its place and its exact time."""
    return hash(key) if key else hash((namespace, session, digest, at))


class IdMapping:
    """Maps the seqs in a file to those in the store, as the file's messages are matched or added."""

    def __init__(self) -> None:
        self.placed: dict[int, int] = {}
        """From the file's seqs to the store's."""
        self._claimed: set[int] = set()
        self._order: list[int] = []
        self._forget()

    def _forget(self) -> None:
        self._held: dict[int, list[tuple[int, int]]] = {}
        self.count, self.top = 0, -1

    def reload(self, rows: Rows) -> None:
        """Start again from all of the user's rows, since some may have been erased."""
        self._forget()
        self.learn(rows)
        stored = {row[0] for row in rows}
        self.placed = {seq: to for seq, to in self.placed.items() if to in stored}
        self._order = sorted(self.placed)

    def learn(self, rows: Sequence[Sequence[Any]]) -> None:
        """Note more of the user's stored messages, given in order of seq."""
        for seq, key, namespace, session, digest, at in rows:
            self._held.setdefault(identity(key, namespace, session, digest, at), []).append((seq, digest))
            self.count, self.top = self.count + 1, seq

    def plan(self, file_messages: Sequence[FileMessage], end: int) -> IdPlan:
        """Return where messages go. `end` is the user's next unused seq.

        A message keeps its seq, and so its id, if that is after all that are stored.
        """
        plan, top = IdPlan(), self.top
        claimed: set[int] = set()
        keys: set[str] = set()
        for one in file_messages:
            held = self._held.get(one.identity, [])
            free = next((seq for seq, _ in held if seq not in self._claimed and seq not in claimed), None)
            if one.key and (one.key in keys or (held and (held[0][1] != one.digest or free is None))):
                plan.conflicts.add(one.seq)
            elif free is not None:
                plan.old[one.seq] = free
                claimed.add(free)
            elif one.erased:
                plan.erased.add(one.seq)
            else:
                own = one.seq > top and self.can_reach(one.seq, end, len(plan.new))
                top = plan.new[one.seq] = one.seq if own else max(end, top + 1)
            if one.key:
                keys.add(one.key)
        return plan

    def can_reach(self, seq: int, end: int, more: int = 0) -> bool:
        """Return whether using `seq` leaves few enough gaps, once `more` other messages are added."""
        return seq <= end or seq - self.count - more <= _MOST_GAPS

    def settle(self, plan: IdPlan) -> None:
        """Record a plan that has been carried out."""
        self.placed |= plan.new | plan.old
        self._claimed.update(plan.new.values(), plan.old.values())
        self._order += sorted([*plan.new, *plan.old])

    def span(self, first: int, last: int) -> tuple[int, int] | None:
        """Return the seqs that cover the stored messages of one of the file's spans."""
        inside = self._order[bisect_left(self._order, first) : bisect_right(self._order, last)]
        seqs = [self.placed[seq] for seq in inside]
        return (min(seqs), max(seqs)) if seqs else None
