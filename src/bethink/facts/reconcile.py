"""Works out one subject's facts in one slot from all that was said about it.

It is a fold in the order of event time. So the order of arrival does not matter, and taking a statement
away leaves exactly what would have been believed without it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bethink.extract.slots import NOTE, SLOTS, USER, slot_of
from bethink.extract.values import ComparableValue, name_key, overlap, value_of
from bethink.records.claims import SOUND, SURE
from bethink.records.facts import Status
from bethink.records.statements import BY_STATES, BY_WORDS, FORGOTTEN, SOURCES, Statement

WAITING_REASONS = {
    "unchecked": "it waits for the authority's answer",
    "unconfirmed": "the authority has no record of it",
}
UNCLEAR = "it conflicts with an equally good statement"


class Policy(NamedTuple):
    """The settings for reconciling: the least confidence of an active fact, and the extra slots with one value."""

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
        """The seqs of the messages that it depends on."""
        return {seq for statement in self.support for seq in (statement.seq, statement.also) if seq is not None}

    @property
    def trust(self) -> int:
        """The rank in `SOURCES` of its most trusted statement. An approved one ranks as an operator's."""
        return max(map(_trust, self.support))

    @property
    def source(self) -> str:
        """The most trusted of the sources that stated it."""
        return max((statement.source for statement in self.support), key=SOURCES.index)

    @property
    def voices(self) -> dict[tuple[str, str | None], float]:
        """The highest confidence of each source and speaker.

        Repetition is not corroboration, so each counts once. The assistant counts only if nobody else said it.
        """
        best: dict[tuple[str, str | None], float] = {}
        for statement in [statement for statement in self.support if statement.source != "assistant"] or self.support:
            voice = (statement.source, statement.speaker)
            best[voice] = max(best.get(voice, 0), 1 if statement.state == "approved" else statement.confidence)
        return best

    @property
    def confidence(self) -> float:
        """The chance that at least one of its voices is right."""
        return round(1 - math.prod(1 - sure for sure in self.voices.values()), 4)

    @property
    def pinned(self) -> bool:
        """Whether it is pinned, or replaced a value that was."""
        return bool(self.inherited_pins) or any(statement.pinned for statement in self.support)

    @property
    def forgotten(self) -> bool:
        """Whether it was withdrawn or erased."""
        return self.support[0].state in FORGOTTEN


def reconciled(statements: Sequence[Statement], policy: Policy) -> list[FactVersion]:
    """Return every value that one subject's statements in one family of slots give, each with its status."""
    reconciler = _Reconciler(policy)
    # What a system of record answered about a message comes before the message's own claim.
    for statement in sorted(statements, key=lambda s: (s.at, s.seq, s.source != "system", s.part)):
        reconciler.take(statement)
    for belief in reconciler.beliefs:
        if belief.forgotten:
            belief.status, belief.reason = "withdrawn", "it was to be forgotten"
    return reconciler.beliefs


