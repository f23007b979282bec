"""Finds words that end a fact without stating it: "I quit", "Rex died", 过敏已经好了.

These are guesses at a slot, which do nothing unless that value is held. An empty value means the slot's only one.
"""

from collections.abc import Iterator

from bethink.extract.rules import ending_words as words
from bethink.extract.rules.grammar import USER
from bethink.extract.rules.message import visible
from bethink.extract.rules.voice import leads_to_speaker, own_voice_ends
from bethink.records.claims import Claim
from bethink.text.patterns import compiled

_LONGEST = 400
_CLAUSE = r"(?:(?! and (?:i|am|now)\b| but | so | - |(?<=[了啦]) )[^,.;!?。\n—~])+\??"
_UNREAL = (
    r"\b(?:if|wish|suppose|imagine|dream\w*|almost|nearly|(?<!doctor )(?:said|says)|thinks?|thought|years ago|when)\b"
    r"|\d{4}|如果|假如|要是|万一|希望|差点|以为|梦|年前|当年|那年|听说"
)
_OPENING = (
    r"[ -]{0,3}(?:(?:and|but|so|well|btw|fyi|sadly|unfortunately|actually|update:|(?:good )?news:|turns out"
    r"|(?:my|the) doctor (?:said|says)) ){0,2}(?:不过|但是?|对了|其实|医生说|(?:检查|复查)发现|更新一下:)?"
)
_WHEN = (
    r"(?: (?:now|yesterday|today|recently|for good|completely|btw|though|(?:last|this(?! morning)|in) \w+"
    r"|(?:a few|a couple of|\w+) (?:days?|weeks?|months?) (?:ago|back))){0,2}"
)
# Who is away for a while has not left.
_AWAY = (
    r"\b(?:trip|holiday|vacation|weekend|back (?:on|in|next|tomorrow))\b|出差|旅[游行]|[几两]天|暂时|回来"
    r"|去玩|吃饭|下班|[周天]回"
)


def endings_in(text: str) -> Iterator[Claim]:
    """Yield a denial for each clause that says a fact has ended, as "I quit" does."""
    plain = visible(text[:_LONGEST])
    if not compiled(words.CUE).search(plain) or compiled(_UNREAL).search(plain):
        return
    endings = words.ENGLISH if plain.isascii() else (*words.CHINESE, *words.ENGLISH)
    for clause in compiled(_CLAUSE).finditer(plain, 0, own_voice_ends(plain)):
        if not compiled(words.CUE).search(clause[0]):
            continue
        quote = text[slice(*clause.span())].strip()
        if compiled(rf"{_OPENING}(?:{words.EATS_MEAT}){_WHEN}").fullmatch(plain, *clause.span()):
            yield from (Claim(USER, "diet", diet, quote, negated=True, change=True) for diet in words.MEATLESS)
        for slots, pattern in endings:
            if not (match := compiled(rf"{_OPENING}(?:{pattern}){_WHEN}[啦呀啊哦 ]?").fullmatch(plain, *clause.span())):
                continue
            parts = match.groupdict()
            # With no subject, it may go on about somebody who was just mentioned.
            if "i" in parts and not parts["i"] and not leads_to_speaker(plain[: clause.start()]):
                continue
            if "city" in slots and compiled(_AWAY).search(plain):
                continue
            value = text[slice(*match.span("value"))] if parts.get("value") else ""
            yield from (Claim(USER, slot, value, quote, negated=True, change=True) for slot in slots.split())
