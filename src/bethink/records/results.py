"""What the public methods return."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from bethink.records.messages import Body


@dataclass(frozen=True, slots=True)
class Added:
    """What `add` did with the messages that it was given."""

    ids: list[str]
    """For each message passed, in order, its `message_id`."""
    stored: int
    """How many were new."""
    duplicates: int
    """How many were stored already."""
    retracted: list[str]
    """The messages that these replaced."""
    skipped: int = 0
    """Those left out because they were erased before, or the scope is private. One with no id of its own has ""."""


@dataclass(frozen=True, slots=True)
class Hit:
    """One message, passage, fact or summary that a recall found."""

    id: str
    message_id: str
    text: str
    """What a prompt shows of it."""
    score: float
    """From 0 to 1: about how likely this is to be what the question needs."""
    why: str
    """Why it was chosen, in words."""
    signals: dict[str, float]
    """What each group of signals added to the log-odds, beside an average candidate."""
    kind: str
    """What kind of record it is, such as a message, a passage or a fact."""
    role: str
    name: str | None
    session: str
    namespace: str
    at: datetime
    metadata: dict[str, Any]
    remark: str | None = None
    """What has become of it since: that it is outdated, was changed later, or is only a claim."""
    source: str | None = None
    """The knowledge base that it is from. Its kind is then "document" or "fix", and `message_id` is that one's id."""

    def recast(self, id: str, kind: str, text: str, at: datetime | None = None) -> "Hit":
        """Return a copy that stands for a record derived from this one."""
        return replace(self, id=id, kind=kind, text=text, at=at or self.at, remark=None)


@dataclass(frozen=True, slots=True)
class Recalled:
    """What a recall found, as text for a prompt and as hits."""

    text: str
    """The hits as a block of dated lines, ready for a prompt."""
    tokens: int
    hits: list[Hit]
    """What was found, the best first."""
    relatedness: float = 0.0
    """From 0 to 1: whether the question has to do with anything stored."""
    degraded: str | None = None
    """Why this is less than a full recall, if it is."""
    pending: int = 0
    """Passages that could be found only by keyword, because they have no vector yet."""


@dataclass(frozen=True, slots=True)
class Fetched:
    """A page of what a prompt clipped or left out."""

    text: str
    """It starts with a line that says which part this is, so it can be a tool's result as it is."""
    tokens: int
    next: str | None
    """The ref of the following page, if there is one."""


@dataclass(frozen=True, slots=True)
class Dropped:
    """Something that was left out of a prompt, and why."""

    what: str
    """What kind of thing it is."""
    why: str
    """Why it was left out."""
    count: int = 1
    """How many there are."""


@dataclass(frozen=True, slots=True)
class Stated:
    """A line of a prompt that states a fact, a case or a sentence of the profile, and why it is there."""

    id: str
    text: str
    """The line, as the prompt has it."""
    why: Literal["instruction", "pinned", "weighty", "core", "related"]
    """All but a "related" one, which the request bears on, are in every prompt."""


@dataclass(frozen=True, slots=True)
class Report:
    """What a prompt holds, what was left out of it, and how long it took to build."""

    window: int
    """The model's context window, in tokens."""
    reserve: int
    """The tokens that were kept free for the reply."""
    sections: dict[str, int]
    """Tokens for system, tools, facts, summaries, recent, memory, question and template. They add up to the total."""
    counter: str
    """The tokenizer's name, or "estimate"."""
    turns: int
    """Earlier turns that stand verbatim."""
    hits: list[Hit]
    """What was recalled into it."""
    dropped: list[Dropped]
    """What was left out of it."""
    degraded: str | None
    """Why its recall was less than a full one, if it was."""
    facts: list[str]
    """The ids of the facts and cases that it states."""
    timings: dict[str, float] = field(default_factory=dict, compare=False)
    """Milliseconds for index, history, facts, summaries, recall and fitting. They add up to the call."""
    stated: list[Stated] = field(default_factory=list)
    """The lines that state its `facts`."""


@dataclass(frozen=True, slots=True)
class Context:
    """A prompt that is ready to send, with its size and a report on it."""

    messages: list[Any]
    """In the shape that was passed. Typed loosely so that any client's signature takes them."""
    tokens: int
    report: Report
    """What it holds and lacks, and why."""
    tools: list[Body]
    turn: str | None = field(default=None, compare=False)
    """Names this turn to `feedback`. None if it was not traced."""
    system: Any = None
    """The `system` that was passed, with memory added. Send it as Anthropic's `system`, or as `instructions`."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """How far one message got in one prompt or recall."""

    stage: Literal[
        "not stored",
        "retracted",
        "forgotten",
        "not indexed",
        "filtered",
        "outdated",
        "no match",
        "outranked",
        "cut",
        "recalled",
    ]
    """How far it got."""
    explanation: str
    """The reason, and what would change it."""
    rank: int | None = None
    """Its place among the candidates, from 1."""
    hit: Hit | None = None
    """Its score and signals, if it was ranked."""
    has_vector: bool = False
    """Whether it has been embedded."""


@dataclass(frozen=True, slots=True)
class Job:
    """A background job that is waiting or has failed."""

    kind: str
    """What the job does."""
    tenant: str
    user: str
    message_id: str
    status: Literal["pending", "failed"]
    """Whether it waits, or has used up its attempts."""
    attempts: int
    """How often it has been tried."""
    error: str | None
    """Why its last attempt failed."""


@dataclass(frozen=True, slots=True)
class Backlog:
    """How many background jobs are waiting, and how many have failed."""

    pending: int = 0
    """How many wait."""
    failed: int = 0
    """How many have failed."""
