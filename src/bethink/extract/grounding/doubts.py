"""Notices when a quote leaves out the question mark, the quotation marks, the "if" or the "not" around it.

None of these proves a claim wrong, so one that is doubted waits for review and is not refused.
"""

from bethink.extract.grounding.excerpts import Span
from bethink.records.claims import Claim
from bethink.text.patterns import aligned, compiled
from bethink.text.sentences import sentence_spans

_REACH = 600
_CLAUSE_BREAK = r",(?!\d)|[;—]| - | but |但是?|不过|(?<=[\u3400-\u9fff]) (?=[\u3400-\u9fff])"
_QUESTION = r"[?吗]\W*$"
_SUPPOSING = (
    r"\b(?:if(?! (?:it|that|this) (?:helps|matters))|unless|wish|suppose|imagine|pretend)\b"
    r"|如果|假如|要是|假设|万一|但愿|假装"
)
_DENIAL = r"\b(?:not|never|no longer|dont)\b|n't\b|不(?![过错少仅但久])|没"
# What these hold is often stated by a denial, as in "I can't stand olives".
_AVOIDING_SLOTS = ("dislikes", "diet", "allergy")
_MOST_WORDS_DENIED = 4
_QUOTATION = r'"[^"\n]*"|“[^”\n]*”|「[^」\n]*」'
_LIST_ITEM = r"\s*(?:[-*•]|\d{1,2}[.)、])"


def is_doubtful(claim: Claim, text: str, value: Span, role: str) -> bool:
    """Return whether the words around a claim's value, at `value` in a message's text, may take it back."""
    offset = max(0, value[0] - _REACH)
    text, start, end = text[offset : value[1] + _REACH], value[0] - offset, value[1] - offset
    plain = aligned(text)
    sentences = [(first, last) for first, last in sentence_spans(text) if first < end and last > start]
    lead, rest = plain[sentences[0][0] : start], plain[end : sentences[-1][1]]
    before, after = compiled(_CLAUSE_BREAK).split(lead)[-1], compiled(_CLAUSE_BREAK).split(rest)[0]
    is_denied = compiled(_DENIAL).search(" ".join(before.split()[-_MOST_WORDS_DENIED:]))
    is_an_option = role == "assistant" and compiled(_LIST_ITEM).match(plain, plain.rfind("\n", 0, start) + 1)
    return bool(
        compiled(_QUESTION).search(after)
        or compiled(_SUPPOSING).search(lead)
        or (is_denied and not claim.negated and claim.slot not in _AVOIDING_SLOTS)
        or is_an_option
        or _is_in_quoted_speech(plain, start, end)
    )


def _is_in_quoted_speech(plain: str, start: int, end: int) -> bool:
    """Quotation marks around the value alone only mark a name."""
    quotations = (found for found in compiled(_QUOTATION).finditer(plain) if found.start() < start < found.end())
    return any(compiled(r"\w").search(plain[found.start() : start] + plain[end : found.end()]) for found in quotations)