class _Reconciler:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.beliefs: list[FactVersion] = []
        self._active: dict[tuple[object, ...], list[FactVersion]] = {}
        self._waiting: dict[tuple[ComparableValue, object], FactVersion] = {}
        self._denials: list[tuple[Statement, FactVersion]] = []
        self._recorded = False

    def take(self, statement: Statement) -> None:
        value = value_of(statement.slot, statement.value)
        if statement.state in ("rejected", "reverted"):
            if not statement.negated:
                belief = self._add_to_waiting(statement, value, statement.state)
                belief.status = "rejected" if statement.state == "rejected" else "reverted"
                belief.reason = "it was decided so"
        elif statement.negated:
            self._deny(statement, value)
        else:
            self._assert(statement, value)

    def _assert(self, statement: Statement, value: ComparableValue) -> None:
        forgotten = statement.state in FORGOTTEN
        for held in self._active.get(value.topic, ()):
            if held.value == value and held.forgotten == forgotten:
                held.support.append(statement)
                self._recorded |= statement.source == "system"
                self._settle_for(held, statement)
                return
        belief = self._add_to_waiting(statement, value, forgotten)
        if reason := self._reason_to_wait(belief):
            belief.status, belief.reason = "pending", reason
            return
        rivals = self._rivals(belief, statement)
        if sound := [rival for rival in rivals if _is_read_below(SURE, belief) and _is_sound(rival)]:
            belief.status, belief.rivals = "pending", sound
            belief.reason = "its reading is doubtful, and so does not displace a sound one"
            return
        verdicts = [(rival, *_weigh(belief, statement, rival)) for rival in rivals]
        if lost := [(rival, reason) for rival, wins, reason in verdicts if not wins]:
            belief.status, belief.reason, belief.rivals = "disputed", lost[0][1], [rival for rival, _ in lost]
            return
        for rival, _, reason in verdicts:
            self._supersede(rival, statement, reason, belief)
            belief.inherited_pins += [one for one in (*rival.support, *rival.inherited_pins) if one.pinned]
        for denial, denied in self._denials:
            if denial.seq == statement.seq and not denied.rivals:
                denied.rivals = [belief]
                belief.made_room.append(denial)
        del self._waiting[value, forgotten]
        belief.status, belief.reason, belief.rivals = "active", _reason_for_active(statement), []
        self._active.setdefault(value.topic, []).append(belief)
        self._recorded |= statement.source == "system"

    def _deny(self, statement: Statement, value: ComparableValue) -> None:
        denial = FactVersion(value, [statement])
        if self._reason_to_wait(denial):
            return
        # "I quit" names no value, and means the only one. So does a part of a value of which there is only one.
        may_be_loose = not statement.value or (slot_of(statement.slot).single and statement.origin != "note")
        standing = [held for same in self._active.values() for held in same] if may_be_loose else []
        if len(standing) == 1 and (not statement.value or overlap(statement.value, standing[0].support[0].value)):
            value = standing[0].value
        for held in list(self._active.get(value.topic, ())):
            if held.value == value and (
                held.forgotten or _trust(statement) >= held.trust or _overrides_as_own_word(statement, held)
            ):
                self._supersede(held, statement, "it was said to be no longer so", None)
                self._denials = [*(pair for pair in self._denials if pair[0].seq == statement.seq), (statement, held)]
        if (waiting := self._waiting.get((value, False))) and _trust(statement) >= waiting.trust:
            self._reject(waiting, "it was denied")

    def _add_to_waiting(self, statement: Statement, value: ComparableValue, group: object) -> FactVersion:
        if not (belief := self._waiting.get((value, group))):
            belief = self._waiting[value, group] = FactVersion(value, [])
            self.beliefs.append(belief)
        belief.support.append(statement)
        return belief

    def _reason_to_wait(self, belief: FactVersion) -> str | None:
        latest = belief.support[-1]
        if latest.state in WAITING_REASONS:
            return WAITING_REASONS[latest.state]
        if belief.confidence < self.policy.threshold:
            return "its confidence is below the threshold, and no later turn has confirmed it"
        return None

    def _rivals(self, belief: FactVersion, statement: Statement) -> list[FactVersion]:
        slot = slot_of(statement.slot)
        single = slot.single or statement.slot in self.policy.single_slots
        # The rules also mark "I now like jazz" as a change, which replaces nothing.
        replaces = statement.change and (
            statement.origin == "authority" or (statement.slot not in SLOTS and statement.origin != "rules")
        )
        after_record = self._recorded and not slot.personal and statement.source != "system" and statement.slot != NOTE
        # A claim that is dated before the record must fare as one that is made after it.
        is_record = statement.source == "system" and not slot.personal and statement.slot != NOTE
        rivals = list(self._active.get(belief.value.topic, ()))
        if not (single or replaces or after_record or is_record):
            return rivals

        def conflicts(held: FactVersion) -> bool:
            return (
                (single and not _is_held_beside(statement, held))
                or (replaces and (held.support[-1].seq, held.source) != (statement.seq, statement.source))
                or (after_record and held.source == "system")
                or (is_record and held.trust < SOURCES.index("operator"))
            )

        for topic, same_topic in self._active.items():
            if topic != belief.value.topic:
                rivals += filter(conflicts, same_topic)
        return rivals

    def _supersede(self, held: FactVersion, statement: Statement, reason: str, successor: FactVersion | None) -> None:
        held.status, held.reason, held.closer = "superseded", reason, statement
        held.rivals = [successor] if successor else []
        self._active[held.value.topic].remove(held)
        if not self._active[held.value.topic]:
            del self._active[held.value.topic]
        for waiting in self._disputing(held):
            if waiting is not successor:
                self._reject(waiting, "what it conflicted with has changed since")

    def _settle_for(self, held: FactVersion, statement: Statement) -> None:
        """To state the old value again, with a question open, is to answer it."""
        for waiting in self._disputing(held):
            if (
                waiting.reason == UNCLEAR
                and _trust(statement) >= waiting.trust
                and statement.seq != waiting.support[-1].seq
            ):
                self._reject(waiting, "the other value was confirmed")

    def _disputing(self, held: FactVersion) -> list[FactVersion]:
        return [one for one in self._waiting.values() if one.status == "disputed" and held in one.rivals]

    def _reject(self, waiting: FactVersion, reason: str) -> None:
        waiting.status, waiting.reason = "rejected", reason
        del self._waiting[waiting.value, waiting.forgotten]


