"""The extractor that needs no model. It is the only way into the rules from outside `extract`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from bethink.extract import rules
from bethink.extract.slots import NOTE, USER, slot_named
from bethink.records.claims import Claim, Correction, Said
from bethink.records.messages import Body

_MOST_REFERENCES = 20
_LONGEST_REQUEST = 500
_REQUEST_CONFIDENCE = 0.95
# A note that says much more than the rules read in it is kept whole beside their facts.
_MOSTLY_READ = 0.5
_SENTENCE_END = re.compile(r"[.!?] |[。！？\n]")
_SENTENCE_REACH = 100


class TurnReading(NamedTuple):
    """What the rules find in one turn of a user's."""

    claims: list[Claim]
    """All of its claims, in the order in which they apply."""
    references: list[Claim]
    """Those of the claims that name an order, a ticket or another id."""
    states_fact: bool
    about_self: bool
    asks_to_remember: bool


class RuleExtractor:
    """An `Extractor` that is fast enough to run in the learning pass, and whose claims need no guard.

    It also reads what the other extractors are not asked for: notes, corrections, short replies and requests to forget.
    `entity_patterns` maps each of the application's kinds of id to its pattern.
    """

    def __init__(self, entity_patterns: Mapping[str, re.Pattern[str]] | None = None) -> None:
        self._entity_patterns = entity_patterns or {}

    def extract(self, messages: Sequence[Said]) -> list[Claim]:
        """Return the claims in the users' turns, oldest first."""
        return [claim for said in messages if said.role == "user" for claim in self.read(said).claims]

    def read(self, said: Said) -> TurnReading:
        """Return the claims in a user's turn, with the signs that make it worth learning from."""
        text, today = said.text, said.at.date()
        stated = rules.claims_in(text, today)
        claims = list(stated)
        request = rules.to_remember(text)
        if request:
            note = {"content": request[:_LONGEST_REQUEST], "confidence": _REQUEST_CONFIDENCE}
            claims += [claim for claim in self.note_claims(note, today) if claim.slot == NOTE or not stated]
        denied_slots = {claim.slot for claim in claims if claim.negated}
        endings = [claim for claim in rules.endings_in(text) if claim.slot not in denied_slots]
        references = self.references(text)
        return TurnReading(
            claims=[*endings, *claims, *references],
            references=references,
            states_fact=bool(stated),
            about_self=any(claim.subject == USER for claim in stated) or rules.about_self(text),
            asks_to_remember=bool(request),
        )

    def references(self, text: str) -> list[Claim]:
        """Return a claim for each order, ticket or other id that `text` names."""
        found = {claim.value: claim for claim in rules.references_in(text)}
        for kind, pattern in self._entity_patterns.items():
            for match in pattern.finditer(text):
                if match[0].strip():
                    found[match[0]] = Claim(USER, slot_named(kind), match[0], _sentence_around(text, match))
        return list(found.values())[:_MOST_REFERENCES]

    def note_claims(self, body: Body, today: date) -> list[Claim]:
        """Return the claims in the body of a note. One that the rules cannot read becomes a single claim."""
        text, slot, value = body["content"], body.get("slot"), body.get("value")
        whole = Claim(body.get("subject") or USER, slot or NOTE, text, text, body["confidence"])
        if value is not None:
            return [replace(whole, value=value)]
        read = [claim for claim in rules.claims_in(text, today, note=True) if slot in (None, claim.slot)]
        claims = [_as_noted(claim, body) for claim in read]
        quoted_length = sum(len(quote) for quote in {claim.quote for claim in claims})
        partly_read = slot is None and quoted_length < _MOSTLY_READ * len(text)
        # A denial alone would leave nothing to show for the note.
        if partly_read or all(claim.negated for claim in claims):
            return [whole, *claims]
        if len(claims) == 1:
            return [replace(claims[0], quote=text)]
        return claims

    def answer_claims(self, question: str, said: Said) -> list[Claim]:
        """Return what a bare answer states, as "Leeds" does after "Where do you live?"."""
        return rules.answer_to(question, said.text, said.at.date())

    def choice_claims(self, offer: str, said: Said) -> list[Claim]:
        """Return a claim for the option in the assistant's `offer` that a reply accepts, if it accepts one."""
        choice = rules.accepted_choice(offer, said.text)
        if not choice:
            return []
        name, words = choice
        return [Claim(USER, "choice", name, words if name in words else f"{words} → {name}")]

    def is_slip(self, text: str) -> bool:
        """Return whether `text` puts right a value just given, as "sorry, I meant Tim" does."""
        return rules.is_slip(text)

    def slip_claims(self, slot: str, said: Said) -> list[Claim]:
        """Return what such a turn states, given the slot of the value that it puts right."""
        return rules.slip_in(slot, said.text, said.at.date())

    def corrections(self, text: str) -> list[Correction]:
        """Return the changes that name no slot, such as "make it Hull, not Leeds"."""
        return rules.corrections_in(text)

    def forget_request(self, text: str) -> str | None:
        """Return the words for what `text` asks to have forgotten, or None if it asks for no such thing."""
        return rules.to_forget(text)

    def states_value(self, text: str, today: date) -> bool:
        """Return whether `text` gives a value ("I like jazz"), and does not just name a slot ("my tastes")."""
        return bool(rules.claims_in(text, today, note=True))


def _as_noted(claim: Claim, body: Body) -> Claim:
    subject = body.get("subject", USER) if claim.subject == USER else claim.subject
    return replace(claim, subject=subject, confidence=body["confidence"])


def _sentence_around(text: str, match: re.Match[str]) -> str:
    before = text[max(match.start() - _SENTENCE_REACH, 0) : match.start()]
    after = text[match.end() : match.end() + _SENTENCE_REACH]
    return (_SENTENCE_END.split(before)[-1] + match[0] + _SENTENCE_END.split(after)[0]).strip()
