"""Everything that one text states: the tagger's reading, together with what the rules find by its shape."""

from dataclasses import replace
from datetime import date

from bethink.extract import reader, rules
from bethink.extract.reader import Encoded, Reading
from bethink.extract.rules import fragments, notes
from bethink.extract.values import overlap
from bethink.records.claims import SOUND, SURE, Claim


def reading_of(text: str, today: date, encoded: Encoded | None = None, *, note: bool = False) -> Reading:
    """Return what a message states, for a speaker whose local date is `today`. Where a rule applies, it stands."""
    reading, shaped = reader.read(text, today, encoded, note=note), rules.shaped_claims(text, today, note=note)
    exact = [claim.value for claim in shaped if claim.slot != "commitment"]
    tagged = [claim for claim in reading.claims if not any(overlap(claim.value, value) for value in exact)]
    claims = {(c.subject, c.slot, c.value, c.negated): c for c in [*tagged, *shaped]}
    return reading._replace(claims=sorted(claims.values(), key=lambda claim: _order(claim, text)))


def claims_in(text: str, today: date, *, note: bool = False) -> list[Claim]:
    """Return the claims in one message, read by its words alone.

    A note is something that was handed over to be remembered. In one, a missing subject or "the user" is `user`.
    """
    stated = reading_of(text, today, note=note).claims
    if not note:
        return stated
    reworded = notes.read(text, lambda wording: _sure(reading_of(wording, today, note=True).claims))
    return [*reworded, *(claim for claim in stated if not any(overlap(claim.value, c.value) for c in reworded))]


def answer_to(question: str, text: str, today: date) -> list[Claim]:
    """Return what a bare answer states, as "Leeds" does after "Where do you live?"."""
    return fragments.in_answer(question, text, lambda sentence: claims_in(sentence, today))


def slip_in(slot: str, text: str, today: date) -> list[Claim]:
    """Return what "sorry, I meant Tim" states, just after a value was given for `slot`."""
    found = fragments.in_slip(slot, text, lambda sentence: claims_in(sentence, today))
    return [replace(claim, confidence=SURE) for claim in found]


def _order(claim: Claim, text: str) -> tuple[bool, int]:
    """What has ended goes first, so that it makes room for what takes its place. A pet's species follows its name."""
    return not claim.negated, text.find(claim.subject if claim.slot == "species" else claim.value)


def _sure(claims: list[Claim]) -> list[Claim]:
    return [claim for claim in claims if claim.confidence >= SOUND]
