"""Finds the relatives and pets in English, and their names."""

from bethink.extract.rules.english import words
from bethink.extract.rules.english.values import ENDED, LIST_GAP, announced_name, is_texted, name
from bethink.extract.rules.grammar import Span, Value, pet_values
from bethink.extract.rules.kin import ENGLISH_KIN, SLOT_OF
from bethink.extract.rules.message import FoldedText

_COUNT = rf"(?:an?|another|{words.NUMBER}|a couple of|a pair of)"
_AGED = rf"(?:{words.NUMBER}[- ](?:year|month|week)s?[- ]old )"
_PET_LOOKS = (
    r"(?:(?:new|little|old|young|baby|pet|rescue|rescued|small|big|cute|lovely|adorable|sweet|beloved"
    r"|senior|black"
    r"|white|brown|gr[ae]y|ginger|orange|golden|chocolate|yellow|indoor|male|female|border|french|cocker"
    r"|other) )"
)
PET = rf"{_AGED}?{_PET_LOOKS}{{0,3}}?((?:(?:golden|border|french|cocker) )?{words.PET}(?: {words.PET})?s?)\b"
KIN = (
    rf"{_AGED}?(?:(?:older|younger|elder|eldest|oldest|youngest|big|little|baby|twin|best|good|close|old"
    r"|dear|new"
    rf"|lovely|childhood|teenage) ){{0,2}}({ENGLISH_KIN})\b(?!-| in law)"
)
_FAMILY = (
    rf"({_COUNT} {_AGED}?(?:(?:young|little|small|grown|adult|teenage|older|younger|twin|baby) )?"
    r"(?:kids?|child(?:ren)?|sons?|daughters?|boys|girls|brothers?|sisters?|siblings?|toddlers?"
    rf"|grand(?:kids?|child(?:ren)?|sons?|daughters?))|twin (?:boys|girls|sons|daughters)"
    rf"|twins|triplets|kids|children){ENDED}"
)
_NAMING = (
    r",? (?:(?:who(?:'s| is) |is )?(?:named|called)|whose name is) "
    r"|(?: last \w{4,7}| yesterday| recently)?(?:[,.!]| and) (?:(?:her|his|its) name(?:'s| is)|(?:we "
    r"|i )?named (?:her|him)) "
)
_NOT_NAME_NEXT = r" (?:\w+s|food|group|company|bed|toy|hair|litter|walker|sitter|\w+ing|think|said|kinda)\b"


def name_after(message: FoldedText, position: int) -> Span | None:
    """The name that follows a word for a relative or pet."""
    if naming := message.at(rf"{_NAMING}|(?:'s name is|s name is|'s called|'s named) ", position):
        return announced_name(message, naming.end())
    if message.at(r", | \(", position):
        span = name(message, position + 2)
        return span if span and message.at(r"[,.!)]|$| -", span[1]) else None
    if is_texted(message, position) and (
        texted := message.at(r" (?!in-law|\w+ly\b)([a-z]{2,12}) (?:is|has|lives|works|loves|hates)\b", position)
    ):
        return announced_name(message, texted.start(1)) if not message.at(_NOT_NAME_NEXT, position) else None
    return name(message, position) if message.at(" ", position) else None


def household(message: FoldedText, position: int) -> list[Value]:
    """The pets and relatives in "a cat called Miso and two kids"."""
    values: list[Value] = []
    for _ in range(4):
        found = _member(message, position)
        values += found
        gap = message.at(LIST_GAP, max(value.end for value in found)) if found else None
        if not gap:
            break
        position = gap.end()
    return values


def _member(message: FoldedText, position: int) -> list[Value]:
    if pet := message.at(rf"{_COUNT} {PET}", position):
        named = name_after(message, pet.end())
        if not named and pet[1].endswith("s") and message.at(r"[,:] ", pet.end()):
            named = name(message, pet.end() + 2)
        if not named and (
            not message.at(ENDED, pet.end()) or message.at(r" in (?:this|the|that) (?:fight|race)", pet.end())
        ):
            return []
        second = (
            name(message, named[1] + 5) if named and pet[1].endswith("s") and message.at(" and ", named[1]) else None
        )
        return pet_values(message, pet.span(1), named) + (pet_values(message, pet.span(1), second) if second else [])
    kin = message.at(rf"(?:an?|one) {KIN}", position)
    if kin and (named := name_after(message, kin.end())):
        return [Value(SLOT_OF[kin[1]], *named)]
    family = message.at(_FAMILY, position)
    if not family:
        return []
    article = message.at("(?:an? (?!couple|pair))?", position)
    return [Value("family", article.end() if article else position, family.end(1))]
