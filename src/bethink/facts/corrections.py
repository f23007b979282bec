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
        """A correction looks only backwards, so what is said after it cannot alter what it did."""
        done, known = len(self.corrections), len(self.facts)
        latest = max(((change.at, change.seq) for change in self.corrections), default=())
        grown = (corrections[:done], facts[:known]) == (self.corrections, self.facts)
        if grown and all((said.at, said.seq) > latest and not _is_guarded(said) for said in facts[known:]):
            return Amended(corrections, facts, [*self.made, *_amendments(corrections[done:], facts)])
        return Amended(corrections, facts, list(_amendments(corrections, facts)))


def _amendments(corrections: Sequence[Statement], facts: Sequence[Statement]) -> Iterator[Statement]:
    """Yield, under each correction's own key, a denial of the old value and a statement of the new."""
    if not corrections:
        return
    by_value, by_slot, stated = defaultdict(list), defaultdict(list), set()
    for said in sorted(facts, key=attrgetter("at", "seq", "part")):
        stated.add((said.seq, said.slot))
        if not said.negated:
            by_value[name_key(said.value)].append(said)
            by_slot[said.slot].append(said)
    guarded = {said.slot for said in facts if _is_guarded(said)}
    single = [slot for slot in by_slot if slot in SLOTS and slot_of(slot).single]
    for change in corrections:
        old, correction = name_key(change.subject), Correction(change.subject, change.value, change.quote)
        in_slot = [said for slot in single if speaks_of(slot, old) for said in _just_before(change, by_slot[slot])]
        meant = [
            said
            for said in [*by_value.get(old, ()), *(said for said in in_slot if outdates(correction, said.quote))]
            if (said.at, said.seq) < (change.at, change.seq)
            and said.speaker == change.speaker
            and (change.seq, said.slot) not in stated
            and said.slot not in guarded
            # An id that is named in a change is what changes, and not the old value.
            and (said.slot in SLOTS or said.origin != "rules" or said.slot == "choice")
        ]
        if meant:
            said = max(meant, key=lambda said: (said.at, said.key))
            if said.slot in single and any(
                _comes_between(said, one, change) for one in _just_before(change, by_slot[said.slot])
            ):
                continue
            made = change._replace(kind="fact", subject=said.subject, slot=said.slot, change=True)
            yield made._replace(value=said.value, negated=True)
            if 0 < len(change.value) <= _LONGEST_VALUE:
                yield made


def _is_guarded(said: Statement) -> bool:
    """A value must not get past an authority by being worded as a correction."""
    return said.origin == "authority" or said.state in ("unchecked", "unconfirmed")


def _just_before(change: Statement, facts: list[Statement]) -> list[Statement]:
    end = bisect_left(facts, (change.at, change.seq), key=attrgetter("at", "seq"))
    return facts[max(end - _LOOKED_AT, 0) : end]


def _comes_between(old: Statement, other: Statement, change: Statement) -> bool:
    """Correcting a value that has been replaced since must not undo the replacement."""
    return other.subject == old.subject and (old.at, old.seq) < (other.at, other.seq) < (change.at, change.seq)
