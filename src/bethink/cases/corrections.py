"""An operator's correction of a case: checking one, and applying it in the fold."""

import hashlib
from typing import NamedTuple, get_args

from bethink.cases.clauses import LONGEST_QUOTE
from bethink.cases.history import CaseHistory
from bethink.errors import InputError
from bethink.records.cases import Case, CaseCorrection, CaseStatus, Outcome, Step, StepCorrection
from bethink.records.claims import CaseEvent
from bethink.records.names import checked_name

_OUTCOMES: dict[str, Outcome] = {outcome: outcome for outcome in get_args(Outcome)}


class Change(NamedTuple):
    """One part of a correction."""

    action: str
    """A step's outcome, a status, or "problem"."""
    digest: str = ""
    """Names a step that the case has, so that the step's words are not copied out of the reach of erasure."""
    words: str = ""
    """The operator's own words, for a problem or a new step."""


def changes_in(correction: CaseCorrection, case: Case) -> list[Change]:
    """Check a correction against its case, and return its parts."""
    if (correction.step is None) != (correction.outcome is None) or correction == CaseCorrection():
        raise InputError("give a step and its outcome, a status, or a problem")
    for name, allowed in (("outcome", get_args(StepCorrection)), ("status", get_args(CaseStatus))):
        value = getattr(correction, name)
        if value is not None and value not in allowed:
            raise InputError(f"{name} must be one of {', '.join(allowed)}, not {value!r:.40}")
    if (correction.outcome, correction.status) == ("verified", "open"):
        raise InputError("a verified step solves its case, so the status cannot be open")
    changes = []
    if correction.problem is not None:
        changes.append(Change("problem", words=_checked_words(correction.problem, "problem")))
    if correction.step is not None and correction.outcome is not None:
        changes.append(_step_change(case, correction.step, correction.outcome))
    if correction.status is not None:
        changes.append(Change(correction.status))
    return changes


def correct(history: CaseHistory, event: CaseEvent, message_id: str) -> None:
    """Apply one change. The event's step has the case's place in its message, the action and any digest."""
    action, _, digest = event.step.partition(" ")[2].partition(" ")
    if action == "problem":
        history.problem = event.quote
    elif action == "solved":
        history.solve(message_id)
    elif action == "open":
        history.status = "open"
        history.mark(history.fixes(), "proposed")
    else:
        if not digest:
            history.steps.append(Step(event.quote, "proposed", history.updated))
        wanted = digest or _digest(event.quote)
        numbers = [number for number, step in enumerate(history.steps) if _digest(step.text) == wanted]
        _correct_steps(history, numbers, action, message_id)


def _correct_steps(history: CaseHistory, numbers: list[int], action: str, message_id: str) -> None:
    had_a_fix = bool(history.fixes())
    if action in _OUTCOMES:
        history.mark(numbers, _OUTCOMES[action])
    else:
        history.remove(numbers)
    if action == "verified" and numbers:
        history.solve(message_id)
    elif had_a_fix and not history.fixes():
        history.status = "open"


def _step_change(case: Case, words: str, outcome: StepCorrection) -> Change:
    texts = {step.text for step in case.steps}
    if not isinstance(words, str) or words not in texts:
        words = _checked_words(words, "step")
    found = {words} & texts or {text for text in texts if words.casefold() in text.casefold()}
    if len(found) > 1:
        raise InputError(f"{len(found)} steps have the words {words!r:.80}: give more of the one that you mean")
    if not found and outcome == "removed":
        raise InputError(f"the case has no step with the words {words!r:.80}")
    return Change(outcome, _digest(found.pop())) if found else Change(outcome, words=words)


def _checked_words(text: str, name: str) -> str:
    words = " ".join(checked_name(text, name).split())
    if not 0 < len(words) <= LONGEST_QUOTE:
        raise InputError(f"{name} must have from 1 to {LONGEST_QUOTE} characters")
    return words


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
