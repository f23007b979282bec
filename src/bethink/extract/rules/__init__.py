"""Reads lasting facts from Chinese and English messages with no model. In doubt, it says nothing."""

from datetime import date

from bethink.extract.rules import forms, fragments, moves, notes
from bethink.extract.rules.chinese import reading as chinese
from bethink.extract.rules.choices import accepted_choice
from bethink.extract.rules.corrections import corrections_in
from bethink.extract.rules.disclosure import about_self
from bethink.extract.rules.endings import endings_in
from bethink.extract.rules.english import reading as english
from bethink.extract.rules.fragments import is_slip
from bethink.extract.rules.kin import RELATIONS
from bethink.extract.rules.message import FoldedText
from bethink.extract.rules.references import references_in
from bethink.extract.rules.requests import to_forget, to_remember
from bethink.extract.rules.voice import own_voice_ends
from bethink.records.claims import Claim

__all__ = [
    "RELATIONS",
    "about_self",
    "accepted_choice",
    "answer_to",
    "claims_in",
    "corrections_in",
    "endings_in",
    "is_slip",
    "references_in",
    "slip_in",
    "to_forget",
    "to_remember",
]


def claims_in(text: str, today: date, *, note: bool = False) -> list[Claim]:
    """What one message states, for a speaker whose local date is `today`.

    A note is something that was handed over to be remembered. In one, a missing subject or "the user" is `user`.
    """
    message = FoldedText.of(text, today, is_note=note)
    found = _stated(message)
    if note:
        # Read as speech, "Wife is a vet" is about somebody called Wife.
        found = [claim for claim in found if not notes.is_role(claim.subject)]
        found = [*notes.read(message, lambda wording: _stated(FoldedText.of(wording, today, is_note=True))), *found]
    claims: dict[tuple[str, str, str, bool], Claim] = {}
    for claim in found:
        claims.setdefault((claim.subject, claim.slot, claim.value, claim.negated), claim)
    return list(claims.values())


def answer_to(question: str, text: str, today: date) -> list[Claim]:
    """What a bare answer states, as "Leeds" does after "Where do you live?"."""
    return fragments.in_answer(question, text, lambda sentence: claims_in(sentence, today))


def slip_in(slot: str, text: str, today: date) -> list[Claim]:
    """What "sorry, I meant Tim" states, just after a value was given for `slot`."""
    return fragments.in_slip(slot, text, lambda sentence: claims_in(sentence, today))


def _stated(message: FoldedText) -> list[Claim]:
    found = [*english.read(message), *chinese.read(message), *moves.read(message)]
    if found:
        end = own_voice_ends(message.plain)
        found = [(position, claim) for position, claim in found if position < end]
    return [claim for _, claim in sorted([*found, *forms.read(message)], key=lambda pair: pair[0])]
