"""Fits the three models to the example conversations, in which each line is read against the lines before it."""

import random
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bethink.models.classifiers.examples import REQUESTS, SENTENCES, Example, Task
from bethink.models.classifiers.features import Buckets
from bethink.models.classifiers.fitting import HeldOut
from bethink.models.classifiers.support.features import Setting, case_buckets, reply_buckets
from bethink.models.classifiers.support.predicting import (
    ASSISTANT_SENTENCES,
    ASSISTANT_TURNS,
    REACTION_TO,
    USER_TURNS,
)
from bethink.models.classifiers.training import Indices, Targets, fit_blend, fit_lexical, held_out_scores
from bethink.models.classifiers.weights import LexicalModel
from bethink.models.encoder import Floats

TASKS = (USER_TURNS, ASSISTANT_TURNS, ASSISTANT_SENTENCES)
_OF_THE_ASSISTANT = ("step", "remark", "glad", "advice")
_CONVERSATIONS = Task("cases", (*USER_TURNS.labels, *((label,) for label in _OF_THE_ASSISTANT)))
_ORDINARY_EXAMPLES, _ORDINARY_IMPORTANCE = 4000, 0.3
_LONG_EXAMPLES, _THANKED = 1500, 0.25
_THANKS = {True: (", thanks", ". Thank you", " cheers"), False: ("，谢谢", " 多谢", "，谢谢你")}
"""By whether the line is in ASCII."""
_PASSES = 3


class _Line(NamedTuple):
    label: str
    text: str
    topic: str


class _Lesson(NamedTuple):
    line: _Line
    buckets: Buckets
    importance: float = 1.0


def fit_case_model(task: Task) -> tuple[LexicalModel, HeldOut]:
    """Fit one of `TASKS`."""
    teach = {USER_TURNS: _reports, ASSISTANT_TURNS: _reactions, ASSISTANT_SENTENCES: _steps}[task]
    labels = _CONVERSATIONS.labels
    lessons = list(teach([_Line(labels[one.label][0], one.text, one.topic) for one in _CONVERSATIONS.examples()]))
    examples = [Example(line.text, task.labels.index((line.label,)), line.topic) for line, _, _ in lessons]
    buckets = [lesson.buckets for lesson in lessons]
    importance = np.array([lesson.importance for lesson in lessons], np.float32)
    targets = Targets(np.array([example.label for example in examples]), importance, task.parts)

    def score(seen: Indices, unseen: Indices) -> Floats:
        seen = np.tile(seen, _PASSES)
        return fit_lexical([buckets[i] for i in seen], targets.take(seen)).scores([buckets[i] for i in unseen])

    scores = held_out_scores(examples, score)
    blend, every = fit_blend([scores], targets), np.tile(np.arange(len(examples)), _PASSES)
    scorer = fit_lexical([buckets[i] for i in every], targets.take(every))
    return LexicalModel(scorer, blend), HeldOut(examples, blend.probabilities([scores], task.parts))


def _reports(lines: list[_Line]) -> Iterator[_Lesson]:
    """Yield each user's line in the settings in which it could be met, and other tasks' examples as ordinary talk."""
    chance = random.Random(0)
    case, earlier = Setting(), [Setting()]
    for line in lines:
        if line.label == "step":
            case = case._replace(step=line.text)
        elif line.label not in _OF_THE_ASSISTANT:
            for setting, importance in _settings(line.label, case, chance.choice(earlier[-12:])):
                yield _Lesson(line, case_buckets(line.text, setting), importance)
        if line.label in ("worked", "failed", "detail") and chance.random() < _THANKED:
            thanked = line._replace(text=line.text + chance.choice(_THANKS[line.text.isascii()]))
            yield _Lesson(thanked, case_buckets(thanked.text, case), 0.5)
        if line.label == "tried":
            both = _Line("problem", f"{case.problem}, {line.text}", line.topic)
            yield _Lesson(both, case_buckets(both.text, Setting()))
        elif line.label == "problem":
            earlier.append(case)
            case = Setting(line.text, "", live=True)
    for line in _ordinary_talk(chance):
        setting = chance.choice(earlier)._replace(live=chance.random() < 0.4) if chance.random() < 0.6 else Setting()
        yield _Lesson(line, case_buckets(line.text, setting), _ORDINARY_IMPORTANCE)


def _ordinary_talk(chance: random.Random) -> Iterator[_Line]:
    """Yield single sentences, and runs of them. Without the runs, length alone would be a sign of a problem."""
    sentences = SENTENCES.examples()
    for example in chance.sample([*sentences, *REQUESTS.examples()], _ORDINARY_EXAMPLES):
        yield _Line("none", example.text, example.topic)
    for start in chance.sample(range(len(sentences)), _LONG_EXAMPLES):
        run = sentences[start : start + chance.randint(2, 5)]
        yield _Line("none", " ".join(example.text for example in run), run[0].topic)


def _settings(label: str, case: Setting, other: Setting) -> list[tuple[Setting, float]]:
    """Return the settings of a line, each with its importance. `other` is an unrelated case."""
    if label in ("problem", "none"):
        return [(Setting(), 1), (other._replace(live=False), 0.5), (other, 0.5)]
    if label in ("again", "back"):
        return [(case, 0.5), (case._replace(live=False), 1), (Setting(), 0.5)]
    settings = [(case, 1), (case._replace(live=False), 0.3)]
    return [*settings, (Setting(), 0.5)] if label == "tried" else settings


def _reactions(lines: list[_Line]) -> Iterator[_Lesson]:
    """Yield each whole reply, labelled by the message that it answers. Only in stories do the lines follow in turn."""
    reaction_to = {str(report): reaction for report, reaction in REACTION_TO.items()}
    replies = [("success", [line]) for line in lines if line.label == "glad" and not line.topic.startswith("stories")]
    is_awaited = False
    for line in lines:
        if not line.topic.startswith("stories"):
            continue
        if line.label in reaction_to:
            # Before any step, a detail is answered as the problem itself is.
            is_early = line.label in ("detail", "back") and not is_awaited
            replies.append(("problem" if is_early else reaction_to[line.label], []))
            is_awaited = is_awaited and line.label == "detail"
        else:
            replies[-1][1].append(line)
            is_awaited = is_awaited or line.label == "step"
    counts = Counter(label for label, reply in replies if reply)
    for label, reply in replies:
        if reply:
            text, has_step = " ".join(line.text for line in reply), any(line.label == "step" for line in reply)
            importance = counts.total() / len(counts) / counts[label]
            yield _Lesson(_Line(label, text, reply[0].topic), reply_buckets(text, has_step=has_step), importance)


def _steps(lines: list[_Line]) -> Iterator[_Lesson]:
    """Yield the assistant's sentences. Advice on other matters is worded as a step is, so it teaches nothing here."""
    for line in lines:
        if line.label in ("step", "remark", "glad"):
            label = "step" if line.label == "step" else "remark"
            yield _Lesson(line._replace(label=label), case_buckets(line.text, Setting()))
