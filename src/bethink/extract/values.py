"""When two values are the same one, and when one denies the other. Similarity alone decides neither."""

import functools
import re
import string
from typing import NamedTuple

from bethink.extract.slots import NOTE, SLOTS
from bethink.text.terms import folded, word_codes

_TOKEN = re.compile(r"[a-z]+(?:'[a-z]+)?|[.,](?=\d)|[^\s.,;:!?。、\"“”「」『』《》()]")
_ARTICLES = frozenset(("a", "an", "the"))
_DENIAL = re.compile(r"\b(?:not|no(?: longer)?|never|cannot|\w+n't|cant|dont|doesnt)\b|不再|不|没有?|戒")
_AUXILIARY = re.compile(r"\b(?:can|do|does|is|am|are|now|again|any ?more)\b|可以|已经|现在|[能会了]")
_EATING = re.compile(r"\b(?:eat(?:s|ing)?|drink(?:s|ing)?|have|touch|tolerate|digest|for me)\b|[吃喝]")
_SHUNNING = re.compile(r"^(?:avoids?|(?:stay|keep)s? away from|steers? clear of|cut out|g[ai]ven? up|quit|stopped)\b")
_REGIMEN = re.compile(r"^(?:vegan|vegetarian|pesc[ae]tarian|omnivore|纯素|素食(?:主义)?者?|素)$")
_MARITAL = ("married", "divorced", "widowed")
_JOINING = frozenset(string.ascii_lowercase + string.digits)
_FEELINGS = ("likes", "dislikes")


class ComparableValue(NamedTuple):
    """Two values with one topic and different stances cannot both hold."""

    topic: tuple[object, ...]
    stance: object


def family(slot: str) -> str:
    """The slots of a family are weighed together."""
    return _FEELINGS[0] if slot in _FEELINGS else slot


@functools.lru_cache(maxsize=20_000)
def value_of(slot: str, text: str) -> ComparableValue:
    """Return a slot's value in a form that is equal for different wordings of it."""
    plain, stance = name_key(text), slot
    if slot in ("diet", NOTE) or slot not in SLOTS:
        bare, denials = _DENIAL.subn(" ", _SHUNNING.sub("no", plain) if slot == "diet" else plain)
        bare = _AUXILIARY.sub(" ", _EATING.sub(" ", bare) if slot == "diet" else bare).strip()
        if slot == "diet" and not denials and _REGIMEN.match(bare):
            return ComparableValue(("regimen",), "素" if bare.startswith("素") else bare)
        if bare:
            plain, stance = bare, "denied" if denials % 2 else slot
    if slot == "family" and plain in _MARITAL:
        return ComparableValue(("marital",), plain)
    if slot == "city" and len(plain) > 2:
        plain = plain.removesuffix("市")
    tokens = _TOKEN.findall(plain)
    kept = tokens[1:] if len(tokens) > 1 and tokens[0] in _ARTICLES else tokens
    return ComparableValue(
        tuple(word_codes(token) or token if token.isascii() else token for token in kept) or (plain,), stance
    )


@functools.lru_cache(maxsize=20_000)
def name_key(name: str) -> str:
    """Return text folded and with its white space collapsed, for comparing names."""
    return " ".join(folded(name).replace("’", "'").split())


def overlap(one: str, other: str) -> bool:
    """Say whether either of two values holds the other."""
    return mentions(name_key(one), other) or mentions(name_key(other), one)


def mentions(plain: str, name: str) -> bool:
    """Say whether folded text holds a name or value, and not just a longer word or number that contains it."""
    key = name_key(name)
    at = plain.find(key) if key else -1
    while at >= 0:
        before, after = plain[max(at - 1, 0) : at], plain[at + len(key) : at + len(key) + 1]
        if not (key[0].isascii() and before in _JOINING) and not (key[-1].isascii() and after in _JOINING):
            return True
        at = plain.find(key, at + 1)
    return False
