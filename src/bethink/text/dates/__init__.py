"""Finds the calendar expressions in Chinese and English text."""

from datetime import date
from functools import cache
from typing import NamedTuple

from bethink.text.dates import chinese, english, numeric, phrases

from .periods import NO_SUCH_DATE
from .phrases import Phrase
from .rules import DateRule, compiled

__all__ = ["DatePeriod", "find_periods"]

_RULES = (*numeric.RULES, *english.RULES, *chinese.RULES)


class DatePeriod(NamedTuple):
    """The days from `first` to `last`, both included, as named by `text[start:end]`."""

    first: date
    last: date
    start: int
    end: int
    # True for "yesterday" and "上周", False for "may 8" and "3月".
    relative: bool


def find_periods(text: str, today: date, *, looking_back: bool = False) -> list[DatePeriod]:
    """The periods that `text` names, in text order, for a speaker whose local date is `today`.

    The text must already be NFKC-normalised, casefolded and in simplified Chinese. An expression that
    leaves out its year, month or week means the occurrence nearest to today or, with `looking_back`, the
    latest one that has begun. Periods never overlap in the text, except that a date such as 01/02/2024
    gives both of its readings.
    """
    pieces = _pieces(text, today)
    if not pieces:
        return []
    return [
        DatePeriod(*reading, phrase.start, phrase.end, phrase.expression.relative)
        for phrase, span in phrases.read(text, pieces, today, looking_back)
        for reading in (span, phrase.expression.alternative)
        if reading
    ]


@cache
def _rules_by_cue() -> dict[str, list[int]]:
    index: dict[str, list[int]] = {}
    for number, rule in enumerate(_RULES):
        for cue in rule.cues.split():
            index.setdefault(cue, []).append(number)
    return index


def _rules_for(text: str) -> list[DateRule]:
    """The rules that could match, which for most messages is none."""
    tokens = set(compiled(r"[a-z]+|19|20|[\d/]").findall(text))
    if not text.isascii():
        tokens.update(compiled(chinese.CUE).findall(text))
    index = _rules_by_cue()
    cued = (_RULES[n] for n in sorted({n for cue in index.keys() & tokens for n in index[cue]}))
    return [rule for rule in cued if not rule.companions or not tokens.isdisjoint(rule.companions.split())]


def _pieces(text: str, today: date) -> list[Phrase]:
    """The matches of every rule, in text order; of two that overlap the longer is kept."""
    found: list[Phrase] = []
    for rule in _rules_for(text):
        for match in compiled(rule.pattern).finditer(text):
            try:
                expression = rule.resolve(match, today)
            except NO_SUCH_DATE:
                continue
            if expression:
                found.append(Phrase(*match.span(), expression))
    taken = bytearray(len(text))
    kept: list[Phrase] = []
    for piece in sorted(found, key=lambda piece: (piece.start - piece.end, piece.start)):
        if not any(taken[piece.start : piece.end]):
            taken[piece.start : piece.end] = b"\1" * (piece.end - piece.start)
            kept.append(piece)
    return sorted(kept, key=lambda piece: piece.start)
