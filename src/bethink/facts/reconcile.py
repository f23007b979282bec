"""Works out one subject's facts in one slot from all that was said about it.

It is a fold in the order of event time. So the order of arrival does not matter, and taking a statement
away leaves exactly what would have been believed without it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bethink.extract.slots import NOTE, SLOTS, USER, slot_of
from bethink.extract.values import ComparableValue, name_key, value_of
from bethink.records.facts import Status
from bethink.records.statements import FORGOTTEN, SOURCES, Statement

_HELD = {
    "unchecked": "it waits for the authority's answer",
    "unconfirmed": "the authority has no record of it",
}
UNCLEAR = "it conflicts with an equally good statement"


class Policy(NamedTuple):
    threshold: float
    single_slots: frozenset[str]


@dataclass(eq=False)
class FactVersion:
    """One value over one stretch of time."""

    value: ComparableValue
    support: list[Statement]
    status: Status = "pending"
    reason: str = ""
    rivals: list["FactVersion"] = field(default_factory=list)
    closer: Statement | None = None
    """The statement that replaced or denied it."""
    inherited_pins: list[Statement] = field(default_factory=list)
    """A pinned value's successor is pinned too."""
    made_room: list[Statement] = field(default_factory=list)
    """The denials in the same message by which it took another value's place."""

    @property
    def first(self) -> Statement:
        """The first to be stored, which gives the fact its id."""
        return min(self.support)

    @property
    def messages(self) -> set[int]:
        return {seq for said in self.support for seq in (said.seq, said.also) if seq is not None}

    @property
    def trust(self) -> int:
        return max(map(_trust, self.support))

    @property
    def source(self) -> str:
        return max((statement.source for statement in self.support), key=SOURCES.index)

    @property
    def voices(self) -> dict[tuple[str, str | None], float]:
        """Repetition is not corroboration, so each source and speaker counts once. The assistant only echoes."""
        best: dict[tuple[str, str | None], float] = {}
        for said in [said for said in self.support if said.source != "assistant"] or self.support:
            voice = (said.source, said.speaker)
            best[voice] = max(best.get(voice, 0), 1 if said.state == "approved" else said.confidence)
        return best

    @property
    def confidence(self) -> float:
        return round(1 - math.prod(1 - sure for sure in self.voices.values()), 4)

    @property
    def pinned(self) -> bool:
        return bool(self.inherited_pins) or any(statement.pinned for statement in self.support)

    @property
    def forgotten(self) -> bool:
        return self.support[0].state in FORGOTTEN


def reconciled(statements: Sequence[Statement], policy: Policy) -> list[FactVersion]:
    fold = _Fold(policy)
    # What a system of record answered about a message comes before the message's own claim.
    for statement in sorted(statements, key=lambda s: (s.at, s.seq, s.source != "system", s.part)):
        fold.take(statement)
    for belief in fold.beliefs:
        if belief.forgotten:
            belief.status, belief.reason = "withdrawn", "it was to be forgotten"
    return fold.beliefs


