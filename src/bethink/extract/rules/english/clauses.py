"""Finds the English clause around a phrase, and whether it is asserted."""

from bethink.extract.rules.message import FoldedText, Span
from bethink.text.patterns import compiled

# Looking no further than this keeps the time linear when there is no punctuation.
_REACH = 240
_STOP = r"(?:[!?\n。]|\.(?<!\bst\.)(?<!\b[dm]r\.)(?<!\bmrs\.)(?!\w))"
_BREAK = (
    r"[,;—–(]|:(?!\d)| - | (?:but|so(?! much)|because|although|though)\b| and(?= (?:i|im|we|my|he|she|it"
    r"|they)\b)"
)
_LAST_STOP = rf"(?s:.*){_STOP}"
_LAST_BREAK = rf"(?s:.*)(?:{_BREAK})"
_END = rf"{_STOP}|{_BREAK}"
_UNREAL_SENTENCE = (
    r"\b(?:if|unless|whether|suppos(?:e|ing)|assuming|imagin(?:e|ing)|wish|dream(?:t|ed)|in case|as though"
    r"|someday|one day|ideally|in theory|for example|for instance|e\.g|let'?s say|character|narrator"
    r"|protagonist"
    r"|(?<!\bi )(?<!\bi've )(?:said|says|told|tells|claims?|claimed|thinks|thought|believes|assumes?|wrote"
    r"|heard)"
    r"|according to|lied|rumou?r)\b"
)
_UNREAL_CLAUSE = (
    r"\b(?:when|whenever|once|until|before|doubt|hope|hoping|thought|not (?:true|that|like|sure|saying)"
    r"|never said"
    r"|(?:don'?t|do not) (?:think|believe|know)|(?<!to )say|tell (?!you)|asked|wonder|wondering|forget"
    r"(?<!n't forget)"
    r"|write|would|i'd)\b"
)
_QUESTION = (
    r"\W{0,3}(?:(?:and|so|hey|ok|well) )?(?:(?:what|where|who|why|how|which)(?:'?s)?\b"
    r"|(?:do|does|did|am|is|are|was|were|can|could|should|would|will|have|has)(?:n'?t)? "
    r"(?:i|you|u|we|my|it|he|she|they|there|that|this)\b)"
)
_LATER_QUESTION = (
    r"\b(?:what|whats|where|which|how|any|(?:can|could|should|is|are|do|would) (?:i|you|u|it|this|that"
    r"|there))\b"
)
_REASON = r"\b(?:since|because|as|given(?: that)?|considering(?: that)?) $"
_TAG = r",? (?:right|correct|don'?t i|aren'?t i|isn'?t (?:it|he|she)|am i|do i) ?\?"
_TRAILING_CONDITION = (
    r"\b(?:if|unless)\b(?! (?:that|it|this) (?:helps|matters|makes)| you)|\bin (?:my dreams|spirit"
    r"|minecraft)|at heart"
)


def clause_around(message: FoldedText, start: int, end: int) -> Span | None:
    """The clause that holds a subject at `start` and a value up to `end`, if it is asserted."""
    plain = message.plain
    floor = max(0, start - _REACH)
    stop = compiled(_LAST_STOP).match(plain, floor, start)
    sentence = stop.end() if stop else floor
    pause = compiled(_LAST_BREAK).match(plain, sentence, min(start + 4, end))
    opening = min(pause.end(), start) if pause else sentence
    turn = plain.rfind(" but ", sentence, start)
    if message.within(_UNREAL_SENTENCE, max(sentence, turn), start):
        return None
    is_reason = message.within(_REASON, max(sentence, start - 20), start)
    if not is_reason and (message.within(_UNREAL_CLAUSE, opening, start) or message.at(_QUESTION, opening)):
        return None
    ceiling = min(len(plain), end + _REACH)
    closing = message.within(_END, end, ceiling)
    last = closing.start() if closing else ceiling
    if message.within(_TRAILING_CONDITION, end, last) or message.at(_TAG, last):
        return None
    if closing and closing[0] == "?" and not is_reason and not message.within(_LATER_QUESTION, end, last):
        return None
    return start, last
