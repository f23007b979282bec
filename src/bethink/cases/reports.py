"""Reads what a user's message says about a problem."""

from typing import NamedTuple

from bethink.cases.clauses import LONGEST_QUOTE, clause_starts, clauses_of, quote
from bethink.cases.matching import kinds_in, size, terms_of
from bethink.cases.proposals import proposes_a_step
from bethink.models.classifiers.support.features import Setting, tones_of
from bethink.models.classifiers.support.predicting import (
    REACTION_TO,
    Report,
    reaction_probabilities,
    report_probabilities,
)
from bethink.records.claims import CaseEvent
from bethink.text.sentences import sentence_spans

READ = 500
"""How many characters of a user's message are read."""
_MOST_SPLITS = 8
_LIKELY = 0.5
_SURE_PROBLEM, _SURE_FAILURE = 0.8, 0.55
# High, since a false fix does more harm than a missed one.
_SURE_SUCCESS, _SURE_GOOD_NEWS = 0.8, 0.65
# A reply cannot make a report out of words that were less likely than this to be one, nor outweigh plain words.
_LEAST_OWN_SUCCESS, LEAST_OWN_PROBLEM, _LEAST_REACTION = 0.2, 0.15, 0.04


class Odds(NamedTuple):
    """The probabilities that some words report a problem, a failure or a success, and of each finer kind."""

    problem: float
    failure: float
    success: float
    kinds: dict[Report, float]


def odds_of(text: str, setting: Setting, reply: str = "") -> Odds:
    """Judge a user's words. The assistant's reply, if there is one yet, shows how it understood them.

    With no case in view, bad news about something that they name is a new problem.
    """
    kinds = report_probabilities(text[:READ], setting)
    if "fine" in kinds_in(text[:READ]) and tones_of(text[:READ], setting)[-1:] == ["good"]:
        # What was tried, with good news as the last word on it, is the user's own fix.
        kinds = kinds | {"own": kinds["own"] + kinds["tried"], "tried": 0.0}
    if reply:
        reactions = reaction_probabilities(reply[:READ], has_step=proposes_a_step(reply, _LIKELY))
        weighed = {kind: odds * (reactions[REACTION_TO[kind]] + _LEAST_REACTION) for kind, odds in kinds.items()}
        kinds = {kind: odds / sum(weighed.values()) for kind, odds in weighed.items()}
    failure, success = (
        kinds["failed"] + kinds["tried"] + kinds["again"],
        kinds["worked"] + kinds["own"] + kinds["itself"],
    )
    if not setting.problem and size(terms_of(text[:READ])) >= 1:
        return Odds(kinds["problem"] + failure, 0.0, success, kinds)
    return Odds(kinds["problem"], failure, success, kinds)


def reports_in(text: str, setting: Setting, reply: str = "", *, expects_problem: bool = False) -> list[CaseEvent]:
    """Return the events in a user's message, which is read against the case that it is most likely about."""
    text = text[:READ]
    if parts := _two_reports(text, setting):
        return [event for part in parts for event in reports_in(part, setting, expects_problem=True)]
    own, odds = odds_of(text, setting), odds_of(text, setting, reply)
    tone = tones_of(text, setting)[-1:]
    least = _LIKELY if expects_problem and tone != ["good"] else _SURE_PROBLEM
    if own.problem >= LEAST_OWN_PROBLEM and odds.problem >= least:
        return _first_report(text)
    if not setting.problem:
        return []
    is_in_doubt = own.success < _LEAST_OWN_SUCCESS or tone in (["bad"], ["unsure"])
    # With no step to answer and nothing named, a good word may be only assent.
    is_about_something = bool(setting.step or terms_of(text))
    is_own_good_news = tone == ["good"] and is_about_something and not kinds_in(text) & {"other", "before"}
    if odds.success >= (_SURE_GOOD_NEWS if is_own_good_news else _SURE_SUCCESS) and not is_in_doubt:
        return [_success(text, odds, setting)]
    if odds.failure < _SURE_FAILURE:
        return []
    if odds.kinds["again"] > odds.failure / 2:
        return [CaseEvent("recurs", quote(text))]
    is_own_attempt = "repair" in kinds_in(text) and (odds.kinds["tried"] > odds.failure / 2 or not setting.step)
    return [CaseEvent("failed", quote(text), _action(text, Setting()) if is_own_attempt else "")]


