"""What a note does to the facts before it: it keeps their date, renames a relative, or replaces an earlier note."""

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date

from bethink.extract.slots import NOTE, RELATING, slot_of
from bethink.extract.values import name_key
from bethink.records.claims import Claim
from bethink.records.messages import Source
from bethink.records.statements import Statement
from bethink.text.dates.days import day_named
from bethink.text.patterns import HAN, compiled

_LEAST_LIKENESS = 0.5
_LONGEST_SETTING = 200
_THING, _VALUE = r"(?:the |our |my )?(?P<thing>.+?)", r"(?P<value>.+?)[.。!]?"
_SETTING = rf"{_THING}(?: is | are | ?[=:] ?|是|为|在){_VALUE}"
_NEW_SETTINGS = (
    rf"{_THING}(?: (?:is|are) now | (?:has |have )?(?:been )?(?:changed|moved|switched) to ){_VALUE}",
    rf"{_THING}(?: is | are ){_VALUE}(?<=\w) now[.!]?",
    rf"{_THING}(?:现在|已经?)?(?:现在[是为在]|[改换][成为到]了?){_VALUE}",
)


def with_day(claim: Claim, old: Statement, today: date) -> Claim:
    """Return the new value of a fact that had a day, with the day that it names. A commitment may keep the old one."""
    is_commitment = old.slot == "commitment"
    if not (old.day or is_commitment):
        return claim
    kept = date.fromordinal(old.day) if old.day and is_commitment else None
    return replace(claim, on=day_named(name_key(claim.value), today, ahead=is_commitment) or kept)


def renamings(facts: Iterable[Statement]) -> dict[str, str]:
    """Return the present name of each relative or pet whose name was edited, by the key of each former name."""
    edits = [s for s in facts if s.origin == "note" and s.slot in RELATING and s.state in (None, "approved")]
    former = {said.seq: said for said in edits if said.negated and said.also is not None}
    present: dict[str, str] = {}
    for new in sorted(said for said in edits if not said.negated and said.seq in former):
        old_key, new_key = name_key(former[new.seq].value), name_key(new.value)
        # A new boss or partner is somebody else, unless the two names are spellings of one.
        if slot_of(new.slot).single and difflib.SequenceMatcher(None, old_key, new_key).ratio() <= _LEAST_LIKENESS:
            continue
        present = {key: new.value if name_key(name) == old_key else name for key, name in present.items()}
        present[old_key] = new.value
        present.pop(new_key, None)
    return present


def notes_replaced_by(claim: Claim, message: Source, statements: Iterable[Statement]) -> Iterator[Statement]:
    """Yield the notes that a new one plainly updates, as "the port is now 8080" does "the port is 3000".

    Both must set the same thing to the same sort of value. In any other case both stand, each with its date.
    """
    new = _setting(claim.value, _NEW_SETTINGS) if claim.slot == NOTE and not claim.negated else None
    if not new:
        return
    notes = [s for s in statements if (s.kind, s.slot, s.namespace) == ("fact", NOTE, message.namespace)]
    ended = {(said.also, said.value) for said in notes if said.negated and said.state is None}
    for said in notes:
        stands = not said.negated and said.state in (None, "approved") and (said.seq, said.value) not in ended
        is_earlier = (said.at, said.seq) < (message.at, message.seq) and said.speaker == message.name
        if stands and is_earlier and said.subject in (claim.subject, message.name):
            old = _setting(said.value, (*_NEW_SETTINGS, _SETTING))
            if old and old[0] == new[0] and old[1] != new[1] and _are_one_sort(new[0], old[1], new[1]):
                yield said


def _setting(text: str, forms: Iterable[str]) -> tuple[str, str] | None:
    """Return the thing that a short note is about and its value, if the note has one of these forms."""
    if len(text) > _LONGEST_SETTING:
        return None
    found = next(filter(None, (compiled(form).fullmatch(name_key(text)) for form in forms)), None)
    return (found["thing"].strip(), found["value"].strip()) if found else None


def _are_one_sort(thing: str, old: str, new: str) -> bool:
    """One person may be both "tall" and "a manager". A thing's one property has one number, or one name."""
    old_shape, new_shape = (compiled(r"\d+").sub("0", value) for value in (old, new))
    if "0" in old_shape and old_shape == new_shape:
        return True
    is_a_property = " " in thing or len(compiled(f"[{HAN}]").findall(thing)) > 3 or not thing.isalpha()
    is_one_word = compiled(rf"(?:on |at |in )?[^\s{HAN}]+|[{HAN}]{{1,4}}").fullmatch
    return is_a_property and bool(is_one_word(old) and is_one_word(new))
