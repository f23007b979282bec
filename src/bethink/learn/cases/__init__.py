"""Follows a problem from its report, through the steps tried, to its outcome, with no model."""

from .events import case_events
from .fold import Reported, cases_from
from .relevance import relevant

__all__ = ["Reported", "case_events", "cases_from", "relevant"]
