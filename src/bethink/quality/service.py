"""Quality measurement for one scope or one tenant: measures, feedback, grades and their export."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, tzinfo

from bethink.errors import InputError
from bethink.facts.permissions import require_application
from bethink.quality import feedback, metrics
from bethink.quality.export import export_graded
from bethink.quality.tracer import Tracer
from bethink.records.names import ScopeKey, checked_name, require_recording, session_named
from bethink.records.quality import Feedback, Grade, Judgement, Quality, RecallSet, Selection, Sorting, Thumbs, Turn
from bethink.records.results import Context
from bethink.records.times import When, moment, to_micros
from bethink.store import users
from bethink.store.database import Database
from bethink.store.trace_stats import TraceRange

Measured = ScopeKey | str
"""One scope, or the name of a tenant, which stands for all of its users."""


@dataclass(frozen=True)
class QualityService:
    """Runs the quality methods of `Scope` and `Memory`. Each first brings the stored traces up to date."""

    database: Database
    tracer: Tracer
    now: Callable[[], int]

    def measure(self, whose: Measured, zone: tzinfo, since: When | None, until: When | None) -> Quality:
        """Return the measures of the turns between two times. `zone` is where days begin."""
        return metrics.measure(self.database, self._traces(whose, zone, since, until), zone)

    def turns(
        self,
        whose: Measured,
        zone: tzinfo,
        count: int,
        *,
        order: Sorting,
        only: Selection,
        since: When | None,
        until: When | None,
    ) -> list[Turn]:
        """Return up to `count` traced turns from between two times."""
        return feedback.turns(self.database, self._traces(whose, zone, since, until), zone, count, order, only)

    def feedback(
        self,
        place: ScopeKey,
        turn: Context | str | None,
        session: str | None,
        thumbs: Thumbs | None,
        completed: bool | None,
    ) -> Feedback:
        """Record an end user's feedback on a turn, or on a session's latest, and return all that the turn has."""
        require_recording(place)
        if turn is not None and session is not None:
            raise InputError("give a turn or a session, not both")
        named, name = None if turn is None else _turn_named(turn), session_named(session)
        rating = feedback.checked_rating(thumbs, completed)
        if not self.tracer.lifetime:
            raise InputError("feedback is kept with a turn's trace, and trace_days is 0")
        return feedback.rate(self.database, self._traces(place), place, named, name, rating, self.tracer.lifetime)

    def grade(self, place: ScopeKey, turn: Context | str, verdict: Judgement, needed: Iterable[str]) -> Grade:
        """Record a grader's verdict on a turn, with the ids of the messages that it needed, and return the grade."""
        require_recording(place)
        require_application(place, "grade a turn")
        return feedback.grade(self.database, self._traces(place), place, _turn_named(turn), verdict, needed)

    def ungrade(self, place: ScopeKey, turn: Context | str) -> None:
        """Remove a turn's grade."""
        require_recording(place)
        require_application(place, "grade a turn")
        feedback.ungrade(self.database, self._traces(place), place, _turn_named(turn))

    def export_graded(self, whose: Measured, path: str | os.PathLike[str]) -> RecallSet:
        """Write the graded turns as a recall set, and return its counts."""
        return export_graded(self.database, self._traces(whose), path)

    def _traces(
        self, whose: Measured, zone: tzinfo = UTC, since: When | None = None, until: When | None = None
    ) -> TraceRange:
        """Bring the traces up to date, and return the range of those that are asked for."""
        start = -(2**62) if since is None else to_micros(moment(since, zone, "since"))
        end = 2**62 if until is None else to_micros(moment(until, zone, "until"))
        if start > end:
            raise InputError("since is later than until")
        if isinstance(whose, str):
            self.tracer.settle(whose)
            return TraceRange(whose, "", start, end, self.now())
        self.tracer.settle_for(whose.owner)
        with self.database.connection() as connection:
            user = users.id_of(connection, whose.owner)
        return TraceRange(user, whose.namespace, start, end, self.now())


def _turn_named(turn: Context | str) -> str:
    if isinstance(turn, Context) and turn.turn is None:
        raise InputError("this context was not traced")
    return checked_name(turn.turn if isinstance(turn, Context) else turn, "turn")
