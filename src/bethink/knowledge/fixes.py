"""A base's fixes. Each is worked out from the reports that stand, so one that is withdrawn leaves no word behind."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import Connection

from bethink.knowledge.identity import MARK
from bethink.knowledge.steps import StepWording, step_wording
from bethink.records.knowledge import FIXES, Fix
from bethink.records.messages import Body, Message
from bethink.store import knowledge, messages
from bethink.text.patterns import compiled

_MOST_WORDINGS = 3


class Report(NamedTuple):
    """That a step worked or failed in one shared case."""

    seq: int
    at: datetime
    user: int
    case: str
    """The user's row and the case's id, which are never shown."""
    step: str
    worked: bool
    problem: str
    tried: list[str]
    """The steps that had failed before it."""

    def fields(self) -> Body:
        """Return the fields of the message that stores it. Only a step that worked can be found."""
        fields = {name: getattr(self, name) for name in self._fields[2:]}
        # Without the marks, or "what is my name?" would find every problem that had one.
        searched = compiled(MARK).sub(" ", f"{self.problem}\n{self.step}")
        return fields | {"content": searched if self.worked else ""}


def report_in(seq: int, message: Message) -> Report:
    """Return the report that a message stores."""
    return Report(seq, message.at, *(message.body[name] for name in Report._fields[2:]))


def reports_at(connection: Connection, base: int, seqs: Iterable[int]) -> list[Report]:
    """Return the reports with some seqs, oldest first."""
    return [report_in(*found) for found in sorted(messages.fetch(connection, base, seqs, UTC).items())]


def reports_on(connection: Connection, base: int, id: str) -> list[Report]:
    """Return the standing reports on one step, oldest first."""
    return reports_at(connection, base, knowledge.entry_seqs(connection, base, FIXES, id))


def known_steps(connection: Connection, base: int) -> dict[str, StepWording]:
    """Return the first wording of each step that a base has a report on, by its id."""
    found = messages.fetch(connection, base, knowledge.steps(connection, base), UTC)
    return {found[seq].session: step_wording(found[seq].body["step"]) for seq in sorted(found)}


def fix_from(id: str | None, reports: Sequence[Report]) -> Fix | None:
    """Return the fix that the reports on one step make, or None if it has never worked.

    A user counts once, by their latest report.
    """
    successes = [report for report in reports if report.worked]
    if not successes:
        return None
    outcomes = Counter({report.user: report.worked for report in reports}.values())
    return Fix(
        id=id,
        text=_commonest(report.step for report in successes)[0],
        problems=_commonest(report.problem for report in successes),
        tried=_distinct_steps(_commonest(step for report in successes for step in report.tried)),
        worked=outcomes[True],
        failed=outcomes[False],
        updated=reports[-1].at,
        number=successes[0].seq,
    )


def _commonest(texts: Iterable[str]) -> list[str]:
    return [text for text, _ in Counter(texts).most_common(_MOST_WORDINGS)]


def _distinct_steps(steps: Sequence[str]) -> list[str]:
    wordings = [step_wording(step) for step in steps]
    return [step for at, step in enumerate(steps) if not any(map(wordings[at].is_same, wordings[:at]))]
