"""Marks of how a text speaks, in Chinese and English, whatever it is about. All take folded text."""

import enum

from bethink.text.deferred import deferred


class Cue(enum.IntFlag):
    """A feature of a passage's wording. It is stored, so a member's value must never change."""

    ASKS = 1
    ENDS_ASKING = 2
    SELF = 4
    OTHER = 8
    TIME = 16
    NUMBER = 32
    NAME = 64
    CHANGE = 128
    PAST = 256


_PATTERNS = {
    Cue.ASKS: r"\?|[吗呢](?!\w)",
    Cue.ENDS_ASKING: r"(?:\?|[吗呢])\W{0,8}$",
    Cue.SELF: r"\b(?:i|im|my|me|we|our|mine)\b|我|咱|俺",
    Cue.OTHER: r"\b(?:you|your|u|ur)\b|你|您",
    Cue.TIME: r"\b(?:ago|since|recently|lately|(?:day|week|weekend|month|year|hour|minute)s?)\b"
    r"|最近|刚才|刚刚|小时|分钟|[\d一两二三四五六七八九十几半]个?[天周月年点]",
    Cue.NUMBER: r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|hundred|twice)\b"
    r"|[两二三四五六七八九十百千万]",
    Cue.CHANGE: r"\b(?:now|instead|anymore|no longer|chang|switch|mov(?:ed|ing) to|updat|actually|correction"
    r"|reschedul|cancel|replac|renam)|改[成为到了用叫名]|换[成了到]|搬[到去回家了]|现在|不再|变成|更正|取消|推迟|提前到|更新",
    Cue.PAST: r"\b(?:i|we)(?:'ve| have| had)?(?: \w+ly| just| also| even)? "
    r"(?:\w+ed|went|got|had|was|were|been|made|took|bought|saw|met|did|found|won|began|spent|ran|read|gave|came)\b"
    r"|[了过]",
}
_COMPILED = [(int(cue), deferred(pattern)) for cue, pattern in _PATTERNS.items()]
_NAME = deferred(r"[a-z] [A-Z][a-z]|[\"“《「‘]\w|[^\x00-\x7f][A-Za-z]{2}")


def cues_of(text: str, plain: str) -> int:
    """Return the `Cue` flags of `text`, which `plain` is the folded form of."""
    # Names are seen only in the original, by their capitals and quotes.
    found = int(Cue.NAME) if _NAME.search(text) else 0
    for cue, pattern in _COMPILED:
        if pattern.search(plain):
            found |= cue
    return found
