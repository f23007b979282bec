"""Applies corrections to facts: "make it Hull, not Leeds" names no slot, but ends the fact that it is about."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from bethink.extract.outdating import outdates
from bethink.extract.slots import SLOTS, slot_of, speaks_of
from bethink.extract.values import name_key
from bethink.records.claims import Correction
from bethink.records.statements import Statement

_LONGEST_VALUE, _LOOKED_AT = 80, 20


class Amended(NamedTuple):
    """What some corrections do to some facts."""

    corrections: Sequence[Statement] = ()
    facts: Sequence[Statement] = ()
    made: Sequence[Statement] = ()

    def updated(self, corrections: Sequence[Statement], facts: Sequence[Statement]) -> "Amended":
        """Return the result for these corrections and facts.

        A correction looks only backwards, so earlier work is kept if all that is new was said after it.
        """
        done, known = len(self.corrections), len(self.facts)
        latest = max(((change.at, change.seq) for change in self.corrections), default=())
        grown = (corrections[:done], facts[:known]) == (self.corrections, self.facts)
        if grown and all(
            (statement.at, statement.seq) > latest and not _is_guarded(statement) for statement in facts[known:]
        ):
            return Amended(corrections, facts, [*self.made, *_amendments(corrections[done:], facts)])
        return Amended(corrections, facts, list(_amendments(corrections, facts)))


def _amendments(corrections: Sequence[Statement], facts: Sequence[Statement]) -> Iterator[Statement]:
    """Yield, under each correction's own key, a denial of the old value and a statement of the new."""
    if not corrections:
        return
    by_value, by_slot, stated = defaultdict(list), defaultdict(list), set()
    for statement in sorted(facts, key=attrgetter("at", "seq", "part")):
        stated.add((statement.seq, statement.slot))
        if not statement.negated:
            by_value[name_key(statement.value)].append(statement)
            by_slot[statement.slot].append(statement)
    guarded = {statement.slot for statement in facts if _is_guarded(statement)}
    single = [slot for slot in by_slot if slot in SLOTS and slot_of(slot).single]
    for change in corrections:
        old, correction = name_key(change.subject), Correction(change.subject, change.value, change.quote)
        in_slot = [
            statement for slot in single if speaks_of(slot, old) for statement in _just_before(change, by_slot[slot])
        ]
        meant = [
            statement
            for statement in [
                *by_value.get(old, ()),
                *(statement for statement in in_slot if outdates(correction, statement.quote)),
            ]
            if (statement.at, statement.seq) < (change.at, change.seq)
            and statement.speaker == change.speaker
            and (change.seq, statement.slot) not in stated
            and statement.slot not in guarded
            # An id that is named in a change is what changes, and not the old value.
            and (statement.slot in SLOTS or statement.origin != "rules" or statement.slot == "choice")
        ]
        if meant:
            statement = max(meant, key=lambda statement: (statement.at, statement.key))
            if statement.slot in single and any(
                _comes_between(statement, one, change) for one in _just_before(change, by_slot[statement.slot])
            ):
                continue
            made = change._replace(kind="fact", subject=statement.subject, slot=statement.slot, change=True)
            yield made._replace(value=statement.value, negated=True)
            if 0 < len(change.value) <= _LONGEST_VALUE:
                yield made


def _is_guarded(statement: Statement) -> bool:
    """A value must not get past an authority by being worded as a correction."""
    return statement.origin == "authority" or statement.state in ("unchecked", "unconfirmed")


def _just_before(change: Statement, facts: list[Statement]) -> list[Statement]:
    end = bisect_left(facts, (change.at, change.seq), key=attrgetter("at", "seq"))
    return facts[max(end - _LOOKED_AT, 0) : end]


def _comes_between(old: Statement, other: Statement, change: Statement) -> bool:
    """Correcting a value that has been replaced since must not undo the replacement."""
    return other.subject == old.subject and (old.at, old.seq) < (other.at, other.seq) < (change.at, change.seq)
