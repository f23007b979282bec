"""The extractor that needs no LLM. It is the way into the rules and the tagger from outside `extract`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from bethink.extract import rules
from bethink.extract.claims import answer_to, claims_in, reading_of, slip_in
from bethink.extract.reader import Encoded
from bethink.extract.sentences import LONGEST_READ
from bethink.extract.slots import NOTE, USER, slot_named
from bethink.extract.values import name_key
from bethink.records.claims import LIKELY, Claim, Correction, Said
from bethink.records.messages import Body
from bethink.text.dates.days import day_named

_MOST_REFERENCES = 20
_LONGEST_REQUEST = 500
_REQUEST_CONFIDENCE = 0.95
# A note that says much more than the rules read in it is kept whole beside their facts.
_MOSTLY_READ = 0.5
_SENTENCE_END = re.compile(r"[.!?] |[。！？\n]")
_SENTENCE_REACH = 100
_ANY_DAY = date(2000, 1, 1)
_LONGEST_DATED = 120
_PASSING_DAY = re.compile(
    r"\b(?:tomorrow|tonight|(?:next|this) \w+day|in \w+ days)\b|[明后]天|[今明]晚|[下这本]个?(?:周|星期|礼拜)"
)


class TurnReading(NamedTuple):
    """What is found in one turn of a user's."""

    claims: list[Claim]
    """All of its claims, in the order in which they apply."""
    references: list[Claim]
    """Those of the claims that name an order, a ticket or another id."""
    news: list[Claim]
    scenes: list[Claim]
    possible: list[tuple[str, str]]
    """These three are as in the reader's `Reading`."""
    states_fact: bool
    about_self: bool
    asks_to_remember: bool


class RuleExtractor:
    """An `Extractor` that is fast enough to run in the learning pass, and whose claims need no guard.

    It also reads what the other extractors are not asked for: notes, corrections, short replies and requests to forget.
    `entity_patterns` maps each of the application's kinds of id to its pattern. It is `provisional` if messages will
    be read again with their token states, and then keeps by words alone only what it is sure of.
    """

    def __init__(
        self, entity_patterns: Mapping[str, re.Pattern[str]] | None = None, *, provisional: bool = False
    ) -> None:
        self._is_provisional = provisional
        self._entity_patterns = entity_patterns or {}

    def extract(self, messages: Sequence[Said]) -> list[Claim]:
        """Return the claims in the users' turns, oldest first."""
        return [claim for said in messages if said.role == "user" for claim in self.read(said).claims]

    def read(self, said: Said, encoded: Encoded | None = None) -> TurnReading:
        """Return the claims in a user's turn, with the signs that make it worth learning from."""
        text, today = said.text[:LONGEST_READ], said.at.date()
        stated, news, scenes, possible = reading_of(text, today, encoded)
        if self._is_provisional and not encoded:
            stated, news = [claim for claim in stated if claim.confidence != LIKELY], []
        claims = list(stated)
        request = rules.to_remember(text)
        if request:
            note = {"content": request[:_LONGEST_REQUEST], "confidence": _REQUEST_CONFIDENCE}
            claims += [claim for claim in self.note_claims(note, today) if claim.slot == NOTE or not stated]
        references = self.references(text)
        return TurnReading(
            claims=[*claims, *references],
            references=references,
            news=news,
            scenes=scenes,
            possible=possible,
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
        if slot is None and (day := _day_ahead(text, today)):
            whole = replace(whole, slot="commitment", on=day)
        read = [claim for claim in claims_in(text, today, note=True) if slot in (None, claim.slot)]
        claims = [_as_noted(claim, body) for claim in read]
        quoted_length = sum(len(quote) for quote in {claim.quote for claim in claims})
        partly_read = slot is None and quoted_length < _MOSTLY_READ * len(text)
        # A denial alone would leave nothing to show for the note.
        if any(claim.slot == whole.slot == "commitment" for claim in claims):
            return claims
        if partly_read or all(claim.negated for claim in claims):
            return [whole, *claims]
        if len(claims) == 1:
            return [replace(claims[0], quote=text)]
        return claims

    def answer_claims(self, question: str, said: Said) -> list[Claim]:
        """Return what a bare answer states, as "Leeds" does after "Where do you live?"."""
        return answer_to(question, said.text, said.at.date())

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
        return slip_in(slot, said.text, said.at.date())

    def corrections(self, text: str) -> list[Correction]:
        """Return the changes that name no slot, such as "make it Hull, not Leeds"."""
        return rules.corrections_in(text)

    def forget_request(self, text: str) -> str | None:
        """Return the words for what `text` asks to have forgotten, or None if it asks for no such thing."""
        return rules.to_forget(text)

    def states_value(self, text: str) -> bool:
        """Return whether `text` gives a value ("I like jazz"), and does not just name a slot ("my tastes")."""
        return bool(reading_of(text, _ANY_DAY).possible)


def _day_ahead(text: str, today: date) -> date | None:
    """Return the day of a note such as "the inspection is tomorrow", whose words will not mean the same for long."""
    plain = name_key(text)
    if len(text) > _LONGEST_DATED or not _PASSING_DAY.search(plain):
        return None
    day = day_named(plain, today, ahead=True)
    return day if day and day >= today else None


def _as_noted(claim: Claim, body: Body) -> Claim:
    subject = body.get("subject", USER) if claim.subject == USER else claim.subject
    return replace(claim, subject=subject, confidence=body["confidence"])


def _sentence_around(text: str, match: re.Match[str]) -> str:
    before = text[max(match.start() - _SENTENCE_REACH, 0) : match.start()]
    after = text[match.end() : match.end() + _SENTENCE_REACH]
    return (_SENTENCE_END.split(before)[-1] + match[0] + _SENTENCE_END.split(after)[0]).strip()
