"""How well a scope's memory serves: measures, feedback and grades."""

import os
from collections.abc import Iterable

from bethink.errors import InputError
from bethink.facts.permissions import require_application
from bethink.quality import feedback
from bethink.quality.export import export_graded
from bethink.quality.metrics import Subject, quality
from bethink.records.names import checked_name
from bethink.records.quality import Feedback, Grade, Judgement, Quality, RecallSet, Selection, Sorting, Thumbs, Turn
from bethink.records.results import Context
from bethink.records.times import When
from bethink.scope.base import Base, session_named


class Measuring(Base):
    def feedback(
        self,
        turn: Context | str | None = None,
        *,
        session: str | None = None,
        thumbs: Thumbs | None = None,
        completed: bool | None = None,
    ) -> Feedback:
        """Record what the user thought of a turn. What is left out stays as it was.

        `turn` is a context, its `turn`, or the id of the question or the reply. By default it is the session's latest.
        """
        self._must_record()
        if turn is not None and session is not None:
            raise InputError("give a turn or a session, not both")
        named = None if turn is None else _turn_named(turn)
        return feedback.feedback(self._services, self._place, named, session_named(session), thumbs, completed)

    def quality(self, *, since: When | None = None, until: When | None = None) -> Quality:
        """Measure the traced turns: the hit rate, what the prompts cost and saved, and how users took them."""
        return quality(self._subject, since, until)

    def turns(
        self,
        count: int = 20,
        *,
        order: Sorting = "sample",
        only: Selection = "ungraded",
        since: When | None = None,
        until: When | None = None,
    ) -> list[Turn]:
        """Return traced turns to grade. A sample is random, and the same each time."""
        return feedback.turns(self._subject, count, order, only, since, until)

    def grade(self, turn: Context | str, verdict: Judgement, *, needed: Iterable[str] = ()) -> Grade:
        """Say whether a turn's memory was "present", "missing" or "unneeded", and which messages it needed."""
        self._must_record()
        require_application(self._place, "grade a turn")
        return feedback.grade(self._services, self._place, _turn_named(turn), verdict, needed)

    def export_graded(self, path: str | os.PathLike[str]) -> RecallSet:
        """Write the graded turns, and the messages before them, as a recall set for `bethink eval`."""
        return export_graded(self._services.database, self._subject.span(), path)

    @property
    def _subject(self) -> Subject:
        return Subject(self._services, self._place, self._place.zone)


def _turn_named(turn: Context | str) -> str:
    if isinstance(turn, Context) and turn.turn is None:
        raise InputError("this context was not traced")
    return checked_name(turn.turn if isinstance(turn, Context) else turn, "turn")
