"""Follows a problem from its report, through the steps tried, to its outcome, with no model."""

from bethink.cases.complaints import id_given, problem_answered
from bethink.cases.events import case_events
from bethink.cases.grouping import Reported, cases_from
from bethink.cases.relevance import points_back, relevant
from bethink.cases.tracker import CaseTracker

__all__ = [
    "CaseTracker",
    "Reported",
    "case_events",
    "cases_from",
    "id_given",
    "points_back",
    "problem_answered",
    "relevant",
]
