"""Reads lasting facts from Chinese and English messages with no model. In doubt, it says nothing."""

from datetime import date

from bethink.records.claims import Claim

from . import chinese, english
from .choices import accepted_choice
from .kin import RELATIONS
from .message import Message
from .voice import own_voice_ends

__all__ = ["RELATIONS", "accepted_choice", "claims_in"]


def claims_in(text: str, today: date) -> list[Claim]:
    """What one message states, in text order, for a speaker whose local date is `today`."""
    message = Message.of(text, today)
    found = [*english.read(message), *chinese.read(message)]
    if not found:
        return []
    end = own_voice_ends(message.plain)
    claims: dict[tuple[str, str, str, bool], Claim] = {}
    for position, claim in sorted(found, key=lambda pair: pair[0]):
        if position < end:
            claims.setdefault((claim.subject, claim.slot, claim.value, claim.negated), claim)
    return list(claims.values())
