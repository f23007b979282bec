"""Tells which case, and which of its steps, some words are about."""

import functools
from collections.abc import Collection, Sequence
from typing import Protocol, TypeVar

from bethink.cases.references import reference_key
from bethink.models.classifiers.support.words import words_in
from bethink.records.cases import Step

_COMPARED_STEPS = 4
_SAME_PROBLEM = 0.5

Terms = frozenset[str]


class CaseLike(Protocol):
    """A case, whether finished or still being built."""

    @property
    def problem(self) -> str: ...
    @property
    def reference(self) -> str | None: ...
    @property
    def steps(self) -> Sequence[Step]: ...
    @property
    def sessions(self) -> Collection[str]: ...


AnyCase = TypeVar("AnyCase", bound=CaseLike)


@functools.lru_cache(maxsize=4096)
def terms_of(text: str) -> Terms:
    """Return the stems that say what a text is about."""
    return frozenset(word.term for word in words_in(text) if word.term)


def kinds_in(text: str) -> set[str]:
    """Return the classes of a text's words, such as "repair"."""
    return {word.kind for word in words_in(text)}


def size(terms: Terms) -> float:
    """Return about how many words some terms come to. A Chinese word is two characters."""
    return sum(0.5 if len(term) == 1 else 1 for term in terms)


def overlap(one: str, other: str) -> float:
    """Return the share of the shorter text's terms that the other has too."""
    first, second = terms_of(one), terms_of(other)
    return size(first & second) / max(min(size(first), size(second)), 0.5)


def is_same_problem(one: str, other: str) -> bool:
    """Return whether two reports have most of their terms in common. To name the same device is not enough."""
    first, second = terms_of(one), terms_of(other)
    return 2 * size(first & second) > _SAME_PROBLEM * (size(first) + size(second))


def bearing(text: str, case: CaseLike) -> float:
    """Return how many words a text shares with a case's problem and its latest steps."""
    told = terms_of(case.problem).union(*(terms_of(step.text) for step in case.steps[-_COMPARED_STEPS:]))
    return size(terms_of(text) & told)


def case_meant(cases: Sequence[AnyCase], text: str, reference: str, session: str) -> AnyCase | None:
    """Return the case that a text most likely goes on with, from cases that are in order with the latest first."""
    if key := reference_key(reference):
        filed = [case for case in cases if reference_key(case.reference or "") == key]
        cases = filed or [case for case in cases if not case.reference]
    current = next((case for case in cases if session in case.sessions), None)
    # It takes more than a chance character or word to draw a reply away from the case in hand.
    return max(cases, key=lambda case: bearing(text, case) + 0.75 * (case is current), default=None)
