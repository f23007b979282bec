"""Judges the messages of a support conversation from their words, so that it needs no embedder."""

import functools
from typing import Literal, get_args

from bethink.models.classifiers import weights
from bethink.models.classifiers.examples import Task
from bethink.models.classifiers.features import Buckets
from bethink.models.classifiers.support.features import Setting, case_buckets, reply_buckets

Report = Literal["none", "problem", "detail", "back", "tried", "failed", "again", "worked", "own", "itself"]
"""What a user's message does. The README of the examples explains each."""
REPORTS: tuple[Report, ...] = get_args(Report)
Reaction = Literal["none", "problem", "detail", "failure", "success"]
"""What an assistant's reply takes the user's message for."""
REACTIONS: tuple[Reaction, ...] = get_args(Reaction)
REACTION_TO: dict[Report, Reaction] = {
    "none": "none",
    "problem": "problem",
    "detail": "detail",
    "back": "detail",
    "tried": "failure",
    "failed": "failure",
    "again": "failure",
    "worked": "success",
    "own": "success",
    "itself": "success",
}

USER_TURNS = Task("reports", tuple((report,) for report in REPORTS))
ASSISTANT_TURNS = Task("reactions", tuple((reaction,) for reaction in REACTIONS))
ASSISTANT_SENTENCES = Task("steps", (("remark",), ("step",)))


@functools.lru_cache(maxsize=1024)
def report_probabilities(text: str, setting: Setting) -> dict[Report, float]:
    """Return the probability of each kind of report, for a user's message or a part of one."""
    return dict(zip(REPORTS, _probabilities(USER_TURNS, case_buckets(text, setting)), strict=True))


@functools.lru_cache(maxsize=64)
def reaction_probabilities(reply: str, *, has_step: bool) -> dict[Reaction, float]:
    """Return how well a reply suits each kind of message, as if all kinds were equally common."""
    buckets = reply_buckets(reply, has_step=has_step)
    return dict(zip(REACTIONS, _probabilities(ASSISTANT_TURNS, buckets), strict=True))


@functools.lru_cache(maxsize=1024)
def step_probability(sentence: str) -> float:
    """Return the probability that an assistant's sentence is a step against a fault."""
    return _probabilities(ASSISTANT_SENTENCES, case_buckets(sentence, Setting()))[1]


def _probabilities(task: Task, buckets: Buckets) -> list[float]:
    model = weights.lexical_model(task)
    return list(model.blend.probabilities([model.scorer.scores([buckets])], task.parts)[0].tolist())
