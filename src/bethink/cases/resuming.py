"""Notices that a new conversation takes up an earlier problem, so that its vaguer wordings can be read."""

from collections.abc import Sequence

from bethink.cases.clauses import LONGEST_QUOTE
from bethink.cases.events import case_events
from bethink.cases.relevance import POINTS_BACK
from bethink.cases.similarity import problem_wording, step_wording
from bethink.records.cases import Case
from bethink.text.patterns import aligned, compiled

_STEPS = 4
_TAKES_UP = (
    r"\b(?:still|again|can'?t|yet|about (?:the|that|my)|regarding|update|news|ideas|follow\w* up)\b"
    r"|还|那个|的事|问题|接着|继续|关于|怎么样了"
)


def resumed(cases: Sequence[Case], text: str) -> Case | None:
    """The case that a short message goes on with. Of equally likely ones it is the first."""
    if not cases or len(text) > LONGEST_QUOTE:
        return None
    plain, wording = aligned(text), problem_wording(text)
    told = (words for case in cases for words in (case.problem, *(step.text for step in case.steps[-_STEPS:])))
    if wording.terms and all(wording.terms.isdisjoint(problem_wording(words).terms) for words in told):
        return None
    events = case_events(text, "user", troubled=True)
    if events and all(event.kind == "problem" for event in events):
        return None
    if not any(event.kind in ("failed", "recurs") for event in events):
        cases = [case for case in cases if case.status != "solved"]
    follows = bool(events or compiled(_TAKES_UP).search(plain))
    steps = [step_wording(event.step) for event in events if event.step]

    def likeness(case: Case) -> float:
        problem = problem_wording(case.problem)
        if wording.kinds and problem.kinds and wording.kinds.isdisjoint(problem.kinds) and not steps:
            return 0.0
        shared = len(wording.terms & problem.terms) / max(1, len(wording.terms))
        tried = any(step.overlap(step_wording(other.text)) >= 0.5 for step in steps for other in case.steps)
        return tried + shared * (follows or shared > 0.5)

    best = max(cases, key=likeness, default=None)
    if best and likeness(best):
        return best
    if wording.terms or not compiled(rf"{POINTS_BACK}|^still no\b|^还是没").search(plain):
        return None
    return next((case for case in cases if case.status != "solved"), None)
