"""Follows a problem from its report, through the steps tried, to its outcome, with no LLM."""

from bethink.cases.grouping import Reported, cases_from, main_case
from bethink.cases.relevance import points_back, relevant
from bethink.cases.tracker import CaseTracker, Turn

__all__ = ["CaseTracker", "Reported", "Turn", "cases_from", "main_case", "points_back", "relevant"]