def _weigh(new: FactVersion, statement: Statement, old: FactVersion) -> tuple[bool, str]:
    """Say whether a new value takes the place of an old one, and why."""
    if old.forgotten or statement.state == "approved":
        return True, "an approved value replaced it"
    if new.trust > old.trust:
        return True, "a more trusted source replaced it"
    if old.source == "system" and new.source != "system":
        return False, "the system of record says otherwise"
    if _overrides_as_own_word(statement, old) and (statement.change or not slot_of(statement.slot).fixed):
        return True, "its subject gave a later value"
    if new.trust < old.trust:
        return False, "a more trusted source says otherwise"
    if len(new.voices) != len(old.voices) and not (
        statement.change and (statement.source, statement.speaker) in old.voices
    ):
        more = len(new.voices) > len(old.voices)
        return more, "a better corroborated value replaced it" if more else UNCLEAR
    hearsay = any(map(_is_about_speaker, old.support)) and not _is_about_speaker(statement)
    plain = (
        statement.change
        or statement.source != "user"
        or (_is_about_speaker(statement) and not slot_of(statement.slot).fixed)
    )
    if plain and not hearsay:
        return True, "a later value replaced it"
    if len({statement.seq for statement in new.support}) > 1 and not hearsay:
        return True, "the other value was confirmed"
    return False, UNCLEAR


def _is_read_below(confidence: float, belief: FactVersion) -> bool:
    """Say whether all that supports a value is one reading by the tagger, with less than this confidence."""
    only, *others = belief.support
    return not others and only.origin in (BY_WORDS, BY_STATES) and belief.confidence < confidence


def _is_sound(belief: FactVersion) -> bool:
    return not belief.forgotten and not _is_read_below(SOUND, belief)


def _is_held_beside(statement: Statement, held: FactVersion) -> bool:
    """One sentence may give two jobs: "a vet and a part-time lecturer"."""
    other = held.support[-1]
    is_together = (other.seq, other.source, other.change) == (statement.seq, statement.source, statement.change)
    return is_together and statement.slot in ("occupation", "employer")


def _overrides_as_own_word(statement: Statement, old: FactVersion) -> bool:
    return _is_about_speaker(statement) and slot_of(statement.slot).personal and old.source != "system"


def _is_about_speaker(statement: Statement) -> bool:
    return statement.source == "user" and name_key(statement.subject) in (USER, name_key(statement.speaker or USER))


def _trust(statement: Statement) -> int:
    return max(SOURCES.index(statement.source), SOURCES.index("operator") if statement.state == "approved" else 0)


def _reason_for_active(statement: Statement) -> str:
    return "it was approved" if statement.state == "approved" else f"the {statement.source} stated it"
