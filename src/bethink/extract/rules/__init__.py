"""Finds in Chinese and English what has an exact shape: ids, contact details, forms, dated plans and requests."""

from datetime import date

from bethink.extract.rules import contacts, forms
from bethink.extract.rules.chinese import plans as chinese_plans
from bethink.extract.rules.choices import accepted_choice
from bethink.extract.rules.corrections import corrections_in
from bethink.extract.rules.disclosure import about_self
from bethink.extract.rules.english import plans as english_plans
from bethink.extract.rules.fragments import is_slip
from bethink.extract.rules.message import FoldedText
from bethink.extract.rules.references import references_in
from bethink.extract.rules.requests import to_forget, to_remember
from bethink.extract.rules.voice import own_voice_ends
from bethink.records.claims import Claim

__all__ = [
    "about_self",
    "accepted_choice",
    "corrections_in",
    "is_slip",
    "references_in",
    "shaped_claims",
    "to_forget",
    "to_remember",
]


def shaped_claims(text: str, today: date, *, note: bool = False) -> list[Claim]:
    """Return the claims that the rules find in a message, for a speaker whose local date is `today`."""
    message = FoldedText.of(text, today, is_note=note)
    found = [*contacts.read(message), *english_plans.read(message), *chinese_plans.read(message)]
    if found:
        end = own_voice_ends(message.plain)
        found = [(position, claim) for position, claim in found if position < end]
    return [claim for _, claim in [*found, *forms.read(message)]]