def _first_report(text: str) -> list[CaseEvent]:
    """Return a problem, and what the user says that they have already tried for it."""
    if not terms_of(text):
        return []
    for start in clause_starts(text)[:_MOST_SPLITS]:
        problem, rest = text[:start], clauses_of(text[start:])
        setting = Setting(problem, "", live=True)
        tried = [part for part in rest if _is_attempt(part, setting)]
        if tried[:1] == rest[:1] and odds_of(problem, Setting()).problem >= _LIKELY:
            failures = [CaseEvent("failed", quote(part), quote(part)) for part in tried]
            return [CaseEvent("problem", _problem_in(problem)), *failures]
    return [CaseEvent("problem", _problem_in(text))]


def _is_attempt(clause: str, setting: Setting) -> bool:
    kinds = kinds_in(clause)
    is_done = "did" in kinds and bool(terms_of(clause))
    return odds_of(clause, setting).kinds["tried"] >= (0.15 if is_done else _LIKELY) and bool(kinds & {"repair", "did"})


def _problem_in(text: str) -> str:
    """Quote a report, from its most telling sentence if it is too long to quote whole."""
    if len(text) <= LONGEST_QUOTE:
        return quote(text)
    start, _ = max(sentence_spans(text), key=lambda span: odds_of(text[slice(*span)], Setting()).problem)
    return quote(text[start:])


def _two_reports(text: str, setting: Setting) -> list[str]:
    """Split a message that goes on to another problem, or that tells of one step's failure and another's success."""
    if not setting.live:
        return []
    for start in clause_starts(text)[:_MOST_SPLITS]:
        first, second = text[:start], text[start:]
        if "also" in kinds_in(clauses_of(second)[0]) and odds_of(second, setting).problem >= _LIKELY:
            return [first, second]
        if _names_a_step(first, setting) and _names_a_step(clauses_of(second)[0], setting):
            one, other = odds_of(first, setting), odds_of(second, setting)
            told = {*tones_of(first, setting)[-1:], *tones_of(second, setting)[-1:]}
            if max(min(one.failure, other.success), min(one.success, other.failure)) >= 0.7 and told & {
                "bad",
                "denied",
            }:
                return [first, second]
    return []


def _names_a_step(text: str, setting: Setting) -> bool:
    return "repair" in kinds_in(text) or size(terms_of(text) & terms_of(setting.step) - terms_of(setting.problem)) >= 1


def _names_the_proposal(text: str, setting: Setting) -> bool:
    """Return whether a text tells of the proposed step, with nothing to say that it was turned down."""
    shared = terms_of(text) & terms_of(setting.step) - terms_of(setting.problem)
    return size(shared) >= 1 and not kinds_in(text) & {"not", "own", "itself"}


def _success(text: str, odds: Odds, setting: Setting) -> CaseEvent:
    """Credit the proposal only if it is clearly the likeliest cause."""
    worked, own, itself = odds.kinds["worked"], odds.kinds["own"], odds.kinds["itself"]
    if _names_the_proposal(text, setting):
        worked, own = worked + own, 0.0
    if setting.step and worked > 2 * (own + itself):
        return CaseEvent("verified", quote(text))
    is_own_repair = own > max(worked, itself) or (not setting.step and "repair" in kinds_in(text))
    action = _action(text, setting) if is_own_repair else ""
    return CaseEvent("verified" if action else "cleared", quote(text), action)


def _action(text: str, setting: Setting) -> str:
    """Return the clauses that say what the user did, without any that turn the proposal down."""
    clauses = [clause for clause in clauses_of(text) if terms_of(clause)]
    declined = terms_of(setting.step) - terms_of(setting.problem)
    own = [clause for clause in clauses if not ("not" in kinds_in(clause) and size(terms_of(clause) & declined) >= 1)]
    return quote("".join(own))
