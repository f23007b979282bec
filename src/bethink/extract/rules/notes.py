"""Reads a note about the user, by putting it into the first person."""

from collections.abc import Callable
from dataclasses import replace

from bethink.extract.kin import ENGLISH_KIN
from bethink.extract.rules.message import sentences, visible
from bethink.records.claims import Claim
from bethink.text.patterns import compiled

Read = Callable[[str], list[Claim]]

_LONGEST_SENTENCE = 400
_MOST_SENTENCES = 20
_THE_USER = (
    r"(?:(?:the|this|our) )?(?:user|customer|client)(?:(?P<owns>'s(?! allergic| an? ))|\b)|(?:该|这位|这个)?"
    r"(?:用户|客户|顾客)"
)
_PREDICATE = r"(?:is|has|does|can|lives|works|likes|loves|hates|takes|enjoys|dislikes|prefers|moved|speaks|owns)\b"
_OWNED = rf"(?:{ENGLISH_KIN}|dog|cat|name|birthday|plan|address|phone|email|favou?rite)\b"
_CHINESE_PREDICATE = r"[对住在有是不爱叫养吃]|喜欢|讨厌|今年|生日|电话|手机|邮箱|地址"
_FIRST_PERSON = {"is": "am", "has": "have", "does": "do", "doesn't": "don't", "isn't": "am not"}


def read(text: str, read_speech: Read) -> list[Claim]:
    """Return the claims about the user in a note. `read_speech` reads a sentence once it is reworded as speech."""
    plain, claims = visible(text), []
    for start, end in sentences(plain)[:_MOST_SENTENCES]:
        sentence = text[start:end]
        if end - start <= _LONGEST_SENTENCE and (wording := _as_speech(sentence, plain[start:end])):
            for claim in read_speech(wording):
                value = sentence if claim.slot == "commitment" else claim.value
                claims += [replace(claim, quote=sentence, value=value)] if value in sentence else []
    return claims


def _as_speech(text: str, plain: str) -> str | None:
    named = compiled(_THE_USER).match(plain)
    rest = text[named.end() :].lstrip() if named else text
    if not plain[0].isascii():
        return f"我{rest}" if named or compiled(_CHINESE_PREDICATE).match(plain) else None
    if (named and named["owns"]) or compiled(_OWNED).match(rest.lower()):
        return f"My {rest[:1].lower()}{rest[1:]}"
    if not (named or compiled(_PREDICATE).match(plain)):
        return None
    verb, _, complement = rest.partition(" ")
    return f"I {_FIRST_PERSON.get(verb.lower(), verb.lower().removesuffix('s'))} {complement}"
