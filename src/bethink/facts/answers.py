"""Reads the user's answer when the assistant has asked which of two values is right."""

from collections.abc import Sequence

from bethink.extract.values import mentions, name_key
from bethink.records.statements import Statement
from bethink.text.patterns import compiled

_UNSURE = r"[?吗]|\b(?:not|no idea|maybe|or|wrong|neither)\b|n't|不|还是|可能|也许|错"
_YES = r"(?:(?:yes|yeah|yep|yup|correct|right|exactly|it is|that'?s (?:right|it|correct)|对的?|是的?|没错|嗯)\W*){1,3}"
_FIRST = r"\b(?:first|former)(?: one)?(?: is \w+)?\W*$|前者|前[面一]那?个|第[一1]个"
_LAST = r"\b(?:second|latter|last)(?: one)?(?: is \w+)?\W*$|后者|后[面一]那?个|第[二2]个"


def answered(question: str, answer: str, sides: Sequence[Statement]) -> Statement | None:
    """Return the side that an answer names, points at, or agrees to."""
    asked, plain = name_key(question), name_key(answer)
    offered = [side for side in sides if mentions(asked, side.value)]
    offered.sort(key=lambda side: asked.index(name_key(side.value)))
    if not offered:
        return None
    sure = " ".join(part for part in plain.split(",") if not compiled(_UNSURE).search(part))
    chosen = [side for side in sides if mentions(sure, side.value)]
    if not chosen and len(offered) == 2:
        chosen = [side for side, words in zip(offered, (_FIRST, _LAST), strict=True) if compiled(words).search(sure)]
    elif not chosen and compiled(_YES).fullmatch(plain):
        # The yes must be to this question, and not to one that follows it.
        last = compiled(r"[.!?。]\s*").split(asked.rpartition("?")[0])[-1]
        chosen = [side for side in offered if mentions(last, side.value)]
    return chosen[0] if len(chosen) == 1 else None
