"""Picks the cases that the answer to a message needs."""

from collections.abc import Sequence

from bethink.cases.matching import overlap, size, terms_of
from bethink.cases.references import names
from bethink.cases.reports import READ
from bethink.models.classifiers.support.features import Setting
from bethink.models.classifiers.support.predicting import report_probabilities
from bethink.records.cases import Case
from bethink.text.intents import is_small_talk
from bethink.text.patterns import aligned

_LIKELY = 0.5
_DESCRIBED = 0.6


def relevant(cases: Sequence[Case], text: str, session: str, most: int = 2) -> list[Case]:
    """The best come first: those named, then those described, those open in this session, and the latest."""
    text = text[:READ]
    if not cases or is_small_talk(aligned(text)):
        return []
    latest_first = sorted(cases, key=lambda case: case.updated)[::-1]
    if named := [case for case in latest_first if case.reference and names(aligned(text), case.reference)]:
        return named[:most]
    alike = sorted(latest_first, key=lambda case: -_shared(text, case))[:most]
    chosen = [case for case in alike if _is_about(text, case)]
    chosen += [case for case in latest_first if case.status != "solved" and session in case.sessions]
    if not chosen and points_back(text):
        chosen = latest_first
    return list({case.id: case for case in chosen}.values())[:most]


def points_back(text: str) -> bool:
    """Say whether a message is about some earlier problem that it hardly names."""
    text = text[:READ]
    if size(terms_of(text)) > 2:
        return False
    kinds = report_probabilities(text, Setting())
    return kinds["again"] + kinds["back"] + kinds["failed"] > _LIKELY


def _shared(text: str, case: Case) -> float:
    return size(terms_of(text) & terms_of(case.problem))


def _is_about(text: str, case: Case) -> bool:
    """A message that is about some trouble needs less in common with a case than one that may be about anything."""
    shared = _shared(text, case)
    if shared >= 2 and overlap(text, case.problem) > _DESCRIBED:
        return True
    is_enough = shared >= min(1, max(size(terms_of(text)) / 4, 0.5))
    return is_enough and report_probabilities(text, Setting(case.problem))["none"] < _LIKELY
