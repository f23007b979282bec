"""The plainest ways to state a value. They find nothing by themselves, and only confirm what the tagger suspects."""

from bethink.text.patterns import compiled

_LEAD_INS = {
    "name": r"my name is |我(?:的名字)?叫",
    "city": r"(?:i|we) (?:now )?live in |我(?:现在)?住在",
    "employer": r"i (?:now )?work (?:at|for) |i(?:'ve)? (?:left|quit) \S+ for ",
    "occupation": r"i work as an? |i(?:'m| am) an? (?:[\w -]+ and an? )?|(?:.*[,，])?我?在[^,，]+[做当]",
    "allergy": r"i(?:'m| am) allergic to ",
    "likes": r"i (?:really )?(?:like|love|enjoy) |我[很最]?喜欢[吃喝]?",
    "dislikes": r"i (?:really )?(?:hate|dislike|do(?:n't| not) like|can't stand) |我(?:不喜欢|讨厌)[吃喝]?",
}
_LONGEST_LEAD_IN = 60
_OPENING = r"(?:(?:and|so|oh|also|actually|btw|by the way|now|对了|其实)[,，]? ?)?"
_ENDING = r"(?: now)?[.!。！]?"


def leads_in(slot: str, before: str) -> bool:
    """Say whether the folded words just before a value are the plainest way to bring it in."""
    return slot in _LEAD_INS and bool(compiled(rf"(?<![a-z])(?:{_LEAD_INS[slot]})$").search(before[-_LONGEST_LEAD_IN:]))


def states_plainly(slot: str, before: str, after: str) -> bool:
    """Say whether the folded words around a value are those of a sentence that does nothing but state it."""
    return slot in _LEAD_INS and bool(
        compiled(f"{_OPENING}(?:{_LEAD_INS[slot]})").fullmatch(before) and compiled(_ENDING).fullmatch(after)
    )
