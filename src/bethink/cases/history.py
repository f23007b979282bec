"""One case as its events arrive: which step each outcome belongs to, and where the case stands."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Literal

from bethink.cases.matching import overlap, size, terms_of
from bethink.records.cases import Case, Outcome, Step
from bethink.text.patterns import aligned, compiled

_COMPARED_STEPS = 24
_SAME_STEP = 0.6
_STRAIGHT_AFTER = timedelta(hours=12)
_PLACES = {"first": 0, "second": 1, "third": 2, "last": -1, "第一": 0, "第二": 1, "第三": 2, "最后": -1}
_ORDINAL = rf"({'|'.join(_PLACES)})(?: (?:one|option|step|suggestion|idea|tip)\b|那?[个种条步招])"


@dataclass(eq=False)
class CaseHistory:
    """A case that is being built from its events. Its steps are known by their positions."""

    id: str
    problem: str
    opened: datetime
    updated: datetime
    reference: str | None = None
    status: Literal["open", "solved", "reopened"] = "open"
    steps: list[Step] = field(default_factory=list)
    sources: dict[str, None] = field(default_factory=dict)
    sessions: set[str] = field(default_factory=set)
    _offered: list[int] = field(default_factory=list)
    """The steps of the latest proposal."""
    _offered_in: str = ""
    _awaited: list[int] = field(default_factory=list)
    """Those of them that have had no outcome since."""
    _solved_in: str = ""

    @property
    def awaited(self) -> str:
        """The words of the steps whose outcome is awaited, or of the fix once there is one."""
        return "; ".join(self.steps[number].text for number in self._awaited or self.fixes()[:1])

    def case(self) -> Case:
        """Return the case as it now stands."""
        return Case(
            id=self.id,
            problem=self.problem,
            reference=self.reference,
            status=self.status,
            steps=list(self.steps),
            opened=self.opened,
            updated=self.updated,
            sources=list(self.sources),
            sessions=sorted(self.sessions),
        )

    def fixes(self) -> list[int]:
        """Return the steps that are verified, the latest first."""
        return [number for number in self._latest() if self.steps[number].outcome == "verified"]

    def propose(self, text: str, message_id: str) -> None:
        """Record a proposed step, whose outcome is then awaited."""
        if message_id != self._offered_in:
            self._offered, self._awaited, self._offered_in = [], [], message_id
        same = (n for n in self._latest() if terms_of(text) == terms_of(self.steps[n].text) and n not in self._offered)
        number = next(same, None)
        self._offered.append(self._add(text) if number is None else number)
        self._awaited.append(self._offered[-1])

    def fail(self, words: str, own_step: str, message_id: str) -> None:
        """Record that the user's own step failed, or else the steps that their words are about."""
        if own_step:
            numbers = [self._like(own_step)]
        else:
            numbers = self._meant(words, self.fixes()[:1] if self.status == "solved" else self._awaited)
        # "Rebinding worked, restarting did not" leaves the case solved.
        if message_id != self._solved_in or set(numbers) & set(self.fixes()[:1]):
            self.reopen()
        self.mark(numbers, "failed")

    def verify(self, words: str, own_step: str, message_id: str) -> None:
        """Record that the problem is solved, by the user's own step or else by those that their words are about."""
        if own_step:
            self.mark([self._like(own_step)], "verified")
        elif self.status != "solved":
            self.mark(self._as_one(self._meant(words, self._awaited)), "verified")
        self.solve(message_id)

    def solve(self, message_id: str) -> None:
        """Record that the problem is gone, without crediting any step."""
        self.status, self._solved_in, self._awaited = "solved", message_id, []

    def recur(self) -> None:
        """Record that the symptom is back. Straight after a proposal, that is its failure."""
        if self._awaited and self.updated - self.steps[self._awaited[0]].at < _STRAIGHT_AFTER:
            self.mark(self._awaited, "failed")
        self.reopen()

    def reopen(self) -> None:
        """Record that a solved problem is back."""
        if self.status == "solved":
            self.status = "reopened"

    def mark(self, numbers: list[int], outcome: Outcome) -> None:
        """Give some steps an outcome."""
        for number in numbers:
            self.steps[number] = replace(self.steps[number], outcome=outcome, at=self.updated)
        self._awaited = [number for number in self._awaited if number not in numbers]

    def remove(self, numbers: list[int]) -> None:
        """Take some steps out. No outcome is awaited afterwards."""
        self.steps = [step for number, step in enumerate(self.steps) if number not in numbers]
        self._offered, self._awaited = [], []

    def _meant(self, words: str, expected: list[int]) -> list[int]:
        """Return the steps that some words single out, or else the `expected` ones."""
        if self._offered and (ordinal := compiled(_ORDINAL).search(aligned(words))):
            return [self._offered[min(_PLACES[ordinal[1]], len(self._offered) - 1)]]
        telling = terms_of(words) - terms_of(self.problem)
        shared = {number: size(telling & terms_of(self.steps[number].text)) for number in self._latest()}
        if named := [number for number in expected if shared.get(number)]:
            most = max(shared[number] for number in named)
            return [number for number in named if shared[number] >= min(most, 1)]
        untried = [number for number in shared if self.steps[number].outcome == "proposed" or not expected]
        other = max(untried, key=shared.__getitem__, default=None)
        return [other] if other is not None and shared[other] >= 1 else expected

    def _as_one(self, numbers: list[int]) -> list[int]:
        """Join several steps into one, since nobody has said which of them did it."""
        if len(numbers) < 2:
            return numbers
        text = "; ".join(self.steps[number].text for number in numbers)
        self.remove([number for number in numbers if self.steps[number].outcome == "proposed"])
        return [self._add(text)]

    def _like(self, text: str) -> int:
        """Return the step that a text words in another way, or else add it."""
        best = max(self._latest(), key=lambda number: overlap(text, self.steps[number].text), default=None)
        return best if best is not None and overlap(text, self.steps[best].text) > _SAME_STEP else self._add(text)

    def _latest(self) -> range:
        return range(len(self.steps))[: -_COMPARED_STEPS - 1 : -1]

    def _add(self, text: str) -> int:
        self.steps.append(Step(text, "proposed", self.updated))
        return len(self.steps) - 1
