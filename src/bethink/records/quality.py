"""What the quality measures, feedback and grading return."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from bethink.records.messages import Message

Thumbs = Literal["up", "down"]
Judgement = Literal["present", "missing", "unneeded"]
"""The memory that a turn needed was in its prompt, or was not; or it needed none."""
Selection = Literal["ungraded", "graded", "missed", "negative", "all"]
Sorting = Literal["sample", "latest"]

MOST_TURNS = 200
"""The most turns that one call returns."""
MOST_NEEDED = 100
"""The most messages that one grade may name."""

STAGES = ("index", "history", "facts", "summaries", "recall", "fitting")


@dataclass(frozen=True, slots=True)
class Feedback:
    """What an end user has said of one turn."""

    turn: str
    thumbs: Thumbs | None
    completed: bool | None


@dataclass(frozen=True, slots=True)
class Grade:
    """A grader's verdict on whether a turn's prompt held the memory that it needed."""

    verdict: Judgement
    needed: list[str]
    """The `message_id` of each message that the turn needed."""
    at: datetime


@dataclass(frozen=True, slots=True)
class Turn:
    """One traced question and its reply, with what the prompt held."""

    id: str
    user: str
    namespace: str
    session: str
    at: datetime
    question: Message
    reply: Message | None
    recent: list[Message]
    """The last few that stood verbatim in the prompt."""
    recalled: list[Message]
    """Those that were recalled into it, or that its facts came from."""
    missed: list[Message]
    """Those that the reply mentioned and the prompt lacked."""
    tokens: int
    thumbs: Thumbs | None
    completed: bool | None
    grade: Grade | None


@dataclass(frozen=True, slots=True)
class Measures:
    """Sums over some turns. A rate or a share is None where there is nothing to divide by."""

    turns: int
    replies: int
    mentions: int
    """Sentences of replies that mention something said before the recent turns."""
    hits: int
    hit_rate: float | None
    prompt_tokens: int
    memory_tokens: int
    """Spent on facts, summaries and recalled passages."""
    memory_share: float | None
    saved_tokens: int
    """Against sending the full history. It is negative while the history is shorter than the memory about it."""
    saved_share: float | None
    up: int
    down: int
    negative_rate: float | None
    completed: int
    uncompleted: int
    completion_rate: float | None


@dataclass(frozen=True, slots=True)
class Day:
    """The measures of one day."""

    day: date
    measures: Measures


@dataclass(frozen=True, slots=True)
class Latency:
    """The median, the 95th percentile and the mean of a stage's time, in milliseconds."""

    p50: float
    p95: float
    mean: float


@dataclass(frozen=True, slots=True)
class Sessions:
    """How many sessions had traced turns, and how long they were."""

    count: int
    mean_turns: float | None
    median_turns: float | None
    mean_minutes: float | None


@dataclass(frozen=True, slots=True)
class Grades:
    """How many graded turns had each verdict."""

    present: int
    missing: int
    unneeded: int
    rate: float | None
    """The share of the turns that needed memory which had it."""


@dataclass(frozen=True, slots=True)
class Quality:
    """The measures of how well memory served some turns."""

    total: Measures
    days: list[Day]
    """Oldest first. A day without a turn is left out."""
    latency: dict[str, Latency]
    """For each stage of `context`, and the total."""
    sessions: Sessions
    grades: Grades


@dataclass(frozen=True, slots=True)
class RecallSet:
    """The file that `export_graded` wrote, and what it holds."""

    path: str
    conversations: int
    questions: int
    skipped: int
    """Graded turns that name no needed message, or one that has gone since."""