class _Fold:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.beliefs: list[FactVersion] = []
        self._active: dict[tuple[object, ...], list[FactVersion]] = {}
        self._waiting: dict[tuple[ComparableValue, object], FactVersion] = {}
        self._denials: list[tuple[Statement, FactVersion]] = []
        self._recorded = False

    def take(self, said: Statement) -> None:
        value = value_of(said.slot, said.value)
        if said.state in ("rejected", "reverted"):
            if not said.negated:
                belief = self._joined(said, value, said.state)
                belief.status, belief.reason = (
                    "rejected" if said.state == "rejected" else "reverted",
                    "it was decided so",
                )
        elif said.negated:
            self._deny(said, value)
        else:
            self._assert(said, value)

    def _assert(self, said: Statement, value: ComparableValue) -> None:
        forgotten = said.state in FORGOTTEN
        for held in self._active.get(value.topic, ()):
            if held.value == value and held.forgotten == forgotten:
                held.support.append(said)
                self._recorded |= said.source == "system"
                self._settle_for(held, said)
                return
        belief = self._joined(said, value, forgotten)
        if reason := self._doubt(belief):
            belief.status, belief.reason = "pending", reason
            return
        rivals = self._rivals(belief, said)
        verdicts = [(rival, *_weigh(belief, said, rival)) for rival in rivals]
        if lost := [(rival, reason) for rival, wins, reason in verdicts if not wins]:
            belief.status, belief.reason, belief.rivals = "disputed", lost[0][1], [rival for rival, _ in lost]
            return
        for rival, _, reason in verdicts:
            self._close(rival, said, reason, belief)
            belief.inherited_pins += [one for one in (*rival.support, *rival.inherited_pins) if one.pinned]
        for denial, denied in self._denials:
            if denial.seq == said.seq and not denied.rivals:
                denied.rivals = [belief]
                belief.made_room.append(denial)
        del self._waiting[value, forgotten]
        belief.status, belief.reason, belief.rivals = "active", _grounds(said), []
        self._active.setdefault(value.topic, []).append(belief)
        self._recorded |= said.source == "system"

    def _deny(self, said: Statement, value: ComparableValue) -> None:
        denial = FactVersion(value, [said])
        if self._doubt(denial):
            return
        standing = [held for same in self._active.values() for held in same] if not said.value else []
        if len(standing) == 1:  # "I quit" names no value, and means the only one
            value = standing[0].value
        for held in list(self._active.get(value.topic, ())):
            if held.value == value and (held.forgotten or _trust(said) >= held.trust or _own_word(said, held)):
                self._close(held, said, "it was said to be no longer so", None)
                self._denials = [*(pair for pair in self._denials if pair[0].seq == said.seq), (said, held)]
        if (waiting := self._waiting.get((value, False))) and _trust(said) >= waiting.trust:
            self._dismiss(waiting, "it was denied")

    def _joined(self, said: Statement, value: ComparableValue, group: object) -> FactVersion:
        if not (belief := self._waiting.get((value, group))):
            belief = self._waiting[value, group] = FactVersion(value, [])
            self.beliefs.append(belief)
        belief.support.append(said)
        return belief

    def _doubt(self, belief: FactVersion) -> str | None:
        latest = belief.support[-1]
        if latest.state in _HELD:
            return _HELD[latest.state]
        if belief.confidence < self.policy.threshold:
            return "its confidence is below the threshold, and no later turn has confirmed it"
        return None

    def _rivals(self, belief: FactVersion, said: Statement) -> list[FactVersion]:
        slot = slot_of(said.slot)
        single = slot.single or said.slot in self.policy.single_slots
        # The rules also mark "I now like jazz" as a change, which replaces nothing.
        replaces = said.change and (said.origin == "authority" or (said.slot not in SLOTS and said.origin != "rules"))
        closed = self._recorded and not slot.personal and said.source != "system" and said.slot != NOTE
        # A claim that is dated before the record must fare as one that is made after it.
        closing = said.source == "system" and not slot.personal and said.slot != NOTE
        rivals = list(self._active.get(belief.value.topic, ()))
        if single or replaces or closed or closing:
            rivals += [
                held
                for topic, same in self._active.items()
                for held in same
                if topic != belief.value.topic
                and (
                    single
                    or (replaces and (held.support[-1].seq, held.source) != (said.seq, said.source))
                    or (closed and held.source == "system")
                    or (closing and held.trust < SOURCES.index("operator"))
                )
            ]
        return rivals

    def _close(self, held: FactVersion, said: Statement, reason: str, successor: FactVersion | None) -> None:
        held.status, held.reason, held.closer = "superseded", reason, said
        held.rivals = [successor] if successor else []
        self._active[held.value.topic].remove(held)
        if not self._active[held.value.topic]:
            del self._active[held.value.topic]
        for waiting in self._disputing(held):
            if waiting is not successor:
                self._dismiss(waiting, "what it conflicted with has changed since")

    def _settle_for(self, held: FactVersion, said: Statement) -> None:
        """To state the old value again, with a question open, is to answer it."""
        for waiting in self._disputing(held):
            if waiting.reason == UNCLEAR and _trust(said) >= waiting.trust and said.seq != waiting.support[-1].seq:
                self._dismiss(waiting, "the other value was confirmed")

    def _disputing(self, held: FactVersion) -> list[FactVersion]:
        return [one for one in self._waiting.values() if one.status == "disputed" and held in one.rivals]

    def _dismiss(self, waiting: FactVersion, reason: str) -> None:
        waiting.status, waiting.reason = "rejected", reason
        del self._waiting[waiting.value, waiting.forgotten]


def _weigh(new: FactVersion, said: Statement, old: FactVersion) -> tuple[bool, str]:
    """Say whether a new value takes the place of an old one, and why."""
    if old.forgotten or said.state == "approved":
        return True, "an approved value replaced it"
    if new.trust > old.trust:
        return True, "a more trusted source replaced it"
    if old.source == "system" and new.source != "system":
        return False, "the system of record says otherwise"
    if _own_word(said, old) and (said.change or not slot_of(said.slot).fixed):
        return True, "its subject gave a later value"
    if new.trust < old.trust:
        return False, "a more trusted source says otherwise"
    if len(new.voices) != len(old.voices) and not (said.change and (said.source, said.speaker) in old.voices):
        more = len(new.voices) > len(old.voices)
        return more, "a better corroborated value replaced it" if more else UNCLEAR
    hearsay = any(map(_is_own, old.support)) and not _is_own(said)
    plain = said.change or said.source != "user" or (_is_own(said) and not slot_of(said.slot).fixed)
    if plain and not hearsay:
        return True, "a later value replaced it"
    if len({statement.seq for statement in new.support}) > 1 and not hearsay:
        return True, "the other value was confirmed"
    return False, UNCLEAR


def _own_word(said: Statement, old: FactVersion) -> bool:
    return _is_own(said) and slot_of(said.slot).personal and old.source != "system"


def _is_own(said: Statement) -> bool:
    return said.source == "user" and name_key(said.subject) in (USER, name_key(said.speaker or USER))


def _trust(said: Statement) -> int:
    return max(SOURCES.index(said.source), SOURCES.index("operator") if said.state == "approved" else 0)


def _grounds(said: Statement) -> str:
    return "it was approved" if said.state == "approved" else f"the {said.source} stated it"
