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
    """Names the turn to `grade` and `feedback`."""
    user: str
    namespace: str
    session: str
    at: datetime
    question: Message
    """The user's message."""
    reply: Message | None
    """The assistant's reply, if it was stored."""
    recent: list[Message]
    """The last few that stood verbatim in the prompt."""
    recalled: list[Message]
    """Those that were recalled into it, or that its facts came from."""
    missed: list[Message]
    """Those that the reply mentioned and the prompt lacked."""
    tokens: int
    """The size of its prompt."""
    thumbs: Thumbs | None
    completed: bool | None
    grade: Grade | None
    """A grader's verdict, if it has one."""


@dataclass(frozen=True, slots=True)
class Measures:
    """Sums over some turns. A rate or a share is None where there is nothing to divide by."""

    turns: int
    """How many prompts were built."""
    replies: int
    """How many of them had their reply stored."""
    mentions: int
    """Sentences of replies that mention something said before the recent turns."""
    hits: int
    """The mentions for which the prompt held what was mentioned."""
    hit_rate: float | None
    """Hits over mentions."""
    prompt_tokens: int
    """The tokens of all the prompts."""
    memory_tokens: int
    """Spent on facts, summaries and recalled passages."""
    memory_share: float | None
    """Memory's share of the prompts' tokens."""
    saved_tokens: int
    """Against sending the full history. It is negative while the history is shorter than the memory about it."""
    saved_share: float | None
    """The saved tokens' share of the same prompts with the full history."""
    up: int
    """How many turns got a thumbs up."""
    down: int
    """How many got a thumbs down."""
    negative_rate: float | None
    """The share of the thumbs that were down."""
    completed: int
    """How many turns were marked as completing their task."""
    uncompleted: int
    """How many were marked as not completing it."""
    completion_rate: float | None
    """The share that was completed, of the turns that were marked either way."""
    cached_tokens: int
    """The prompts' tokens that repeat the start of their session's prompt before, which a provider can cache."""
    cost: int
    """The prompts' tokens, with each cached one counted as a tenth."""
    full_history_cost: int
    """The same for sending the full history, of which all but the latest turn is cached."""
    saved_cost_share: float | None
    """The share of that which was saved. It is negative where the full history would have been cheaper."""


@dataclass(frozen=True, slots=True)
class Day:
    """The measures of one day."""

    day: date
    """The date, in the time zone that was asked for."""
    measures: Measures
    """Those of its turns."""


@dataclass(frozen=True, slots=True)
class Latency:
    """The median, the 95th percentile and the mean of a stage's time, in milliseconds."""

    p50: float
    """The median, in milliseconds."""
    p95: float
    """The 95th percentile."""
    mean: float
    """The mean."""


@dataclass(frozen=True, slots=True)
class Sessions:
    """How many sessions had traced turns, and how long they were."""

    count: int
    """How many sessions had a traced turn."""
    mean_turns: float | None
    """The mean number of questions in one."""
    median_turns: float | None
    """The median number."""
    mean_minutes: float | None
    """The mean time from a session's first prompt to its last."""


@dataclass(frozen=True, slots=True)
class Grades:
    """How many graded turns had each verdict."""

    present: int
    """The prompt held what was needed."""
    missing: int
    """The prompt lacked something that was needed."""
    unneeded: int
    """No memory was needed."""
    rate: float | None
    """The share of the turns that needed memory which had it."""


@dataclass(frozen=True, slots=True)
class Quality:
    """The measures of how well memory served some turns."""

    total: Measures
    """The measures of all the turns."""
    days: list[Day]
    """Oldest first. A day without a turn is left out."""
    latency: dict[str, Latency]
    """For each stage of `context`, and the total."""
    sessions: Sessions
    """The number and length of their sessions."""
    grades: Grades
    """How graders judged them."""


@dataclass(frozen=True, slots=True)
class RecallSet:
    """The file that `export_graded` wrote, and what it holds."""

    path: str
    conversations: int
    questions: int
    skipped: int
    """Graded turns that name no needed message, or one that has gone since."""
