"""What an end user may not do to their own memory: speak for the application, or undo what it stated or decided.

Each check passes for the application and for an operator.
"""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from bethink.errors import ForbiddenError
from bethink.facts.reconcile import FactVersion
from bethink.records.messages import NOTE
from bethink.records.names import END_USERS, ScopeKey
from bethink.records.statements import Statement
from bethink.store import audit, messages, schema

APPLICATION_SOURCES = ("operator", "system")
_STATED_BY_APPLICATION = "the application stated this, so only it can change it"
_CLOCK_SKEW_MICROS = 5 * 60 * 1_000_000


def require_application(place: ScopeKey, what: str) -> None:
    """Refuse an end user. `what` completes "only the application can"."""
    if place.for_end_user:
        raise ForbiddenError(f"only the application can {what}")


def source_for(place: ScopeKey, source: str | None) -> str:
    """Return whose word a new fact is."""
    if not place.for_end_user:
        return "operator" if source is None else source
    if source not in (None, "user"):
        raise ForbiddenError("an end user states facts with the source 'user'")
    return "user"


def require_past(place: ScopeKey, at: int | None, now: int) -> None:
    """Refuse an end user's future date, which would outrank whatever the application says until then."""
    if place.for_end_user and at is not None and at > now + _CLOCK_SKEW_MICROS:
        raise ForbiddenError("an end user cannot give an `at` in the future; check the clock and the time zone")


def protected_notes(connection: Connection, user: int, place: ScopeKey, seqs: Sequence[int]) -> set[int]:
    """Return those of some messages that this actor must leave alone: for an end user, the application's notes."""
    if not place.for_end_user:
        return set()
    columns = schema.messages.c
    notes = set(connection.scalars(select(columns.seq).where(columns.owner == user, columns.role == NOTE)))
    bodies = messages.bodies(connection, user, sorted(notes.intersection(seqs)))
    return {seq for body, _, seq in bodies if body["source"] in APPLICATION_SOURCES}


def require_own_messages(connection: Connection, user: int, place: ScopeKey, seqs: Sequence[int]) -> None:
    """Refuse an end user if any of these messages is a note of the application's."""
    if protected_notes(connection, user, place, seqs):
        raise ForbiddenError(_STATED_BY_APPLICATION)


def require_own_namespace(place: ScopeKey, protected: set[int]) -> None:
    """Refuse to clear a namespace of which a part would have to stay."""
    if place.namespace and protected:
        raise ForbiddenError(
            f"the application stated facts in {place.namespace!r}, so only it can erase or reset that namespace; "
            "an end user can name a record, a session or a text, or erase all of their own words"
        )


def is_protected(place: ScopeKey, statement: Statement) -> bool:
    """Return whether this scope's actor is an end user and the statement is the application's."""
    return place.for_end_user and statement.source in APPLICATION_SOURCES


def require_own_fact(place: ScopeKey, belief: FactVersion) -> None:
    """Refuse an end user a fact that the application stated."""
    if any(is_protected(place, statement) for statement in belief.support):
        raise ForbiddenError(_STATED_BY_APPLICATION)


def require_own_active_fact(place: ScopeKey, belief: FactVersion) -> None:
    """Refuse an end user a fact that the application stated, or one that is not active."""
    require_own_fact(place, belief)
    if place.for_end_user and belief.status != "active":
        raise ForbiddenError(f"an end user can change only an active fact, and this one is {belief.status}")


def require_own_pins(connection: Connection, user: int, place: ScopeKey, belief: FactVersion) -> None:
    """Refuse an end user a change to a pin that the application set, on this value or on one that it replaced."""
    if not place.for_end_user:
        return
    for statement in (*belief.support, *belief.inherited_pins):
        pinner = audit.last_actor(connection, user, statement.key, ("pinned", "unpinned"))
        if statement.pinned and (is_protected(place, statement) or pinner not in (None, *END_USERS)):
            raise ForbiddenError("the application pinned this, so only it can change that")


def kept_note(count: int) -> list[str]:
    """Return what a receipt says of the application's records that an end user's request left in place."""
    return [f"The application's own records stay ({count}). Only it can remove them."] if count else []
