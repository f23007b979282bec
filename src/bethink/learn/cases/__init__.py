"""Follows a problem from its report, through the steps tried, to its outcome, with no model."""

from .complaints import id_given, problem_answered
from .events import case_events
from .fold import Reported, cases_from
from .relevance import points_back, relevant
from .troubles import Troubles

__all__ = [
    "Reported",
    "Troubles",
    "case_events",
    "cases_from",
    "id_given",
    "points_back",
    "problem_answered",
    "relevant",
]
