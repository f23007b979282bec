"""One case as its events arrive: which step each outcome belongs to, and where the case stands."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Literal

from bethink.cases.remedies import ORDINAL
from bethink.cases.similarity import retells, step_wording
from bethink.records.cases import Case, Step
from bethink.text.patterns import aligned, compiled

_COMPARED_STEPS = 24
_STRAIGHT_AFTER = timedelta(hours=12)
_BARE_VERB = r"([\u3400-\u9fff]{1,2}?)(?:[完了过好掉上]|一些|一下|[两三几][个次遍])*"
_PLACES = (("first", "一", "1"), ("second", "二", "2"), ("third", "三", "3"))


@dataclass(eq=False)
class CaseHistory:
    """A case that is being built from its events."""

    id: str
    problem: str
    opened: datetime
    updated: datetime
    reference: str | None = None
    status: Literal["open", "solved", "reopened"] = "open"
    steps: dict[int, Step] = field(default_factory=dict)
    sources: dict[str, None] = field(default_factory=dict)
    sessions: set[str] = field(default_factory=set)
    _numbered: int = 0
    _offered: list[int] = field(default_factory=list)
    """The steps of the latest proposal."""
    _awaited: list[int] = field(default_factory=list)
    """Those of them that have had no outcome since."""
    _offered_in: str = ""
    _offered_at: datetime | None = None
    _fix: int | None = None
    _solved_in: str = ""

    def case(self) -> Case:
        """Return the case as it now stands."""
        steps, sources, sessions = list(self.steps.values()), list(self.sources), sorted(self.sessions)
        return Case(
            self.id, self.problem, self.reference, self.status, steps, self.opened, self.updated, sources, sessions
        )

    def propose(self, text: str, message_id: str, at: datetime) -> None:
        """Record a proposed step, whose outcome is then awaited."""
        if message_id != self._offered_in:
            self._offered, self._awaited, self._offered_in = [], [], message_id
        self._offered_at = at
        known = self._like(text)
        number = self._add(text, at) if known is None or known in self._offered else known
        self._offered.append(number)
        self._awaited.append(number)

    def fail(self, text: str, message_id: str, at: datetime) -> None:
        """Record that the step named in `text` failed, or else the fix or the awaited steps."""
        if self._names_a_step(text) and not self._carries_out(text):
            numbers = [self._named(text, at)]
        elif self.status == "solved":
            numbers = [] if self._fix is None else [self._fix]
        else:
            numbers = self._awaited
        for number in numbers:
            self.steps[number] = replace(self.steps[number], outcome="failed", at=at)
        self._awaited = [number for number in self._awaited if number not in numbers]
        # "Rebinding worked, restarting did not" leaves the case solved.
        if not (text and message_id == self._solved_in and self._fix not in numbers):
            self.reopen()

    def verify(self, text: str, message_id: str, at: datetime) -> None:
        """Record that the problem is solved, and by which step if that can be told."""
        if self._names_a_step(text):
            self._fix = self._named(text, at)
        elif self.status != "solved":
            self._fix = self._joined(at)
        if self._fix is not None:
            self.steps[self._fix] = replace(self.steps[self._fix], outcome="verified", at=at)
        self.status, self._solved_in, self._awaited = "solved", message_id, []

    def clear_up(self, message_id: str) -> None:
        """The problem went away with no step to thank."""
        self.status, self._solved_in, self._awaited, self._fix = "solved", message_id, [], None

    def recur(self, message_id: str, at: datetime) -> None:
        """Straight after a proposal, the symptom's return is that step's failure."""
        if self._awaited and self._offered_at and at - self._offered_at < _STRAIGHT_AFTER:
            self.fail("", message_id, at)
        self.reopen()

    def reopen(self) -> None:
        """Record that a solved problem is back."""
        if self.status == "solved":
            self.status = "reopened"

    def likeness(self, text: str) -> float:
        """How well a step that the user names matches one of this case's."""
        number = self._like(text)
        return 0.0 if number is None else step_wording(text).overlap(step_wording(self.steps[number].text))

    def _names_a_step(self, text: str) -> bool:
        """A verb alone, such as 换了, only echoes the proposal."""
        bare = compiled(_BARE_VERB).fullmatch(aligned(text))
        return bool(text) and not (bare and any(bare[1] in aligned(self.steps[n].text) for n in self._awaited))

    def _carries_out(self, text: str) -> bool:
        """To "try another network", "switched to mobile data" is the same step in other words."""
        kinds = [step_wording(self.steps[number].text).kinds for number in self._awaited]
        return len(kinds) == 1 and self._like(text) is None and not kinds[0].isdisjoint(step_wording(text).kinds)

    def _joined(self, at: datetime) -> int | None:
        """The awaited steps as one, since nobody has said which of them did it."""
        if len(self._awaited) < 2:
            return next(iter(self._awaited), None)
        text = "; ".join(self.steps[number].text for number in self._awaited)
        for number in self._awaited:
            if self.steps[number].outcome == "proposed":
                del self.steps[number]
        self._offered = []
        return self._add(text, at)

    def _named(self, text: str, at: datetime) -> int:
        if self._offered and (ordinal := compiled(ORDINAL).search(aligned(text))):
            places = (place for place, words in enumerate(_PLACES) if any(word in ordinal[0] for word in words))
            return self._offered[min(next(places, -1), len(self._offered) - 1)]
        known = self._like(text)
        if known is None:
            known = next((number for number in self._awaited if retells(text, self.steps[number].text)), None)
        return self._add(text, at) if known is None else known

    def _like(self, text: str) -> int | None:
        wording = step_wording(text)
        recent = (number for number in range(self._numbered)[-_COMPARED_STEPS:] if number in self.steps)
        scored = ((wording.overlap(step_wording(self.steps[number].text)), number) for number in recent)
        overlap, number = max(scored, default=(0.0, 0))
        return number if overlap > 0.5 else None

    def _add(self, text: str, at: datetime) -> int:
        self.steps[self._numbered] = Step(text, "proposed", at)
        self._numbered += 1
        return self._numbered - 1
